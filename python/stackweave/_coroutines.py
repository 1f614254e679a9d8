"""The decorator's wrapper that needs the syntax of Python 3.5."""

MYPY = False
if MYPY:
    from typing import Any


def wrap_coroutine(manager, function):
    # type: (Any, Any) -> Any
    async def wrapper(*arguments, **keywords):
        # type: (*Any, **Any) -> Any
        with manager:
            return await function(*arguments, **keywords)

    return wrapper
