"""Reads the clock over and over, 30 calls deep. On each SIGUSR1 it reports the longest time for
which it could not since the one before.

Usage: standstill.py SLEEPING_THREADS BALLAST_MB
"""

import signal
import sys
from time import perf_counter

import timing

DEPTH = 30

questions: list[int] = []


def longest_gap() -> float:
    longest = 0.0
    previous = perf_counter()
    while not questions:
        gap = perf_counter() - previous
        previous += gap
        longest = max(longest, gap)
    questions.clear()
    return max(longest, perf_counter() - previous)


def watch() -> None:
    timing.report(ready=True)
    while True:
        timing.report(longest=longest_gap())


ballast = b"x" * (int(sys.argv[2]) << 20)
timing.start_sleepers(int(sys.argv[1]), DEPTH)
signal.signal(signal.SIGUSR1, lambda number, _: questions.append(number))
timing.descend(DEPTH, watch)
