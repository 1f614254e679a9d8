"""Splits each millisecond of the clock 10:30:60 between three functions, and times them.

Usage: periodic.py SECONDS
"""

from time import perf_counter_ns

import timing

CYCLE_NS = 1_000_000


def tenth(end_ns: int) -> None:
    while perf_counter_ns() < end_ns:
        pass


def three_tenths(end_ns: int) -> None:
    while perf_counter_ns() < end_ns:
        pass


def six_tenths(end_ns: int) -> None:
    while perf_counter_ns() < end_ns:
        pass


def cycle(seconds: float) -> dict[str, float]:
    phases = [(tenth, CYCLE_NS // 10), (three_tenths, CYCLE_NS * 4 // 10), (six_tenths, CYCLE_NS)]
    spent = {function.__name__: 0.0 for function, _ in phases}
    last_ns = perf_counter_ns()
    for cycle_ns in range(last_ns, last_ns + int(seconds * 1e9), CYCLE_NS):
        for function, offset_ns in phases:
            function(cycle_ns + offset_ns)
            now_ns = perf_counter_ns()
            spent[function.__name__] += (now_ns - last_ns) / 1e9
            last_ns = now_ns
    return spent


times = cycle(timing.warm_up())
timing.report(seconds=sum(times.values()), spent=times)
