"""What `dump` is shown: a deadlock of two threads, and an event loop whose tasks wait."""

import asyncio
import threading

from lifecycle import ready

first, second = threading.Lock(), threading.Lock()
both = threading.Barrier(2)


def take(mine, theirs):
    with mine:
        both.wait()
        with theirs:
            pass


async def nap():
    await asyncio.sleep(1000)


async def main():
    asyncio.get_running_loop().call_soon(ready)
    await asyncio.gather(nap(), nap())


for locks in ((first, second), (second, first)):
    threading.Thread(target=take, args=locks, daemon=True).start()
asyncio.run(main())
