"""Which threads a wall-clock profile counts, and when.

The sampler records them all, and the choice is made when the file is written.
"""

import bisect
import ctypes
import operator
import sys
import threading
import time

MYPY = False
if MYPY:
    from typing import Any

_now = getattr(time, "monotonic", time.time)
_FOR_EVER = float("inf")


class Roster(object):
    def __init__(self):
        # type: () -> None
        load = getattr(ctypes, "PyDLL", ctypes.CDLL)  # PyPy has only the second
        self._pthreads = load("libpthread.so.0")  # type: Any
        self._pthreads.pthread_self.restype = ctypes.c_ulong
        self._epoch = time.time() - _now()
        self._open = {}  # type: dict[int, list[float]]
        self._stays = {}  # type: dict[int | None, list[list[float]]]
        self.own_tid = self._tid_of(self._ident_of(0))
        self.insert(0, since=0.0)

    def _ident_of(self, thread_id):
        # type: (int) -> int
        return operator.index(thread_id) or int(self._pthreads.pthread_self())

    def _tid_of(self, ident):
        # type: (int) -> int | None
        """None for a thread that does not exist, whose ident would be a stale pointer."""
        if ident != self._ident_of(0):
            for thread in threading.enumerate():
                if thread.ident == ident and getattr(thread, "native_id", None):
                    return thread.native_id
            if ident not in sys._current_frames():
                return None
        clock = ctypes.c_int()
        if self._pthreads.pthread_getcpuclockid(ctypes.c_ulong(ident), ctypes.byref(clock)):
            return None
        return ~(clock.value >> 3)  # how Linux makes a clock's id of a thread's

    def insert(self, thread_id, since=None):
        # type: (int, float | None) -> int
        ident = self._ident_of(thread_id)
        stays = self._stays.setdefault(self._tid_of(ident), [])
        # A thread that has ended leaves its ident to a new one, which has another tid.
        if stays and stays[-1] is self._open.get(ident):
            return -1
        stays.append([self._epoch + _now() if since is None else since, _FOR_EVER])
        self._open[ident] = stays[-1]
        return len(self._open)

    def remove(self, thread_id):
        # type: (int) -> int
        stay = self._open.pop(self._ident_of(thread_id), None)
        if not stay:
            return -1
        stay[1] = self._epoch + _now()
        return len(self._open)

    def share(self, tid, start, end):
        # type: (int, float, float) -> float
        """The part of that time, which is as by time.time(), in which the thread counts."""
        stays = self._stays.get(tid, [])
        end = max(end, start + 1e-6)
        covered = 0.0
        # The stays are in order and apart, so this is the last that begins before the end.
        at = bisect.bisect(stays, [end]) - 1
        while at >= 0 and stays[at][1] > start:
            covered += min(end, stays[at][1]) - max(start, stays[at][0])
            at -= 1
        return covered / (end - start)
