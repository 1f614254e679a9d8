"""api_block.py LIBRARY OUTPUT: records a block of itself through the C API."""

import ctypes
import os
import sys
import threading
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64

library = ctypes.PyDLL(sys.argv[1])


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("path", c_char_p),
        ("format", c_char_p),
        ("mode", c_char_p),
        ("flags", c_uint64),
        ("rate_hz", c_uint32),
        ("fd", c_int),
    )


def spin():
    end = os.times()[0] + 0.06
    while os.times()[0] < end:
        sum(range(5000))


def inside():
    spin()


def outside():
    spin()


def waits(event):
    event.wait()


def marks():
    assert library.stackweave_sample(None) == 0


over = threading.Event()
threading.Thread(target=waits, args=(over,)).start()
try:
    options = Options(ctypes.sizeof(Options), sys.argv[2].encode(), mode=b"wall")
    assert library.stackweave_start(ctypes.byref(options), None) == 0
    inside()
    assert library.stackweave_pause(None) == 0
    outside()
    for _ in range(3):
        marks()
    assert library.stackweave_stop(None) == 0
finally:
    over.set()
