"""Prints each line table in the standard library, with the lines that the interpreter gives.

A line of output is `ENCODING FIRST_LINE SIZE HEX|OFFSET:LINE ...`. The argument N takes every Nth
file.
"""

import binascii
import dis
import os
import sys
import warnings

ENCODING = sum(sys.version_info >= version for version in [(3, 6), (3, 10), (3, 11)])


def sources():
    for folder, folders, files in os.walk(os.path.dirname(os.__file__)):
        folders[:] = sorted(set(folders) - {"site-packages", "test", "tests", "lib2to3"})
        for name in sorted(files):
            if name.endswith(".py"):
                yield os.path.join(folder, name)


def code_of(path):
    if ENCODING:
        from importlib.machinery import SourceFileLoader

        return SourceFileLoader("module", path).get_code("module")
    with open(path, "rb") as source:
        return compile(source.read(), path, "exec")


def changes(code):
    if hasattr(code, "co_lines"):
        starts = [(start, line or 0) for start, end, line in code.co_lines() if start < end]
    else:
        starts = dis.findlinestarts(code)
    last = None
    for start, line in starts:
        if line != last and start < len(code.co_code):
            yield "%d:%d " % (start, line)
        last = line


def show(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    fields = ENCODING, code.co_firstlineno, len(code.co_code), binascii.hexlify(table).decode()
    print("%d %d %d %s|" % fields + "".join(changes(code)))
    for constant in code.co_consts:
        if isinstance(constant, type(code)):
            show(constant)


warnings.simplefilter("ignore")
sys.dont_write_bytecode = True
for path in list(sources())[:: int(sys.argv[1])]:
    show(code_of(path))
