"""Merging inputs, and what `convert` may do to the files around it."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from support import targets, weave
from support.commands import run, unshare
from support.package import is_sanitized
from support.timeline import Timeline, stacks_of, threads_of
from support.weave import BLOCKED, CPU_MODE, own

NOW = 1_700_000_000


def recording_of(path, name, seconds=1, **options):
    samples = int(seconds * options.get("rate", 1000))
    return Timeline(**options).add(samples, own(name, 1)).save(path / f"{name}.weave")


def test_equal_times_weigh_the_same_at_any_rate(stackweave, tmp_path):
    inputs = [recording_of(tmp_path, f"at{rate}", rate=rate) for rate in (100, 1000, 300)]
    out = tmp_path / "out.weave"
    assert "scaled to 1000 Hz" in run(stackweave, "convert", *inputs, "-o", out).stderr
    assert stacks_of(stackweave, out) == {"at100": 1000, "at1000": 1000, "at300": 1000}
    assert threads_of(stackweave, out) == {(100, 100, "MainThread"): 3}


def test_scaling_by_a_fraction_favours_no_stack(stackweave, tmp_path):
    slow = Timeline(rate=400)
    for _ in range(200):
        slow.add(1, own("a", 1)).add(1, own("b", 1))
    inputs = slow.save(tmp_path / "slow.weave"), recording_of(tmp_path, "fast")
    assert stacks_of(stackweave, *inputs) == {"a": 500, "b": 500, "fast": 1000}


def test_a_file_without_a_rate_is_added_as_it_is(stackweave, tmp_path):
    folded, out = tmp_path / "in.folded", tmp_path / "out.weave"
    folded.write_text("f (job.py:1) 5\n")
    done = run(stackweave, "convert", recording_of(tmp_path, "f"), "-", "-o", out, input="g 7\n")
    assert "counts are added as they are" in done.stderr
    assert stacks_of(stackweave, out, folded) == {"f": 1005, "g": 7}
    assert "does not say when" in run(stackweave, "report", out, "--to", 1, status=1).stderr


def test_a_merge_names_its_source_only_if_it_has_one(stackweave, tmp_path):
    path, other, out = recording_of(tmp_path, "f"), tmp_path / "f.vmprof", tmp_path / "out.weave"
    run(stackweave, "convert", path, "-o", other)
    for second, source in ((path, "engine pause"), (other, "several sources")):
        run(stackweave, "convert", path, second, "-o", out)
        assert source in run(stackweave, "report", out).stdout


def test_inputs_keep_their_overlap_and_lose_their_gaps(stackweave, tmp_path):
    later = recording_of(tmp_path, "later", start=NOW + 86400)
    first = recording_of(tmp_path, "first", start=NOW)
    beside = recording_of(tmp_path, "beside", start=NOW + 0.5)
    inputs = recording_of(tmp_path, "undated"), later, beside, first
    seconds = [stacks_of(stackweave, *inputs, "--from", at, "--to", at + 1) for at in range(4)]
    assert seconds == [
        {"first": 1000, "beside": 500},
        {"beside": 500, "later": 500},
        {"later": 500, "undated": 500},
        {"undated": 500},
    ]


@pytest.mark.parametrize(
    ("second", "threads"),
    [
        ({"start": NOW + 5}, {(100, 100, "MainThread"): 2}),
        ({"start": NOW}, None),
        ({"start": NOW + 5, "command": "python other.py"}, None),
    ],
)
def test_one_id_is_one_process_only_if_it_can_be(stackweave, tmp_path, second, threads):
    inputs = recording_of(tmp_path, "a", start=NOW), recording_of(tmp_path, "b", **second)
    out = tmp_path / "out.weave"
    done = run(stackweave, "convert", *inputs, "-o", out)
    apart = {(100, 100, "MainThread"): 1, (10000100, 10000100, "MainThread"): 1}
    assert threads_of(stackweave, out) == (threads or apart)
    assert ("the second is 10000100" in done.stderr) == (not threads)


def test_merged_runs_add_up_unless_processes_are_asked_for(stackweave, tmp_path):
    path, out = recording_of(tmp_path, "f", start=NOW), tmp_path / "out.weave"
    assert stacks_of(stackweave, path, path) == {"f": 2000}
    assert len(stacks_of(stackweave, path, path, "-s")) == 2
    run(stackweave, "convert", path, path, "-o", out)
    assert len(stacks_of(stackweave, out)) == 2
    assert stacks_of(stackweave, out, "--together") == {"f": 2000}


def test_a_merge_is_as_partial_as_its_most_partial_input(stackweave, tmp_path):
    whole = Timeline().add(5, own("wait", 1), state=BLOCKED).save(tmp_path / "whole.weave")
    partial, out = recording_of(tmp_path, "f", mode=CPU_MODE), tmp_path / "out.weave"
    assert "different modes" in run(stackweave, "convert", whole, partial, "-o", out).stderr
    assert "recorded with --mode cpu" in run(stackweave, "report", out, "--idle").stderr


def test_modes_still_count_where_only_some_inputs_have_states(stackweave, tmp_path):
    whole = Timeline().add(5, own("wait", 1), state=BLOCKED).save(tmp_path / "whole.weave")
    done = run(stackweave, "convert", whole, "-", "-f", "raw", "-o", "-", "--gil", input="f 7\n")
    assert done.stdout == "f 7\n"
    assert "every mode counts the same" not in done.stderr


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "in -f raw -o in",
        "other in -f raw -o ./folder/../in",
        "in -f raw -o soft",
        "soft -f raw -o in",
        "in -f raw -o hard",
        "- -f raw -o in",
        "other.sym -f gperftools -o other",
        "in -f gperftools -o linked",
        "other -f raw -o other.sym",
    ],
)
def test_an_input_is_never_replaced(stackweave, tmp_path, words):
    for name in ("in", "other", "other.sym"):
        weave.job().save(tmp_path / name)
    (tmp_path / "folder").mkdir()
    (tmp_path / "soft").symlink_to("in")
    (tmp_path / "linked.sym").symlink_to("in")
    (tmp_path / "hard").hardlink_to(tmp_path / "in")
    before = contents(tmp_path)
    with (tmp_path / "in").open() as stdin:
        done = run(stackweave, "convert", *words.split(), cwd=tmp_path, stdin=stdin, status=1)
    assert "would destroy an input" in done.stderr
    assert contents(tmp_path) == before


def test_standard_output_may_not_be_an_input_either(stackweave, tmp_path):
    path = weave.job().save(tmp_path / "in")
    before = path.read_bytes()
    with path.open("ab") as stdout:
        words = [stackweave, "convert", path, "-f", "raw", "-o", "-"]
        assert subprocess.run(words, stdout=stdout, check=False).returncode == 1
    assert path.read_bytes() == before


@pytest.mark.parametrize("old", [False, True])
def test_an_output_stays_away_if_its_side_file_does_not_fit(stackweave, tmp_path, old):
    path = Timeline().add(1, own("long" * 500, 1)).save(tmp_path / "in.weave")
    out = tmp_path / "out.gperftools"
    run(stackweave, "convert", path, "-o", out)
    limit = out.stat().st_size
    assert Path(f"{out}.sym").stat().st_size > limit
    for made in tmp_path.glob("out.*"):
        made.write_text("old") if old else made.unlink()
    before = contents(tmp_path)

    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = run(stackweave, "convert", path, "-o", out, preexec_fn=restrict, status=1)
    assert "out.gperftools.sym: File too large" in done.stderr
    assert contents(tmp_path) == before


def test_replacing_an_output_and_its_side_file_leaves_nothing_else(stackweave, tmp_path):
    out = tmp_path / "out.gperftools"
    for name in ("first", "second"):
        run(stackweave, "convert", recording_of(tmp_path, name), "-o", out)
    assert stacks_of(stackweave, out) == {"second": 1000}
    assert len(os.listdir(tmp_path)) == 4


def test_a_device_gets_no_side_file_and_a_full_one_is_a_failure(stackweave, tmp_path):
    words = "convert", recording_of(tmp_path, "f"), "-f", "gperftools", "-o"
    assert ".sym file that belongs beside" in run(stackweave, *words, "/dev/null").stderr
    assert "No space left" in run(stackweave, *words, "/dev/full", status=1).stderr


def test_one_bad_input_of_several_leaves_no_output(stackweave, tmp_path):
    good = recording_of(tmp_path, "f")
    done = run(stackweave, "convert", good, "missing", "-o", "x.svg", cwd=tmp_path, status=1)
    assert "cannot open missing" in done.stderr
    assert os.listdir(tmp_path) == ["f.weave"]
    assert "only once" in run(stackweave, "convert", "-", "-", "-o", "x.svg", status=2).stderr


def is_writing(pid, folder):
    try:
        handles = Path(f"/proc/{pid}/fd").iterdir()
        return any(h.readlink().parent == folder and h.stat().st_size for h in handles)
    except OSError:
        return False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_the_middle_of_writing_leaves_nothing(stackweave, tmp_path, ending):
    folder = tmp_path / "out"
    folder.mkdir()
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    # Each line repeats the one before, so the output would run to gigabytes.
    recording, frame = Timeline(), own("x" * 100, 1)
    for depth in range(1, 10_000):
        recording.put(3, 1, recording.frame(frame))
        recording.put(7, 0, 0, 1, depth, 0, 1)
    path = recording.save(tmp_path / "in.weave")
    with targets.started([stackweave, "convert", path, "-o", folder / "x.folded"]) as process:
        for _ in targets.attempts("the writing to begin"):
            if is_writing(process.pid, folder):
                break
        process.send_signal(ending)
        assert process.wait() == -ending
    assert not os.listdir(folder)


# Without /proc an unnamed file cannot be linked, so a draft has a name from the start.
@pytest.mark.parametrize("hide_proc", [False, True])
def test_a_full_disk_leaves_the_old_output_and_nothing_else(build, stackweave, tmp_path, hide_proc):
    private = [*unshare("--map-root-user", "--mount"), "sh", "-c"]
    if run(*private, "mount -t tmpfs none /proc", status=None).returncode:
        pytest.skip("this user may not mount a file system of its own")
    if hide_proc and is_sanitized(build):
        pytest.skip("the sanitizers need /proc")
    Timeline().add(1, *(own(f"{n:01000}", 1) for n in range(200))).save(tmp_path / "big.weave")
    recording_of(tmp_path, "small")
    script = f"""mkdir disk && mount -t tmpfs -o size=64k none disk
        {"mount -t tmpfs none /proc" if hide_proc else ""}
        "$0" convert small.weave -o disk/x.folded && "$0" convert big.weave -o disk/x.folded
        ls -A disk; cat disk/x.folded"""
    done = run(*private, script, stackweave, cwd=tmp_path)
    assert "No space left on device" in done.stderr
    assert done.stdout == "x.folded\nsmall (job.py:1) 1000\n"


@pytest.mark.parametrize(("name", "status"), [("pprof", 1), ("weave", 1), ("raw", 0)])
def test_only_text_goes_to_a_terminal(stackweave, name, status):
    screen, terminal = os.openpty()
    command = [stackweave, "convert", "-", "-f", name, "-o", "-"]
    done = subprocess.run(
        command, input=b"a;b 1\n", stdout=terminal, stderr=subprocess.PIPE, check=False
    )
    os.close(terminal)
    os.close(screen)
    assert (done.returncode, b"garble the terminal" in done.stderr) == (status, bool(status))
