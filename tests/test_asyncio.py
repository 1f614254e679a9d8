"""--async on `dump` and `record`, against asyncio's own view of its tasks."""

import json
import re
import signal
import sys
from collections import Counter

import pytest

from bench.stacks import within
from support.commands import run
from support.cores import kernel_core, small
from support.dumps import by_name, dump_json, dump_until, run_dump
from support.targets import PROGRAMS, attempts, compile_c, record, running, script

with_tasks = pytest.mark.pythons(min=(3, 11))
newest = pytest.mark.pythons(min=(3, 11), newest=1)


def under_uvloop(name, *arguments):
    if sys.version_info < (3, 11):
        pytest.skip("the tests' own Python is older than 3.11")
    pytest.importorskip("uvloop")
    return [sys.executable, "-B", PROGRAMS / name, "uvloop", *arguments]


def report(stackweave, pid, folder, *options, seconds=0.3):
    """The tasks view of a new recording, which stays in the folder as `last.weave`. On a loaded
    machine, a short one can end before its first survey of the tasks."""
    path = folder / "last.weave"
    for _ in attempts("a recording with tasks"):
        run(stackweave, "record", "--async", "-p", pid, "-d", seconds, "-o", path, *options)
        recorded = json.loads(run(stackweave, "report", path, "tasks", "--json").stdout)
        if recorded["loops"]:
            break
    return recorded


def lines_of(group):
    return [[frame["name"], frame["line"]] for frame in group["frames"]]


def printable(name):
    return name.replace("\x1b", "\\x1b")


def is_idle(threads):
    return all(thread["system_call"] in ("epoll_wait", "epoll_pwait") for thread in threads)


def assert_dump_agrees(threads, facts):
    assert set(by_name(threads)) == set(facts["loops"])
    for thread in threads:
        groups = thread["tasks"]
        seen = {name: group for group in groups for name in group["names"]}
        expected = facts["loops"][thread["thread_name"]]
        assert set(seen) == set(map(printable, expected))
        assert sum(group["count"] for group in groups) == len(expected)
        for name, truth in expected.items():
            group = seen[printable(name)]
            assert (lines_of(group), group["state"]) == (truth["frames"], "waiting"), name
            awaiters = [(groups[link["group"]], link["via"]) for link in group["awaited_by"]]
            assert awaiters == [(seen[other], via) for other, via in truth["awaited_by"]], name


def assert_recording_agrees(loops, facts):
    """A recording knows chains and their awaiters' chains, not names."""
    assert {loop["name"] for loop in loops} == set(facts["loops"])
    for loop in loops:
        tasks, groups = facts["loops"][loop["name"]], loop["tasks"]
        seen, expected = Counter(), Counter()
        for group in groups:
            parents = [lines_of(groups[link["group"]]) for link in group["awaited_by"]]
            is_ring = group["names"] in (["ring head"], ["ring tail"])
            seen[str((lines_of(group), [] if is_ring else parents))] += group["count"]
        for name, task in tasks.items():
            parents = [tasks[other]["frames"] for other, _ in task["awaited_by"][:1]]
            expected[str((task["frames"], [] if name.startswith("ring") else parents))] += 1
        # The first ticks may come before the first survey, for all tasks alike.
        share = seen.total() / len(tasks)
        assert 0 < share < 1.001
        assert seen == pytest.approx({key: n * share for key, n in expected.items()}, rel=1e-3)


def check_scenes(stackweave, command, folder):
    with running(small(command), cwd=folder) as process:
        threads = dump_until(stackweave, "--async", "-p", process.pid, until=is_idle)
        assert_dump_agrees(threads, process.facts)
        recorded = report(stackweave, process.pid, folder, seconds=0.1)
        assert_recording_agrees(recorded["loops"], process.facts)
        assert (recorded["stalls"], recorded["findings"]) == ([], [])
    return threads


