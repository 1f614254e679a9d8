"""Reads vmprof's files, of versions 1 to 7, keeping the ids that they have.

The names are those of `vmprof.reader`, whose users subclass LogReader.
"""

import datetime
import io
import os
import struct
import sys
import zlib

from .. import _files, _library

MYPY = False
if MYPY:
    from typing import Any, Callable

PY3 = sys.version_info[0] >= 3

MARKER_STACKTRACE = b"\x01"
MARKER_VIRTUAL_IP = b"\x02"
MARKER_TRAILER = b"\x03"
MARKER_INTERP_NAME = b"\x04"
MARKER_HEADER = b"\x05"
MARKER_TIME_N_ZONE = b"\x06"
MARKER_META = b"\x07"
MARKER_NATIVE_SYMBOLS = b"\x08"

VERSION_BASE, VERSION_THREAD_ID, VERSION_TAG, VERSION_MEMORY = range(4)
VERSION_MODE_AWARE, VERSION_DURATION, VERSION_TIMESTAMP, VERSION_SAMPLE_TIME = range(4, 8)

PROFILE_MEMORY, PROFILE_LINES, PROFILE_NATIVE, PROFILE_RPYTHON, PROFILE_REAL_TIME = 1, 2, 4, 8, 16

VMPROF_CODE_TAG, VMPROF_BLACKHOLE_TAG, VMPROF_JITTED_TAG, VMPROF_JITTING_TAG = range(1, 5)
VMPROF_GC_TAG, VMPROF_ASSEMBLER_TAG, VMPROF_NATIVE_TAG = range(5, 8)

DEFAULT_MAX_SAMPLE_GAP = 1.0

_LARGEST = 1 << 20  # slots of a stack, and bytes of a text
_CODES = {4: "i", 8: "q"}


class AssemblerCode(int):
    """The id of a stretch of machine code that PyPy's JIT made."""


class JittedCode(int):
    """The id of a Python function that ran compiled."""


class NativeCode(int):
    """The id of a C function."""


_KINDS = {
    VMPROF_ASSEMBLER_TAG: AssemblerCode,
    VMPROF_JITTED_TAG: JittedCode,
    VMPROF_NATIVE_TAG: NativeCode,
}  # type: dict[int, Callable[[int], int]]


class FileReadError(Exception):
    """The file is not vmprof's, or is damaged."""


class _CutOff(FileReadError):
    pass


def assert_error(condition, error="malformed file"):
    # type: (object, str) -> None
    if not condition:
        raise FileReadError(error)


def wrap_kind(kind, pc):
    # type: (int, int) -> int
    return _KINDS[kind](pc) if kind in _KINDS else pc


def gunzip(fileobj):
    # type: (Any) -> Any
    """Returns the file, or its content if it is gzipped."""
    mark = fileobj.read(2)
    fileobj.seek(-len(mark), os.SEEK_CUR)
    if mark != b"\x1f\x8b":
        return fileobj
    import gzip

    return io.BufferedReader(gzip.GzipFile(fileobj=fileobj, mode="rb"))


class FdWrapper(object):
    """A descriptor as a file, which is never closed."""

    def __init__(self, fd):
        # type: (int) -> None
        self.fd = fd

    def read(self, n):
        # type: (int) -> bytes
        return os.read(self.fd, n)

    def write(self, bytes):
        # type: (Any) -> int
        return os.write(self.fd, bytes)

    def seek(self, pos, how):
        # type: (int, int) -> int
        return os.lseek(self.fd, pos, how)

    def tell(self):
        # type: () -> int
        return self.seek(0, os.SEEK_CUR)


class ReaderState(object):
    pass


class LogReaderState(ReaderState):
    """What a LogReader has found. `period` is in microseconds, and `lost_time` in seconds."""

    def __init__(self, max_sample_gap=DEFAULT_MAX_SAMPLE_GAP):
        # type: (float) -> None
        self.max_sample_gap = max_sample_gap
        self.version = self.period = self.n_samples = 0
        self.expected_samples = 0  # type: float
        self.lost_time = 0.0
        self.little_endian = True
        self.profile_memory = self.profile_lines = False
        self.profile_rpython = self.profile_real_time = False
        self.interp_name = None  # type: str | None
        self.start_time = None  # type: datetime.datetime | None
        self.end_time = None  # type: datetime.datetime | None
        self.meta = {}  # type: dict[str, str]
        self.virtual_ips = []  # type: list[tuple[int, str]]
        self.profiles = []  # type: list[tuple[list[int], float, int, int]]


