"""Tasks that keep moving, between chains whose objects take each other's addresses.

A function whose name ends in `_a` only ever awaits others that do, and likewise for `_b`. The
lines of `turns` and `parent` say which kind they await.
"""

import asyncio
import time

import lifecycle


async def leaf_a():
    await asyncio.sleep(0)


async def leaf_b():
    await asyncio.sleep(0)


async def middle_a():
    await leaf_a()


async def middle_b():
    await leaf_b()


async def turns():
    while True:
        await middle_a()
        await middle_b()


async def parent():
    while True:
        await asyncio.create_task(middle_a(), name="child")
        await asyncio.create_task(middle_b(), name="child")
        await asyncio.gather(asyncio.create_task(middle_a(), name="child"))
        await asyncio.gather(asyncio.create_task(middle_b(), name="child"))


async def rests():
    """About as long as a few slow reads, so that some chains are torn and some are whole."""
    while True:
        time.sleep(0.0002)
        await asyncio.sleep(0)


async def main():
    lifecycle.ready()
    await asyncio.gather(turns(), parent(), rests())


asyncio.run(main())
