"""Spends processor time in ways that are easily charged to the wrong function.

Usage: phases.py NAME
"""

import json
import mmap
import os
import signal
import sys
import time


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000):
            pass


def unwatched():
    compute(0.5)


def watched():
    compute(0.1)


def stops_its_profiler():
    watched()
    os.kill(os.getppid(), signal.SIGSTOP)
    unwatched()
    os.kill(os.getppid(), signal.SIGCONT)
    watched()


def touches(zeros=bytes(2**21)):
    with mmap.mmap(-1, len(zeros)) as fresh:
        fresh.write(zeros)


def computes():
    compute(0.001)


def faults_pages_in():
    spent = {"touches": 0.0, "computes": 0.0}
    while sum(spent.values()) < 1:
        for work in (touches, computes):
            start = time.thread_time()
            work()
            spent[work.__name__] += time.thread_time() - start
    print(json.dumps(spent))


globals()[sys.argv[1]]()
