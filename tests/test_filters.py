"""The filters that `report`, `convert` and `diff` share."""

import json
import random
from collections import Counter
from itertools import pairwise

import pytest

from support import weave
from support.commands import run
from support.timeline import Timeline, stacks_of, threads_of
from support.weave import BLOCKED, STALLED, internal, library, marker, native, own

MAIN = internal("main"), own("<module>", 40)
LOADS = library("loads", "json/__init__.py", 346), library("decode", "json/decoder.py", 9)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    recording = Timeline()
    recording.process(1, 200, 100, "python worker.py --port 100")
    recording.thread(1, 0, 101, "Thread-1")
    recording.thread(2, 0, 102, "Thread-10")
    recording.thread(3, 1, 200, "MainThread")
    recording.add(100, internal("main"), internal("Py_Initialize"))
    recording.add(400, *MAIN, own("load", 1), *LOADS, native("scan_once", "_json.so"))
    recording.add(200, *MAIN, own("load", 18), *LOADS, own("hook", 30), native("f", "a.so"))
    recording.add(300, *MAIN, own("download", 50, 48))
    recording.add(10, own("one", 1), thread=1).add(20, own("ten", 1), thread=2)
    recording.add(500, own("one", 2), state=BLOCKED, thread=1)
    recording.add(30, own("serve", 1, file="worker.py"), thread=3)
    return recording.save(tmp_path_factory.mktemp("filters") / "job.weave")


@pytest.mark.parametrize(
    ("options", "leaves"),
    [
        ("--thread Thread-1", "one"),
        ("--thread Thread-", "one ten"),
        ("--thread 102", "ten"),
        ("--thread -1.$ --thread 101", "one ten"),
        ("--thread MainThread --process worker", "serve"),
        ("--process 200", "serve"),
        ("--process 100 --thread Thread-1|-10", "one ten"),
        ("--focus load", "download f scan_once"),
        ("--focus ^load$", "f scan_once"),
        ("--focus _json.so --focus ten", "scan_once ten"),
        ("--focus json/ --ignore hook", "scan_once"),
        ("--focus job.py:18", "f"),
        ("--focus job.py:3 --focus ten", "ten"),
        ("--focus job.py:48", "download"),
        ("--focus /app/worker", "serve"),
        ("--ignore job.py", "Py_Initialize serve"),
        ("--from 0.5 --to 0.7", "f"),
        ("--from 0.7", "download"),
    ],
)
def test_a_filter_keeps_the_samples_that_it_names(stackweave, job, options, leaves):
    stacks = stacks_of(stackweave, job, *options.split())
    assert sorted(stack.split(";")[-1] for stack in stacks) == leaves.split()


def test_a_pasted_label_finds_itself(stackweave, job):
    for label, samples in [("load (job.py:18)", 200), ("f (a.so)", 200), ("hook (job.py)", 200)]:
        assert stacks_of(stackweave, job, "--focus", label).total() == samples


@pytest.mark.parametrize(
    ("options", "stacks"),
    [
        (
            "--hide json",
            {"<module>;load": 400, "<module>;load;hook;f": 200, "<module>;download": 300},
        ),
        ("--hide job.py --hide .so --hide json", {"[hidden]": 900}),
        ("--show ^load$|hook", {"load": 400, "load;hook": 200, "[hidden]": 300}),
        (
            "--fold-libraries",
            {
                "<module>;load;loads": 400,
                "<module>;load;loads;hook;f": 200,
                "<module>;download": 300,
            },
        ),
    ],
)
def test_the_time_of_a_dropped_frame_goes_to_its_caller(stackweave, job, options, stacks):
    chosen = ["--process", "100", "--thread", "MainThread", "--from", "0.1"]
    assert stacks_of(stackweave, job, *chosen, *options.split()) == stacks


def test_hiding_leaves_start_up_as_it_was(stackweave, job):
    for options in (["--hide", "json"], ["--fold-libraries"]):
        stacks = stacks_of(stackweave, job, "--together", *options)
        assert stacks["[interpreter];Py_Initialize"] == 100


@pytest.mark.parametrize(
    ("options", "messages"),
    [
        (
            "--thread Worker",
            ["--thread 'Worker' matches no thread", "101 Thread-1", "102 Thread-10"],
        ),
        ("--thread 10", ["matches no thread"]),
        ("--process 7", ["matches no process", "100 python job.py", "200 python worker.py"]),
        ("--process 200 --thread Thread-1", ["The threads are:\n    200 MainThread\n"]),
        ("--focus Downlaod", ["matches no frame", "The functions are:\n    download (job.py)"]),
        ("--show nothing", ["matches no frame"]),
        ("--focus main", ["matches no frame"]),
        ("--focus app", ["matches no frame"]),
        ("--focus [hidden]", ["matches no frame"]),
        ("--focus *load", ["is no regular expression"]),
        ("--focus hook --ignore load", ["the filters leave no sample"]),
        ("--from 2", ["job.weave: it ends after 1.000 s"]),
    ],
)
def test_a_filter_that_leaves_nothing_says_what_there_is(
    stackweave, job, tmp_path, options, messages
):
    out = tmp_path / "out.svg"
    for words in (["report", job], ["convert", job, "-o", out], ["diff", job, job, "-o", out]):
        done = run(stackweave, *words, *options.split(), status=1)
        assert not done.stdout
        assert not out.exists()
        for message in messages:
            assert message in done.stderr


