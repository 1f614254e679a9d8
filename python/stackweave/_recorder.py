"""This process's one recording, and what fork and exit do to it."""

import atexit
import errno
import os
import sys
import threading

from . import _library
from ._options import Options

MYPY = False
if MYPY:
    from typing import Any


class Session(object):
    """One recording, and the process that began it."""

    def __init__(self):
        # type: () -> None
        self.pid = os.getpid()


_session = None  # type: Session | None
_locks = {}  # type: dict[int, Any]


def lock():
    # type: () -> Any
    """A forked child gets a new one, as its copy may be held by a thread that it does not have.
    It is reentrant for the sake of signal handlers."""
    pid = os.getpid()
    return _locks.get(pid) or _locks.setdefault(pid, threading.RLock())


def current():
    # type: () -> Session | None
    session = _session
    return session if session and session.pid == os.getpid() else None


def begin(options):
    # type: (Options) -> Session
    global _session
    with lock():
        if current():
            raise _library.Error("a recording is already running; stop it first", errno.EALREADY)
        session = _session = Session()
        try:
            options.start()
        except _library.Error:
            _session = None
            raise
        except BaseException:
            # KeyboardInterrupt may come before the library has started, or just after.
            _session = None
            _stop_if_started()
            raise
        return session


def _stop_if_started():
    # type: () -> None
    try:
        _library.call("stackweave_stop")
    except _library.Error:
        pass


def end(session):
    # type: (Session) -> None
    """Does nothing if it has ended already, or is the parent's."""
    global _session
    with lock():
        if session is not current():
            return
        try:
            _session = None
            warning = _library.call("stackweave_stop")
        except BaseException:
            # If it is KeyboardInterrupt, the library may not have been reached.
            _stop_if_started()
            raise
    if warning:
        _library.warn(warning)


def _steer(operation):
    # type: (str) -> None
    # A forked child runs on through code that was written for its parent.
    if current() or not _session:
        _library.call("stackweave_" + operation)


def start(output, **options):
    # type: (Any, **Any) -> None
    """Starts to record every thread of this process. The options are those of `profile`."""
    begin(Options(output, options))


def stop():
    # type: () -> None
    """Ends the recording and writes its output. The interpreter's exit does the same."""
    session = _session
    if not session:
        raise _library.Error("no recording is running", errno.ESRCH)
    end(session)


def pause():
    # type: () -> None
    """No thread is sampled until `resume`. Pauses do not nest."""
    _steer("pause")


def resume():
    # type: () -> None
    """Ends a pause."""
    _steer("resume")


def sample():
    # type: () -> None
    """Adds one sample of the calling thread at this line, even during a pause."""
    _steer("sample")


def is_recording():
    # type: () -> bool
    """Whether this package has a recording running in this process, paused or not."""
    return current() is not None


@atexit.register
def _end_at_exit():
    # type: () -> None
    try:
        if _session:
            end(_session)
    except _library.Error as error:
        sys.stderr.write("stackweave: %s\n" % error)
