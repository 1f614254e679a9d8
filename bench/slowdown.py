"""What sampling at a production rate costs a real job.

That is far less than one run differs from the next. So one job runs on while its profiler is
stopped and continued, and each recorded window is set against its unrecorded neighbour.
"""

import bisect
import json
import math
import os
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.profilers import BPF, BUILD, PAUSE, Command
from bench.runs import TARGETS, RunError
from bench.sections import Figures, Section, Trial

RATE_HZ = 100
PAIRS = 80
WINDOW_SECONDS = 0.12
SETTLING_SECONDS = 0.02

Window = tuple[float, float]


def window(profiler: subprocess.Popen[bytes], is_recorded: bool) -> Window:
    """At SIGTSTP stackweave closes its clocks and lets go, and then stops."""
    profiler.send_signal(signal.SIGCONT if is_recorded else signal.SIGTSTP)
    if not is_recorded:
        os.waitid(os.P_PID, profiler.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    time.sleep(SETTLING_SECONDS)
    start = time.monotonic()
    time.sleep(WINDOW_SECONDS)
    return start, time.monotonic()


def alternate(trial: Trial, pid: int, output: Path) -> list[dict[bool, Window]]:
    options = ["--engine", trial.profiler.name, "-r", str(RATE_HZ), "-p", str(pid)]
    command: Command = [BUILD / "stackweave", "record", *options, "-o", output]
    chance = random.Random(trial.turn)
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, process_group=0) as profiler:
        try:
            time.sleep(1)
            return [
                {state: window(profiler, state) for state in chance.sample([True, False], 2)}
                for _ in range(max(10, round(PAIRS * trial.seconds)))
            ]
        except ChildProcessError:
            raise RunError("the profiler ended early") from None
        finally:
            profiler.send_signal(signal.SIGCONT)
            profiler.terminate()


def round_seconds(ends: list[float], span: Window) -> float:
    def rounds_by(moment: float) -> float:
        done = bisect.bisect(ends, moment)
        return done + (moment - ends[done - 1]) / (ends[done] - ends[done - 1])

    return (span[1] - span[0]) / (rounds_by(span[1]) - rounds_by(span[0]))


def median_and_margin(values: list[float]) -> tuple[float, float]:
    """The margin is half of the 95 % interval that the values' ranks give."""
    ordered = sorted(values)
    beyond = max(0, math.floor((len(values) - 1.96 * math.sqrt(len(values))) / 2) - 1)
    return statistics.median(ordered), (ordered[-1 - beyond] - ordered[beyond]) / 2


def slowdown(trial: Trial) -> Figures:
    command = [trial.python, TARGETS / "rounds.py"]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job,
    ):
        if not job.stdout or not job.stdout.readline():
            raise RunError("the job did not start")
        output = Path(folder) / "out.folded"
        pairs = alternate(trial, job.pid, output)
        ends = json.loads(job.communicate()[0])["ends"]
        if not output.exists() or "parse (" not in output.read_text(encoding="utf-8"):
            raise RunError("the job was not sampled")
    ratios = [round_seconds(ends, pair[True]) / round_seconds(ends, pair[False]) for pair in pairs]
    ratio, margin = median_and_margin(ratios)
    return {
        f"numpy job at {RATE_HZ} Hz: slowdown, ms a second": 1000 * (ratio - 1),
        f"numpy job at {RATE_HZ} Hz: its 95 % margin, ms a second": 1000 * margin,
    }


SECTIONS = {"slowdown": Section(slowdown, [(BPF, None), (PAUSE, None)])}
