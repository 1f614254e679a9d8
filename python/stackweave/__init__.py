"""A sampling profiler that shows Python and C frames in one stack.

    with stackweave.profile("out.html"):
        work()

The package runs on Python 2.7 and every later version, so its types are comments.
"""

from ._library import Error, ProfileWarning
from ._profile import profile
from ._recorder import is_recording, pause, resume, sample, start, stop
from ._recording import Frame, Function, MemoryReading, Process, Recording, Sample, Thread, read

MYPY = False
if MYPY:
    from typing import Any

__version__ = "0.1.0"
__all__ = [
    "Error",
    "Frame",
    "Function",
    "MemoryReading",
    "Process",
    "ProfileWarning",
    "Recording",
    "Sample",
    "Thread",
    "is_recording",
    "load_ipython_extension",
    "pause",
    "profile",
    "read",
    "resume",
    "sample",
    "start",
    "stop",
]


def load_ipython_extension(shell):
    # type: (Any) -> None
    """What `%load_ext stackweave` calls."""
    from ._ipython import register

    register(shell)
