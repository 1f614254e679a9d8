"""Turns keyword arguments into what the library takes."""

import operator
import os

from . import _files, _library

MYPY = False
if MYPY:
    from typing import Any

HIGHEST_RATE = 1000000

# Each option's default, and the flag that the opposite sets.
_SWITCHES = {
    "native": (True, _library.NO_NATIVE),
    "memory": (False, _library.MEMORY),
    "paused": (False, _library.PAUSED),
    "tasks": (False, _library.ASYNC),
    "source": (True, _library.NO_SOURCE),
    "internals": (False, _library.INTERNALS),
    "threads": (False, _library.THREADS),
    "full_filenames": (False, _library.FULL_FILENAMES),
    "function": (False, _library.FUNCTION),
    "line_numbers": (True, _library.NO_LINE_NUMBERS),
}
_VALUES = ("format", "mode", "rate")


def flags_of(switches):
    # type: (dict[str, Any]) -> int
    flags = 0
    for name, value in switches.items():
        if name not in _SWITCHES:
            known = ", ".join(sorted(list(_SWITCHES) + list(_VALUES)))
            raise TypeError("there is no option %r; the options are %s" % (name, known))
        default, flag = _SWITCHES[name]
        flags |= flag if bool(value) != default else 0
    if flags & _library.INTERNALS and flags & _library.NO_NATIVE:
        raise ValueError("internals=True cannot be used with native=False")
    if flags & _library.FUNCTION and flags & _library.NO_LINE_NUMBERS:
        raise ValueError("function=True cannot be used with line_numbers=False")
    return flags


def word_of(name, value):
    # type: (str, Any) -> bytes | None
    if value is not None and not isinstance(value, (str, type(b"".decode()))):
        raise TypeError("%s must be a string, not %s" % (name, type(value).__name__))
    return None if value is None else _files.encode(value)


def _rate_of(value):
    # type: (Any) -> int
    if value is None:
        return 0
    rate = int(value) if isinstance(value, float) and value.is_integer() else value
    if not hasattr(rate, "__index__") or not 1 <= rate <= HIGHEST_RATE:
        raise ValueError("rate must be a whole number from 1 to %d, not %r" % (HIGHEST_RATE, value))
    return operator.index(rate)


class Options(object):
    """Checked at once, so that a mistake shows where it was made."""

    def __init__(self, output, options):
        # type: (Any, dict[str, Any]) -> None
        if callable(output) and not hasattr(output, "fileno"):
            raise TypeError('name the output: @stackweave.profile("out.html")')
        self.output = output
        self._is_open = isinstance(output, int) or hasattr(output, "fileno")
        self._path = None if self._is_open else _files.encode(output)
        self._format = word_of("format", options.get("format"))
        self._mode = word_of("mode", options.get("mode"))
        self._rate = _rate_of(options.get("rate"))
        self._flags = flags_of({k: v for k, v in options.items() if k not in _VALUES})
        _library.check(self._path, self._format, self._mode)

    def _descriptor(self):
        # type: () -> int
        if not self._is_open:
            return 0
        if hasattr(self.output, "flush"):
            self.output.flush()
        try:
            fd = self.output if isinstance(self.output, int) else int(self.output.fileno())
        except ValueError:
            raise ValueError("the output must be a path, or a file that has a descriptor")
        if not 0 < fd < 1 << 31:
            raise ValueError("%d is not a descriptor to write to" % fd)
        return fd

    def start(self):
        # type: () -> None
        path = self._path
        if path and path != b"-" and not os.path.isabs(path):
            # The program may change its folder meanwhile.
            path = os.path.join(_files.encode(os.getcwd()), path)
        _library.start(path, self._descriptor(), self._format, self._mode, self._flags, self._rate)
