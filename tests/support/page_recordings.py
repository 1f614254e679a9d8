"""Recordings with known numbers, for the tests of the page."""

from support import weave
from support.weave import BLOCKED, COMPILED, GIL_WAIT, KERNEL, NO_GIL, library, marker, native, own


def service():
    """A second of three threads in two processes; 1,600 samples are running, half in `crunch`."""
    main = [weave.internal("main"), own("<module>", 40)]
    query = [*main, own("query", 18, 15), native("cursor_next", "_sqlite3.so")]
    load = [*main, own("load", 8, 5), library("loads", "json/__init__.py", 346)]
    handle = [own("handle", 52, 50)]
    recording = weave.Recording()
    recording.thread(1, 0, 101, "server")
    recording.process(1, 200, 100, "python child.py")
    recording.thread(2, 1, 200, "child")
    recording.add(400, *main, own("crunch", 25, 22), at_ms=0)
    recording.add(300, *query, native("sqlite3_step", "libsqlite3.so.0"), state=NO_GIL, at_ms=400)
    recording.add(200, *load, library("decode", "json/decoder.py", 337), at_ms=700)
    recording.add(100, *main, own("wait", 33, 32), state=BLOCKED, at_ms=900)
    recording.add(400, *handle, thread=1, state=GIL_WAIT, at_ms=0)
    recording.add(300, *handle, own("crunch", 25, 22), thread=1, at_ms=400)
    recording.add(300, *handle, thread=1, state=BLOCKED, at_ms=700)
    spin = (weave.PYTHON, COMPILED, *own("spin", 3, 2, "child.py")[2:])
    recording.add(180, spin, thread=2, at_ms=0)
    recording.add(120, spin, native("clear_page", "[kernel]", KERNEL), thread=2, at_ms=180)
    recording.add(100, own("crunch", 26, 22), thread=2, at_ms=300)
    recording.source(25, "    total += n * n  # hot").source(26, "    return total")
    recording.source(18, "    return cursor.fetchall()").source(8, "    rows = json.loads(text)")
    return recording


def event_loop():
    """Ten workers that wait under their parent, and a step that sleeps from 0.3 to 0.5 s."""
    main = [marker("[task]"), own("main", 23, 20)]
    sleep = [own("handler", 17, 15), native("time_sleep", "python3")]
    recording = weave.Recording().source(9, "    await queue.get()")
    recording.add(300, own("idle", 2), state=BLOCKED, at_ms=0)
    recording.add(200, *sleep, state=BLOCKED, at_ms=300)
    recording.add(500, own("idle", 2), at_ms=500)
    recording.add_tasks(1000, *main, at_ms=0)
    recording.add_tasks(10_000, *main, marker("[task worker-*]"), own("worker", 9, 7), at_ms=0)
    recording.add_tasks(200, *sleep, state=weave.STALLED, at_ms=300)
    return recording
