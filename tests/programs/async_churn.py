"""Tasks that move as fast as they can, between chains whose objects take each other's addresses.

A function whose name ends in `_a` only ever awaits others that do, and likewise for `_b`. The
lines of `turns` and `parent` say which kind they await.
"""

import asyncio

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


async def main():
    lifecycle.ready()
    await asyncio.gather(turns(), parent())


asyncio.run(main())