def test_a_term_that_matches_nothing_beside_one_that_does_is_a_warning(stackweave, job):
    options = ["--focus", "hook", "--focus", "nope", "--hide", "nada"]
    done = run(stackweave, "report", job, "--json", *options)
    assert "warning: --focus 'nope' matches no" in done.stderr
    assert "warning: --hide 'nada' matches no" in done.stderr
    assert "the filters keep 200 of 1,060 samples (18.9%)" in done.stderr
    assert json.loads(done.stdout)["samples"] == 200


def test_a_file_that_cannot_support_a_filter_says_why(stackweave, tmp_path):
    path = tmp_path / "c.folded"
    path.write_text("main;work 5\n")
    for options, message in [
        ("--to 1", "does not say when its samples were taken"),
        ("--thread 1", "does not name its threads"),
        ("--process 1", "does not name its processes"),
        ("--fold-libraries", "no frame in it is your own Python"),
    ]:
        assert message in run(stackweave, "report", path, *options.split(), status=1).stderr
    assert "every mode counts the same" in run(stackweave, "report", path, "--gil").stderr
    assert "need `record --async`" in run(stackweave, "report", path, "--async").stderr


@pytest.mark.parametrize(
    "options",
    [
        "--from x",
        "--from -1",
        "--to nan",
        "--to 0",
        "--from 2 --to 1",
        "--hide=",
        "--hide x " * 257,
    ],
    ids=lambda options: options[:16],
)
def test_a_bad_value_is_a_wrong_call(stackweave, job, options):
    run(stackweave, "report", job, *options.split(), status=2)


@pytest.mark.parametrize("seed", range(3))
def test_ranges_that_meet_add_up_to_the_whole(stackweave, tmp_path, seed):
    chance, recording = random.Random(seed), Timeline()
    for _ in range(200):
        recording.add(chance.randint(1, 40), own(chance.choice("abcde"), 1))
    path = recording.save(tmp_path / "in.weave")
    cuts = [0, *sorted(chance.uniform(0, 3) for _ in range(4)), 100]
    parts = [stacks_of(stackweave, path, "--from", a, "--to", b) for a, b in pairwise(cuts)]
    assert sum(parts, Counter()) == stacks_of(stackweave, path)
    assert parts[1].total() == pytest.approx(1000 * (cuts[2] - cuts[1]), abs=1)


def test_a_range_cuts_a_sleep_and_becomes_the_recording(stackweave, job):
    options = ["--from", 0.11, "--to", 0.36, "--thread", "Thread-1", "--idle"]
    assert threads_of(stackweave, job, *options) == {(100, 101, "Thread-1"): 0.25}
    assert "250 samples of all threads in 0.25 s" in run(stackweave, "report", job, *options).stdout


def test_a_filtered_recording_holds_nothing_that_was_dropped(stackweave, job, tmp_path):
    out = tmp_path / "out.weave"
    options = ["--process", 100, "--hide", "hook", "--ignore", "download"]
    run(stackweave, "convert", job, "-o", out, *options)
    assert stacks_of(stackweave, out, "-it") == stacks_of(stackweave, job, "-it", *options)
    text = weave.payload(out.read_bytes())
    assert b"scan_once" in text
    assert not [word for word in (b"hook", b"download", b"worker.py") if word in text]


def test_async_shows_await_chains_but_never_stalls(stackweave, tmp_path):
    chain = marker("[task]"), own("fetch", 3), library("sleep", "asyncio/tasks.py", 5)
    recording = Timeline().add(2000, own("loop", 1)).add_tasks(9, own("loop", 1), state=STALLED)
    recording.add_tasks(3000, *chain).add_tasks(4000, *chain, at=1)
    path = recording.save(tmp_path / "in.weave")
    waits = "[awaiting];[task];fetch;sleep"
    assert stacks_of(stackweave, path) == {"loop": 2000}
    assert stacks_of(stackweave, path, "--async") == {"loop": 2000, waits: 7000}
    assert stacks_of(stackweave, path, "--async", "--from", 1) == {"loop": 1000, waits: 4000}
    assert stacks_of(stackweave, path, "--async", "-t", "--focus", "fetch") == {
        f"thread: tasks of MainThread;{waits}": 7000
    }
    assert "add --async" in run(stackweave, "report", path, "--focus", "fetch", status=1).stderr
    flat = json.loads(run(stackweave, "report", path, "flat", "--json", "--async").stdout)
    assert flat["samples"] == 9000
    done = run(stackweave, "report", path, "--focus", "fetch", "--async")
    assert "keep 7,000 of 9,000 samples" in done.stderr
