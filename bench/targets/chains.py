"""Two call chains, five deep, that swap about every microsecond. Usage: chains.py SECONDS"""

import time

import timing


def even_5(n: int) -> int:
    return n * 7 + 1


def even_4(n: int) -> int:
    return even_5(n) + 1


def even_3(n: int) -> int:
    return even_4(n) + 1


def even_2(n: int) -> int:
    return even_3(n) + 1


def even_1(n: int) -> int:
    return even_2(n) + 1


def odd_5(n: int) -> int:
    return n * 7 + 1


def odd_4(n: int) -> int:
    return odd_5(n) + 1


def odd_3(n: int) -> int:
    return odd_4(n) + 1


def odd_2(n: int) -> int:
    return odd_3(n) + 1


def odd_1(n: int) -> int:
    return odd_2(n) + 1


def alternate(seconds: float) -> float:
    start = time.perf_counter()
    while time.perf_counter() - start < seconds:
        for n in range(500):
            even_1(n)
            odd_1(n)
    return time.perf_counter() - start


elapsed = alternate(timing.warm_up())
timing.report(seconds=elapsed)
