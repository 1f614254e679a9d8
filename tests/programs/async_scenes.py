"""Tasks that wait for ever in every way that asyncio has, and asyncio's own view of them.

Usage: async_scenes.py asyncio|uvloop [CROWD]
"""

import asyncio
import contextlib
import gc
import sys
import threading
import types

import lifecycle

CROWD = int(sys.argv[2]) if len(sys.argv) > 2 else 30
ODD_NAME = 'caf\xe9 \u4e16 "<b>\x1b[31m'
awaiters = {}  # a task's name: [its awaiter's name, how], as this program arranges it
kept = []


def spawn(name, coroutine, *awaited_by, make=asyncio.create_task):
    task = make(coroutine, name=name)
    kept.append(task)
    awaiters[task.get_name()] = [list(pair) for pair in awaited_by]
    return task


async def forever():
    await asyncio.Event().wait()


async def nested(depth):
    if depth:
        await nested(depth - 1)
    await asyncio.sleep(1000)


@types.coroutine
def old_style():
    yield from forever().__await__()


class Awaitable:
    def __await__(self):
        for _ in (number for number in range(3)):
            yield from old_style()


async def through_generators():
    await Awaitable()


async def rows():
    yield 1
    await forever()


async def through_for():
    async for _ in rows():
        pass


@contextlib.asynccontextmanager
async def slow_to_leave():
    yield
    await forever()


async def through_with():
    async with slow_to_leave():
        pass


async def awaits(awaitable):
    await awaitable


async def gathers():
    inner = asyncio.gather(spawn("gathered twice", forever(), ("gathers", "gather")))
    crowd = [spawn(f"crowd-{i}", forever(), ("gathers", "gather")) for i in range(CROWD)]
    await asyncio.gather(inner, *crowd)


async def in_group():
    async with asyncio.TaskGroup() as group:
        spawn("member", forever(), ("in group", "TaskGroup"), make=group.create_task)
        await nested(0)


class OwnTask(asyncio.Task):
    pass


async def in_ring(others):
    await others[0]


def spawn_awaiters():
    spawn("awaits", awaits(spawn("awaited", forever(), ("awaits", "await"))))
    spawn("gathers", gathers())
    spawn("in group", in_group())
    spawn("waits", asyncio.wait([spawn("waited", forever(), ("waits", "wait"))]))
    via = "wait_for" if sys.version_info < (3, 12) else "await"
    spawn("limits", asyncio.wait_for(spawn("limited", forever(), ("limits", via)), 1000))
    shielded = spawn("shielded", forever(), ("shields", "shield"))
    spawn("shields", awaits(asyncio.shield(shielded)))
    shared = spawn("shared", nested(1), ("first", "await"), ("second", "wait"))
    shared.add_done_callback(print)
    spawn("first", awaits(shared))
    spawn("second", asyncio.wait([shared], timeout=1000))
    others = []
    head = spawn("ring head", in_ring(others), ("ring tail", "await"))
    others.append(spawn("ring tail", awaits(head), ("ring head", "await")))


async def spawn_all():
    spawn(None, nested(40))
    spawn(ODD_NAME, through_generators())
    spawn("for", through_for())
    spawn("with", through_with())
    spawn("subclass", nested(2), make=OwnTask)
    spawn("done", asyncio.sleep(0))
    if sys.version_info >= (3, 12):
        loop = asyncio.get_running_loop()
        spawn(
            "eager", nested(3), make=lambda c, name: asyncio.eager_task_factory(loop, c, name=name)
        )
    spawn_awaiters()


def chain_of(task):
    """[function, line] for each coroutine, innermost first."""
    chain, link = [], task.get_coro()
    while link is not None:
        prefix = next((p for p in ("cr", "gi", "ag") if hasattr(link, p + "_frame")), None)
        if prefix:
            frame = getattr(link, prefix + "_frame")
            chain.insert(0, [frame.f_code.co_qualname, frame.f_lineno])
            link = getattr(link, "gi_yieldfrom" if prefix == "gi" else prefix + "_await")
        elif type(link).__name__ in ("async_generator_asend", "coroutine_wrapper"):
            link = gc.get_referents(link)[0]
        else:
            break
    assert chain[-1][1] == task.get_stack()[0].f_lineno
    return chain


def settle(loop, views, then):
    """Runs the loop, and calls `then` on it once every task has got as far as it can."""

    def count_down(turns):
        if turns:
            loop.call_soon(count_down, turns - 1)
            return
        # On a loop's own thread, 3.14 overlooks the tasks that another thread made for it.
        made = {task for task in kept if task.get_loop() is loop and not task.done()}
        views[threading.current_thread().name] = {
            task.get_name(): {"frames": chain_of(task), "awaited_by": awaiters[task.get_name()]}
            for task in asyncio.all_tasks(loop) | made
        }
        then()

    loop.call_soon(count_down, 10)
    loop.run_forever()


def main():
    if sys.argv[1] == "uvloop":
        from uvloop import new_event_loop
    else:
        from asyncio import new_event_loop
    views = {}
    side, stopped, loop = new_event_loop(), new_event_loop(), new_event_loop()
    spawn("made elsewhere", nested(1), make=side.create_task)
    spawn("never run", forever(), make=stopped.create_task)
    settled = threading.Event()
    threading.Thread(target=settle, args=(side, views, settled.set), name="side").start()
    settled.wait()
    loop.create_task(spawn_all())
    settle(loop, views, lambda: lifecycle.ready(loops=views, odd_name=ODD_NAME))


main()
