"""Names of native code, against binutils, on libraries that the tests build."""

import functools
import http.server
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections import namedtuple
from pathlib import Path

import pytest

from support.commands import output_of, run

Frame = namedtuple("Frame", "function file line first_line is_wrapper")
Answer = namedtuple("Answer", "symbol function_start frames")

C_SOURCE = """\
#include <stdlib.h>
extern volatile int sink;
static inline __attribute__((always_inline)) void innermost(int n) {
    for (int i = 0; i < n; i++)
        sink += i * n;
}
static inline __attribute__((always_inline)) void middle(int n) {
    sink = rand();
    innermost(n + 1);
}
int exported(int n);
static __attribute__((noinline)) int private(int n) {
    middle(n);
    return sink;
}
int exported(int n) {
    middle(n * 2);
    return private(n) + private(sink);
}
extern int __exported_alias(int) __attribute__((alias("exported")));
"""

CPP_SOURCE = """\
#include <map>
#include <string>
namespace shop {
template <class T> struct Cart {
    __attribute__((noinline)) T total(std::map<std::string, T> &m) { return m["a"]; }
};
int pay(std::map<std::string, int> &m) { return Cart<int>().total(m) + 1; }
}
extern "C" int legacy() asm("_ZN4core3fmt5write17h0123456789abcdefE");
extern "C" int legacy() { return 1; }
extern "C" int modern() asm("_RNvNtCs1234_7mycrate3foo3bar");
extern "C" int modern() { return 2; }
"""

PYX_SOURCE = """\
cdef extern from "stdlib.h":
    int rand()

cdef int helper(int n):
    return rand() + n

def do_it(n):
    return helper(n) + helper(n + 1)

def it_is(n):
    return rand()

cdef class lower:
    def first(self):
        return rand()

    cpdef int both(self):
        return rand()

def numbers():
    yield rand()
"""


def compile_library(folder, *flags, compiler="gcc", source=C_SOURCE, name="code.c"):
    (folder / name).write_text(source)
    run(compiler, "-O2", "-g", "-shared", "-fPIC", *flags, name, "-o", "code.so", cwd=folder)
    return folder / "code.so"


def functions(library):
    rows = [line.split() for line in output_of("nm", "-S", "--defined-only", library).splitlines()]
    return {
        row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
        for row in rows
        if len(row) == 4 and row[2] in "tTW"
    }


def code_addresses(library):
    return sorted({address for span in functions(library).values() for address in span})


def as_input(addresses):
    return "".join(f"{address:x}\n" for address in addresses)


def parse(line):
    symbol, start, *rest = line.split("\t")
    fields = [frame.rsplit("|", 4) for frame in rest]
    return Answer(symbol, int(start, 16), [Frame(*f[:2], *map(int, f[2:])) for f in fields])


def addr2line(library, addresses):
    """For each address, (function, file, line) of each frame, outermost first."""
    text = output_of("addr2line", "-afie", library, input=as_input(addresses))
    blocks = re.split(r"^0x\w+\n", text, flags=re.M)[1:]
    found = [re.findall(r"(.*)\n(.*):([\d?]+).*\n", block)[::-1] for block in blocks]
    return [[(name, file, int(n.replace("?", "0"))) for name, file, n in rows] for rows in found]


@pytest.fixture
def ask(build):
    def ask(library, addresses, *where):
        text = output_of(build / "name_addresses", library, *where, input=as_input(addresses))
        return [parse(line) for line in text.splitlines()]

    return ask


@pytest.fixture
def split(tmp_path, ask):
    """Builds a library and moves its debug information out. Gives the answers from before."""

    def split(*flags):
        library = compile_library(tmp_path, *flags)
        addresses = code_addresses(library)
        expected = ask(library, addresses)
        debug = tmp_path / "code.debug"
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library)
        return library, debug, addresses, expected

    return split


def build_id(library):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", library))[1]


