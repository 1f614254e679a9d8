"""Takes turns at an honest C function and another. Usage: false_end.py LIBRARY FUNCTION"""

import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])


def honest():
    library.c_plain()


for _ in range(1000):
    getattr(library, sys.argv[2])()
    honest()
