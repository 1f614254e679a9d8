"""Reads the clock over and over, 30 calls deep, and adds up the time in which it could not.

Usage: gaps.py SECONDS SLEEPING_THREADS
"""

import statistics
import sys
from time import perf_counter

import timing

DEPTH = 30
WINDOW_SECONDS = 0.05
SHORTEST_GAP_SECONDS = 2e-6


def lost_in_one_window() -> float:
    lost = 0.0
    start = previous = perf_counter()
    while previous < start + WINDOW_SECONDS:
        gap = perf_counter() - previous
        previous += gap
        if gap > SHORTEST_GAP_SECONDS:
            lost += gap
    return lost / (previous - start)


def watch() -> None:
    start = perf_counter()
    shares = [lost_in_one_window() for _ in range(max(1, round(seconds / WINDOW_SECONDS)))]
    lost = {"median": statistics.median(shares), "mean": statistics.mean(shares)}
    timing.report(seconds=perf_counter() - start, lost=lost)


timing.start_sleepers(int(sys.argv[2]), DEPTH)
seconds = timing.descend(DEPTH, timing.warm_up)
timing.descend(DEPTH, watch)
