"""mishaps.py SCENE SEED ARGUMENT: a program to which something happens at a random moment."""

import ctypes
import os
import random
import signal
import sys
import threading
import time

scene, seed, argument = sys.argv[1], int(sys.argv[2]), sys.argv[3]
chance = random.Random(seed)


def work(depth):
    return work(depth - 1) if depth else sorted(range(300), key=str)


def churn():
    while True:
        thread = threading.Thread(target=work, args=(20,))
        thread.start()
        work(5)
        thread.join()


def amid_threads(ending):
    """It comes from the main thread or from another, within 30 ms."""
    delay = 0.0003 * 100 ** chance.random()
    jobs = [churn, lambda: (time.sleep(delay), ending())]
    chance.shuffle(jobs)
    threading.Thread(target=jobs[0]).start()
    jobs[1]()


def killed():
    amid_threads(lambda: os.kill(os.getpid(), signal.SIGKILL))


def execs():
    left = int(argument)
    if not left:
        print("done")
        return
    command = [sys.executable, "-S", __file__, scene, str(seed + 1), str(left - 1)]
    amid_threads(lambda: os.execv(sys.executable, command))


def garbage(depth=6):
    if depth:
        sorted([0], key=lambda _: garbage(depth - 1))
        return
    library = ctypes.PyDLL(argument)
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    state = ctypes.c_void_p(ctypes.pythonapi.PyThreadState_Get())
    assert library.scribble(state, seed, 500) > 1000
    print("done")


def crowd():
    """Each thread sleeps in a library of its own."""
    paths = argument.split(":")
    asleep = threading.Barrier(len(paths) + 1)

    @ctypes.CFUNCTYPE(None)
    def nap():
        asleep.wait()
        asleep.wait()

    for path in paths:
        threading.Thread(target=ctypes.CDLL(path).c_enter, args=(nap,)).start()
    asleep.wait()
    time.sleep(0.2)
    asleep.wait()
    print("done")


globals()[scene]()
