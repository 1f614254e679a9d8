"""`profile`: a context manager and a decorator."""

import errno
import functools
import os
import sys

from . import _library, _recorder
from ._options import Options

MYPY = False
if MYPY:
    from typing import Any, Callable, Generator, TypeVar

    Wrapped = TypeVar("Wrapped", bound=Callable[..., Any])


class profile(object):
    """Records every thread of this process during a block, or during each call of a function.

    `output` is a path, whose ending chooses the format, or an open file. The options:

        format          as for `stackweave record -f`
        rate            samples a second; 1000
        mode            "cpu", "wall" or "gil"; without it, all is recorded and "cpu" is shown
        native=False    take no C frames
        memory=True     follow resident memory too
        tasks=True      follow asyncio tasks
        paused=True     take no samples until `resume`
        source=False    keep no text of source lines in the recording

    `internals`, `threads`, `full_filenames`, `function` and `line_numbers=False` choose how stacks
    are shown, as the program's flags do.

    Uses of one object that overlap, by recursion or in several threads, share a recording, which
    the last of them ends. Inside any other recording, or while another process writes the same
    file, it gives a ProfileWarning and writes nothing.
    """

    __module__ = "stackweave"

    def __init__(self, output, **options):
        # type: (Any, **Any) -> None
        self._options = Options(output, options)
        self._session = None  # type: _recorder.Session | None
        self._users = 0  # the blocks and calls that are under way, recorded or not

    def _has_session_to_join(self):
        # type: () -> bool
        """A child that was forked inside one is still inside it, and must not replace its file."""
        session = self._session
        if session and session.pid != os.getpid():
            return self._users > 0
        return session is not None and session is _recorder.current()

    def __enter__(self):
        # type: () -> profile
        with _recorder.lock():
            if not self._has_session_to_join():
                self._session = self._begin()
            self._users += 1
        return self

    def _begin(self):
        # type: () -> _recorder.Session | None
        try:
            return _recorder.begin(self._options)
        except _library.Error as error:
            # These two depend on what else runs, and must not fail a program that worked in a test.
            if error.errno not in (errno.EALREADY, errno.EEXIST):
                raise
            _library.warn("%s is not written: %s" % (self._options.output, error))
        return None

    def __exit__(self, kind, value, traceback):
        # type: (Any, Any, Any) -> None
        with _recorder.lock():
            self._users -= 1
            if self._users > 0 or not self._session:
                return
            try:
                _recorder.end(self._session)
            except _library.Error as error:
                if kind is None:
                    raise
                # The program's own exception matters more.
                _library.warn(str(error))

    def __call__(self, function):
        # type: (Wrapped) -> Wrapped
        if isinstance(function, (staticmethod, classmethod)):
            return type(function)(self(function.__func__))
        if isinstance(function, type) or not callable(function):
            raise TypeError("only a function can be profiled, not %r" % (function,))
        wrapper = _choose_wrapping(function)(self, function)  # type: Any
        # Python 2 fails on an attribute that a callable object lacks.
        present = [name for name in functools.WRAPPER_ASSIGNMENTS if hasattr(function, name)]
        functools.update_wrapper(wrapper, function, present)
        wrapper.__wrapped__ = function
        return wrapper  # type: ignore[no-any-return]


def _choose_wrapping(function):
    # type: (Any) -> Callable[[Any, Any], Any]
    """A wrapper is of the same kind as its function, since frameworks tell them apart."""
    import inspect

    if sys.version_info >= (3, 6) and inspect.isasyncgenfunction(function):
        from ._async_generators import wrap_async_generator

        return wrap_async_generator
    if sys.version_info >= (3, 5) and inspect.iscoroutinefunction(function):
        from ._coroutines import wrap_coroutine

        return wrap_coroutine
    return _wrap_generator if inspect.isgeneratorfunction(function) else _wrap_function


def _wrap_function(manager, function):
    # type: (Any, Any) -> Any
    def wrapper(*arguments, **keywords):
        # type: (*Any, **Any) -> Any
        with manager:
            return function(*arguments, **keywords)

    return wrapper


def _wrap_generator(manager, function):
    # type: (Any, Any) -> Any
    if sys.version_info >= (3,):
        from ._generators import wrap_generator

        return wrap_generator(manager, function)

    def wrapper(*arguments, **keywords):
        # type: (*Any, **Any) -> Generator[Any, Any, None]
        with manager:
            generator = function(*arguments, **keywords)
            # In Python 2, the StopIteration that comes out of these ends the wrapper too.
            item = next(generator)
            while True:
                try:
                    sent = yield item
                except BaseException:
                    item = generator.throw(*sys.exc_info())
                else:
                    item = generator.send(sent)

    return wrapper
