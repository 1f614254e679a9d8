"""Puts its threads into known states, and says where they are. Usage: dump_scenes.py SCENE LIBRARY

LIBRARY is layers.c. The facts are each sleeper's own traceback, by the thread's name.
"""

import ctypes
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import traceback

import layer_threads
import lifecycle

SYS_GETTID = {"x86_64": 186, "aarch64": 178, "i686": 224}[os.uname()[4]]
POOL = 3
DEPTH = 40

library = ctypes.CDLL(sys.argv[2])
with_gil = ctypes.PyDLL(sys.argv[2])
libc = ctypes.CDLL(None)
never = os.pipe()[0]
tids = {}


def start(name, function, *arguments):
    def run():
        tids[name] = libc.syscall(SYS_GETTID)
        function(*arguments)

    thread = threading.Thread(target=run, name=name)
    thread.daemon = True
    thread.start()
    return thread


def facts_of(thread, innermost):
    while True:
        stack = traceback.extract_stack(sys._current_frames()[thread.ident])
        if stack[-1][2] == innermost and layer_threads.state(tids[thread.name]) == "S":
            frames = [[frame[2], frame[1], frame[3]] for frame in reversed(stack)]
            return {"id": thread.ident, "tid": tids[thread.name], "frames": frames}
        time.sleep(0.001)


def read_forever():
    os.read(never, 1)


def descend(depth):
    if depth:
        descend(depth - 1)
    read_forever()


def doze():
    library.c_sleep_forever()


def through_c():
    library.c_enter(ctypes.CFUNCTYPE(None)(doze))


def compute_in_c():
    library.c_spin_forever()


def compute():
    while True:
        pass


def start_sleepers():
    readers = [start("pool-%d" % number, read_forever) for number in range(POOL)]
    readers.append(start("deep", descend, DEPTH))
    facts = {thread.name: facts_of(thread, "read_forever") for thread in readers}
    facts["woven"] = facts_of(start("woven", through_c), "doze")
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, library.c_sleep_forever, None)
    return facts


def busy():
    facts = start_sleepers()
    start("without_gil", compute_in_c)
    while not ctypes.c_int.in_dll(library, "spinner_tid").value:
        time.sleep(0.001)
    if sys.version_info < (3,):  # or it would let go of the GIL every 100 instructions
        sys.setcheckinterval(2**31 - 1)
    lifecycle.ready(threads=facts)
    compute()


def asleep():
    lifecycle.ready(threads=start_sleepers())
    read_forever()


def rivals():
    for number in range(3):
        start("rival-%d" % number, compute)
    lifecycle.ready()
    read_forever()


class Garbage(object):
    def __del__(self):
        start("waiter", compute)
        lifecycle.ready()
        with_gil.c_sleep_forever()


def collecting():
    """A finalizer sleeps with the GIL, for which another thread waits."""
    cycle = [Garbage()]
    cycle.append(cycle)
    del cycle
    gc.collect()


def crash():
    os.read(wake, 1)
    with_gil.c_enter(ctypes.c_void_p(0x1234))


def crashing():
    """SIGUSR2 makes a thread jump to nowhere."""
    global wake
    wake, write_end = os.pipe()
    signal.signal(signal.SIGUSR2, lambda *_: os.write(write_end, b"x"))
    start("crasher", crash)
    lifecycle.ready()
    while True:
        time.sleep(100)


def leaf():
    lifecycle.ready()
    read_forever()


def parent():
    """Its child is a shell, whose child is Python."""
    command = [sys.executable, "-B", __file__, "leaf", sys.argv[2]]
    subprocess.call(["sh", "-c", '"$@"; :', "sh"] + command)


globals()[sys.argv[1]]()
