"""`symbols` lists what nm and llvm-nm do, and the addresses that a process itself reports."""

import errno
import lzma
import os
import random
import re
import struct
import sys
from collections import defaultdict

import pytest

from support import binaries
from support.commands import run
from support.targets import running, started

NAMES = {"first", "second", "fallback", "hidden_helper", "_ZN5shape4areaEi"}


@pytest.fixture
def symbols(stackweave):
    """Returns {address: (size, name)}, and keeps what went to standard error in `.said`."""

    def ask(*arguments, status=0):
        done = run(stackweave, "symbols", *arguments, status=status)
        ask.said = done.stderr
        rows = [line.split(" ", 2) for line in done.stdout.splitlines()]
        addresses = [int(row[0], 16) for row in rows]
        assert addresses == sorted(set(addresses))
        return {int(address, 16): (int(size, 16), name) for address, size, name in rows}

    return ask


def nm(tool, path, *options):
    """{address: {(size, name)}} of what it calls code."""
    found = defaultdict(set)
    for line in run(tool, "--defined-only", "-S", *options, path).stdout.splitlines():
        row = re.fullmatch(r"(\w+) (?:(\w{8,}) )?[TtWi] ([^@]+).*", line)
        if row and not row[3].startswith(("$", "ltmp", "__mh_")):
            found[int(row[1], 16)].add((int(row[2] or "0", 16), row[3]))
    return found


def assert_agrees(ours, theirs):
    assert ours.keys() == theirs.keys()
    assert all(ours[address] in theirs[address] for address in ours)


def names_of(listed):
    return {name for _, name in listed.values()}


@pytest.mark.parametrize("target", binaries.ELF_TARGETS)
def test_elf_of_any_size_and_order_agrees_with_nm(symbols, tmp_path, target):
    library = binaries.elf(tmp_path, target)
    for path in (library.with_suffix(".o"), library):
        listed = symbols(path)
        assert names_of(listed) == NAMES
        assert symbols.said == ""
        assert_agrees(listed, nm("llvm-nm", path))
        if target in ("x86_64", "i386"):
            assert_agrees(listed, nm("nm", path))


@pytest.mark.parametrize("target", ["x86_64", "i386", "powerpc"])
def test_a_stripped_file_is_completed_from_wherever_its_names_went(symbols, tmp_path, target):
    library = binaries.elf(tmp_path, target)
    whole, debug, stripped = symbols(library), tmp_path / "a.debug", tmp_path / "stripped.so"
    run("llvm-objcopy", "--only-keep-debug", library, debug)
    (tmp_path / "packed").write_bytes(lzma.compress(debug.read_bytes()))
    for option in (
        f"--add-gnu-debuglink={debug}",
        f"--add-section=.gnu_debugdata={tmp_path}/packed",
    ):
        run("llvm-objcopy", "--strip-all", option, library, stripped)
        assert symbols(stripped) == whole
    for option in ("--strip-all", "--strip-sections"):
        run("llvm-objcopy", option, library, stripped)
        assert_agrees(symbols(stripped), nm("llvm-nm", library, "-D"))
        assert names_of(symbols(stripped)) == NAMES - {"hidden_helper"}


def test_an_object_with_a_section_for_each_function_loses_none(symbols, tmp_path):
    path = binaries.compiled(tmp_path, "x86_64-linux-gnu", "-ffunction-sections")
    assert names_of(symbols(path)) == NAMES


def test_the_c_library_has_every_function_that_nm_finds(symbols):
    path = run("cc", "-print-file-name=libc.so.6").stdout.strip()
    listed = symbols(path)
    exported = nm("nm", path, "-D")
    assert len(exported) > 1000
    assert all(listed[at][0] in {size for size, _ in exported[at]} for at in exported)
    assert {"read", "malloc", "free"} <= names_of(listed)


@pytest.mark.parametrize("architecture", binaries.MACHO_TARGETS)
def test_mach_o_agrees_with_llvm_nm(symbols, tmp_path, architecture):
    path = binaries.macho(tmp_path, architecture)
    listed = symbols(path)
    assert names_of(listed) == {"_" + name for name in NAMES}
    assert {at: {name} for at, (_, name) in listed.items()} == {
        at: {name for _, name in rows} for at, rows in nm("llvm-nm", path).items()
    }
    sections = run("llvm-objdump", "-h", path).stdout
    size, start = (int(word, 16) for word in re.search(r"__text +(\w+) (\w+)", sections).groups())
    assert [at + size for at, (size, _) in listed.items()] == [*list(listed)[1:], start + size]
    assert names_of(symbols(path, "-C")) == NAMES - {"_ZN5shape4areaEi"} | {"shape::area"}


def test_a_stripped_mach_o_function_is_not_added_to_its_neighbour(symbols, tmp_path):
    path = binaries.macho(tmp_path, "arm64")
    whole = symbols(path)
    run("llvm-objcopy", "--discard-all", path)
    assert symbols(path) == {at: row for at, row in whole.items() if row[1] != "_hidden_helper"}


