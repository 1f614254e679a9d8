"""A child does some work and ends while its profiler, which is our parent, is stopped."""

import os
import signal
import time

profiler = os.getppid()


def compute(seconds):
    end = sum(os.times()[:2]) + seconds
    while sum(os.times()[:2]) < end:
        for _ in range(1000):
            pass


def only_after_the_stop():
    compute(0.06)


child = os.fork()
if child:
    os.waitpid(child, 0)
    os.kill(profiler, signal.SIGCONT)
    time.sleep(0.05)
else:
    compute(0.15)
    os.kill(profiler, signal.SIGSTOP)
    only_after_the_stop()
    os._exit(0)
