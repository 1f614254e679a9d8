"""Writes .weave files from docs/weave-format.md alone, for profiles whose numbers are known."""

import functools
import itertools
import struct
import zlib

PYTHON, NATIVE, MARKER = range(3)
INTERNAL, INLINED, LIBRARY, FOR_NATIVE, COMPILED, COLLECTOR, KERNEL = 1, 2, 4, 8, 32, 64, 128
GIL, NO_GIL, GIL_WAIT, BLOCKED, BLOCKED_WITH_GIL, UNKNOWN = range(6)
WAITING, STALLED = range(2)  # the states of tasks
WALL_MODE, CPU_MODE, GIL_MODE = range(3)
HEADER = b"\x89WEAVE\r\n" + struct.pack("<I", 1)


@functools.cache
def varint(number):
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def zigzag(number):
    return 2 * number if number >= 0 else -2 * number - 1


def record(kind, *fields, tail=b""):
    body = b"".join(map(varint, fields)) + tail
    return varint(kind) + varint(len(body)) + body


def chunk(kind, content=b""):
    stored = zlib.compress(content)
    header = struct.pack("<HHII", kind, 1, len(stored), len(content))
    return header + struct.pack("<I", zlib.crc32(header + stored)) + stored


def chunks(recording):
    """The kind and the plain content of each."""
    at = len(HEADER)
    while at < len(recording):
        kind, encoding, stored_size = struct.unpack_from("<HHI", recording, at)
        stored = recording[at + 16 : at + 16 + stored_size]
        yield kind, zlib.decompress(stored) if encoding else stored
        at += 16 + stored_size


def payload(recording):
    """All that is in its chunks."""
    return b"".join(content for _, content in chunks(recording))


def uncompressed(recording):
    """With its checksums zero."""
    return recording[: len(HEADER)] + b"".join(
        struct.pack("<HHIII", kind, 0, len(content), len(content), 0) + content
        for kind, content in chunks(recording)
    )


def own(name, line, first_line=1, file="job.py"):
    return PYTHON, 0, name, f"/app/{file}", file, "", line, first_line


def library(name, file, line):
    return PYTHON, LIBRARY, name, f"/usr/lib/python3/{file}", file, "", line, 1


def native(name, binary, flags=0):
    return NATIVE, flags, name, "", "", binary, 0, 0


def internal(name):
    return native(name, "python3", INTERNAL)


def marker(name, flags=0):
    return MARKER, flags, name, "", "", "", 0, 0


class Recording:
    """Starts with process 0 and its thread 0. `tail` is added to every record."""

    def __init__(self, command="python job.py", tail=b"", mode=None):
        self.records = bytearray()
        self.tail = tail
        self.strings = {b"": 0}
        self.frames = {}
        self.stack_count = 0
        self.time_ms = 0
        self.process(0, 100, 1, command)
        self.thread(0, 0, 100, "MainThread")
        self.put(8, 0, 1000, self.string("pause"), *([] if mode is None else [mode]))
        self.counters(1.0, 1000)

    def put(self, kind, *fields, text=b""):
        self.records += record(kind, *fields, tail=text + self.tail)

    def string(self, text):
        text = text.encode(errors="surrogateescape")
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.put(1, len(text), text=text)
        return self.strings[text]

    def frame(self, frame):
        if frame not in self.frames:
            self.frames[frame] = len(self.frames)
            self.put(2, *(self.string(x) if isinstance(x, str) else x for x in frame))
        return self.frames[frame]

    def process(self, index, pid, parent_pid, command, runtime="CPython 3.12.1"):
        self.put(5, index, pid, parent_pid, self.string(command), self.string(runtime))

    def thread(self, index, process, tid, name):
        self.put(6, index, process, tid, self.string(name))

    def counters(self, seconds, ticks, late=0, lost=0, torn=0, gaps=0):
        self.put(9, int(seconds * 1e9), ticks, late, lost, 0, torn, gaps)

    def add(self, count, *frames, state=GIL, thread=0, at_ms=None):
        return self.put_span(7, thread, state, count, frames, at_ms)

    def add_tasks(self, count, *frames, state=WAITING, at_ms=None):
        return self.put_span(10, 0, state, count, frames, at_ms)

    def put_span(self, kind, thread, state, count, frames, at_ms):
        """Each sample is a millisecond. Without `at_ms`, they start when the last span did."""
        step_ns = 0 if at_ms is None else (at_ms - self.time_ms) * 10**6
        self.time_ms += step_ns // 10**6
        for depth, frame in enumerate(frames):
            self.stack_count += 1
            self.put(3, 1 if depth else self.stack_count, self.frame(frame))
        stack = self.stack_count if frames else 0
        self.put(kind, thread, state, count, stack, zigzag(step_ns), count * 10**6)
        return self

    def grow(self, sizes_mib, *stacks, at_ms=0, process=0, thread=0):
        """A reading and a sample each millisecond. Rises go to the stacks in turn."""
        turns = itertools.cycle(stacks)
        for index, size in enumerate(sizes_mib):
            before, time_ms = sizes_mib[max(index - 1, 0)], at_ms + index
            self.add(1, *(next(turns) if size > before else []), thread=thread, at_ms=time_ms)
            self.put(12, process, time_ms * 10**6, size << 20)
            if size > before:
                rise = (size - before) << 20
                self.put(13, thread, self.stack_count, time_ms * 10**6, rise, before << 20)
        return self

    def source(self, line, text, file="job.py"):
        self.put(11, self.string(f"/app/{file}"), line, self.string(text))
        return self

    def save(self, path):
        path.write_bytes(HEADER + chunk(1, self.records) + chunk(2))
        return path


def job():
    """1,000 running samples and 500 blocked ones, of a script that uses sqlite3 and json."""
    main = [internal("main"), own("<module>", 40), internal("_PyEval_EvalFrameDefault")]
    query = [*main, own("query", 18, 15), native("cursor_next", "_sqlite3.so")]
    step = [*query, *(native(name, "libsqlite3.so.0") for name in ("sqlite3_step", "sqlite3Step"))]
    execute = [*step, native("sqlite3VdbeExec", "libsqlite3.so.0")]
    load = [*main, own("load", 8, 5), library("loads", "json/__init__.py", 346)]
    recording = Recording()
    recording.add(300, *execute)
    recording.add(110, *execute, native("0x1a2b0", "libsqlite3.so.0"), state=NO_GIL)
    recording.add(90, *query)
    recording.add(250, *load, native("scan_once", "_json.so"))
    recording.add(150, *main, own("add_up", 25, 22))
    recording.add(60, *main, own("add_up", 26, 22))
    recording.add(40, internal("main"), internal("Py_Initialize"))
    recording.add(500, *main, own("wait", 33, 32), native("poll", "libc.so.6"), state=BLOCKED)
    return recording
