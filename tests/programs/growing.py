"""Makes its resident memory grow by known amounts, on known lines. growing.py SCENE"""

import mmap
import os
import sys
import threading
import time

MIB = 1 << 20
kept = []


def work(seconds):
    clock = getattr(time, "thread_time", time.time)
    end = clock() + seconds
    while clock() < end:
        sum(range(200))


def touch(mebibytes):
    """Returns pages that are its own. It is slow enough to be sampled at every step."""
    pages = mmap.mmap(-1, mebibytes * MIB, flags=mmap.MAP_PRIVATE)
    for offset in range(0, mebibytes * MIB, mmap.PAGESIZE):
        pages[offset : offset + 1] = b"x" if sum(range(200)) else b""  # touches
    return pages


def keep_much():
    kept.append(touch(32))


def keep_little():
    kept.append(touch(16))


def churn():
    for _ in range(3):
        touch(12).close()
        work(0.01)


def idle():
    work(0.05)


def spin(stop):
    while not stop:
        sum(range(200))


def alone():
    for step in (keep_little, idle, churn, idle, keep_much, idle):
        step()


def threads():
    stop = []
    spinner = threading.Thread(target=spin, args=(stop,), name="spinner")
    growers = [
        threading.Thread(target=lambda step=step: (idle(), step(), idle()), name=step.__name__)
        for step in (keep_much, keep_little)
    ]
    for thread in [spinner] + growers:
        thread.start()
    for thread in growers:
        thread.join()
    stop.append(True)
    spinner.join()


def brief_threads():
    """This thread is busy, and the ones that grow live for about a millisecond each."""
    for _ in range(64):
        thread = threading.Thread(target=lambda: kept.append(b"x" * (MIB // 2)))
        thread.start()
        thread.join()
        work(0.003)


def children():
    keep_little()
    idle()
    child = os.fork()
    if not child:
        for step in (idle, keep_much, idle):
            step()
        os._exit(0)
    os.waitpid(child, 0)


if __name__ == "__main__":
    idle()
    globals()[sys.argv[1]]()
