"""Programs that each deserve a finding, and their healthy twins. Usage: symptoms.py NAME."""

import ctypes
import gc
import os
import sys
import threading
import time
import zlib

import lifecycle

go = threading.Event()


def start(name, function, *arguments):
    """The work waits for `go`, or a hog could keep the other threads from ever starting."""

    def run():
        go.wait()
        function(*arguments)

    thread = threading.Thread(target=run, name=name)
    thread.daemon = True
    thread.start()


def crunch():
    while True:
        sum(range(200000))  # hot


def serve():
    while True:
        time.sleep(0.0001)  # woken


def nap():
    time.sleep(3600)


def compress():
    data = os.urandom(1 << 20)  # to compute it would take the GIL, and could be recorded
    while True:
        zlib.compress(data, 9)  # without the GIL


def sleep_with_the_gil():
    usleep = ctypes.PyDLL(None).usleep
    while True:
        usleep(50000)  # asleep


def spread():
    while True:
        sum(range(1000))
        sum(range(1000))
        sum(range(1000))
        sum(range(1000))
        sum(range(1000))
        sum(range(1000))


def allocate(collecting):
    gc.set_threshold(5000 if collecting else 0, 1, 1)
    while True:
        kept = []
        for _ in range(100000):
            kept.append([[], [], []])  # allocates


SCENES = {
    "starved": [("hog", crunch), ("server", serve)],
    "starved_by_a_sleeper": [("hog", sleep_with_the_gil), ("server", serve)],
    "beside_a_sleeper": [("hog", crunch), ("sleeper", nap)],
    "beside_c": [("zipper", compress), ("server", serve)],
    "spread": [("worker", spread)],
    "collecting": [("worker", allocate, True)],
    "not_collecting": [("worker", allocate, False)],
}

for scene in SCENES[sys.argv[1]]:
    start(*scene)
lifecycle.ready()
go.set()
nap()