@with_tasks
def test_chains_and_awaiters_are_asyncios_own(stackweave, python, tmp_path):
    threads = check_scenes(stackweave, script(python, "async_scenes.py", "asyncio"), tmp_path)
    largest = max(by_name(threads)["MainThread"]["tasks"], key=lambda group: group["count"])
    assert largest["names"] == [f"crowd-{i}" for i in range(30)] + ["gathered twice"]
    assert largest["awaiting"] == "Future"


def test_chains_and_awaiters_under_uvloop(stackweave, tmp_path):
    check_scenes(stackweave, under_uvloop("async_scenes.py"), tmp_path)


@pytest.mark.pythons(names=["3.11", "3.14"])
def test_a_core_has_the_same_tasks(stackweave, python, tmp_path):
    with running(small(script(python, "async_scenes.py", "asyncio")), cwd=tmp_path) as process:
        dump_until(stackweave, "-p", process.pid, until=is_idle)
        core = kernel_core(process, tmp_path)
    assert_dump_agrees(dump_json(stackweave, "--async", "--core", core), process.facts)


@pytest.mark.pythons(names=["3.12", "3.14"])
def test_ten_thousand_tasks_are_one_group(stackweave, python, tmp_path):
    with running(script(python, "async_scenes.py", "asyncio", "10000")) as process:
        text = run_dump(stackweave, "--async", "-p", process.pid).stdout
        loops = report(stackweave, process.pid, tmp_path, seconds=0.2)["loops"]
    assert '10,001 tasks "crowd-0", "crowd-1", "crowd-2" and 9,998 more (gather)\n' in text
    assert len(text.splitlines()) < 250
    counts = {str(group["names"]): group["count"] for loop in loops for group in loop["tasks"]}
    assert counts["['crowd-*']"] == pytest.approx(10000 * counts["['gathers']"], rel=1e-3)


@newest
def test_every_output_shows_tasks_and_keeps_their_names_text(stackweave, python, tmp_path):
    with running(script(python, "async_scenes.py", "asyncio")) as process:
        pid, name = process.pid, printable(process.facts["odd_name"])
        dumped = run_dump(stackweave, "--async", "-p", pid).stdout
        assert "tasks" not in run_dump(stackweave, "-p", pid).stdout
        for _ in attempts("two recordings with tasks"):
            profile, done = record(stackweave, "--async", "-p", pid, "-d", 0.2)
            run(stackweave, "record", "--async", "-p", pid, "-d", 0.2, "-o", tmp_path / "a.svg")
            if within(profile, "[awaiting]") and "[awaiting]" in (tmp_path / "a.svg").read_text():
                break
        report(stackweave, pid, tmp_path)
        run(stackweave, "record", "-p", pid, "-d", 0.1, "-o", tmp_path / "plain.weave")
    assert f'Task "{name}"\n' in dumped
    assert 'also awaited by: 2 tasks "second", "waits" (wait)\n' in dumped
    assert "    [37 more of the same]\n" in dumped
    assert re.search(
        r"Where tasks wait.*\n  async_scenes.py:\d+ forever . Event.wait ", done.stderr
    )
    stacks = {tuple(frame.name for frame in stack) for stack in profile}
    crowd = ("[awaiting]", "[task gathers]", "gathers", "[task crowd-*]", "forever", "Event.wait")
    assert crowd in stacks
    assert "[task crowd-*]" in (tmp_path / "a.svg").read_text()
    text = run(stackweave, "report", tmp_path / "last.weave", "tasks").stdout
    assert re.search(r'\n      [\d.]+ tasks "crowd-\*"\n        forever \(async_scenes.py:', text)
    assert "\x1b" not in dumped + text
    assert "with --async" in run(stackweave, "report", tmp_path / "plain.weave", "tasks").stdout


