"""A profile that has been read from a file."""

import contextlib
import os

from . import _files, _library, _options

MYPY = False
if MYPY:
    from typing import Any, Iterator

# In the order of their enums in src/profile/profile.h.
_KINDS = ("python", "native", "marker")
_STATES = ("gil", "no_gil", "gil_wait", "blocked", "blocked", None)
_MODES = ("cpu", "wall", "gil")


class _Record(object):
    """Unlike a tuple, it can gain fields without breaking the code that uses it."""

    __slots__ = ()  # type: tuple[str, ...]

    def __repr__(self):
        # type: () -> str
        names = [name for name in self.__slots__ if not name.startswith("_")]
        fields = ", ".join("%s=%r" % (name, getattr(self, name)) for name in names)
        return "%s(%s)" % (type(self).__name__, fields)


class Frame(_Record):
    """A line of a function. `kind` is "python", "native" or "marker". What is unknown is None."""

    __slots__ = ("name", "file", "line", "first_line", "library", "kind", "_function")

    def __init__(self, row, texts):
        # type: (tuple[int, ...], list[str]) -> None
        name, file, library, line, first_line, kind, short_file = row
        self.name = texts[name]
        self.file = texts[file] or None
        self.line = line or None
        self.first_line = first_line or None
        self.library = texts[library] or None
        self.kind = _KINDS[kind]
        # What reports tell functions apart by: see src/profile/label.c.
        self._function = name, short_file or library, first_line if file else 0


class Function(_Record):
    """`self` counts the samples that end in it, and `total` those that have it, each once."""

    __slots__ = ("name", "file", "first_line", "library", "kind", "self", "total")

    def __init__(self, frame):
        # type: (Frame) -> None
        self.name = frame.name
        self.file = frame.file
        self.first_line = frame.first_line
        self.library = frame.library
        self.kind = frame.kind
        self.self = self.total = 0


class Process(_Record):
    """`runtime` is a text such as "CPython 3.12.1"."""

    __slots__ = ("pid", "parent_pid", "command", "runtime")

    def __init__(self, row, texts):
        # type: (tuple[int, ...], list[str]) -> None
        self.pid = row[0] or None
        self.parent_pid = row[1] or None
        self.command = texts[row[2]] or None
        self.runtime = texts[row[3]] or None


class Thread(_Record):
    """`tid` is the kernel's id, which `threading` calls `native_id`. `total` counts its samples."""

    __slots__ = ("tid", "name", "process", "total")

    def __init__(self, row, texts, processes):
        # type: (tuple[int, ...], list[str], list[Process]) -> None
        self.tid = row[1] or None
        self.name = texts[row[2]] or None
        self.process = processes[row[0]]
        self.total = 0


class MemoryReading(_Record):
    """A process's resident `bytes`, `time` seconds into the recording."""

    __slots__ = ("time", "bytes", "process")

    def __init__(self, row, processes):
        # type: (tuple[int, ...], list[Process]) -> None
        self.time = row[0] / 1e9
        self.bytes = row[1]
        self.process = processes[row[2]]


class Stacks(object):
    """A tree. Stack 0 is its root, and a caller's number is less than those of its callees."""

    def __init__(self, tables):
        # type: (_library.Tables) -> None
        frames = [Frame(row, tables.texts) for row in tables.rows("frames")]
        self.tops = {
            number: (caller, frames[frame])
            for number, (caller, frame) in enumerate(tables.rows("stacks"), 1)
        }
        self._known = {}  # type: dict[int, tuple[Frame, ...]]

    def frames(self, number):
        # type: (int) -> tuple[Frame, ...]
        if number not in self._known:
            frames, caller = [], number
            while caller:
                caller, frame = self.tops[caller]
                frames.append(frame)
            self._known[number] = tuple(reversed(frames))
        return self._known[number]

    def functions(self, ending):
        # type: (list[int]) -> list[Function]
        """`ending` has, for each stack, the samples that end there."""
        below = list(ending)
        callees = [[] for _ in ending]  # type: list[list[int]]
        for number in range(len(ending) - 1, 0, -1):
            caller = self.tops[number][0]
            below[caller] += below[number]
            callees[caller].append(number)
        functions = {}  # type: dict[Any, Function]
        outermost = {}  # type: dict[Function, int]
        # A negative number stands for leaving that stack.
        pending = callees[0]
        while pending:
            number = pending.pop()
            frame = self.tops[abs(number)][1]
            key = frame._function
            function = functions.get(key) or functions.setdefault(key, Function(frame))
            if number < 0:
                del outermost[function]
                continue
            function.self += ending[number]
            if outermost.setdefault(function, number) == number:
                function.total += below[number]
                pending.append(-number)
            pending += callees[number]
        counted = [function for function in functions.values() if function.total]
        return sorted(counted, key=lambda f: (-f.self, -f.total, f.name, f.file or ""))


