"""A recording with known times, for the writers: two processes, three threads, C and recursion."""

from support import weave
from support.weave import BLOCKED, GIL_WAIT, INLINED, NATIVE, NO_GIL, library, native, own

MS = 10**6
ODD_NAME = 'größe "<b>" \\ \x1b\udcff'
ODD_NAME_SHOWN = 'größe "<b>" \\ \\x1b\\xff'


def c_line(name, line, flags=0):
    return NATIVE, flags, name, "/src/scan.c", "scan.c", "_json.so", line, 1


def scene():
    """100 running samples and 50 that are not; each stands for a millisecond."""
    main, loads = own("<module>", 40), library("loads", "json/__init__.py", 346)
    walk, leaf = own("walk", 12, 10), own("walk", 14, 10)
    recording = weave.Recording()
    recording.thread(1, 0, 101, "worker")
    recording.process(1, 200, 100, "python child.py")
    recording.thread(2, 1, 200, "MainThread")
    recording.add(30, main, loads, c_line("scan", 70), c_line("peek", 9, INLINED), at_ms=0)
    recording.add(10, main, loads, native("0x1a2b0", "libz.so.1"), state=NO_GIL, at_ms=30)
    recording.add(
        20, main, own("nap", 31, 30), native("poll", "libc.so.6"), state=BLOCKED, at_ms=40
    )
    recording.add(25, main, walk, walk, leaf, at_ms=60)
    recording.add(15, main, walk, at_ms=85)
    recording.add(30, own("work", 51, 50), state=GIL_WAIT, thread=1, at_ms=10)
    recording.add(12, own("work", 51, 50), own(ODD_NAME, 61, 60), thread=1, at_ms=40)
    recording.add(8, own("<module>", 3, file="child.py"), thread=2, at_ms=70)
    for time_ms, resident in (0, 5000), (50, 9000), (90, 7000):
        recording.put(12, 0, time_ms * MS, resident)
    recording.counters(0.1, 100)
    return recording


# Milliseconds by thread and stack, running or not.
TIMES = {
    100: {
        ("<module>", "loads", "scan", "peek"): 30,
        ("<module>", "loads", "0x1a2b0"): 10,
        ("<module>", "nap", "poll"): 20,
        ("<module>", "walk", "walk", "walk"): 25,
        ("<module>", "walk"): 15,
    },
    101: {("work",): 30, ("work", ODD_NAME_SHOWN): 12},
    200: {("<module>",): 8},
}

# (self, total) by function's name, likewise.
TOTALS = {
    "<module>": (8, 108),
    "loads": (0, 40),
    "scan": (0, 30),
    "peek": (30, 30),
    "0x1a2b0": (10, 10),
    "nap": (0, 20),
    "poll": (20, 20),
    "walk": (40, 40),
    "work": (30, 42),
    ODD_NAME_SHOWN: (12, 12),
}

COUNTS_ONLY = b"main (a.py:1);load (a.py:5) 7\nmain (a.py:2) 3\n"
