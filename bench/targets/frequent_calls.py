"""Makes a brief system call in each short cycle, and times the cycle's three parts.

Usage: frequent_calls.py SECONDS CYCLE_MICROSECONDS
"""

import os
import sys
from array import array
from time import perf_counter

import timing

LONGEST_STEP_SECONDS = 1e-6  # so that time in which it stands still is not taken for work


def work(seconds: float) -> None:
    last = perf_counter()
    while seconds > 0:
        now = perf_counter()
        seconds, last = seconds - min(now - last, LONGEST_STEP_SECONDS), now


def calls(_seconds: float) -> None:
    os.getppid()


def follows(seconds: float) -> None:
    work(seconds / 3)


def precedes(seconds: float) -> None:
    work(seconds * 2 / 3)


def cycle(seconds: float, cycle_seconds: float) -> dict[str, "array[float]"]:
    parts = {part: array("d") for part in (calls, follows, precedes)}
    last = start = perf_counter()
    while last < start + seconds:
        for part, times in parts.items():
            last = perf_counter()
            part(cycle_seconds)
            times.append(perf_counter() - last)
    return {part.__name__: times for part, times in parts.items()}


measured = cycle(timing.warm_up(), float(sys.argv[2]) / 1e6)
# A stop lengthens whichever part it falls in, so the truth is each one's usual time.
usual = {name: sorted(times)[len(times) // 2] for name, times in measured.items()}
lost = 1 - sum(usual.values()) * len(measured["calls"]) / sum(map(sum, measured.values()))
timing.report(seconds=float(sys.argv[1]), spent=usual, lost=lost)
