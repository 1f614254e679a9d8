"""Programs for PyPy whose stacks and shares are known. Usage: pypy_scenes.py SCENE [LIBRARY]"""

import json
import os
import select
import sys
import threading
import time
import traceback

import lifecycle

WARM = 5000  # rounds after which a loop has been compiled


# The same chain of divisions three times.
def half(count, divisor):
    value = 1
    for _ in range(count):
        value = (value * 31 + 7) % divisor
    return value


def three_tenths(count, divisor):
    value = 1
    for _ in range(count):
        value = (value * 31 + 7) % divisor
    return value


def fifth(count, divisor):
    value = 1
    for _ in range(count):
        value = (value * 31 + 7) % divisor
    return value


def shares():
    """Prints the seconds that each function took."""
    unit = int(sys.argv[2])
    parts = {half: 5, three_tenths: 3, fifth: 2}
    spent = {function.__name__: 0 for function in parts}
    last = time.perf_counter()
    while sum(spent.values()) < 0.4:
        for function, part in parts.items():
            function(part * unit, 1000003)
            now = time.perf_counter()
            spent[function.__name__] += now - last
            last = now
    print(json.dumps(spent))


def leaf(value, divisor):
    value = (value * 31 + 7) % divisor
    value = (value * 37 + 7) % divisor
    value = (value * 41 + 7) % divisor
    return (value * 43 + 7) % divisor


def middle(value, divisor):
    return leaf(value, divisor) + 1


def hot_loop(count, divisor):
    value = 1
    for turn in range(count):
        value = middle(value, divisor)
        if turn == WARM:
            lifecycle.ready()


def inlined():
    hot_loop(sys.maxsize, os.getpid() + 1000003)


def uncompiled():
    """The loop is compiled, and what it calls is interpreted for ever."""
    import pypyjit

    pypyjit.set_param(inlining=0, function_threshold=-1)
    hot_loop(sys.maxsize, os.getpid() + 1000003)


def take(pipe):
    return os.read(pipe, 1)


def fetch(pipe):
    return take(pipe)


def drain(pipe):
    while fetch(pipe):
        pass


def own_stack(stacks):
    frames = traceback.extract_stack()[:-1]
    stacks[threading.current_thread().name] = [[each.name, each.lineno] for each in frames]


def descend(depth, stacks, wait):
    if depth:
        return descend(depth - 1, stacks, wait)
    return own_stack(stacks), wait()


def parked():
    """One thread sleeps in the interpreter, one in compiled code, and one computes."""
    stacks = {}
    pipe, inlet = os.pipe()
    os.write(inlet, b"x" * WARM)
    lock = threading.Lock()
    lock.acquire()
    for name, wait in [("naïve sleeper", lock.acquire), ("reader", lambda: drain(pipe))]:
        threading.Thread(target=descend, args=(2, stacks, wait), name=name, daemon=True).start()
    while len(stacks) < 2 or select.select([pipe], [], [], 0)[0]:
        time.sleep(0.001)
    threading.current_thread().name = "boss"
    lifecycle.ready(stacks=stacks)
    half(sys.maxsize, 1000003)


def through_cffi():
    import cffi
    import pypyjit

    ffi = cffi.FFI()
    ffi.cdef("void c_enter(void (*)(void)); void c_burn(void);")
    library = ffi.dlopen(sys.argv[2])

    def py_burn():
        library.c_burn()

    @ffi.callback("void(void)")
    def py_callback():
        py_burn()

    def py_top():
        for turn in range(sys.maxsize):
            library.c_enter(py_callback)
            if turn == 20:
                lifecycle.ready()

    pypyjit.set_param(threshold=3, function_threshold=3)
    py_top()


def churn():
    """Each loop is new, and is dropped soon after it has been compiled."""
    source = "def fresh():\n for i in range(1200):\n  if i % 64 == 0: str(i)\nfresh()"
    lifecycle.ready()
    while True:
        exec(compile(source, "fresh.py", "exec"), {})


def hoard():
    kept = [None] * 200000
    lifecycle.ready()
    for turn in range(sys.maxsize):
        kept[turn % len(kept)] = [turn, turn]


def deep():
    sys.setrecursionlimit(10**6)
    threading.stack_size(128 << 20)

    def dive(depth):
        return dive(depth - 1) if depth else (lifecycle.say("ready {}"), threading.Event().wait())

    threading.Thread(target=dive, args=(20000,), name="diver").start()


def rivals():
    threading.Thread(target=half, args=(sys.maxsize, 1000003), daemon=True).start()
    lifecycle.ready()
    fifth(sys.maxsize, 1000003)


def matching():
    """Regular expressions are compiled too, and call each other, with no Python in them."""
    import re

    pattern = re.compile(r"(\w+)\s*=\s*(\w+|-)+;")
    for turn in range(sys.maxsize):
        re.findall(pattern, "some words and a = b-c; " * 500)
        if turn == 20:
            lifecycle.ready()


def from_inside():
    """Profiles itself until the profile has the hot leaf."""
    import stackweave

    names = []
    while "leaf" not in names:
        with stackweave.profile(sys.argv[2]):
            for _ in range(100):
                hot_loop(WARM, 1000003)
        with open(sys.argv[2]) as file:
            stacks = [line.rpartition(" ")[0].split(";") for line in file]
        names = [stack[-1].split()[0] for stack in stacks]
    print(json.dumps(stacks[names.index("leaf")]))


globals()[sys.argv[1]]()