class LogReader(object):
    """`read_all` fills in the state, through `add_trace` and `add_virtual_ip`."""

    def __init__(self, fileobj, state):
        # type: (Any, LogReaderState) -> None
        self.fileobj = fileobj
        self.state = state
        self.word_size = self.addr_size = 8
        self.little_endian = True
        self.last_sample_time = {}  # type: dict[int | None, int]
        self.setup()

    def setup(self):
        # type: () -> None
        """For subclasses."""

    def setup_once(self, little_endian, word_size, addr_size):
        # type: (bool, int, int) -> None
        self.little_endian = self.state.little_endian = little_endian
        self.word_size, self.addr_size = word_size, addr_size

    def detect_file_sizes(self):
        # type: () -> None
        """A file begins with the words 0, 3, 0, the period, and 1 if it is of 64-bit Windows."""
        self.fileobj.seek(0, os.SEEK_SET)
        start = self.fileobj.read(40)
        self.fileobj.seek(0, os.SEEK_SET)
        for size, order in ((8, "<"), (4, "<"), (8, ">"), (4, ">")):
            words = struct.unpack_from(order + 5 * _CODES[size], start.ljust(40, b"\xff"))
            if words[:3] == (0, 3, 0) and words[4] in (0, 1):
                self.setup_once(order == "<", size, 8 if words[4] else size)
                return
        raise FileReadError("this is not a file of vmprof's; stackweave.read takes other formats")

    def read(self, count):
        # type: (int) -> bytes
        try:
            data = self.fileobj.read(count)  # type: bytes
        except (EOFError, zlib.error):
            raise _CutOff("the gzip data is cut off or damaged")
        if len(data) < count:
            raise _CutOff("the file is cut off")
        return data

    def _read_numbers(self, count, size):
        # type: (int, int) -> tuple[int, ...]
        layout = "%s%d%s" % ("<" if self.little_endian else ">", count, _CODES[size])
        return struct.unpack(layout, self.read(count * size))

    def read_word(self):
        # type: () -> int
        return self._read_numbers(1, self.word_size)[0]

    def read_addr(self):
        # type: () -> int
        return self._read_numbers(1, self.addr_size)[0]

    def read_s64(self):
        # type: () -> int
        return self._read_numbers(1, 8)[0]

    def _read_size(self):
        # type: () -> int
        size = self.read_word()
        assert_error(0 <= size <= _LARGEST, "the file is damaged: it has a size of %d" % size)
        return size

    def read_string(self):
        # type: () -> str
        return _files.decode(self.read(self._read_size()))

    def read_addresses(self, count):
        # type: (int) -> list[int]
        numbers = self._read_numbers(count, self.addr_size)
        return [NativeCode(each) if each & 1 and each > 0 else each for each in numbers]

    def read_trace(self, depth):
        # type: (int) -> list[int]
        """Innermost first, with lines negated."""
        slots = self.read_addresses(depth)
        if self.state.profile_rpython:
            return [wrap_kind(kind, pc) for kind, pc in zip(slots[::2], slots[1::2])]
        if self.state.profile_lines:
            slots[::2] = [-line for line in slots[::2]]
        return slots

    def read_timeval(self):
        # type: () -> int
        """In microseconds."""
        seconds, microseconds = self._read_numbers(2, 8)
        return seconds * 1000000 + microseconds

    def read_timezone(self):
        # type: () -> None
        self.read(8)

    def read_time_and_zone(self):
        # type: () -> datetime.datetime
        microseconds = self.read_timeval()
        self.read_timezone()
        try:
            return datetime.datetime.fromtimestamp(microseconds / 1e6)
        except (ValueError, OverflowError, EnvironmentError):
            raise FileReadError("the file is damaged: it has an impossible date")

    def read_static_header(self):
        # type: () -> None
        self.state.period = self._read_numbers(5, self.word_size)[3]

    def read_header(self):
        # type: () -> None
        state = self.state
        assert_error(not state.version, "the file has two headers: was it enabled twice?")
        state.version = struct.unpack("!h", self.read(2))[0]
        assert_error(
            state.version <= VERSION_SAMPLE_TIME,
            "the file is of version %d, and the newest that is known is %d"
            % (state.version, VERSION_SAMPLE_TIME),
        )
        mode = PROFILE_MEMORY if state.version == VERSION_MEMORY else 0
        if state.version >= VERSION_MODE_AWARE:
            mode = ord(self.read(1))
        state.interp_name = _files.decode(self.read(ord(self.read(1))))
        state.profile_memory = bool(mode & PROFILE_MEMORY)
        state.profile_lines = bool(mode & PROFILE_LINES)
        state.profile_real_time = bool(mode & PROFILE_REAL_TIME)
        state.profile_rpython = bool(mode & PROFILE_RPYTHON) or state.interp_name == "pypy"

    def sample_weight(self, thread_id, sample_time):
        # type: (int, int | None) -> float
        """The periods since its clock's last sample: at least one, and at most `max_sample_gap`
        seconds. A wall-clock profile has a clock for each thread, and any other just one."""
        state = self.state
        weight = 1  # type: float
        if sample_time is not None and state.period > 0:
            clock = thread_id if state.profile_real_time else None
            last = self.last_sample_time.get(clock, sample_time)
            self.last_sample_time[clock] = max(last, sample_time)
            counted_ns = min(sample_time - last, state.max_sample_gap * 1e9)
            state.lost_time += (sample_time - last - counted_ns) / 1e9
            weight = max(1.0, counted_ns / (state.period * 1e3))
        state.n_samples += 1
        state.expected_samples += weight
        return weight

    def _read_sample(self):
        # type: () -> None
        state = self.state
        assert_error(state.version, "the file is of version 0; stackweave.read takes it")
        assert_error(self.read_word() == 1, "the file is damaged: a sample's count is not 1")
        trace = self.read_trace(self._read_size())[::-1]
        thread = self.read_addr()
        resident_kb = self.read_addr() if state.profile_memory else 0
        time_ns = self.read_s64() if state.version >= VERSION_SAMPLE_TIME else None
        self.add_trace(trace, self.sample_weight(thread, time_ns), thread, resident_kb)

    def _read_record(self, marker):
        # type: (bytes) -> None
        if marker == MARKER_STACKTRACE:
            self._read_sample()
        elif marker in (MARKER_VIRTUAL_IP, MARKER_NATIVE_SYMBOLS):
            self.add_virtual_ip(marker, self.read_addr(), self.read_string())
        elif marker == MARKER_HEADER:
            self.read_header()
        elif marker == MARKER_TIME_N_ZONE:
            self.state.start_time = self.read_time_and_zone()
        elif marker == MARKER_META:
            self.state.meta.update([(self.read_string(), self.read_string())])
        else:
            raise FileReadError("the file is damaged or of version 0; try stackweave.read")

    def read_all(self):
        # type: () -> None
        """A file that is cut off gives its whole records, with a warning."""
        self.detect_file_sizes()
        self.read_static_header()
        try:
            for marker in iter(lambda: self.read(1), MARKER_TRAILER):
                self._read_record(marker)
            if self.state.version >= VERSION_DURATION:
                self.state.end_time = self.read_time_and_zone()
        except _CutOff as cause:
            _library.warn("%s; was `disable` called?" % cause)
        self.finished_reading_profile()

    def add_trace(self, trace, trace_count, thread_id, mem_in_kb):
        # type: (list[int], float, int, int) -> None
        self.state.profiles.append((trace, trace_count, thread_id, mem_in_kb))

    def add_virtual_ip(self, marker, unique_id, name):
        # type: (bytes, int, str) -> None
        self.state.virtual_ips.append((unique_id, name))

    def finished_reading_profile(self):
        # type: () -> None
        self.state.virtual_ips.sort()


def _read_prof(fileobj, virtual_ips_only=False, max_sample_gap=DEFAULT_MAX_SAMPLE_GAP):
    # type: (Any, bool, float) -> Any
    """Private in name only: other tools import it."""
    state = LogReaderState(max_sample_gap)
    LogReader(gunzip(fileobj), state).read_all()
    return state.virtual_ips if virtual_ips_only else state
