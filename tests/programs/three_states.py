"""One thread holds the GIL, one runs without it, one is blocked. Usage: three_states.py LIBRARY"""

import ctypes
import sys

import layer_threads
import lifecycle

library = ctypes.CDLL(sys.argv[1])


def with_gil():
    while True:
        pass


def without_gil():
    library.c_spin_forever()


def blocked():
    library.c_sleep_forever()


layer_threads.start_spinner(library, without_gil)
layer_threads.start_sleeper(library, blocked)
lifecycle.ready()
with_gil()