def move(file, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    file.rename(to)


@pytest.mark.parametrize(
    "options",
    [
        "gcc -gdwarf-5",
        "gcc -gdwarf-4",
        "gcc -gdwarf-2",
        "gcc -gz",
        "gcc -gz=zlib-gnu",
        "gcc -ffunction-sections",
        "clang -gdwarf-4",
    ],
)
def test_lines_and_inlined_functions_equal_addr2line(tmp_path, ask, options):
    compiler, flag = options.split()
    library = compile_library(tmp_path, flag, compiler=compiler)
    addresses = code_addresses(library)
    ours = [[frame[:3] for frame in answer.frames] for answer in ask(library, addresses)]
    for frames, expected in zip(ours, addr2line(library, addresses), strict=True):
        assert [frame[0] for frame in frames[1:]] == [frame[0] for frame in expected[1:]]
        assert [frame[2] for frame in frames] == [frame[2] for frame in expected]
        assert {frame[1] for frame in frames} == {str(tmp_path / "code.c")}
    assert max(map(len, ours)) == 3


def test_a_unit_that_the_address_index_lacks_is_found(tmp_path, ask):
    (tmp_path / "other.c").write_text("\nint other(int n) { return n + 1; }\n")
    run("clang", "-g", "-fPIC", "-c", "other.c", cwd=tmp_path)
    library = compile_library(tmp_path, "other.o")
    assert output_of("readelf", "--debug-dump=aranges", library).count("Offset into") == 1
    starts = [functions(library)[name].start for name in ("exported", "other", "private")]
    places = [(Path(a.frames[0].file).name, a.frames[0].first_line) for a in ask(library, starts)]
    assert places == [("code.c", 16), ("other.c", 2), ("code.c", 12)]


@pytest.mark.parametrize("options", ["gcc -flto", "clang -gdwarf-5"])
def test_inlined_calls_have_the_lines_of_the_source(tmp_path, ask, options):
    compiler, flag = options.split()
    library = compile_library(tmp_path, flag, compiler=compiler)
    stacks = {
        tuple((frame.function, frame.line, frame.first_line) for frame in answer.frames)
        for answer in ask(library, functions(library)["private"])
    }
    assert (("private", 13, 12), ("middle", 9, 7), ("innermost", 5, 3)) in stacks


@pytest.mark.parametrize(
    "flag", ["-O2", "-fno-asynchronous-unwind-tables", "-Wl,--no-eh-frame-hdr"]
)
def test_symbols_and_unwind_entries_equal_nm(tmp_path, ask, flag):
    library = compile_library(tmp_path, flag)
    for name in ("exported", "private"):
        span = functions(library)[name]
        assert {answer[:2] for answer in ask(library, span)} == {(name, span.start)}


def test_a_stripped_function_does_not_take_its_neighbours_name(tmp_path, ask):
    source = C_SOURCE.replace("int exported(int n);", "int before(void) { return sink; }")
    library = compile_library(tmp_path, "-fno-toplevel-reorder", source=source)
    spans = functions(library)
    run("strip", library)
    answers = ask(library, [spans[name][-1] for name in ("before", "private", "exported")])
    assert [answer.symbol for answer in answers] == ["before", "", "exported"]
    assert answers[1].frames == []


@pytest.mark.parametrize("flags", [[], ["-fcf-protection", "-Wl,-z,ibtplt"]])
def test_stubs_are_named_as_objdump_names_them(tmp_path, ask, flags):
    library = compile_library(tmp_path, *flags)
    stubs = re.findall(r"^(\w+) <(\w+@plt)>:", output_of("objdump", "-d", library), flags=re.M)
    answers = ask(library, [int(address, 16) + 2 for address, _ in stubs])
    assert [answer.symbol for answer in answers] == [name for _, name in stubs]
    assert "rand@plt" in [answer.symbol for answer in answers]


def test_cpp_and_rust_names_are_demangled(tmp_path, ask):
    library = compile_library(tmp_path, compiler="g++", source=CPP_SOURCE, name="code.cc")
    spans = functions(library)
    ours = [answer.symbol for answer in ask(library, [span.start for span in spans.values()])]
    plain = "\n".join(name.split(".")[0] for name in spans)
    assert ours == output_of("c++filt", "--no-params", "--no-verbose", input=plain).splitlines()
    assert {"shop::Cart<int>::total", "core::fmt::write", "mycrate::foo::bar"} <= set(ours)


def test_libc_has_public_names_and_lines_from_its_debug_package(ask):
    libc = output_of("gcc", "-print-file-name=libc.so.6").strip()
    rows = [line.split() for line in output_of("nm", "-D", "--defined-only", libc).splitlines()]
    starts = {name.split("@")[0]: int(address, 16) for address, _, name in rows}
    names = ["read", "malloc", "free", "qsort"]
    answers = ask(libc, [starts[name] for name in names])
    assert [answer.frames[0].function for answer in answers] == names
    assert answers[1].frames[0].file.endswith("malloc.c")


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("place", ["app", "app/.debug", "usr/lib/debug/app"])
def test_a_debug_link_is_followed_under_the_targets_root(tmp_path, ask, split, flag, place):
    library, debug, addresses, expected = split(flag)
    move(debug, tmp_path / "root" / place / debug.name)
    assert ask(library, addresses, "/app/code.so", tmp_path / "root") == expected


def test_a_debug_file_is_found_by_build_id(tmp_path, ask, split):
    library, debug, addresses, expected = split("-Wl,--build-id")
    digits = build_id(library)
    move(debug, tmp_path / f"root/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    assert ask(library, addresses, "/code.so", tmp_path / "root") == expected


@pytest.mark.parametrize("flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_another_builds_debug_file_or_a_fifo_is_ignored(tmp_path, ask, split, flag):
    library, debug, addresses, _ = split(flag)
    (tmp_path / ".debug").mkdir()
    os.mkfifo(tmp_path / ".debug" / debug.name)
    shutil.copy(compile_library(tmp_path / ".debug", flag, "-O1"), debug)
    assert {answer.symbol for answer in ask(library, addresses)} == {"", "exported"}


def test_dwz_shared_file_is_read_unless_it_is_a_fifo(tmp_path, ask):
    library = compile_library(tmp_path)
    addresses = code_addresses(library)
    expected = ask(library, addresses)
    shutil.copy(library, tmp_path / "twin.so")
    run("dwz", "-m", tmp_path / "shared.debug", library, tmp_path / "twin.so")
    assert ask(library, addresses) == expected
    (tmp_path / "shared.debug").unlink()
    os.mkfifo(tmp_path / "shared.debug")
    assert [answer.symbol for answer in ask(library, addresses)] == [a.symbol for a in expected]


def test_minidebuginfo_names_private_functions(tmp_path, ask, split):
    library, debug, addresses, expected = split()
    run("objcopy", "--strip-all", "--keep-symbol=private", debug)
    run("xz", debug)
    run("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", library)
    assert [answer.symbol for answer in ask(library, addresses)] == [a.symbol for a in expected]


def test_debuginfod_supplies_a_missing_debug_file(tmp_path, ask, split, monkeypatch):
    library, debug, addresses, expected = split("-Wl,--build-id")
    move(debug, tmp_path / "served/buildid" / build_id(library) / "debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        answers = ask(library, addresses)
        server.shutdown()
    assert answers == expected


@pytest.mark.parametrize("directives", [False, True])
def test_cython_functions_have_their_pyx_names_and_lines(tmp_path, ask, directives):
    (tmp_path / "code.pyx").write_text(PYX_SOURCE)
    options = ["--line-directives"] if directives else []
    run(sys.executable, "-m", "cython", "-3", *options, "code.pyx", cwd=tmp_path)
    source = (tmp_path / "code.c").read_text()
    library = compile_library(tmp_path, "-O1", "-I" + sysconfig.get_path("include"), source=source)
    listing = output_of("objdump", "-d", library)
    calls = [int(at, 16) for at in re.findall(r"^ *(\w+):.*call.*<rand@plt>", listing, flags=re.M)]
    stacks = [answer.frames for answer in ask(library, calls)]
    assert {(frames[-1].function, frames[-1].line) for frames in stacks} == {
        ("helper", 5),
        ("it_is", 11),
        ("lower.first", 15),
        ("lower.both", 18),
        ("numbers", 21),
    }
    for frames in stacks:
        assert {Path(frame.file).name for frame in frames} == {"code.pyx"}
        assert len({frame.function for frame in frames}) == len(frames)
    wrapper = next(s for name, s in functions(library).items() if re.search("_pw_.*do_it", name))
    entry = ask(library, [wrapper.start])[0].frames[0]
    assert (entry.function, entry.is_wrapper) == ("do_it", True)


def test_a_file_truncated_while_it_is_open_does_no_harm(tmp_path, build):
    library = compile_library(tmp_path, compiler="g++", source=CPP_SOURCE, name="code.cc")
    first, *rest = code_addresses(library)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([build / "name_addresses", library], **pipes) as process:
        print(f"{first:x}", file=process.stdin, flush=True)
        assert parse(process.stdout.readline()).symbol
        os.truncate(library, 0)
        output, _ = process.communicate(as_input(rest))
    assert (process.returncode, len(output.splitlines())) == (0, len(rest))


@pytest.mark.parametrize("compression", ["-gz=none", "-gz"])
def test_damaged_files_do_no_harm(tmp_path, build, compression):
    library = compile_library(tmp_path, compression, "-Wl,-z,noseparate-code,-z,norelro")
    addresses = as_input(range(code_addresses(library)[0] - 400, code_addresses(library)[-1], 7))
    whole = library.read_bytes()
    for seed in range(int(os.environ.get("SW_DAMAGE_ROUNDS", "150"))):
        chance = random.Random(seed)
        damaged = bytearray(whole[: chance.randrange(len(whole))] if seed % 10 == 0 else whole)
        for _ in range(chance.choice([3, 20, 100]) if damaged else 0):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 255, chance.randrange(256)])
        library.write_bytes(damaged)
        command = [build / "name_addresses", library]
        result = subprocess.run(command, input=addresses.encode(), capture_output=True, check=False)
        assert result.returncode == 0, f"seed {seed}"