@pytest.mark.pythons(names=["3.11", "3.15"])
def test_a_chain_is_never_a_mixture_of_two(stackweave, python, tmp_path, monkeypatch):
    shim = compile_c(tmp_path / "slow.so", "-shared", "-fPIC", PROGRAMS / "slow_reads.c")
    source = (PROGRAMS / "async_churn.py").read_text().splitlines()
    samples = Counter()
    with running(script(python, "async_churn.py")) as process:
        monkeypatch.setenv("LD_PRELOAD", str(shim))
        for _ in attempts("many chains of both kinds"):
            options = "--async", "--nonblocking", "-r", 200, "-d", 0.4
            profile, _ = record(stackweave, *options, "-p", process.pid)
            for stack, count in profile.items():
                own = [frame for frame in stack if frame.file.endswith("async_churn.py")]
                kinds = {
                    k for frame in own for k in re.findall(r"_([ab])\(", source[frame.line - 1])
                }
                if stack[0].name == "[awaiting]" and kinds:
                    assert len(kinds) == 1, stack
                    if own[0].name == "main":
                        samples[kinds.pop()] += count
                    else:  # a child that has not begun may have no awaiter yet
                        assert source[own[0].line - 1].startswith("async def middle_"), stack
            if len(samples) == 2 and samples.total() >= 60:
                break


def line_of(function):
    """The last line of a function of async_steps.py."""
    source = (PROGRAMS / "async_steps.py").read_text()
    return source[: source.index("\n\n\n", source.index(f"def {function}("))].count("\n") + 1


def blamed_lines(recorded):
    findings = [finding for finding in recorded["findings"] if finding["kind"] == "blocked_loop"]
    return {
        evidence["line"]: evidence["text"]
        for finding in findings
        for evidence in reversed(finding["evidence"])
    }


def check_blocked(stackweave, command, folder, functions):
    """Returns the evidence for each function's line."""
    lines, blamed = {line_of(function): function for function in functions}, {}
    with running(command) as process:
        for _ in attempts(f"findings for {functions}"):
            recorded = report(stackweave, process.pid, folder, "-r", 500, seconds=0.5)
            blamed |= blamed_lines(recorded)
            if set(lines) <= set(blamed):
                break
    assert not {stall["name"] for stall in recorded["stalls"]} & {"idle", "MainThread"}
    return {function: blamed[line] for line, function in lines.items()}


@pytest.mark.pythons(min=(3, 11), names=["3.*", "system-*"])
def test_the_line_that_sleeps_in_a_step_is_named(stackweave, python, tmp_path):
    command = script(python, "async_steps.py", "asyncio", "sleeps", "calls_back", "idle")
    evidence = check_blocked(stackweave, command, tmp_path, ["sleeps", "callback"])
    assert re.match(r"async_steps.py:\d+ sleeps kept it .*, in \w*sleep", evidence["sleeps"])
    assert "\n      time.sleep(0.15)\n" in run(stackweave, "report", tmp_path / "last.weave").stdout


@pytest.mark.pythons(names=["3.11", "3.14t"])
def test_a_long_computation_and_many_short_sleeps_are_named(stackweave, python, tmp_path):
    command = script(python, "async_steps.py", "asyncio", "computes", "sleeps_often")
    evidence = check_blocked(stackweave, command, tmp_path, ["crunch", "computes", "sleeps_often"])
    assert "called from" in evidence["computes"]


def test_a_blocked_uvloop_is_named(stackweave, tmp_path):
    command = under_uvloop("async_steps.py", "sleeps", "calls_back", "idle")
    check_blocked(stackweave, command, tmp_path, ["sleeps", "callback"])


def check_healthy(stackweave, command, folder):
    def has_settled(threads):
        loops = [thread for thread in threads if thread["tasks"]]
        has_pool = any((thread["thread_name"] or "").endswith("_0") for thread in threads)
        has_pool &= not any(f["name"] == "Thread.start" for t in threads for f in t["frames"])
        return len(loops) == 4 and has_pool and len({thread["pid"] for thread in threads}) == 2

    with running([*command, "idle", "busy", "delegates", "forks"]) as process:
        dump_until(stackweave, "--async", "-s", "-p", process.pid, until=has_settled)
        recorded = report(stackweave, process.pid, folder, "-s", "-r", 500, seconds=0.5)
    assert {loop["pid"] for loop in recorded["loops"]} == {process.pid}
    assert not blamed_lines(recorded)


