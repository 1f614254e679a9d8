"""The HTML page of a million samples with 50,000 distinct stacks, beside speedscope."""

import contextlib
import random
import runpy
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from bench.profilers import BUILD, CACHE, ROOT, Job, Profiler
from bench.runs import RunError, Unfinished, scratch
from bench.sections import Figures, Section, Trial

SAMPLES = 1_000_000
STACKS = 50_000
FUNCTIONS = 5_000
THREADS = 8
DEEPEST = 60
SECONDS = SAMPLES // THREADS // 1000
REDRAWS = 9
PATIENCE_MS = 60_000
PEER_PATIENCE_MS = 12_000
SPEEDSCOPE = CACHE / "viewers/node_modules/speedscope/dist/release/index.html"

NEXT_FRAME = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
# From the event until the frame that shows its result has been laid out and painted.
REDRAW = """async (fragment) => {
  const link = document.body.appendChild(document.createElement("a"));
  link.href = fragment;
  await new Promise(requestAnimationFrame);
  const start = performance.now();
  link.click();
  await new Promise((done) => setTimeout(done));
  link.remove();
  return performance.now() - start;
}"""


def viewer(name: str, extension: str) -> Profiler:
    """Its command makes the file that it opens, from the recording."""
    program = BUILD / "stackweave"
    return Profiler(
        name, lambda job: [program, "convert", *job.script, "-o", f"{job.output}{extension}"]
    )


PAGE = viewer("html", ".html")
TIMED_PEER = viewer("speedscope, samples in order", ".json")
FOLDED_PEER = viewer("speedscope, folded totals", ".folded")


def add_stacks(weave: dict[str, Any], recording: Any, choice: random.Random) -> list[int]:
    """Each branches off an earlier one. A function has three lines, and one in five is C."""
    frames = []
    for index in range(FUNCTIONS):
        name, file, first = f"function_{index}", f"module_{index // 25}.py", index % 25 * 10 + 1
        for line in range(first + 1, first + 4):
            python = weave["own"](name, line, first, file)
            native = weave["native"](name, f"lib{index % 7}.so")
            frames.append(recording.frame(python if index % 5 else native))
    depths = [0]
    leaves: list[int] = []
    while len(leaves) < STACKS:
        caller = choice.randrange(len(depths))
        if depths[caller] > DEEPEST - 8:
            continue
        for _ in range(choice.randint(1, 8)):
            recording.put(3, len(depths) - caller, choice.choice(frames))
            depths.append(depths[caller] + 1)
            caller = len(depths) - 1
        leaves.append(caller)
    return leaves


