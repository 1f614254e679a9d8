"""`record --jitlog`: the log inside the recording, and samples credited to traces and lines."""

import collections
import itertools
import json
import os
import subprocess

import pytest

from bench.stacks import read_folded
from support import jitlogs, targets
from support.commands import run
from support.jitrecordings import record, two_traces_at_one_address
from support.targets import line_of

LINES = targets.PROGRAMS / "jit_lines.py"
MARKS = ("one", "two", "five")


@pytest.fixture(scope="module")
def recording(stackweave, one_pypy, tmp_path_factory):
    path = tmp_path_factory.mktemp("jitlog") / "lines.weave"
    record(stackweave, path, "--", one_pypy.path, "-S", LINES, 0.3)
    return path


def stacks(stackweave, path):
    folded = path.with_suffix(".folded")
    run(stackweave, "convert", path, "-o", folded, "--no-native")
    return read_folded(folded)


def samples_by_line(stackweave, path, program=LINES):
    lines = collections.Counter()
    for stack, count in stacks(stackweave, path).items():
        frames = targets.python_frames(stack)
        if frames and frames[-1].file == program.name:
            lines[frames[-1].line] += count
    return lines


def samples_by_trace(stackweave, path, *options):
    traces = jitlogs.read(stackweave, path, *options)["traces"]
    return {trace["id"]: trace["samples"] for trace in traces if trace["samples"]}


def assert_has_every_line(stackweave, path):
    lines = samples_by_line(stackweave, path)
    assert all(lines[line_of(LINES, mark)] for mark in MARKS), lines


def independent_samples(stackweave, path):
    """A thread that waits for a processor is seen at one instruction over and over."""
    text = run(stackweave, "convert", path, "-f", "speedscope", "-o", "-", "--internals").stdout
    profile = json.loads(text)["profiles"][0]
    runs = itertools.groupby(
        zip(profile["samples"], profile["weights"], strict=True), lambda p: p[0]
    )
    weights = [sum(weight for _, weight in run) for _, run in runs]
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)


@pytest.mark.slow_tool
def test_compiled_lines_get_their_shares(stackweave, pypy, tmp_path):
    """One trace does the same dependent step 10, 20 and 50 times, on lines 5, 6 and 2."""
    step, program, path = "x = 1 + 3 / x; ", tmp_path / "job.py", tmp_path / "out.weave"
    program.write_text(
        f"def inlined(x):\n    {step * 50}return x\n"
        f"def work(x):\n    for _ in range(20000):\n        {step * 10}\n        {step * 20}\n"
        "        x = inlined(x)\n"
        "import time\nwhile time.process_time() < 0.7: work(3.0)\n"
    )
    record(stackweave, path, "-r", 5000, "--", pypy.path, "-S", program)
    lines, shares = samples_by_line(stackweave, path, program), {5: 1 / 8, 6: 2 / 8, 2: 5 / 8}
    total = sum(lines[line] for line in shares)
    assert total > 0.5 * lines.total()
    independent = independent_samples(stackweave, path) * total / lines.total()
    for line, share in shares.items():
        margin = 0.03 + 5 * (share * (1 - share) / independent) ** 0.5
        assert lines[line] / total == pytest.approx(share, abs=margin)


def test_an_inlined_call_has_the_line_of_the_call(stackweave, recording):
    callers = collections.Counter()
    for stack, count in stacks(stackweave, recording).items():
        frames = targets.python_frames(stack)
        if frames and frames[-1].line == line_of(LINES, "five") and frames[-1].file == LINES.name:
            callers[frames[-2].line] += count
    assert callers[line_of(LINES, "call")] > callers.total() / 2


def test_an_allocation_that_is_put_off_counts_for_the_line_that_asked(
    stackweave, one_pypy, tmp_path
):
    """PyPy makes it at the loop's end, and calls the collector from behind the trace's."""
    program, path = targets.PROGRAMS / "jit_faults.py", tmp_path / "out.weave"
    record(stackweave, path, "--", one_pypy.path, "-S", program, "allocation", 0.25)
    lines = samples_by_line(stackweave, path, program)
    assert lines.most_common(1)[0][0] == line_of(program, "allocation")


def test_lines_are_reported_with_their_source(stackweave, recording):
    assert "# five" in run(stackweave, "report", recording, "lines").stdout


def test_the_loop_has_its_samples_and_its_counters(stackweave, recording):
    traces = jitlogs.read(stackweave, recording)["traces"]
    hottest = max(traces, key=lambda trace: trace["samples"])
    assert (hottest["kind"], hottest["function"]) == ("loop", "work")
    assert hottest["entries"] > 0
    lines = samples_by_line(stackweave, recording)
    assert lines.total() / 2 < hottest["samples"] <= lines.total()


