"""Python and C call each other, two rounds deep. Usage: layer_cake.py LIBRARY"""

import ctypes
import sys

import lifecycle

library = ctypes.CDLL(sys.argv[1])
Callback = ctypes.CFUNCTYPE(None)


def py_burn():
    library.c_burn()


@Callback
def py_second_callback():
    py_burn()


def py_between():
    library.c_middle(py_second_callback)


@Callback
def py_first_callback():
    py_between()


def py_top():
    while True:
        library.c_enter(py_first_callback)


lifecycle.ready()
py_top()
