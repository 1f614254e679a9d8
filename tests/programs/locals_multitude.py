"""locals_multitude.py DEPTH: more values, and dearer ones, than a dump has work for."""

import sys
import time

import lifecycle


def descend(depth):
    numbers = [depth / 7.0] * 40
    if depth:
        descend(depth - 1)
    lifecycle.ready()
    time.sleep(lifecycle.LIFETIME_SECONDS)
    return numbers


sys.setrecursionlimit(1 << 20)
descend(int(sys.argv[1]))