@pytest.mark.parametrize("options", [["--no-source"], ["--show", "work|inlined"], ["--from", "0"]])
@pytest.mark.parametrize("name", ["copy.weave", "copy.html"])
def test_the_join_survives_conversion(stackweave, recording, tmp_path, options, name):
    run(stackweave, "convert", recording, "-o", tmp_path / name, *options)
    assert samples_by_trace(stackweave, tmp_path / name) == samples_by_trace(stackweave, recording)
    assert_has_every_line(stackweave, tmp_path / name)


def test_a_filter_takes_samples_from_the_traces(stackweave, recording, tmp_path):
    whole = sum(samples_by_trace(stackweave, recording).values())
    parts = []
    for option in ("--focus", "--ignore"):
        run(stackweave, "convert", recording, "-o", tmp_path / "part.weave", option, "inlined")
        parts.append(sum(samples_by_trace(stackweave, tmp_path / "part.weave").values()))
    assert sum(parts) == whole
    assert min(parts) > 0


def test_merged_recordings_keep_their_own_logs(stackweave, recording, tmp_path):
    other = two_traces_at_one_address().save(tmp_path / "other.weave")
    run(stackweave, "convert", other, recording, "-o", tmp_path / "both.weave")
    for path, process in ((other, "job.py"), (recording, LINES.name)):
        merged = samples_by_trace(stackweave, tmp_path / "both.weave", "--process", process)
        assert merged.keys() == samples_by_trace(stackweave, path).keys()


def test_an_address_that_is_used_again_is_told_by_time(stackweave, tmp_path):
    path = two_traces_at_one_address().save(tmp_path / "in.weave")
    assert samples_by_trace(stackweave, path) == {1: 30, 2: 70}
    assert samples_by_trace(stackweave, path, "--from", 0.4) == {2: 70}
    folded = run(stackweave, "convert", path, "-f", "raw", "-o", "-").stdout
    assert sorted(folded.splitlines()) == ["main (job.py:5) 30", "main (job.py:9) 70"]


@pytest.mark.parametrize(
    "fields", [(14, 1, 7, 1, 10**9), (14, 1, 7, 5), (15, 3, 0, 0), (16, 0, 2), (17, 1)]
)
def test_a_record_that_names_no_log_is_damage(stackweave, tmp_path, fields):
    made = two_traces_at_one_address()
    made.put(*fields)
    command = [stackweave, "report", made.save(tmp_path / "in.weave")]
    assert "damaged" in run(*command, status=None).stderr


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_a_child_has_a_log_too(stackweave, one_pypy, tmp_path, way):
    """The fork runs code that only its parent's log has."""
    path = tmp_path / "out.weave"
    child = int(record(stackweave, path, "--", one_pypy.path, "-S", LINES, 0.25, way).stdout)
    run(stackweave, "convert", path, "-o", tmp_path / "child.weave", "--process", child)
    assert_has_every_line(stackweave, tmp_path / "child.weave")


def test_a_fork_that_compiled_and_ran_nothing_is_not_offered(stackweave, tmp_path):
    made = two_traces_at_one_address()
    made.put(14, 1, 101, 1, 0)
    made.put(14, 2, 102)
    header = bytes(jitlogs.Log().data)
    made.put(15, 2, 0, len(header), text=header)
    said = jitlogs.run(stackweave, made.save(tmp_path / "in.weave")).stderr
    assert "--process chooses another: 102\n" in said


def test_a_log_from_after_an_exec_is_not_offered_as_another_process(stackweave, tmp_path):
    made = two_traces_at_one_address()
    made.put(14, 1, 100)
    header = bytes(jitlogs.Log().data)
    made.put(15, 1, 0, len(header), text=header)
    said = jitlogs.run(stackweave, made.save(tmp_path / "in.weave")).stderr
    assert "process 100 has 2 JIT logs" in said
    assert "--process" not in said


def test_a_log_that_was_cut_short_gives_what_it_has(stackweave, tmp_path):
    made = two_traces_at_one_address()
    made.put(14, 0, 100, 0, 0, 0, 1)
    made.put(15, 0, 10**9, 2, text=b"\x1b\x03")
    path = made.save(tmp_path / "in.weave")
    assert samples_by_trace(stackweave, path) == {1: 30, 2: 70}
    assert "cut short" in jitlogs.run(stackweave, path).stderr


def test_the_program_has_no_new_descriptor_or_file(stackweave, one_pypy, tmp_path):
    code = (
        "import os\nfor i in range(9999): pass\nos.closerange(3, 999)\n"
        "own = os.open('own', os.O_CREAT | os.O_WRONLY)\nfor i in range(9999): pass\n"
        "print(own, os.fstat(own).st_size, sorted(os.listdir('/proc/self/fd')), os.listdir())"
    )
    (tmp_path / "cwd").mkdir()
    command = [one_pypy.path, "-c", code]
    alone = run(*command, cwd=tmp_path / "cwd")
    path = tmp_path / "out.weave"
    assert record(stackweave, path, "--", *command, cwd=tmp_path / "cwd").stdout == alone.stdout
    assert {2, 5} <= {trace["line"] for trace in jitlogs.read(stackweave, path)["traces"]}


