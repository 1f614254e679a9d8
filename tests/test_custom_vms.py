"""A virtual machine registers itself through stackweave/vm.h, or through the first vmprof's API."""

import json
import re
import shutil
import struct
from collections import Counter
from itertools import pairwise

import pytest

from bench.stacks import names, read_folded, within
from support.commands import run
from support.interpreters import ROOT
from support.package import is_sanitized
from support.targets import PROGRAMS, compile_c, record, show

THROUGH = """
void through(void (*call)(void *), void *next)
{
    volatile char room[SIZE];
    room[0] = 0;
    call(next);
    room[1] = 0;
}
"""


@pytest.fixture(scope="module")
def link(build, tmp_path_factory):
    """Builds a program as a user would. A sanitized library can only be linked statically."""
    folder = tmp_path_factory.mktemp("vms")
    library = [f"-L{build}", f"-Wl,-rpath,{build}", "-lstackweave"]
    if is_sanitized(build):
        needs = re.search("Libs.private:(.*)", (build / "stackweave.pc").read_text())[1].split()
        library = ["-fsanitize=address,undefined", "-static-libasan", "-static-libubsan"]
        library += [build / "libstackweave.a", *needs]

    def link(*sources, options=(), libraries=(), include=ROOT / "include", compiler="cc"):
        common = ["-c", "-g", "-Wall", "-Wextra", "-Werror", "-I", include, *options]
        objects = [
            compile_c(folder / f"{source.stem}.o", *common, source, compiler=compiler)
            for source in sources
        ]
        return compile_c(folder / sources[0].stem, *objects, *libraries, *library, "-pthread")

    return link


@pytest.fixture(scope="module")
def custom_vm(link):
    return link(PROGRAMS / "custom_vm.c")


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "through.c").write_text(THROUGH)
    options = ["-shared", "-fPIC", "-fomit-frame-pointer", folder / "through.c"]
    return [compile_c(folder / f"lib{size}.so", f"-DSIZE={size}", *options) for size in (200, 900)]


@pytest.fixture
def play(custom_vm, tmp_path):
    def play(scene, *more):
        assert run(custom_vm, scene, tmp_path / "out.folded", *more).stderr == ""
        return read_folded(tmp_path / "out.folded")

    return play


def chains(profile, scene):
    """The samples, each as its names after the scene's own function."""
    counts = Counter()
    for stack, count in profile.items():
        counts[" ".join(names(stack)).partition(f"main {scene} ")[2]] += count
    return counts


def test_each_frame_of_the_main_loop_is_replaced(play):
    [stack] = play("plain")
    assert names(stack) == ["main", "plain", "outer", "middle", "builtin", "inner", "leaf"]
    assert stack[2:4] == (("outer", "a.vm", 10), ("middle", "a.vm", 20))


def test_what_is_registered_holds_from_then_on(play):
    assert chains(play("changes"), "changes") == Counter(
        [
            "loop leaf",
            "0x100 0x103 leaf",
            "outer loop",  # an innermost frame
            "loop inner leaf",  # one for which the callback returns 0
            "renamed leaf",
            "loop builtin loop leaf",
        ]
    )


def test_a_deep_stack_is_whole_without_c_frames(play):
    stacks = [names(stack) for stack in play("without_c_frames")]
    assert ["outer", *["middle"] * 5000, "inner"] in stacks


def test_libraries_that_take_turns_at_one_address_are_unwound(play, plugins):
    profile = play("plugins", *plugins)
    whole, learning = "outer detour through inner leaf", "loop detour through inner leaf"
    assert set(chains(profile, "plugins")) <= {whole, learning}, show(profile)
    assert {stack[4].file for stack in within(profile, "outer")} == {"lib200.so", "lib900.so"}


def test_generated_code_is_named_renamed_and_hidden(play):
    expected = [f"outer detour {name}inner leaf" for name in ("first ", "second ", "")]
    assert chains(play("generated"), "generated") == Counter(expected)


def test_listed_frames_go_where_their_anchors_are(play):
    profile = play("lists")
    assert chains(profile, "lists") == Counter(
        ["outer middle reenter middle inner leaf", "dispatch leaf"]
    )
    [stack] = within(profile, "outer")
    assert [frame.line for frame in stack if frame.file == "a.vm"] == [11, 20, 11]


