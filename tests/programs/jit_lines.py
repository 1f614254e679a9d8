"""Three lines that do the same dependent arithmetic once, twice and five times over.

Usage: jit_lines.py SECONDS [fork|spawn], which are of processor time."""

import os
import sys
import time


def inlined(x):
    return 1 + 3 / (1 + 3 / (1 + 3 / (1 + 3 / (1 + 3 / x))))  # five


def work(x):
    for _ in range(200000):
        x = 1 + 3 / x  # one
        x = 1 + 3 / (1 + 3 / x)  # two
        x = inlined(x)  # call
    return x


def run(seconds):
    print(os.getpid(), flush=True)
    end = time.process_time() + seconds
    while time.process_time() < end:
        work(3.0)


def main():
    seconds, way = float(sys.argv[1]), sys.argv[2:]
    if way == ["fork"]:
        work(3.0)
        if not os.fork():
            run(seconds)
            os._exit(0)
        os.wait()
    elif way == ["spawn"]:
        os.spawnv(os.P_WAIT, sys.executable, [sys.executable, "-S", __file__, sys.argv[1]])
    else:
        run(seconds)


main()
