"""The part of package_api.py that needs Python 3.6."""

import types


@types.coroutine
def suspend():
    yield


def finish(coroutine):
    try:
        while True:
            coroutine.send(None)
    except StopIteration as end:
        return end.value


def decorated(manager, mark):
    @manager
    async def function(number):
        await suspend()
        mark()
        return number + 1

    @manager
    async def generator():
        try:
            yield (yield 1)
        except KeyError:
            yield "caught"
        finally:
            await suspend()
            mark()

    return function, generator


async def drive(generator):
    items = [await generator.asend(None), await generator.asend(2)]
    items.append(await generator.athrow(KeyError()))
    await generator.aclose()
    return items
