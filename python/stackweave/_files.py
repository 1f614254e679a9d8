"""Where the program and the library are, and how paths and texts cross to C."""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def _locate(in_wheel, in_build):
    # type: (str, str) -> str
    """In the package if it came from a wheel, and else in its checkout's build folder."""
    installed = os.path.join(_PACKAGE, in_wheel)
    built = os.path.join(os.path.dirname(os.path.dirname(_PACKAGE)), "build", in_build)
    return built if not os.path.exists(installed) and os.path.exists(built) else installed


PROGRAM = _locate("bin/stackweave", "stackweave")
LIBRARY = _locate("lib/libstackweave.so", "package/libstackweave.so")


def encode(path):
    # type: (Any) -> bytes
    """Takes text, bytes, or a path object even from before there was os.fspath."""
    if hasattr(path, "__fspath__"):
        path = path.__fspath__()
    elif hasattr(path, "as_posix"):
        path = path.as_posix()
    if isinstance(path, bytes):
        encoded = path
    elif not isinstance(path, type(b"".decode())):
        raise TypeError("expected a path, not %s" % type(path).__name__)
    elif hasattr(os, "fsencode"):
        encoded = os.fsencode(path)
    else:
        encoded = path.encode(sys.getfilesystemencoding() or "utf-8")
    if b"\0" in encoded:
        raise ValueError("%r has a null character in it" % (path,))
    return encoded


def open_to_read(path):
    # type: (Any) -> Any
    """An error names the path as text, not as bytes."""
    return open(getattr(os, "fsdecode", str)(encode(path)), "rb")


def decode(text):
    # type: (Any) -> str
    """Gives this interpreter's `str`."""
    return text if isinstance(text, str) else str(text, "utf-8", "surrogateescape")
