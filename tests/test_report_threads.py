"""`report threads`, on recordings whose numbers are known."""

import collections
import os
import random

import pytest

from support import weave
from support.commands import output_and_peak_kib
from support.weave import BLOCKED, BLOCKED_WITH_GIL, GIL, GIL_WAIT, NO_GIL, Recording, native, own


def two_threads():
    recording = Recording()
    recording.thread(1, 0, 101, "server")
    recording.add(300, own("crunch", 2), native("sre_match", "python3"), at_ms=0)
    recording.add(100, own("crunch", 3), weave.marker("[gc]", weave.COLLECTOR), at_ms=300)
    recording.add(100, own("nap", 4), state=BLOCKED_WITH_GIL, at_ms=400)
    recording.add(500, own("zip", 5), state=NO_GIL, at_ms=500)
    recording.add(400, own("serve", 9), thread=1, state=GIL_WAIT, at_ms=0)
    return recording.add(600, own("serve", 9), thread=1, state=BLOCKED, at_ms=400)


def test_text_gives_each_state_the_collector_and_who_kept_whom_waiting(reporter):
    assert reporter.rows(two_threads(), "threads")[-10:] == [
        "holds GIL runs, no GIL awaits GIL blocked collector thread",
        "0.50 s 50% 0.50 s 50% - - 0.10 s 10% MainThread (100)",
        "- - 0.40 s 40% 0.60 s 60% - server (101)",
        "",
        "Who waited for whom:",
        "server (101) waited 0.40 s for MainThread (100)",
        "",
        "MainThread (100) held the GIL for 0.40 s while others waited:",
        "job.py:2 crunch → sre_match 75%",
        "job.py:3 crunch → [gc] 25%",
    ]


def test_json_has_every_state_whatever_the_mode(reporter):
    main, server = reporter.json(two_threads(), "threads", "--gil")["threads"]
    assert main == {
        "pid": 100,
        "tid": 100,
        "name": "MainThread",
        "seconds": {"gil": 0.5, "no_gil": 0.5, "gil_wait": 0, "blocked": 0},
        "samples": 1000,
        "unknown_seconds": 0,
        "collector_seconds": 0.1,
        "contended_seconds": 0.4,
        "contended_lines": [
            {"name": "crunch", "file": "job.py", "line": 2, "callee": "sre_match", "seconds": 0.3},
            {"name": "crunch", "file": "job.py", "line": 3, "callee": "[gc]", "seconds": 0.1},
        ],
        "waited_for": [],
    }
    assert server["seconds"] == {"gil": 0, "no_gil": 0, "gil_wait": 0.4, "blocked": 0.6}
    assert server["waited_for"] == [{"tid": 100, "seconds": 0.4}]


def test_a_thread_that_is_chosen_alone_still_names_its_rival(reporter):
    rows = reporter.rows(two_threads(), "threads", "--thread", "server")
    assert rows[-1] == "server (101) waited 0.40 s for MainThread (100)"


def random_ticks(chance, length):
    """Of two processes of three threads: for each thread, its (state, line) in each tick."""
    ticks = [[] for _ in range(6)]
    for first in (0, 3):
        while len(ticks[first]) < length:
            holder, run = chance.randrange(4), chance.randint(1, 6)
            for index in range(3):
                states = [GIL, BLOCKED_WITH_GIL] if index == holder else [GIL_WAIT, BLOCKED, NO_GIL]
                ticks[first + index] += [(chance.choice(states), chance.randint(1, 2))] * run
    return [each[:length] for each in ticks]


def recording_of(ticks):
    """As the recorder writes it: a quarter second at a time, and thread after thread."""
    recording = Recording()
    recording.process(1, 103, 100, "python child.py")
    for thread in range(6):
        recording.thread(thread, thread // 3, 100 + thread, "")
    for quarter in range(0, len(ticks[0]), 250):
        for thread, own_ticks in enumerate(ticks):
            start = quarter
            for now in range(quarter + 1, quarter + 251):
                if now == quarter + 250 or own_ticks[now] != own_ticks[start]:
                    state, line = own_ticks[start]
                    recording.add(
                        now - start, own("f", line), state=state, thread=thread, at_ms=start
                    )
                    start = now
    return recording


@pytest.mark.parametrize("seed", [1, 2])
def test_contention_agrees_with_counting_tick_by_tick(reporter, seed):
    ticks = random_ticks(random.Random(seed), 12_000)
    held, waited = collections.Counter(), collections.Counter()
    for moment in zip(*ticks, strict=True):
        for holder, (state, line) in enumerate(moment):
            waiters = [i for i in range(6) if i // 3 == holder // 3 and moment[i][0] == GIL_WAIT]
            if state in (GIL, BLOCKED_WITH_GIL) and waiters:
                held[100 + holder, line] += 1
                waited.update((100 + waiter, 100 + holder) for waiter in waiters)
    threads = reporter.json(recording_of(ticks), "threads")["threads"]

    def in_ms(key, field):
        return {(t["tid"], x[field]): round(x["seconds"] * 1000) for t in threads for x in t[key]}

    assert in_ms("contended_lines", "line") == held
    assert in_ms("waited_for", "tid") == waited


def peak_kib_over(stackweave, path, seconds):
    start = Recording().add(1, own("f", 1), state=BLOCKED)
    start.thread(1, 0, 101, "rival")

    def span(thread, state, step_ns):
        return weave.record(7, thread, state, 1, 1, weave.zigzag(step_ns), 10**6)

    second = (span(1, GIL_WAIT, 0) + span(0, GIL, 10**6)) * 999
    chunks = [weave.chunk(1, span(0, GIL, i * 10**9) + second) for i in range(seconds)]
    path.write_bytes(
        weave.HEADER + weave.chunk(1, start.records) + b"".join(chunks) + weave.chunk(2)
    )
    options = os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0"
    environment = {**os.environ, "ASAN_OPTIONS": options}
    text, peak_kib = output_and_peak_kib(stackweave, "report", path, "threads", env=environment)
    assert f"held the GIL for {seconds * 0.999:.1f} s" in text
    return peak_kib


def test_memory_stays_level_on_a_long_recording(stackweave, tmp_path):
    short, long = (peak_kib_over(stackweave, tmp_path / "in", seconds) for seconds in (20, 400))
    assert long < short + 4000


def test_a_file_without_states_or_times_gets_samples(reporter, tmp_path):
    (tmp_path / "in.folded").write_text("main (a.py:1);work (a.py:7) 70\nmain (a.py:2) 30\n")
    rows = reporter.rows("in.folded", "threads")
    assert "100 samples" in rows
    assert rows[-2:] == [
        "100 100% [no thread given]",
        "This file does not say who held the GIL, or who slept.",
    ]
    (thread,) = reporter.json("in.folded", "threads")["threads"]
    assert (thread["samples"], sum(thread["seconds"].values())) == (100, 0)


def test_a_recording_of_one_mode_says_what_it_lacks(reporter):
    rows = reporter.rows(Recording(mode=weave.GIL_MODE).add(9, own("f", 1)), "threads")
    assert rows[-1] == "This was recorded with --mode gil, so it lacks the waiting."