def test_a_stack_that_is_too_deep_keeps_its_newest_frames(play):
    [stack] = play("lists_too_many")
    ours = [name for name in names(stack) if name in ("[frames cut]", "outer", "middle", "inner")]
    assert ours == ["[frames cut]", *["middle"] * 15998, "outer", "inner"]


def test_wrong_arguments_are_refused_and_long_names_cut(play):
    [stack] = play("refuses")
    assert "x" * 4095 in names(stack)


def test_threads_name_functions_beside_dlclose_at_a_high_rate(play, plugins):
    profile = play("threads", *plugins)
    calls = {tuple(f.name for f in stack if f.file == "many.vm") for stack in profile} - {()}
    assert len(calls) > 20, show(profile)
    for caller, *callees in calls:
        assert caller.startswith("caller_")
        assert callees in ([], [caller.replace("caller", "callee")])
    assert not [name for stack in within(profile, "work") for name in names(stack) if "0x1" in name]


@pytest.mark.parametrize(
    ("scene", "runtime", "chain"),
    [
        ("plain", "Loop 1.0", "outer middle builtin inner leaf spin"),
        ("lists", "Lister 2.0", "outer middle reenter middle inner leaf spin"),
    ],
)
def test_record_gets_the_frames_with_the_signal_engine(profiler, custom_vm, scene, runtime, chain):
    profile, done = record(profiler, "--engine", "signal", "--", custom_vm, scene, "-")
    assert chains(profile, scene)[chain], show(profile)
    assert runtime in done.stderr


