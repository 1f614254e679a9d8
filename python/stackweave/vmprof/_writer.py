"""Writes a recording as the file that vmprof would have written, in version 6.

Unlike `stackweave convert`, it has the modes that `enable` was asked for, the threads that were
inserted, and bare names, by which vmprof's users look functions up.
"""

import bisect
import itertools
import struct
import time

from .. import _files, _recording
from . import reader

MYPY = False
if MYPY:
    from typing import IO, Any, Iterable, Iterator

    from .._library import Tables
    from ._threads import Roster

_DEEPEST = 1 << 16  # slots; vmprof refuses more
_ID_SPACING = 16
_COLON_STAND_IN = b"\xe2\x88\xb6"  # as in src/format/legend.c: readers split a symbol at colons


def _slots(*numbers):
    # type: (*int) -> bytes
    return struct.pack("<%dq" % len(numbers), *numbers)


def _text(text):
    # type: (bytes) -> bytes
    return _slots(len(text)) + text


def _utf8(text):
    # type: (Any) -> bytes
    text = text.decode("utf-8", "replace") if isinstance(text, bytes) else text
    return bytes(text.encode("utf-8", "backslashreplace"))


def _time_now():
    # type: () -> bytes
    seconds, microseconds = divmod(int(time.time() * 1e6), 1000000)
    return _slots(seconds, microseconds, 0)


def _symbol_of(frame):
    # type: (_recording.Frame) -> bytes
    is_python = frame.kind == "python"
    name = _utf8(frame.name.rpartition(".")[2] or frame.name if is_python else frame.name)
    fields = [
        b"py" if is_python else b"n",
        name.replace(b":", _COLON_STAND_IN),
        _files.encode(str(frame.first_line or 0)),
        _utf8((frame.first_line and frame.file) or frame.library or frame.file or "-"),
    ]
    return b":".join(fields)


class Writer(object):
    """`mode` is made of the reader's PROFILE_ flags."""

    def __init__(self, file, mode, roster):
        # type: (IO[bytes], int, Roster) -> None
        self._file = file
        self._mode = mode
        self._roster = roster
        self._ids = {}  # type: dict[bytes, int]
        self._frames = {}  # type: dict[_recording.Frame, bytes]
        self._end_time = b""

    def begin(self, rate):
        # type: (int) -> None
        head = _slots(0, 3, 0, int(round(1e6 / rate)), 0) + reader.MARKER_HEADER
        head += struct.pack("!hB", reader.VERSION_TIMESTAMP, self._mode) + b"\x07cpython"
        head += reader.MARKER_TIME_N_ZONE + _time_now()
        for key, value in ((b"os", b"linux"), (b"bits", b"64"), (b"exact_period", b"1")):
            head += reader.MARKER_META + _text(key) + _text(value)
        self._file.write(head)
        self._file.flush()

    def note_end(self):
        # type: () -> None
        self._end_time = _time_now()

    def _spell_frame(self, frame):
        # type: (_recording.Frame) -> bytes
        """Writes its name when it is first met, so that a file that is cut off still has names."""
        is_native = frame.kind != "python"
        if is_native and not self._mode & reader.PROFILE_NATIVE:
            return b""
        symbol = _symbol_of(frame)
        if symbol not in self._ids:
            self._ids[symbol] = (len(self._ids) + 1) * _ID_SPACING + is_native
            marker = reader.MARKER_NATIVE_SYMBOLS if is_native else reader.MARKER_VIRTUAL_IP
            self._file.write(marker + _slots(self._ids[symbol]) + _text(symbol))
        line = _slots(frame.line or 0) if self._mode & reader.PROFILE_LINES else b""
        return line + _slots(self._ids[symbol])

    def _spell_stack(self, frames):
        # type: (Iterable[_recording.Frame]) -> bytes
        parts = []
        for frame in frames:
            if frame not in self._frames:
                self._frames[frame] = self._spell_frame(frame)
            parts.append(self._frames[frame])
        slots = b"".join(reversed(parts))[: _DEEPEST * 8]
        return slots and reader.MARKER_STACKTRACE + _slots(1, len(slots) // 8) + slots

    def _samples(self, tables):
        # type: (Tables) -> Iterator[tuple[int, int, int, int]]
        """Yields the time, count, tid and stack of what counts."""
        start_ns = next(tables.rows("facts"))[0]
        tids = [row[1] for row in tables.rows("threads")]
        for time_ns, duration_ns, count, thread, stack, _ in tables.rows("spans"):
            if self._mode & reader.PROFILE_REAL_TIME:
                start = (start_ns + time_ns) / 1e9
                share = self._roster.share(tids[thread], start, start + duration_ns / 1e9)
                count = int(round(count * share))
            if count:
                yield time_ns, count, tids[thread], stack

    def _samples_with_root_first(self, tables):
        # type: (Tables) -> Iterator[tuple[int, int, int, int]]
        """`get_tree` hangs everything under the first sample's outermost frame."""
        own = (row for row in self._samples(tables) if row[2] == self._roster.own_tid)
        first = next(own, None)
        if first:
            yield first
        for row in self._samples(tables):
            if row == first:
                first = None
            else:
                yield row

    def finish(self, tables):
        # type: (Tables) -> None
        stacks = _recording.Stacks(tables)
        readings = list(tables.rows("memory")) or [(0, 0, 0)]
        times = [reading[0] for reading in readings]
        spelled = {}  # type: dict[int, bytes]
        for time_ns, count, tid, stack in self._samples_with_root_first(tables):
            if stack not in spelled:
                spelled[stack] = self._spell_stack(stacks.frames(stack))
            record = spelled[stack] + _slots(tid)
            if self._mode & reader.PROFILE_MEMORY:
                record += _slots(readings[max(bisect.bisect(times, time_ns) - 1, 0)][1] // 1024)
            self._file.writelines(itertools.repeat(record, count if spelled[stack] else 0))
        self._file.write(reader.MARKER_TRAILER + self._end_time)
        self._file.flush()
