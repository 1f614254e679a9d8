"""Code that comes and goes, and very large stacks. Usage: changing.py NAME [ARGUMENT...]"""

import ctypes
import gc
import os
import signal
import sys
import threading

from family import compute

libc = ctypes.CDLL(None)
libc.dlopen.restype = libc.dlsym.restype = ctypes.c_void_p
BURN = ctypes.CFUNCTYPE(None, ctypes.c_long)


def run_plugin(path, name, before_running=lambda: None, rounds=10**7):
    handle = ctypes.c_void_p(libc.dlopen(path.encode(), 2))
    before_running()
    BURN(libc.dlsym(handle, name.encode()))(rounds)
    libc.dlclose(handle)


def with_first(path, before_running=lambda: None):
    run_plugin(path, "first_burn", before_running)


def with_other(path):
    run_plugin(path, "other_burn")


def swaps_libraries(first, other):
    for _ in range(12):
        with_first(first)
        with_other(other)


def swaps_behind_the_profilers_back(first, other):
    """Samples in one library are read while the other is at its address."""
    for _ in range(4):
        with_other(other)
        with_first(first)
        os.kill(os.getppid(), signal.SIGSTOP)
        with_other(other)
        with_first(first, lambda: os.kill(os.getppid(), signal.SIGCONT))
        with_first(first)
    # One that is stopped while it holds a thread lets go, and only then stops itself.
    os.kill(os.getppid(), signal.SIGCONT)


def replaces_its_library(first, other):
    run_plugin(first, "first_burn", lambda: os.rename(other, first), rounds=2 * 10**8)


def mounts_its_library(first, other):
    """In a mount namespace of its own, `other` is the first library."""
    assert libc.mount(first.encode(), other.encode(), None, ctypes.c_ulong(0x1000), None) == 0
    run_plugin(other, "first_burn", rounds=2 * 10**8)


def run_fresh(name):
    scope = {"compute": compute}
    exec(compile("def %s():\n    compute(0.01)\n" % name, "fresh.py", "exec"), scope)
    scope.pop(name)()
    gc.collect()


def make_first():
    run_fresh("first_" + "job")


def make_other():
    run_fresh("other_" + "job")


def recycles_code():
    for _ in range(12):
        make_first()
        make_other()


def holds_up_the_profiler():
    """It then works through many samples at once."""
    for _ in range(4):
        make_first()
        os.kill(os.getppid(), signal.SIGSTOP)
        for _ in range(3):
            make_other()
            make_first()
        os.kill(os.getppid(), signal.SIGCONT)
        make_other()
    os.kill(os.getppid(), signal.SIGCONT)


def bottom():
    compute(0.3)


def descend(depth):
    return descend(depth - 1) if depth > 1 else bottom()


def on_a_large_stack(function, *arguments):
    def top():
        function(*arguments)

    sys.setrecursionlimit(10**6)
    threading.stack_size(256 << 20)
    thread = threading.Thread(target=top)
    thread.start()
    thread.join()


def recurses(depth):
    on_a_large_stack(descend, int(depth))


def recurses_in_c(path):
    on_a_large_stack(ctypes.CDLL(path).c_descend, 3000, ctypes.CFUNCTYPE(None)(bottom))


def handles_a_signal(path):
    compute(0.05)
    ctypes.CDLL(path).c_raise_on_own_stack()


def has_a_long_function():
    scope = {"compute": compute}
    source = "def long_one():\n" + "    x = 1\n" * 9998 + "    compute()\n"
    exec(compile(source, "long.py", "exec"), scope)
    scope["long_one"]()


globals()[sys.argv[1]](*sys.argv[2:])
