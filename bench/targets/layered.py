"""Python calls C, which calls Python, which calls C. Usage: layered.py SECONDS LIBRARY"""

import ctypes
import sys
import time

import timing

library = ctypes.CDLL(sys.argv[2])


def py_callback() -> None:
    library.c_burn()


def py_top(seconds: float) -> float:
    callback = ctypes.CFUNCTYPE(None)(py_callback)
    start = time.perf_counter()
    while time.perf_counter() - start < seconds:
        library.c_enter(callback)
    return time.perf_counter() - start


timing.report(seconds=py_top(timing.warm_up()))
