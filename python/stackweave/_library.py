"""libstackweave, through ctypes: include/stackweave.h and src/api/tables.h.

Every call of the library is made here, because the recorder drops the C frames that it finds under
a frame of this file.
"""

import ctypes
import errno
import struct
import sys
import warnings
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p

from . import _files

MYPY = False
if MYPY:
    from typing import Any, Iterator, Sequence

NO_NATIVE, MEMORY, PAUSED, ASYNC, NO_SOURCE = (1 << bit for bit in range(5))
INTERNALS, THREADS, FULL_FILENAMES, FUNCTION, NO_LINE_NUMBERS = (1 << bit for bit in range(5, 10))

# The names of the tables, in their order, and the numbers in a row of each.
_TABLES = [
    ("facts", 5),
    ("frames", 7),
    ("stacks", 2),
    ("processes", 4),
    ("threads", 3),
    ("spans", 6),
    ("memory", 3),
]


class Error(Exception):
    """A failure to record or to read. `errno` is its code, such as errno.EALREADY."""

    __module__ = "stackweave"

    def __init__(self, message, errno=None):
        # type: (str, int | None) -> None
        Exception.__init__(self, message)
        self.errno = errno


class _WrongOption(Error, ValueError):
    """As every other wrong value is a ValueError."""


class ProfileWarning(RuntimeWarning):
    """A profile is missing, or is less than was asked for."""

    __module__ = "stackweave"


class _Outcome(ctypes.Structure):
    _fields_ = (("code", c_int), ("message", ctypes.c_char * 1020))


class _Options(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("path", c_char_p),
        ("format", c_char_p),
        ("mode", c_char_p),
        ("flags", c_uint64),
        ("rate_hz", c_uint32),
        ("fd", c_int),
    )


class _Table(ctypes.Structure):
    _fields_ = (("bytes", c_void_p), ("size", c_size_t))


_RawTables = _Table * (len(_TABLES) + 1)
_OUTCOME = POINTER(_Outcome)
_PARAMETERS = {
    "stackweave_start": [POINTER(_Options), _OUTCOME],
    "stackweave_stop": [_OUTCOME],
    "stackweave_pause": [_OUTCOME],
    "stackweave_resume": [_OUTCOME],
    "stackweave_sample": [_OUTCOME],
    "sw_package_check": [POINTER(_Options), _OUTCOME],
    "sw_package_read": [c_int, c_char_p, c_char_p, c_uint64, POINTER(_Table), _OUTCOME],
    "sw_package_resolve": [POINTER(c_uint64), c_size_t, POINTER(_Table)],
    "sw_package_free": [POINTER(_Table)],
}  # type: dict[str, list[Any]]
_functions = {}  # type: dict[str, Any]


def _function(name):
    # type: (str) -> Any
    """The library is loaded on first use, so that an import alone changes nothing in a program."""
    if name not in _functions:
        try:
            library = ctypes.CDLL(_files.LIBRARY)
        except OSError as error:
            raise Error("%s\nInstall stackweave again." % error, errno.ENOENT)
        for each, parameters in _PARAMETERS.items():
            function = getattr(library, each)
            function.argtypes = parameters
            _functions[each] = function
    return _functions[name]


def warn(message):
    # type: (str) -> None
    """Points at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("stackweave."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ProfileWarning, stacklevel=level)


def call(name, *arguments):
    # type: (str, *Any) -> str
    """Returns the library's warning, which is usually empty."""
    outcome = _Outcome()
    failed = _function(name)(*(arguments + (outcome,)))
    message = _files.decode(outcome.message)
    if failed:
        raise Error(message, outcome.code)
    return message


def start(path, fd, format, mode, flags, rate):
    # type: (bytes | None, int, bytes | None, bytes | None, int, int) -> None
    call("stackweave_start", _Options(ctypes.sizeof(_Options), path, format, mode, flags, rate, fd))


def check(path, format, mode):
    # type: (bytes | None, bytes | None, bytes | None) -> None
    """No path stands for some descriptor."""
    fd = int(path is None)
    try:
        call("sw_package_check", _Options(ctypes.sizeof(_Options), path, format, mode, 0, 0, fd))
        return
    except Error as error:
        if error.errno != errno.EINVAL:
            raise
        message = error.args[0]
    raise _WrongOption(message, errno.EINVAL)


class Tables(object):
    """A copy of what the library laid out, which this frees."""

    def __init__(self, raw):
        # type: (Any) -> None
        try:
            blocks = [(ctypes.c_char * t.size).from_address(t.bytes or 0).raw for t in raw]
        finally:
            _function("sw_package_free")(raw)
        self.texts = [_files.decode(text) for text in blocks.pop().split(b"\0")]
        self._blocks = {name: (width, blocks[i]) for i, (name, width) in enumerate(_TABLES)}

    def rows(self, name):
        # type: (str) -> Iterator[tuple[int, ...]]
        width, block = self._blocks[name]
        row = struct.Struct("%dq" % width)
        offset = 0
        while offset < len(block):
            yield row.unpack_from(block, offset)
            offset += row.size


def read(fd, path, mode, flags):
    # type: (int, bytes | None, bytes | None, int) -> tuple[Tables, str]
    """Returns the tables and a warning."""
    raw = _RawTables()
    warning = call("sw_package_read", fd, path, mode, flags, raw)
    return Tables(raw), warning


def resolve(addresses):
    # type: (Sequence[int]) -> Tables
    raw = _RawTables()
    _function("sw_package_resolve")((c_uint64 * len(addresses))(*addresses), len(addresses), raw)
    return Tables(raw)