@pytest.mark.parametrize("wide", [False, True])
def test_a_universal_file_lists_one_slice_and_names_the_rest(symbols, tmp_path, wide):
    slices = {name: binaries.macho(tmp_path, name) for name in ("i386", "x86_64", "arm64")}
    path = binaries.universal(tmp_path, slices.values())
    if wide:
        data = path.read_bytes()
        rows = (struct.unpack_from(">5I", data, 8 + 20 * i) for i in range(len(slices)))
        header = b"\xca\xfe\xba\xbf" + data[4:8]
        header += b"".join(struct.pack(">2I2Q2I", *row, 0) for row in rows)
        path.write_bytes(header + data[len(header) :])
    for name, thin in slices.items():
        assert symbols(path, "--arch", name) == symbols(thin)
        assert symbols(thin).keys() == nm("llvm-nm", path, f"--arch={name}").keys()
    assert symbols(slices["x86_64"]) == symbols(path)
    assert all(name in symbols.said for name in slices)
    assert symbols(path, "--arch", "ppc", status=1) == {}
    assert "no slice for ppc, only for" in symbols.said


def test_big_endian_mach_o_reads(symbols, tmp_path):
    section = struct.pack(">16s16s9I", b"__text", b"__TEXT", 0x1000, 8, 176, 2, 0, 0, 1 << 31, 0, 0)
    segment = struct.pack(">2I16s8I", 1, 124, b"", 0x1000, 8, 176, 8, 7, 7, 1, 0) + section
    table = struct.pack(">6I", 2, 24, 184, 1, 196, 8)
    data = struct.pack(">7I", 0xFEEDFACE, 18, 0, 1, 2, 148, 0) + segment + table + bytes(8)
    path = tmp_path / "ppc.o"
    path.write_bytes(data + struct.pack(">IBBHI", 1, 0xF, 1, 0, 0x1004) + b"\0_a\x1b[m\0\0")
    assert nm("llvm-nm", path).keys() == {0x1004}
    assert symbols(path, "--arch", "ppc") == {0x1004: (4, "_a\\x1b[m")}


def test_cut_and_damaged_files_give_an_error_or_a_list(stackweave, tmp_path):
    macho = binaries.macho(tmp_path, "arm64")
    files = [binaries.elf(tmp_path, "i386"), macho, binaries.universal(tmp_path, [macho])]
    choice, broken = random.Random(6), tmp_path / "broken"
    for data in (path.read_bytes() for path in files):
        for size in (9, 60, 700, len(data) // 2):
            broken.write_bytes(data[:size])
            said = run(stackweave, "symbols", broken, status=None).stderr
            assert "cut off" in said
        for _ in range(15):
            damaged = bytearray(data)
            for at in choice.sample([*range(4, 700), *range(-900, 0)], 30):
                damaged[at] = choice.choice([0, 0x7F, 0xFF])
            broken.write_bytes(damaged)
            assert run(stackweave, "symbols", broken, status=None).returncode in (0, 1)


def test_what_is_no_binary_is_refused_by_name(symbols, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    contents = {"empty": b"", "a.class": b"\xca\xfe\xba\xbe\0\0\0\x34", "a.a": b"!<arch>\n"}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    for name, cause in {
        "pipe": "not a regular file",
        "": "a folder",
        "missing": "No such file",
        "empty": "empty",
        "a.class": "neither an ELF nor a Mach-O file",
        "a.a": "a static library",
    }.items():
        assert symbols(tmp_path / name, status=1) == {}
        assert cause in symbols.said
    for call in ([], ["a", "b"], ["-p", "1", "a"], ["-p", "x"], ["-p", "1", "--arch", "arm64"]):
        symbols(*call, status=2)


def test_a_process_has_its_functions_where_it_finds_them_itself(symbols, tmp_path):
    kept = binaries.elf(tmp_path, "x86_64")
    deleted = tmp_path / "deleted.so"
    deleted.write_bytes(kept.read_bytes())
    program = f"""
import ctypes, json, os, signal
def address(library, name): return ctypes.cast(library[name], ctypes.c_void_p).value
found = [(address(ctypes.CDLL(path), "second"), "second") for path in ("{kept}", "{deleted}")]
found += [(address(ctypes.pythonapi, "Py_Initialize"), "Py_Initialize")]
found += [(address(ctypes.CDLL("libc.so.6"), "malloc"), "malloc")]
found += [(address(ctypes.CDLL("linux-vdso.so.1"), "__vdso_getcpu"), "getcpu")]
os.remove("{deleted}")
print("ready", json.dumps(found), flush=True)
signal.pause()
"""
    with running([sys.executable, "-c", program]) as target:
        listed = symbols("-p", target.pid)
    assert [[at, listed[at][1]] for at, _ in target.facts] == target.facts
    assert symbols.said == ""
    symbols("-p", target.pid, status=1)


def test_a_process_of_32_bits_is_listed_too(symbols, tmp_path):
    source, program = tmp_path / "wait.s", tmp_path / "wait"
    write = "mov $4,%eax; mov $1,%ebx; push $10; mov %esp,%ecx; mov $1,%edx; int $128"
    source.write_text(f".globl _start\n_start: {write}\n1: mov $29,%eax; int $128; jmp 1b\n")
    run("clang", "-m32", "-nostdlib", "-static", "-fuse-ld=lld", "-o", program, source)
    try:
        with started([program]) as target:
            target.stdout.readline()
            assert_agrees(symbols("-p", target.pid), nm("nm", program))
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        pytest.skip("this kernel runs no programs of 32 bits")


def test_the_library_lists_what_the_command_does(build, symbols, tmp_path):
    library = binaries.elf(tmp_path, "i386")
    listing = run(build / "api_symbols", library).stdout.splitlines()
    assert listing == [
        *(
            f"{at:x} {size:x} {name} {library}"
            for at, (size, name) in symbols(library, "-C").items()
        ),
        "own main: 1 calls after it: 0",
        f"refused: {errno.ENOENT} {errno.ENOEXEC} {errno.EINVAL} {errno.EINVAL}",
    ]