def span_chunks(weave: dict[str, Any], stacks: list[int], choice: random.Random) -> Iterator[bytes]:
    """The worst case: every stack is as likely, no sample repeats its thread's last, and each has
    a length of its own, in nanoseconds."""
    order = stacks * (SAMPLES // STACKS)
    choice.shuffle(order)
    ends_ns = [0] * THREADS
    for first in range(0, SAMPLES, STACKS):
        records, previous_ns = [], 0
        for index, stack in enumerate(order[first : first + STACKS]):
            thread, length_ns = index % THREADS, choice.randrange(500_000, 1_500_000)
            state = weave["GIL"] if choice.random() < 0.5 else weave["NO_GIL"]
            step = weave["zigzag"](ends_ns[thread] - previous_ns)
            records.append(weave["record"](7, thread, state, 1, stack, step, length_ns))
            previous_ns = ends_ns[thread]
            ends_ns[thread] += length_ns
        yield weave["chunk"](1, b"".join(records))


@cache
def big_recording() -> Path:
    weave = runpy.run_path(str(ROOT / "tests/support/weave.py"))
    recording, choice = weave["Recording"](), random.Random(1)
    for thread in range(1, THREADS):
        recording.thread(thread, 0, 100 + thread, f"worker {thread}")
    recording.counters(SECONDS, SAMPLES // THREADS)
    stacks = add_stacks(weave, recording, choice)
    chunks = [weave["chunk"](1, recording.records), *span_chunks(weave, stacks, choice)]
    path = Path(scratch().name, "big.weave")
    path.write_bytes(weave["HEADER"] + b"".join(chunks) + weave["chunk"](2))
    return path


@cache
def file_for(profiler: Profiler) -> Path:
    path = big_recording()
    command = profiler.command(Job(Path(), [path], path.with_suffix(""), 0))
    subprocess.run(command, check=True)
    return Path(command[-1])


@contextlib.contextmanager
def new_tab() -> Iterator[Any]:
    """In a browser of its own, so that nothing is cached or compiled yet."""
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport={"width": 1280, "height": 800})
            tab.set_default_timeout(PATIENCE_MS)
            yield tab
        except Error as error:
            raise RunError(error.message) from None


def open_ours(tab: Any) -> None:
    tab.goto(file_for(PAGE).as_uri())
    tab.wait_for_selector("body[data-ready]", state="attached")
    if f"{SAMPLES:,} samples" not in tab.inner_text("body"):
        raise RunError(f"the page does not count {SAMPLES:,} samples")


def time_ours(tab: Any) -> float:
    start = time.perf_counter()
    open_ours(tab)
    tab.evaluate(NEXT_FRAME)
    return 1e3 * (time.perf_counter() - start)


def time_speedscope(tab: Any, path: Path) -> float:
    from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

    tab.goto(SPEEDSCOPE.as_uri())  # its own start is not counted
    start = time.perf_counter()

    def spent_ms() -> float:
        return 1e3 * (time.perf_counter() - start)

    def left_ms() -> float:
        return max(PEER_PATIENCE_MS - spent_ms(), 1)

    try:
        tab.set_input_files("input[type=file]", path, timeout=left_ms())
        tab.get_by_text("Sandwich").wait_for(timeout=left_ms())
    except PlaywrightTimeoutError:
        return Unfinished(PEER_PATIENCE_MS)
    tab.evaluate(NEXT_FRAME)
    return spent_ms()


def opening(trial: Trial) -> Figures:
    path = file_for(trial.profiler)
    with new_tab() as tab:
        milliseconds = time_ours(tab) if trial.profiler is PAGE else time_speedscope(tab, path)
    return {
        "a million samples: file, MB": path.stat().st_size / 1e6,
        "a million samples: until drawn, ms": milliseconds,
    }


def redrawing(_trial: Trial) -> Figures:
    with new_tab() as tab:
        open_ours(tab)
        zooms = []
        for turn in range(REDRAWS):
            tab.evaluate(REDRAW, "#tab=flame")
            tab.click(".flame:visible canvas", position={"x": 20 + 130 * turn, "y": 50})
            zooms.append(tab.evaluate("location.hash"))
        if not all("zoom=" in fragment for fragment in zooms):
            raise RunError("a click on the flame graph did not zoom")
        changes = {
            "zoom": zooms,
            "search": [f"#tab=flame&q=function_{turn + 1}" for turn in range(REDRAWS)],
            "time range": [f"#from={turn + 1}&to={SECONDS - turn}" for turn in range(REDRAWS)],
            # With a range of its own each time, or the page would remember the answer.
            "mode and range": [
                f"#mode={('gil', 'wall')[turn % 2]}&to={SECONDS - turn - 1}"
                for turn in range(REDRAWS)
            ],
            "range, inverted": [f"#tab=flame&invert=1&from={turn + 1}" for turn in range(REDRAWS)],
            "thread": [f"#threads={turn % THREADS}" for turn in range(REDRAWS)],
            "range, functions": [f"#tab=functions&from={turn + 1}" for turn in range(REDRAWS)],
            "range, source": [f"#tab=source&from={turn + 1}" for turn in range(REDRAWS)],
        }
        return {
            f"a million samples: redraw for a new {name}, ms": statistics.median(
                tab.evaluate(REDRAW, fragment) for fragment in fragments
            )
            for name, fragments in changes.items()
        }


SECTIONS = {
    "page": Section(opening, [(PAGE, TIMED_PEER), (PAGE, FOLDED_PEER)]),
    "page-redraw": Section(redrawing, [(PAGE, None)]),
}
