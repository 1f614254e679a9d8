"""The decorator's wrapper that needs the syntax of Python 3.6."""

MYPY = False
if MYPY:
    from typing import Any


def wrap_async_generator(manager, function):
    # type: (Any, Any) -> Any
    async def wrapper(*arguments, **keywords):
        # type: (*Any, **Any) -> Any
        with manager:
            generator = function(*arguments, **keywords)
            step = generator.asend(None)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = generator.asend((yield item))
                except GeneratorExit:
                    await generator.aclose()
                    raise
                except BaseException as error:
                    step = generator.athrow(error)

    return wrapper