def test_a_killed_program_keeps_its_log_and_its_status(stackweave, one_pypy, tmp_path):
    code = "import os\nfor i in range(9999): pass\nos.kill(os.getpid(), 9)"
    path = tmp_path / "out.weave"
    command = [stackweave, "record", "--jitlog", "-o", path, "--", one_pypy.path, "-S", "-c", code]
    run(*command, status=128 + 9)
    assert 2 in {trace["line"] for trace in jitlogs.read(stackweave, path)["traces"]}
    assert "has no counters" in jitlogs.run(stackweave, path, "-q", "hot(1)").stderr


def test_the_log_is_in_the_file_before_the_recording_ends(stackweave, one_pypy, tmp_path):
    path = tmp_path / "out.weave"
    command = [
        stackweave,
        "record",
        "--jitlog",
        "-o",
        path,
        "--",
        one_pypy.path,
        "-S",
        LINES,
        "100",
    ]
    with targets.started(command):
        for _ in targets.attempts("a trace with samples"):
            for stream in tmp_path.glob("*.weave"):
                done = subprocess.run([stackweave, "jit", stream, "--json"], capture_output=True)
                if done.stdout and any(t["samples"] for t in json.loads(done.stdout)["traces"]):
                    return


def test_attaching_follows_a_log_that_the_process_writes(stackweave, one_pypy, tmp_path):
    environment = {**os.environ, "JITLOG": str(tmp_path / "own.jitlog")}
    path = tmp_path / "out.weave"
    with targets.started([one_pypy.path, "-S", LINES, "100"], env=environment) as process:
        for _ in targets.attempts("the log"):
            if any(log.stat().st_size > 10000 for log in tmp_path.glob("*.jitlog")):
                break
        for _ in targets.attempts("samples in a trace, on the inlined line"):
            record(stackweave, path, "-p", process.pid, "-r", 1000, "-d", 0.2)
            if samples_by_line(stackweave, path)[line_of(LINES, "five")] > 20:
                break
    assert samples_by_trace(stackweave, path)


def test_attaching_says_how_to_get_a_log(stackweave, one_pypy, tmp_path):
    code = "import time; print(flush=True); time.sleep(100)"
    with targets.started([one_pypy.path, "-c", code]) as process:
        process.stdout.readline()
        done = record(stackweave, tmp_path / "out.weave", "-p", process.pid, "-d", 0.05)
    assert "JITLOG=FILE" in done.stderr


@pytest.mark.pythons(newest=1)
def test_cpython_is_recorded_with_a_warning(stackweave, python, tmp_path):
    done = record(stackweave, tmp_path / "out.weave", "--", python.path, "-c", "sum(range(10**7))")
    assert "--jitlog has no effect on CPython" in done.stderr


def test_a_vmprof_file_is_joined_to_its_log(stackweave, one_pypy, recording, tmp_path):
    """vmprof sees compiled code only if that makes calls, as this does to the collector."""
    program = targets.PROGRAMS / "jit_faults.py"
    code = (
        "import _vmprof, os, runpy, sys\nsys.argv[1:] = ['allocation', '0.3']\n"
        "_vmprof.enable(os.open('out.prof', os.O_CREAT | os.O_RDWR), 0.001, 0, 0, 0, 0)\n"
        f"runpy.run_path({str(program)!r})\n_vmprof.disable()"
    )
    log, profile = tmp_path / "out.jitlog", tmp_path / "out.prof"
    environment = {**os.environ, "JITLOG": str(log), "PYPY_GC_NURSERY": "4KB"}
    for _ in targets.attempts("vmprof to take some samples in compiled code"):
        profile.unlink(missing_ok=True)
        subprocess.run([one_pypy.path, "-c", code], cwd=tmp_path, env=environment, check=True)
        command = [stackweave, "jit", profile, "--log", log, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if "none of its samples" in done.stderr:
            continue
        assert done.returncode == 0, done.stderr
        traces = json.loads(done.stdout)["traces"]
        if sum(trace["samples"] for trace in traces) >= 5:
            break
    assert max(traces, key=lambda trace: trace["samples"])["function"] == "allocate"
    other = jitlogs.everything().save(tmp_path / "other.jitlog")
    assert "same run" in jitlogs.run(stackweave, profile, "--log", other, status=1).stderr
    assert "already" in jitlogs.run(stackweave, recording, "--log", log, status=1).stderr
