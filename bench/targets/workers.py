"""Forks busy workers, each in a function named worker_N. Usage: workers.py SECONDS COUNT"""

import multiprocessing
import os
import sys
import time
import types

import timing

seconds, count = float(sys.argv[1]), int(sys.argv[2])
rounds = multiprocessing.RawArray("q", count)


def work(index: int, start: float) -> None:
    time.sleep(max(0, start - time.monotonic()))
    while time.monotonic() < start + seconds:
        sum(range(1000))
        rounds[index] += 1


# The second in which the workers sleep lets a profiler find them.
start_time = time.monotonic() + 1
for number in range(count):
    if os.fork() == 0:
        code = work.__code__.replace(co_name=f"worker_{number}")
        if sys.version_info >= (3, 11):
            code = code.replace(co_qualname=code.co_name)
        types.FunctionType(code, globals())(number, start_time)
        os._exit(0)
for _ in range(count):
    os.wait()
timing.report(seconds=seconds, rounds=sum(rounds))
