"""Takes turns at system calls and at computing, and tells what processor time each took.

Usage: kernel_work.py SECONDS BYTES_IN_A_CALL
"""

import os
import sys
import time

import timing


def in_the_kernel() -> None:
    for _ in range(max(1, 2**20 // size)):
        os.urandom(size)


def in_python() -> None:
    for _ in range(20000):
        pass


size = int(sys.argv[2])
spent = {"in_the_kernel": 0.0, "in_python": 0.0}
while sum(spent.values()) < float(sys.argv[1]):
    for work in (in_the_kernel, in_python):
        start = time.thread_time()
        work()
        spent[work.__name__] += time.thread_time() - start
timing.report(seconds=sum(spent.values()), spent=spent)
