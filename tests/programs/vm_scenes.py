# -*- coding: utf-8 -*-
"""Stands still in one known stack after another, on any CPython: vm_scenes.py SCENE...

Each stop prints a line of JSON and waits for a byte on standard input.
"""

import ctypes
import gc
import json
import os
import re
import sys
import threading


def thread_id():
    return int(os.readlink("/proc/thread-self").split("/")[-1])


def report(**facts):
    return (json.dumps(dict(facts, pid=os.getpid(), tid=thread_id())) + "\n").encode()


def describe(frame):
    frames = []
    while frame:
        code = frame.f_code
        frames.append(
            [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]
        )
        frame = frame.f_back
    return report(frames=frames)


def stop(*_):
    return os.write(1, describe(sys._getframe())) and os.read(0, 1)


def run(source, file="scene.py", **names):
    eval(compile(source, file, "exec"), dict(names, stop=stop))


def in_thread(function, name=None):
    thread = threading.Thread(target=function, name=name)
    thread.start()
    thread.join()


class Widget(object):
    def __init__(self, now):
        if now:
            stop()

    @property
    def size(self):
        return stop()

    def __getitem__(self, now):
        return now and stop()


def methods():
    for turn in range(101):  # enough for the interpreter to specialise the calls
        Widget(turn == 100)[turn == 100]
    assert Widget(False).size

    class Body(object):
        stop()


def generators():
    def inner():
        yield stop()

    for _ in (item for item in inner()):
        pass
    if sys.version_info >= (3, 5):
        run(COROUTINES)


COROUTINES = """
def catcher():
    try:
        yield
    except KeyError:
        yield stop()

def relay():
    yield from catcher()

thrown = relay()
next(thrown)
thrown.throw(KeyError())

async def leaf():
    stop()

async def task():
    await leaf()

try:
    task().send(None)
except StopIteration:
    pass
"""


def callbacks():
    sorted([1], key=stop)
    re.sub("a", lambda match: stop() and "", "a")
    ctypes.CFUNCTYPE(None)(lambda: stop() and None)()


def threads():
    in_thread(stop)
    in_thread(methods)


def names():
    if sys.version_info >= (3,):
        for name in "café", "関数", "\U00020000x", "long" * 200:
            run("def %s():\n    stop()\n%s()" % (name, name), name + ".py")
        run("stop()", type("Subclass", (str,), {})("not compact é関.py"))
    else:
        run("stop()", "café.py")


def long_function():
    lines = ["    x = %d" % number for number in range(10000)]
    for at in 9999, 5000, 300:
        lines[at] = "\n" * 300 + "    stop()"
    run("def long():\n" + "\n".join(lines) + "\nlong()")


def recycled():
    """Functions that differ in one thing each, and mostly get the address of the one before."""
    for turn in range(24):
        name = ("red", "tan")[turn % 2 if turn < 6 else 0]
        file = ("a.py", "b.py")[turn % 2 if 6 <= turn < 12 else 0]
        gap = "\n" * (turn % 2 if 12 <= turn < 18 else 0)
        filler = "    x = 1\n" * (turn % 2 * 9 if turn >= 18 else 0)
        run("def %s():\n%s    stop()\n%s()" % (name, gap + filler, name), file)
        gc.collect()


def forked():
    def fork():
        child = os.fork()
        if not child:
            stop()
            os._exit(0)
        os.waitpid(child, 0)

    fork()
    in_thread(fork)


def deep():
    def descend(depth):
        if depth % 3:
            return descend(depth - 1)
        return descend(depth - 1) if depth else stop()

    descend(500)


def surrogate():
    run("stop()", "bad\udc80.py")


def thread_names():
    in_thread(stop, "wörker 🐍")

    def with_unicode():
        # 2.7's threading would make a str of it.
        name = b"\xe9\x96\xa2 \xf0\x9f\x90\x8d".decode("utf-8")
        threading.current_thread()._name = threading.current_thread()._Thread__name = name
        stop()

    def with_dict():
        vars(threading.current_thread())[0] = "a key that is no string"
        threading.current_thread().name = "renamed"
        stop()

    in_thread(with_unicode)
    in_thread(with_dict)
    stop()


def crowd():
    threading.stack_size(1 << 18)
    done = threading.Event()
    tids = {}
    ready = threading.Semaphore(0)

    def wait():
        tids[threading.current_thread().name] = thread_id()
        ready.release()
        done.wait()

    for number in range(300):
        threading.Thread(target=wait, name="worker-%d" % number).start()
        ready.acquire()
    libc = ctypes.CDLL(None)
    known = set(os.listdir("/proc/self/task"))
    libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    (foreign,) = set(os.listdir("/proc/self/task")) - known
    os.write(1, report(tids=tids, foreign=int(foreign)))
    os.read(0, 1)
    done.set()


def visitor():
    """A C thread that enters Python several times, with a new thread state for each."""
    library = ctypes.CDLL(sys.argv.pop())

    def visit():
        stop()

    library.visit_from_thread(ctypes.CFUNCTYPE(None)(visit), 5)


def gil():
    """The main thread blocks while it has the GIL, and another thread wants it."""
    tids = []
    ready = threading.Event()

    def spin():
        tids.append(thread_id())
        ready.set()
        while tids:
            pass

    threading.Thread(target=spin).start()
    ready.wait()
    libc = ctypes.PyDLL(None)
    line = report(waiter=tids[0])
    libc.write(1, line, len(line))
    libc.read(0, ctypes.create_string_buffer(1), 1)
    tids.pop()


INNER = """
import os
def inner():
    os.write(1, %r); os.read(0, 1)
inner()
"""


def subinterpreter():
    try:
        import _interpreters as interpreters
    except ImportError:
        import _xxsubinterpreters as interpreters

    def enter():
        interpreters.run_string(interpreter, INNER % describe(sys._getframe()))

    interpreter = interpreters.create()
    stop()
    enter()
    if sys.version_info >= (3, 11):
        in_thread(enter)
    interpreters.destroy(interpreter)
    stop()


def greenlets():
    import greenlet

    def first():
        stop()
        greenlet.greenlet(second).switch(greenlet.getcurrent())
        stop()

    def second(other):
        sorted([1], key=stop)
        other.switch()

    greenlet.greenlet(first).switch()
    stop()


def busy():
    os.write(1, report())
    run(BUSY, "busy.py")


# Line 12 calls the chain a0 to a4, and line 13 the chain b0 to b4.
BUSY = (
    "".join("def %s%d(n): return %s%d(n) + 1\n" % (c, n, c, n + 1) for n in range(4) for c in "ab")
    + "def a4(n): return n * 3\ndef b4(n): return n * 5\nwhile True:\n    a0(1)\n    b0(2)\n"
)

while len(sys.argv) > 1:
    globals()[sys.argv.pop(1)]()
