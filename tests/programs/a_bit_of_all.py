# coding: utf-8
"""Comes to rest with something of all that a dump reads: values, a deadlock, tasks, C frames."""

import collections
import decimal
import sys
import threading
import time

import lifecycle

TASKS = """
import asyncio

async def nap(event):
    async with asyncio.timeout(1000):
        nappers.append(None)
        await event.wait()

async def serve():
    event, queue = asyncio.Event(), asyncio.Queue()
    async with asyncio.TaskGroup() as group:
        group.create_task(queue.get(), name="reader")
        await asyncio.gather(nap(event), nap(event), asyncio.sleep(1000))

threading.Thread(target=asyncio.run, args=(serve(),)).start()
"""

holders, nappers = [], []


class Thing(object):
    def __init__(self):
        self.me, self.name = self, "größe 測"


def await_two(arrivals):
    while len(arrivals) < 2:
        time.sleep(0.001)


def take(mine, theirs, values):
    with mine:
        holders.append(None)
        await_two(holders)
        with theirs:
            return values


def nested(depth, *others, **named):
    def inner():
        yield sorted([depth], key=lambda left: nested(left - 1, named, bytearray(b"ab")))

    if depth:
        return list(inner())
    lifecycle.ready()
    time.sleep(lifecycle.LIFETIME_SECONDS)
    return others


def main():
    first, second = threading.Lock(), threading.RLock()
    values = {
        "numbers": [1, -(2**70), 0.5, 2j, None, True, decimal.Decimal("1.5")],
        b"others": (Thing(), {1, 2}, frozenset("a"), collections.deque([1]), KeyError("x"), main),
    }
    for locks in ((first, second), (second, first)):
        threading.Thread(target=take, args=locks + (values,)).start()
    if sys.version_info >= (3, 11):
        exec(TASKS, globals())
        await_two(nappers)
    await_two(holders)
    nested(3, values)


main()
