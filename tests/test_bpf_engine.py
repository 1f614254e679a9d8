"""The bpf engine gives the same stacks as `pause` with no stop, and the kernel's besides."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bench.stacks import names, read_folded, share_error, within
from support import bpf
from support.commands import run, unshare
from support.engines import assert_never_mixed_up, assert_true_order, plugins, sample_two_chains
from support.interpreters import ROOT
from support.nobody import PYTHON, as_nobody, needs_root
from support.targets import (
    in_kernel,
    python_frames,
    record,
    running,
    sample,
    script,
    show,
    status_of,
)
from support.thoroughness import thorough

newest = pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)
oldest_and_newest = pytest.mark.pythons(names=("2.7", "3.15"))
KERNEL_WORK = ROOT / "bench/targets/kernel_work.py"
SPIN = """import time
def spin(end):
    while time.process_time() < end: pass
spin(time.process_time() + 0.1)"""


@pytest.fixture(autouse=True)
def _permitted():
    bpf.require()


def by_bpf(stackweave, *command, rate=1000, options=()):
    return record(stackweave, "--engine", "bpf", "-r", rate, *options, "--", *command, kernel=True)


def test_no_stack_is_impossible(stackweave, python):
    _, wrong = sample_two_chains(stackweave, python, "bpf")
    assert not wrong, show(wrong)


@pytest.mark.each_design
def test_python_and_c_frames_are_in_their_true_order(stackweave, python, layers_library):
    assert_true_order(stackweave, python, layers_library, "bpf")


@newest
def test_the_target_is_never_stopped(stackweave, python):
    """A stop is a switch that the thread makes of its own accord, and this one never sleeps."""

    def sleeps():
        return int(status_of(target.pid)["voluntary_ctxt_switches"])

    with running(script(python, "two_chains.py")) as target:
        before = sleeps()
        sample(stackweave, target.pid, "--engine", "bpf", until=lambda seen: seen.total() > 200)
        assert sleeps() - before < 20


@pytest.fixture(scope="module")
def kernel_work(stackweave, tmp_path_factory):
    """A recording of system calls, and what the program measured itself."""
    bpf.require()
    path = tmp_path_factory.mktemp("kernel") / "out.weave"
    command = [stackweave, "record", "--engine", "bpf", "-r", "2000", "-o", path, "--"]
    command += [sys.executable, "-B", KERNEL_WORK, "0.4", "4096"]
    done = run(*command)
    return path, json.loads(done.stdout)["spent"], done.stderr


def test_kernel_frames_are_under_the_call_that_entered_it(reader, kernel_work, tmp_path):
    path, spent, _ = kernel_work
    profile = read_folded(reader.convert(path, "out.folded"))
    assert share_error(profile, spent) < 25
    calls = [stack for stack in profile if any("sys_getrandom" in name for name in names(stack))]
    assert any("in_the_kernel" in names(stack) for stack in calls), show(profile)
    assert not any("in_python" in names(stack) for stack in calls)
    symbols = {
        line.split()[2].split(".")[0] for line in Path("/proc/kallsyms").read_text().splitlines()
    }
    for stack in profile:
        marks = [in_kernel(frame) for frame in stack]
        assert marks == sorted(marks)
    assert {frame.name for stack in calls for frame in stack if in_kernel(frame)} <= {
        *symbols,
        "[no name]",
    }
    assert not re.search(r"ffff[0-9a-f]{12}", (tmp_path / "out.folded").read_text())


def test_reports_and_formats_mark_kernel_frames(reader, kernel_work):
    path, _, summary = kernel_work
    assert "→ [kernel] " in summary
    assert 'class="kernel"' in reader.convert(path, "a.svg").read_text()
    events = json.loads(reader.convert(path, "a.trace.json").read_text())
    assert {e["cat"] for e in events if "sys_getrandom" in e["name"]} == {"kernel"}
    for suffix in ("folded", "json", "pb.gz", "vmprof"):
        other = reader.convert(path, f"a.{suffix}")
        again = reader.convert(other, "b.trace.json").read_text()
        assert '"cat":"kernel"' in again, suffix
    without = reader.convert(path, "c.folded", "--no-native")
    assert "[kernel" not in without.read_text()


@oldest_and_newest
def test_recycled_code_objects_in_a_backlog_of_samples(stackweave, python):
    profile, _ = by_bpf(stackweave, *script(python, "changing.py", "holds_up_the_profiler"))
    assert_never_mixed_up(profile, "make_{}", "{}_job")


@newest
@pytest.mark.parametrize(
    "scene", ["swaps_libraries", pytest.param("swaps_behind_the_profilers_back", marks=thorough)]
)
def test_libraries_that_take_turns_at_one_address(stackweave, python, tmp_path, scene):
    command = script(python, "changing.py", scene, *plugins(tmp_path))
    assert_never_mixed_up(by_bpf(stackweave, *command)[0], "with_{}", "{}_burn")


@newest
def test_a_stack_that_is_too_deep_goes_to_pause_and_is_whole(stackweave, python):
    command = script(python, "changing.py", "recurses", "10000")
    profile, done = by_bpf(stackweave, *command, rate=200)
    assert "sampled by the pause engine, because its stack is too deep" in done.stderr
    assert within(profile, "bottom")
    for stack in within(profile, "bottom"):
        assert sum(name.endswith("descend") for name in names(stack)) == 10000


@oldest_and_newest
def test_samples_are_named_after_their_process_has_gone(stackweave, python):
    profile, _ = by_bpf(stackweave, *script(python, "unread.py"))
    late = within(profile, "only_after_the_stop", "compute")
    assert late.total() > 25, show(profile)
    assert {python_frames(stack)[0].name for stack in late} == {"<module>"}


@newest
@pytest.mark.slow_tool
def test_time_that_was_lost_in_bulk_goes_to_no_later_sample(stackweave, python):
    command = script(python, "phases.py", "stops_its_profiler")
    profile, done = by_bpf(stackweave, *command, rate=5000)
    assert within(profile, "unwatched"), "what fitted in the ring is kept"
    seconds = float(re.search(r"in ([\d.]+) s at", done.stderr)[1])
    assert within(profile, "watched").total() < 5000 * (seconds - 0.4), show(profile)


@newest
def test_a_thread_that_waits_for_a_processor_counts_as_running(stackweave, python):
    """Both threads are always ready, so each has every tick, with half of one processor."""
    processor = str(min(os.sched_getaffinity(0)))
    code = (
        "import os, time\n"
        "def ready():\n"
        "    end = time.monotonic() + 0.6\n"
        "    while time.monotonic() < end: pass\n"
        "child = os.fork(); ready(); child and os.wait()"
    )
    profile, done = by_bpf(stackweave, "taskset", "-c", processor, python.path, "-c", code)
    lost = re.search(r"([\d,]+) lost", done.stderr)
    missed = 2 * int(lost[1].replace(",", "")) if lost else 0
    assert within(profile, "ready").total() + missed > 800, show(profile)


@newest
def test_without_c_frames_there_are_no_kernel_frames(stackweave, python):
    profile, _ = by_bpf(stackweave, python.path, "-c", SPIN, options=["--no-native"])
    assert within(profile, "spin")
    assert not [frame for stack in profile for frame in stack if in_kernel(frame)]


@needs_root
@newest
@pytest.mark.parametrize("who", ["target", "both"])
def test_pid_namespaces(stackweave, python, tmp_path, who):
    apart = unshare("--pid", "--fork", "--mount-proc")
    output = tmp_path / "out.folded"
    recorder = [stackweave, "record", "--engine", "bpf", "-o", output, "--"]
    start = [*recorder, *apart] if who == "target" else [*apart, *recorder]
    done = run(*start, python.path, "-c", SPIN)
    assert "pause engine" not in done.stderr
    assert any(in_kernel(stack[-1]) for stack in within(read_folded(output), "spin"))


def test_pypy_goes_to_pause(stackweave, one_pypy):
    code = SPIN.replace("0.1", "0.4")
    profile, done = by_bpf(stackweave, one_pypy.path, "-c", code)
    assert "sampled by the pause engine, because the bpf engine follows only" in done.stderr
    assert "; engine bpf (pause for PyPy); PyPy 7." in done.stderr
    assert within(profile, "spin"), show(profile)


def test_it_is_the_default_where_it_is_permitted(profiler, stackweave):
    _, done = record(profiler, "--", sys.executable, "-c", "pass")
    assert f"engine {'bpf' if profiler == stackweave else 'pause'}" in done.stderr
    assert "warning" not in done.stderr


def test_it_says_that_perf_events_are_denied_and_starts_nothing(build, stackweave, tmp_path):
    command = [build / "without_perf", stackweave, "record", "--engine", "bpf", "touch", "ran"]
    done = run(*command, cwd=tmp_path, status=1)
    assert "needs perf events" in done.stderr
    assert not list(tmp_path.iterdir())


@needs_root
def test_an_ordinary_user_gets_pause_and_is_told_why_on_asking(stackweave):
    with as_nobody(stackweave) as (_, record_as_nobody):
        assert "engine pause" in record_as_nobody("--", PYTHON, "-c", "pass")[1].stderr
        with pytest.raises(AssertionError, match="needs root, or CAP_BPF and CAP_PERFMON"):
            record_as_nobody("--engine", "bpf", "--", PYTHON, "-c", "pass")


def test_nothing_is_linked_with_libbpf(build):
    for name in ("stackweave", "libstackweave.so"):
        headers = subprocess.check_output(["objdump", "-p", build / name], text=True)
        assert "NEEDED" in headers
        assert "libbpf" not in headers