class Sample(_Record):
    """`count` samples in a row with one thread, stack and state.

    They began `time` seconds into the recording and stand for `duration` seconds. `state` is "gil",
    "no_gil", "gil_wait" or "blocked". What the file does not say is None.
    """

    __slots__ = ("time", "duration", "count", "thread", "state", "_stacks", "_stack")

    def __init__(self, row, threads, stacks):
        # type: (tuple[int, ...], list[Thread], Stacks) -> None
        time_ns, duration_ns, self.count, thread, self._stack, state = row
        self.time = time_ns / 1e9 if time_ns >= 0 else None
        self.duration = duration_ns / 1e9 or None
        self.thread = threads[thread]
        self.state = _STATES[state]
        self._stacks = stacks

    @property
    def stack(self):
        # type: () -> tuple[Frame, ...]
        """Outermost first."""
        return self._stacks.frames(self._stack)


class Recording(object):
    """What `read` returns.

    `samples` are in the file's order, and `total` is the sum of their counts. `functions` has the
    busiest first. `start_time` is as by time.time(), and `duration` is in seconds.
    """

    def __init__(self, tables):
        # type: (_library.Tables) -> None
        texts = tables.texts
        start_ns, length_ns, rate, engine, mode = next(tables.rows("facts"))
        self.start_time = start_ns / 1e9 or None
        self.duration = length_ns / 1e9 or None
        self.rate = rate or None
        self.engine = texts[engine] or None
        self.mode = _MODES[mode]
        self.processes = [Process(row, texts) for row in tables.rows("processes")]
        self.threads = [Thread(row, texts, self.processes) for row in tables.rows("threads")]
        self.memory = [MemoryReading(row, self.processes) for row in tables.rows("memory")]
        stacks = Stacks(tables)
        self.samples = [Sample(row, self.threads, stacks) for row in tables.rows("spans")]
        ending = [0] * (len(stacks.tops) + 1)
        for sample in self.samples:
            sample.thread.total += sample.count
            ending[sample._stack] += sample.count
        self.total = sum(ending)
        self.functions = stacks.functions(ending)

    def __repr__(self):
        # type: () -> str
        return "<Recording: %d samples of %d functions, mode %s>" % (
            self.total,
            len(self.functions),
            self.mode,
        )


@contextlib.contextmanager
def _opened(source):
    # type: (Any) -> Iterator[tuple[int, bytes | None]]
    """Gives a descriptor, and the path if there is one."""
    if hasattr(source, "read"):
        import shutil
        import tempfile

        # Its descriptor, if it has one, may be ahead of it or under a decompressor.
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.lseek(copy.fileno(), 0, os.SEEK_SET)
            yield copy.fileno(), None
    else:
        with _files.open_to_read(source) as file:
            yield file.fileno(), _files.encode(source)


def read(source, mode=None, native=True, internals=False, tasks=False):
    # type: (Any, str | None, bool, bool, bool) -> Recording
    """Reads a path or a binary file, in any format that `stackweave report` reads.

    The options choose samples and frames as its flags do. A damaged file gives what comes before
    the damage, with a ProfileWarning.
    """
    flags = _options.flags_of({"native": native, "internals": internals, "tasks": tasks})
    word = _options.word_of("mode", mode)
    with _opened(source) as (fd, path):
        prefix = _files.decode(path) + ": " if path else ""
        try:
            tables, warning = _library.read(fd, path, word, flags)
        except _library.Error as error:
            error.args = (prefix + str(error),)
            raise
    if warning:
        _library.warn(prefix + warning)
    return Recording(tables)
