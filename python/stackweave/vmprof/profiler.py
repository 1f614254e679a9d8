"""`Profiler` and `read_profile`."""

import tempfile

from .. import _files
from . import _control
from .reader import DEFAULT_MAX_SAMPLE_GAP, _read_prof
from .stats import Stats

MYPY = False
if MYPY:
    from typing import IO, Any


class VMProfError(Exception):
    """There is no finished measurement."""


def read_profile(prof_file, max_sample_gap=DEFAULT_MAX_SAMPLE_GAP):
    # type: (Any, float) -> Stats
    """Reads a path or a binary file, gzipped or not. In a file with times, a sample stands for at
    most `max_sample_gap` seconds."""
    if not hasattr(prof_file, "read"):
        with _files.open_to_read(prof_file) as file:
            return read_profile(file, max_sample_gap)
    state = _read_prof(prof_file, max_sample_gap=max_sample_gap)
    names = dict(state.virtual_ips)
    times = state.start_time, state.end_time
    return Stats(state.profiles, names, {}, state.interp_name, state.meta, *times, state=state)


class ProfilerContext(object):
    """Profiles a block into the file `filename`, which it never removes."""

    done = False

    def __init__(self, name, period, memory, native, real_time):
        # type: (Any, float, bool, bool, bool) -> None
        self.tmpfile = (
            tempfile.NamedTemporaryFile(delete=False) if name is None else open(name, "w+b")
        )  # type: IO[bytes]
        self.filename = self.tmpfile.name
        self.period, self.memory, self.native, self.real_time = period, memory, native, real_time

    def __enter__(self):
        # type: () -> None
        _control.enable(
            self.tmpfile.fileno(), self.period, self.memory, False, self.native, self.real_time
        )

    def __exit__(self, type, value, traceback):
        # type: (Any, Any, Any) -> None
        with self.tmpfile:
            _control.disable()
        self.done = True


class Profiler(object):
    """`with profiler.measure(): ...`, and then `profiler.get_stats()`."""

    ctx = None  # type: ProfilerContext | None

    def measure(self, name=None, period=0.001, memory=False, native=False, real_time=False):
        # type: (Any, float, bool, bool, bool) -> ProfilerContext
        self.ctx = ProfilerContext(name, period, memory, native, real_time)
        return self.ctx

    def get_stats(self):
        # type: () -> Stats
        """Gives each measurement once."""
        if not self.ctx or not self.ctx.done:
            raise VMProfError("profiling in process" if self.ctx else "no profiling done")
        stats, self.ctx = read_profile(self.ctx.filename), None
        return stats
