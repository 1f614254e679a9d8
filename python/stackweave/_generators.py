"""The decorator's wrapper that needs the syntax of Python 3.3."""

import inspect
import types

MYPY = False
if MYPY:
    from typing import Any


def wrap_generator(manager, function):
    # type: (Any, Any) -> Any
    def wrapper(*arguments, **keywords):
        # type: (*Any, **Any) -> Any
        with manager:
            return (yield from function(*arguments, **keywords))

    flags = getattr(getattr(function, "__code__", None), "co_flags", 0)
    can_be_awaited = flags & getattr(inspect, "CO_ITERABLE_COROUTINE", 0)
    return types.coroutine(wrapper) if can_be_awaited else wrapper