@pytest.mark.pythons(names=["3.11", "3.14"])
def test_a_healthy_loop_is_not_called_blocked(stackweave, python, tmp_path):
    check_healthy(stackweave, script(python, "async_steps.py", "asyncio"), tmp_path)


def test_a_healthy_uvloop_is_not_called_blocked(stackweave, tmp_path):
    check_healthy(stackweave, under_uvloop("async_steps.py"), tmp_path)


@newest
def test_a_step_that_is_stopped_by_a_signal_is_not_to_blame(stackweave, python, tmp_path):
    def stands_in_step(threads):
        busy = by_name(threads).get("busy")
        return busy and any(group["state"] == "running" for group in busy["tasks"])

    with running(script(python, "async_steps.py", "asyncio", "busy")) as process:
        for _ in attempts("a stop inside a step"):
            process.send_signal(signal.SIGSTOP)
            threads = dump_until(
                stackweave, "--async", "-p", process.pid, until=lambda all: all[-1]["stopped"]
            )
            if stands_in_step(threads):
                break
            process.send_signal(signal.SIGCONT)
        recorded = report(stackweave, process.pid, tmp_path)
    assert recorded["stalls"] == []


@newest
def test_a_launched_program_is_followed_from_before_it_imports_asyncio(stackweave, python):
    program = "import asyncio, time\nasync def f(): time.sleep(1)\nasyncio.run(f())"
    _, done = record(stackweave, "--async", "--", python.path, "-c", program)
    assert "<string>:2 f blocks the event loop\n" in done.stderr


@pytest.mark.pythons(names=["3.11", "3.14"])
def test_tasks_of_a_python_class_are_said_to_be_missing(stackweave, python):
    program = """if 1:
        import asyncio, lifecycle
        async def main():
            task = asyncio.tasks._PyTask(asyncio.sleep(300))
            lifecycle.ready()
            await task
        asyncio.run(main())"""
    with running([python.path, "-B", "-c", program], cwd=PROGRAMS) as process:
        done = run_dump(stackweave, "--async", "-p", process.pid)
    assert "Its event loop has 1 task," in done.stdout
    assert "a class written in Python" in done.stderr


@newest
def test_tasks_nested_beyond_the_limit_are_all_counted(stackweave, python):
    program = """if 1:
        import asyncio, lifecycle
        async def link(depth):
            if not depth:
                asyncio.get_running_loop().call_soon(lifecycle.ready)
            await asyncio.create_task(link(depth - 1) if depth else asyncio.sleep(300))
        asyncio.run(link(1000))"""
    with running([python.path, "-B", "-c", program], cwd=PROGRAMS) as process:
        (thread,) = dump_until(stackweave, "--async", "-p", process.pid, until=is_idle)
        text = run_dump(stackweave, "--async", "-p", process.pid).stdout
    assert sum(group["count"] for group in thread["tasks"]) == 1002
    assert ", 255 deep\n" in text
    assert ", 256 deep" not in text


@newest
def test_a_dump_says_when_there_is_no_loop(stackweave, python):
    with running(script(python, "plain_loop.py")) as process:
        done = run_dump(stackweave, "--async", "-p", process.pid)
    assert "no thread runs an asyncio event loop" in done.stderr


@pytest.mark.pythons(names=["2.7", "3.10"])
def test_an_older_python_gets_one_message_and_its_threads(stackweave, python):
    with running(script(python, "plain_loop.py")) as process:
        dumped = run_dump(stackweave, "--async", "-p", process.pid)
        profile, recorded = record(stackweave, "--async", "--idle", "-p", process.pid, "-d", 0.2)
    for done in dumped, recorded:
        assert done.stderr.count("--async") == 1
        assert "--async needs CPython 3.11 or later" in done.stderr
    assert "plain_loop.py" in dumped.stdout
    assert profile
