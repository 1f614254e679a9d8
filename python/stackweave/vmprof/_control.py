"""`enable` and `disable`: a recording in a temporary folder, which becomes vmprof's file."""

import atexit
import fcntl
import io
import operator
import os
import shutil
import sys
import tempfile

from .. import _library, _recorder
from .._options import Options
from . import reader
from ._threads import Roster
from ._writer import Writer

DEFAULT_PERIOD = 0.00099
_F_DUPFD_CLOEXEC = 1030


class _Run(object):
    def __init__(self, fileno, period, mode):
        # type: (int, float, int) -> None
        self.pid = os.getpid()
        self.mode = mode
        self._counted = "wall" if mode & reader.PROFILE_REAL_TIME else "cpu"
        self.roster = Roster()
        # A copy, so that nothing else is written to if the caller closes its own too soon.
        self.file = io.open(fcntl.fcntl(fileno, _F_DUPFD_CLOEXEC, 3), "wb")
        self._writer = Writer(self.file, mode, self.roster)
        self._folder = tempfile.mkdtemp(prefix="stackweave-")
        self._path = os.path.join(self._folder, "vmprof.weave")
        rate = int(round(1 / period))
        options = {
            "rate": rate,
            "mode": self._counted,
            "native": mode & reader.PROFILE_NATIVE,
            "memory": mode & reader.PROFILE_MEMORY,
            "source": False,
        }
        try:
            self._writer.begin(rate)
            self._session = _recorder.begin(Options(self._path, options))
        except BaseException:
            shutil.rmtree(self._folder)
            self.file.close()
            raise

    def finish(self):
        # type: () -> None
        """After a failure the folder stays, as it has the samples."""
        try:
            with self.file:
                self._writer.note_end()
                _recorder.end(self._session)
                with open(self._path, "rb") as recording:
                    mode = self._counted.encode()
                    self._writer.finish(_library.read(recording.fileno(), None, mode, 0)[0])
        except EnvironmentError as error:
            raise _library.Error(
                "Error while writing profile: %s\nWhat was recorded is kept in %s."
                % (error, self._path),
                error.errno,
            )
        shutil.rmtree(self._folder)


_run = None  # type: _Run | None


def _current():
    # type: () -> _Run | None
    run = _run
    return run if run and run.pid == os.getpid() else None


def _check_descriptor(fileno, must_be_readable):
    # type: (int, bool) -> None
    try:
        access = fcntl.fcntl(fileno, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
    except (EnvironmentError, ValueError):
        access = os.O_RDONLY
    if access == os.O_RDONLY:
        raise ValueError("file descriptor must be writeable")
    if must_be_readable and access == os.O_WRONLY:
        raise ValueError("file descriptor must be readable")


def enable(fileno, period=DEFAULT_PERIOD, memory=False, lines=False, native=None, real_time=False):
    # type: (int, float, bool, bool, bool | None, bool) -> None
    """Writes a header to the descriptor and starts sampling, every `period` seconds of CPU time or,
    with `real_time`, of wall time. `native=None` means on."""
    global _run
    if not isinstance(period, float):
        raise ValueError("period must be a float, not %s" % type(period))
    native = native is None or bool(native)
    _check_descriptor(operator.index(fileno), native)
    if not 1e-6 <= period < 1:
        raise ValueError("bad value for 'interval'")
    asked = (
        (memory, reader.PROFILE_MEMORY),
        (lines, reader.PROFILE_LINES),
        (native, reader.PROFILE_NATIVE),
        (real_time, reader.PROFILE_REAL_TIME),
    )
    with _recorder.lock():
        if _current():
            raise ValueError("vmprof is already enabled")
        if _recorder.current():
            raise ValueError("a recording of stackweave's is already running")
        _run = _Run(fileno, period, sum(flag for is_on, flag in asked if is_on))


def disable():
    # type: () -> None
    """Stops and writes the samples, leaving the descriptor open. Harmless if it is not enabled."""
    global _run
    with _recorder.lock():
        run = _current()
        if run:
            _run = None
            run.finish()


def is_enabled():
    # type: () -> bool
    return _current() is not None


def get_profile_path():
    # type: () -> str | None
    """The absolute path of the file that is being written."""
    with _recorder.lock():
        run = _current()
        return os.readlink("/proc/self/fd/%d" % run.file.fileno()) if run else None


def _roster():
    # type: () -> Roster
    run = _current()
    if not run:
        raise ValueError("vmprof is not enabled")
    if not run.mode & reader.PROFILE_REAL_TIME:
        raise ValueError("vmprof is not in real time mode")
    return run.roster


def insert_real_time_thread(thread_id=0):
    # type: (int) -> int
    """Counts a thread from now on: a `Thread.ident`, or 0 for the caller. Returns how many count
    now, or -1 if it did already."""
    with _recorder.lock():
        return _roster().insert(thread_id)


def remove_real_time_thread(thread_id=0):
    # type: (int) -> int
    """The opposite of `insert_real_time_thread`."""
    with _recorder.lock():
        return _roster().remove(thread_id)


@atexit.register
def _disable_at_exit():
    # type: () -> None
    try:
        disable()
    except _library.Error as error:
        sys.stderr.write("stackweave: %s\n" % error)
