"""jit_traces.py LOG: gives PyPy's JIT one of everything to log, then stays so that its machine code
can be read. A comment names each line that a test looks for."""

import gc
import os
import re
import signal
import sys

import _jitlog
import pypyjit

import lifecycle

ROUNDS = 60000


def heavy(i):
    return (i * i + 3) ^ (i >> 2) ^ (i * 7 + 1) ^ (i * 11 + 2) ^ (i * 13 + 3) ^ (i >> 5)  # heavy


def steady():
    total = 0
    for i in range(4 * ROUNDS):  # steady loop
        total ^= heavy(i)
    return total


def branching():
    total = 0
    for i in range(ROUNDS):
        if i % 4 == 0:  # branch
            total += 3
        else:
            total -= 1
    return total


def even(n):
    return True if n == 0 else odd(n - 1)


def odd(n):
    return False if n == 0 else even(n - 1)


def descend(depth, spins):
    while spins:
        spins -= 1
    return 1 + descend(depth - 1, 0) if depth else 0


def replaced():
    """The function's entry is compiled first, and then a loop that starts at the same bytecode."""
    for spins in (0, 50):
        for _ in range(300):
            descend(12, spins)


def main():
    pypyjit.set_param(loop_longevity=10**9, decay=0)
    _jitlog.enable(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
    steady()
    branching()
    for _ in range(300):
        even(40)
    replaced()
    pattern = re.compile("(a|b)*c")
    for _ in range(100):
        pattern.match("ab" * 20 + "c")
    _jitlog.disable()
    pypyjit.set_param("off")
    lifecycle.ready()
    while True:
        signal.pause()


if __name__ == "__main__":
    gc.disable()  # or code that is out of date would be freed
    main()
