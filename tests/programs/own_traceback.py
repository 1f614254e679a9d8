"""Parks one thread in a sleep and one in a loop, and tells the interpreter's stack for each.

Both get there through many kinds of call. Usage: own_traceback.py LIBRARY
"""

import ctypes
import os
import sys
import traceback

import layer_threads
import lifecycle

library = ctypes.CDLL(sys.argv[1])


def describe(frame):
    """Outermost first. The lines are traceback's, which knows no qualified names."""
    entries = traceback.extract_stack(frame)
    described = []
    for entry in reversed(entries):
        name = getattr(frame.f_code, "co_qualname", entry[2])
        described.insert(0, [name, os.path.basename(entry[0]), entry[1]])
        frame = frame.f_back
    return described


def wrapped(function):
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


class Route(object):
    def __init__(self, end):
        self.end = end
        self.result = self.by_property

    @property
    def by_property(self):
        return [step for step in self.by_generator()]  # noqa: C416

    def by_generator(self):
        yield None
        try:
            raise ValueError
        except ValueError:
            yield sorted([1], key=lambda _: self.by_decorator(1, 2))

    @wrapped
    def by_decorator(self, first, second):
        return max(
            first,
            self.end(),
            second,
        )


def sleep_here():
    library.c_sleep_forever()


def tell(threads):
    sleeping = describe(sys._current_frames()[threads.pop().ident])
    lifecycle.ready(sleeping=sleeping, running=describe(sys._getframe(1)))
    return True


def run_here():
    while not untold or tell(untold): pass  # noqa: E701  # fmt: skip


untold = [layer_threads.start_sleeper(library, Route, sleep_here)]
Route(run_here)