def test_another_engine_says_what_it_lacks(stackweave, custom_vm):
    _, done = record(stackweave, "--engine", "pause", "--", custom_vm, "lists", "-")
    assert "only `record --engine signal` gets" in done.stderr


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_the_toy_interpreter(link, tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    toy = link(ROOT / "examples/toy/toy.c", compiler=compiler)
    assert run(toy, tmp_path / "out.folded").stdout == "327810\n"
    profile = read_folded(tmp_path / "out.folded")
    order = ["program", "shuffle", "builtin_sort", "compare_by_key", "scramble", "fibonacci"]
    assert within(profile, "main", *order), show(profile)
    possible = {*pairwise(order), ("program", "fibonacci"), ("fibonacci", "fibonacci")}
    for stack in within(profile, "program"):
        assert set(pairwise(name for name in names(stack) if name in order)) <= possible
        assert "execute" not in names(stack)
        assert "run" not in names(stack)[:-1]


@pytest.fixture(scope="module")
def lua(link):
    headers = run("pkg-config", "--cflags", "lua5.4").stdout.split()
    wraps = "-Wl,--wrap=luaV_execute,--wrap=_longjmp,--wrap=__longjmp_chk"
    sources = [ROOT / "examples/lua" / name for name in ("main.c", "lua_frames.c")]
    return link(*sources, options=headers, libraries=["-l:liblua5.4.a", "-lm", wraps])


def test_lua_and_c_frames_are_in_their_true_order(lua, tmp_path):
    script = ROOT / "examples/lua/demo.lua"
    assert run(lua, script, tmp_path / "out.folded").stdout == "done\n"
    profile = read_folded(tmp_path / "out.folded")
    sorting = ["luaB_pcall", "rank", "sort", "lighter", "weigh"]
    rewriting = ["gather", "lua_resume", "produce", "rewrite", "str_gsub", "shout", "weigh"]
    assert within(profile, *sorting), show(profile)
    assert within(profile, *rewriting), show(profile)
    lines = script.read_text().splitlines()
    for stack in within(profile, "main", "main chunk"):
        seen = [name for name in names(stack) if name in sorting + rewriting]
        assert seen in (sorting[: len(seen)], rewriting[: len(seen)], rewriting[:1]), stack
        own = [frame for frame in stack if frame.file == script.name]
        for caller, callee in pairwise(own):
            assert callee.name in lines[caller.line - 1] or "@" in callee.name, stack


def test_lua_is_safe_beside_errors_growing_stacks_and_the_collector(lua, stackweave):
    script = PROGRAMS / "turmoil.lua"
    profile, done = record(stackweave, "--engine", "signal", "-r", 10000, "--", lua, script)
    assert done.stdout == "ok\n"
    phases = ["fails", "grows", "compiles", "lengthy"]
    assert all(within(profile, phase) for phase in phases), show(profile)
    for stack in within(profile, "main", "main chunk"):
        assert len(set(names(stack)) & set(phases)) <= 1, stack
    # Its call is at a line that only the table of absolute lines can tell.
    assert {stack[names(stack).index("lengthy")].line for stack in within(profile, "far")} == {703}


def read_slots(path):
    """The period, the records and the text of a gperftools file."""
    data = path.read_bytes()
    slots = iter(struct.unpack_from(f"<{len(data) // 8}Q", data))
    header, records = [next(slots) for _ in range(5)], []
    while not records or records[-1] != (0, [0]):
        count = next(slots)
        records.append((count, [next(slots) for _ in range(next(slots))]))
    size = 5 + sum(2 + len(addresses) for _, addresses in records)
    assert header[:3] == [0, 3, 0]
    return header[3], records[:-1], data[8 * size :].decode()


@pytest.fixture(scope="module")
def first_vmprof(link):
    source = PROGRAMS / "first_vmprof.c"
    return link(source, options=["-std=gnu89"], include=ROOT / "include/stackweave")


def test_a_program_for_the_first_vmprof_writes_its_files(first_vmprof, stackweave, tmp_path):
    path = tmp_path / "x.prof"
    assert run(first_vmprof, path, -1).stderr == ""
    assert sorted(file.name for file in tmp_path.iterdir()) == ["x.prof", "x.prof.sym"]
    assert set((tmp_path / "x.prof.sym").read_text().splitlines()) == {
        "0x7000000000000004: py:top:3:a.py",
        "0xfffffffffffffffe: py:leaf",
        "0x7000000000000008: py:never run",
    }
    period, records, maps = read_slots(path)
    assert period == 10000
    assert re.search(rf"r-xp .* {re.escape(str(first_vmprof))}\n", maps)
    assert all(count == 1 and addresses[0] == addresses[1] for count, addresses in records)
    woven = [a for _, a in records if a[2:5:2] == [2**64 - 2, 0x7000000000000004]]
    assert len(woven) > 15

    text = run("google-pprof", "--text", "--no-auto-signal-frm", first_vmprof, path).stdout
    assert f"Total: {len(records)} samples" in text
    assert int(re.search(r"(\d+) +\S+ +\S+ +\d+ +\S+ burn", text)[1]) >= len(woven)
    run(stackweave, "convert", path, "-o", tmp_path / "x.folded")
    ours = within(read_folded(tmp_path / "x.folded"), "main", "top", "builtin", "leaf", "burn")
    assert ours.total() >= len(woven)
    flat = json.loads(run(stackweave, "report", path, "flat", "--json").stdout)
    assert flat["samples"] == len(records)


def test_exit_writes_the_files_too(first_vmprof, tmp_path, monkeypatch):
    monkeypatch.setenv("ONLY_EXITS", "1")
    run(first_vmprof, tmp_path / "x.prof", 1000)
    period, records, _ = read_slots(tmp_path / "x.prof")
    assert period == 1000
    assert any(0x7000000000000004 in addresses for _, addresses in records)
    assert "py:leaf" in (tmp_path / "x.prof.sym").read_text()


@pytest.mark.parametrize(
    ("name", "period", "cause"), [("none/x.prof", 1000, "cannot write"), ("x.prof", 0, "a period")]
)
def test_vmprof_enable_says_why_it_failed(first_vmprof, tmp_path, name, period, cause):
    said = run(first_vmprof, tmp_path / name, period).stderr
    assert said.startswith("stackweave: vmprof_enable: ")
    assert cause in said
    assert not list(tmp_path.iterdir())


@pytest.mark.pythons(free_threaded=False, newest=1)
def test_a_vm_inside_python_takes_its_place(build, stackweave, python, tmp_path):
    if is_sanitized(build):
        pytest.skip("Python cannot load a sanitized library")
    options = ["-shared", "-fPIC", "-I", ROOT / "include", f"-L{build}", f"-Wl,-rpath,{build}"]
    library = compile_c(tmp_path / "libvm.so", PROGRAMS / "custom_vm.c", *options, "-lstackweave")
    program = (
        "import ctypes, sys; sum(range(10**7));"
        "ctypes.CDLL(sys.argv[1]).main(3, (ctypes.c_char_p * 4)(b'vm', b'lists', b'-'))"
    )
    profile, _ = record(stackweave, "--engine", "signal", "--", python.path, "-c", program, library)
    assert within(profile, "<module>"), show(profile)
    assert within(profile, "outer", "middle", "reenter", "inner", "spin"), show(profile)
    assert not within(profile, "<module>", "outer")
