"""Loops that are blocked, and their healthy twins, each on a thread of that name.

Usage: async_steps.py asyncio|uvloop NAME...
"""

import asyncio
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import lifecycle


def crunch(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(2000))  # noqa: E701 # fmt: skip


async def sleeps():
    time.sleep(0.15)


async def sleeps_often():
    time.sleep(0.03)


async def computes():
    crunch(0.12)


def callback():
    time.sleep(0.15)


async def calls_back():
    asyncio.get_running_loop().call_soon(callback)


async def idle():
    await asyncio.sleep(0.15)


async def busy():
    crunch(0.0005)


async def delegates():
    await asyncio.to_thread(time.sleep, 0.15)


async def repeat(step):
    # Starting a thread really does keep a loop waiting, so there is to be no second one.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    while True:
        await step()
        await asyncio.sleep(0)


async def forks():
    """The child sleeps for ever with a step's frames on its stack, but runs no loop."""
    if not os.fork():
        time.sleep(lifecycle.LIFETIME_SECONDS)
        os._exit(0)
    await asyncio.Event().wait()


def run(name):
    if sys.argv[1] == "uvloop":
        import uvloop

        uvloop.run(repeat(globals()[name]))
    else:
        asyncio.run(repeat(globals()[name]))


for name in sys.argv[2:]:
    threading.Thread(target=run, args=(name,), name=name).start()
lifecycle.ready()
threading.Event().wait()
