"""PyPy, attached to and launched: its frames, the JIT's doings, its threads, and its limits."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from bench.stacks import impossible, names, out_of_order, share_error, within
from support import cores, targets
from support.commands import run
from support.dumps import by_name, dump_json, dump_until, run_dump
from support.interpreters import PYPYS, ROOT
from support.package import is_sanitized
from support.targets import PROGRAMS, attempts, record, running, show, started
from support.thoroughness import THOROUGH
from support.tmux import Terminal

SOURCE = (PROGRAMS / "pypy_scenes.py").read_text().splitlines()
HOT_STACK = ["<module>", "inlined", "hot_loop [compiled]", "middle [inlined]", "leaf [inlined]"]


def scene(pypy, *arguments, jit="default"):
    return [pypy.path, "--jit", jit, "-B", PROGRAMS / "pypy_scenes.py", *map(str, arguments)]


def sample(stackweave, pid, *options, until):
    return targets.sample(stackweave, pid, "--engine", "pause", *options, until=until)


def line_after(heading, distance=1):
    return SOURCE.index(heading) + 1 + distance


def python_names(stack):
    return names(targets.python_frames(stack))


def leaves(profile):
    counts = Counter()
    for stack, count in profile.items():
        counts[(python_names(stack) or ["?"])[-1]] += count
    return counts


def library_of(pypy):
    linked = subprocess.check_output(["ldd", pypy.path], text=True)
    return re.search(r"libpypy\S* => (\S+)", linked)[1]


@pytest.fixture(autouse=True)
def _one_build_when_sanitized(request, build):
    if is_sanitized(build) and "pypy-debian" in request.node.name and not THOROUGH:
        pytest.skip("the other build runs the same code")


@pytest.fixture(scope="module")
def hot_recording(stackweave, one_pypy, tmp_path_factory):
    path = tmp_path_factory.mktemp("pypy") / "hot.weave"
    options = "--engine", "pause", "-r", 2000, "-d", 0.1
    with running(scene(one_pypy, "inlined")) as target:
        for _ in attempts("a sample in the leaf"):
            run(stackweave, "record", "-p", target.pid, "-o", path, *options)
            if " leaf (" in run(stackweave, "report", path, "flat").stdout:
                break
    return path


@pytest.mark.slow_tool
@pytest.mark.parametrize(("jit", "unit"), [("default", 100000), ("off", 10000)])
def test_known_shares(stackweave, pypy, jit, unit):
    """A bias of three points would keep the sum of ever more runs from coming this close."""
    profile, spent = Counter(), Counter()
    for _ in attempts("the shares that the program timed"):
        command = scene(pypy, "shares", unit, jit=jit)
        more, done = record(stackweave, "--engine", "pause", "-r", 4000, "--", *command)
        profile += within(more, "shares")
        spent.update(json.loads(done.stdout))
        if profile.total() >= 1000 and share_error(profile, spent) < 3:
            break
    assert within(profile, "[unknown code]").total() < 0.02 * profile.total(), show(profile)


def test_peek_finds_compiled_functions_and_says_what_it_misses(stackweave, one_pypy):
    options = "--nonblocking", "--mark-compiled", "-r", 2000, "-d", 0.1
    with running(scene(one_pypy, "inlined")) as target:
        for _ in attempts("samples"):
            profile, done = record(stackweave, "-p", target.pid, *options)
            if leaves(profile)["hot_loop [compiled]"] > profile.total() / 2:
                break
    assert not within(profile, "leaf [inlined]")
    assert within(profile, *HOT_STACK[:3])
    assert "inlined count as their callers" in done.stderr


def test_a_hot_inlined_leaf_is_found_under_callers_with_lines(stackweave, pypy):
    def is_mostly_leaf(profile):
        return leaves(profile)["leaf [inlined]"] > max(100, 0.7 * profile.total())

    with running(scene(pypy, "inlined")) as target:
        for option in ("--native", "--no-native"):
            profile = sample(
                stackweave, target.pid, "--mark-compiled", option, until=is_mostly_leaf
            )
            stack = within(profile, "leaf [inlined]").most_common(1)[0][0]
            assert names(stack)[: len(HOT_STACK)] == python_names(stack) == HOT_STACK
            assert [frame.line for frame in stack[:3]] == [
                len(SOURCE),
                line_after("def inlined():"),
                0,
            ]


def test_an_interpreted_callee_of_compiled_code_has_its_frame_and_line(stackweave, one_pypy):
    chain = ["hot_loop [compiled]", "middle", "leaf"]
    body = {line_after("def leaf(value, divisor):", distance) for distance in range(1, 5)}

    def lines_of_leaf(profile):
        return {stack[-1].line for stack in within(profile, *chain)}

    with running(scene(one_pypy, "uncompiled")) as target:
        profile = sample(
            stackweave,
            target.pid,
            "--mark-compiled",
            "--no-native",
            until=lambda found: lines_of_leaf(found) >= body,
        )
    stack = within(profile, *chain).most_common(1)[0][0]
    assert names(stack) == ["<module>", "uncompiled", *chain]
    assert stack[-2].line == line_after("def middle(value, divisor):")
    assert lines_of_leaf(profile) <= {0, min(body) - 1, *body}  # as it is entered, or left


@pytest.mark.slow_tool
@pytest.mark.parametrize("jit", ["default", "inlining=0"] if THOROUGH else ["inlining=0"])
def test_fast_calls_give_only_possible_stacks(stackweave, one_pypy, jit):
    """One stack can be seen for as long as its thread waits for a processor, so more samples may
    be needed; but no number of them hides a share of two percent."""
    program = ROOT / "bench/targets/chains.py"

    def is_nearly_all_possible(profile):
        wrong = impossible(profile, program) + within(profile, "[unknown code]")
        return profile.total() > 1000 and wrong.total() < 0.02 * profile.total()

    with started([one_pypy.path, "--jit", jit, "-B", program, "300"]) as target:
        for _ in attempts("the program to start"):
            shown = subprocess.run([stackweave, "dump", "-p", str(target.pid)], capture_output=True)
            if b"[compiled]" in shown.stdout:
                break
        profile = sample(stackweave, target.pid, until=is_nearly_all_possible)
    assert any(not frame.line for stack in profile for frame in targets.python_frames(stack))


@pytest.mark.slow_tool
def test_c_called_through_cffi_from_compiled_code_is_woven_in(stackweave, pypy, layers_library):
    chain = ["py_top", "c_enter", "c_middle", "py_callback", "py_burn", "c_burn"]
    with running(scene(pypy, "through_cffi", layers_library)) as target:
        profile = sample(stackweave, target.pid, until=lambda p: within(p, "c_burn").total() > 50)
    assert not out_of_order(profile, chain), show(profile)
    assert not within(profile, "[unwinding gap]", "c_burn"), show(profile)
    assert any(frame.name == "py_top" and not frame.line for stack in profile for frame in stack)


def test_c_called_through_ctypes_is_woven_in(stackweave, one_pypy, layers_library):
    chain = ["py_top", "c_enter", "py_first_callback", "py_between", "py_burn", "c_burn"]
    with running([one_pypy.path, "-B", PROGRAMS / "layer_cake.py", layers_library]) as target:
        profile = sample(stackweave, target.pid, until=lambda p: within(p, "c_burn").total() > 50)
    assert not out_of_order(profile, chain), show(profile)


def test_the_jit_at_work_is_shown_under_the_function_that_it_works_on(stackweave, pypy):
    markers = ["[JIT tracer]", "[JIT compiler]", "[JIT blackhole]"]
    with running(scene(pypy, "churn")) as target:
        profile = sample(
            stackweave,
            target.pid,
            until=lambda found: all(within(found, "churn", "fresh", each) for each in markers),
        )
    assert all(sum(name in markers for name in names(stack)) <= 1 for stack in profile)


def test_the_collector_is_shown(stackweave, one_pypy):
    with running(scene(one_pypy, "hoard")) as target:
        profile = sample(
            stackweave,
            target.pid,
            until=lambda found: within(found, "hoard", "[garbage collector]").total() > 20,
        )
    assert all(names(stack).count("[garbage collector]") <= 1 for stack in profile)


def test_a_regular_expression_counts_for_its_caller_in_the_library(stackweave, pypy, reporter):
    with running(scene(pypy, "matching")) as target:
        for _ in attempts("samples in findall, and none in unknown code"):
            path = reporter.record("-p", target.pid, "--engine", "pause", "-r", 2000, "-d", 0.1)
            rows = {row["name"]: row for row in reporter.json(path, "flat")["functions"]}
            if "findall" in rows and rows["findall"]["total"] > 20 and "[unknown code]" not in rows:
                break
    assert (rows["findall"]["file"], rows["findall"]["kind"]) == ("re.py", "library")


def test_a_thread_that_polls_for_the_gil_is_not_running(stackweave, one_pypy):
    with running(scene(one_pypy, "rivals")) as target:
        profile = sample(
            stackweave,
            target.pid,
            until=lambda found: min(leaves(found)["half"], leaves(found)["fifth"]) > 50,
        )
    polling = [stack for stack in profile if any("cond_timedwait" in name for name in names(stack))]
    assert not polling, show(profile)


def python_stack(thread):
    frames = [frame for frame in reversed(thread["frames"]) if frame["kind"] == "python"]
    return [[frame["name"], frame.get("jit", frame["line"])] for frame in frames]


def dump_parked(stackweave, target):
    def is_parked(threads):
        found = by_name(threads)
        return (
            found.keys() == {"boss", "reader", "naïve sleeper"}
            and python_stack(found["boss"])[-1] == ["half", "compiled"]
            and python_stack(found["reader"])[-1] == ["take", "inlined"]
            and found["reader"]["system_call"] == "read"
            and python_stack(found["naïve sleeper"])[-1][0] == "descend"
            and found["naïve sleeper"]["state"] == found["reader"]["state"]
        )

    return by_name(dump_until(stackweave, "-p", target.pid, until=is_parked))


def check_parked(threads, stacks):
    assert python_stack(threads["naïve sleeper"]) == stacks["naïve sleeper"]
    *callers, lambda_, drain, fetch, take = python_stack(threads["reader"])
    assert callers == stacks["reader"]
    assert lambda_[0] == "<lambda>"
    assert [drain, fetch, take] == [
        ["drain", "compiled"],
        ["fetch", "inlined"],
        ["take", "inlined"],
    ]
    assert [name for name, thread in threads.items() if thread["owns_gil"]] == ["boss"]


def test_a_dump_has_the_names_states_and_tracebacks_of_threads(stackweave, pypy):
    with running(scene(pypy, "parked")) as target:
        check_parked(dump_parked(stackweave, target), target.facts["stacks"])
        done = run_dump(stackweave, "-p", target.pid, "--locals", "--async")
    assert re.search(r"PyPy 7\.3\.\d+ \(Python 3\.9\.\d+\)", done.stdout)
    assert "drain (pypy_scenes.py) [compiled]\n" in done.stdout
    assert "the variables of PyPy" in done.stderr
    assert "the tasks of PyPy" in done.stderr


@pytest.mark.slow_tool
def test_a_core_shows_the_same(stackweave, one_pypy, tmp_path):
    environment = {**os.environ, "PYPY_GC_NURSERY": "1M"}
    with running(cores.small(scene(one_pypy, "parked")), env=environment) as target:
        dump_parked(stackweave, target)
        core = cores.gcore(target, tmp_path)
    check_parked(by_name(dump_json(stackweave, "--core", core)), target.facts["stacks"])
    core.unlink()


def test_a_stack_past_the_limit_keeps_both_its_ends(stackweave, one_pypy):
    with running(scene(one_pypy, "deep", jit="off")) as target:
        thread = by_name(dump_json(stackweave, "-p", target.pid, "--no-native"))["diver"]
    found = [frame["name"] for frame in thread["frames"]]
    assert found.index("[frames cut]") == 8192
    assert found[-4:] == ["dive", "run", "_bootstrap_inner", "_bootstrap"]


def test_recording_says_that_tasks_cannot_be_read(stackweave, one_pypy):
    with running(scene(one_pypy, "inlined")) as target:
        _, done = record(stackweave, "-p", target.pid, "--engine", "pause", "--async", "-d", 0.05)
    assert "the tasks of PyPy" in done.stderr


@pytest.mark.parametrize("engine", [pytest.param("pause", marks=pytest.mark.slow_tool), "signal"])
def test_a_launched_program_and_its_fork(stackweave, one_pypy, tmp_path, engine):
    program = tmp_path / "forks.py"
    program.write_text(
        "import os, time\n"
        "def leaf(x): return x * 31 % 1009 * 37 % 1013\n"
        "def spin(x=1):\n"
        "    end = time.process_time() + 0.15\n"
        "    while time.process_time() < end:\n"
        "        for _ in range(50000): x = leaf(x)\n"
        "def child(): spin(); os._exit(0)\n"
        "def parent(): spin(); os.wait()\n"
        "parent() if os.fork() else child()\n"
    )
    for _ in attempts("samples of both"):
        profile, _ = record(
            stackweave, "--engine", engine, "-s", "--mark-compiled", "--", one_pypy.path, program
        )
        if all(within(profile, each, "leaf [inlined]") for each in ("parent", "child")):
            break
    stack = within(profile, "child", "leaf [inlined]").most_common(1)[0][0]
    assert python_names(stack) == ["<module>", "child", "spin [compiled]", "leaf [inlined]"]


@pytest.mark.slow_tool
def test_the_stand_in_for_vmprof_records(package, one_pypy, tmp_path):
    program = (
        "from stackweave import vmprof\n"
        "def spin():\n"
        "    for i in range(10**7): i % 7\n"
        "names = []\n"
        "while not any(':spin:' in name for name in names):\n"
        "    with open('out.prof', 'w+b') as file:\n"
        "        vmprof.enable(file.fileno()); spin(); spin(); vmprof.disable()\n"
        "    names = list(vmprof.read_profile('out.prof').adr_dict.values())\n"
        "print(names)\n"
    )
    assert "py:spin:2:" in package.run(one_pypy.path, "-c", program, cwd=tmp_path).stdout


def test_the_package_profiles_a_block(package, pypy, tmp_path):
    command = scene(pypy, "from_inside", tmp_path / "out.folded")
    stack = json.loads(package.run(*command, cwd=tmp_path).stdout)
    assert [label.split()[0] for label in stack[-3:]] == ["hot_loop", "middle", "leaf"]


@pytest.mark.slow_tool
def test_top_shows_the_inlined_leaf(stackweave, one_pypy, tmp_path):
    terminal = Terminal(tmp_path)
    try:
        with running(scene(one_pypy, "inlined")) as target:
            terminal.start(stackweave, "top", "-p", target.pid)
            terminal.await_text("PyPy 7.3", "leaf")
    finally:
        terminal.close()


def test_reports_say_how_much_of_each_function_ran_compiled(reporter, hot_recording):
    for view, key in [("flat", "functions"), ("tree", "nodes")]:
        rows = {row["name"]: row for row in reporter.json(hot_recording, view)[key]}
        assert rows["inlined"]["compiled"] == 0
        assert 0 < rows["leaf"]["compiled"] <= rows["leaf"]["total"]
        text = reporter.text(hot_recording, view)
        assert "compiled  function" in text
        assert re.search(r" 0% +inlined \(", text)


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        (["-f", "chrometrace"], '"jit":"inlined"'),
        (["-f", "speedscope", "--mark-compiled"], '"leaf [inlined]"'),
        (["-f", "flamegraph", "--mark-compiled"], "hot_loop [compiled] ("),
    ],
    ids=["chrometrace", "speedscope", "flamegraph"],
)
def test_formats_mark_compiled_frames(stackweave, hot_recording, options, mark):
    assert mark in run(stackweave, "convert", hot_recording, *options, "-o", "-").stdout


def test_gecko_has_a_category_for_compiled_frames(stackweave, hot_recording):
    found = json.loads(run(stackweave, "convert", hot_recording, "-f", "gecko", "-o", "-").stdout)
    thread = found["threads"][0]
    categories = {
        (thread["stringTable"][row[0]].split()[0], found["meta"]["categories"][row[6]]["name"])
        for row in thread["frameTable"]["data"]
    }
    assert {("leaf", "Python, compiled"), ("inlined", "Python")} <= categories


@pytest.mark.parametrize("pypy", PYPYS[:1], indirect=True, ids=["debian"])  # it has no RPATH
def test_a_build_that_does_not_fit_is_refused(stackweave, pypy, tmp_path):
    """The library is the real one but for its table of types, which only `gc` reads."""
    table = subprocess.check_output(
        [pypy.path, "-c", "import gc, os; os.write(1, gc.get_typeids_z()[:64])"]
    )
    copy = shutil.copy(library_of(pypy), tmp_path)
    with open(copy, "r+b") as file:
        file.seek(file.read().index(table))
        file.write(bytes(len(table)))
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    with running(scene(pypy, "inlined"), env=environment) as target:
        done = run_dump(stackweave, "-p", target.pid, status=1)
    os.unlink(copy)
    assert "that stackweave cannot read: it has no table of types" in done.stderr
    assert "PyPy 7.3" in done.stderr
