"""vmprof's API over stackweave's sampler: `import stackweave.vmprof as vmprof`."""

import sys

from .. import _library
from . import cli, profiler, reader, stats
from ._control import (
    DEFAULT_PERIOD,
    disable,
    enable,
    get_profile_path,
    insert_real_time_thread,
    is_enabled,
    remove_real_time_thread,
)
from .profiler import Profiler, read_profile
from .reader import MARKER_NATIVE_SYMBOLS, PY3, FdWrapper, LogReaderState
from .stats import Stats

MYPY = False
if MYPY:
    from types import FrameType
    from typing import Iterable

IS_PYPY = "__pypy__" in sys.builtin_module_names

__all__ = [
    "DEFAULT_PERIOD",
    "IS_PYPY",
    "MARKER_NATIVE_SYMBOLS",
    "PY3",
    "FdWrapper",
    "LogReaderState",
    "Profiler",
    "Stats",
    "cli",
    "disable",
    "enable",
    "get_profile_path",
    "insert_real_time_thread",
    "is_enabled",
    "profiler",
    "read_profile",
    "reader",
    "remove_real_time_thread",
    "resolve_addr",
    "resolve_many_addr",
    "sample_stack_now",
    "stats",
]


def resolve_many_addr(addrs):
    # type: (Iterable[int]) -> dict[int, tuple[str, int, str]]
    """Maps addresses of this process's machine code to (function, line or 0, source or binary).
    Those that are in no known function are left out."""
    addresses = list(addrs)
    tables = _library.resolve(addresses)
    texts = tables.texts
    return {
        address: (texts[name], line, texts[file or library])
        for address, (name, file, library, line, _, _, _) in zip(addresses, tables.rows("frames"))
        if name
    }


def resolve_addr(addr):
    # type: (int) -> tuple[str, int, str] | None
    """As `resolve_many_addr`, for one address."""
    return resolve_many_addr([addr]).get(addr)


def sample_stack_now(skip=0):
    # type: (int) -> list[int]
    """The `id` of each code object on this thread's stack, from this function's own outwards.
    `skip` counts C frames, of which this gives none."""
    ids = []
    frame = sys._getframe()  # type: FrameType | None
    while frame:
        ids.append(id(frame.f_code))
        frame = frame.f_back
    return ids
