"""Threads that are stuck, or that only look so: stuck.py SCENE LIBRARY. Runs on 2.7 too.

A comment that ends a line with "at NAME" lets a test know that line.
"""

import contextlib
import ctypes
import gc
import logging
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import types

from lifecycle import ready

try:
    import queue
    from concurrent import futures
except ImportError:
    import Queue as queue

    futures = None

LONG = 1000
"".encode()  # 2.7 imports the codec, which `ready` could not do beside a stuck import
PythonRLock = threading._RLock
without_gil, with_gil = ctypes.CDLL(sys.argv[2]), ctypes.PyDLL(sys.argv[2])


def start(name, target, *arguments):
    thread = threading.Thread(name=name, target=target, args=arguments)
    thread.daemon = True
    thread.start()
    return thread


class Meeting(object):
    """Lets threads go on once they have all come, with no lock that a dump would show."""

    def __init__(self, count=2):
        self.count, self.present = count, []

    def __call__(self):
        self.present.append(None)
        self.watch()

    def watch(self):
        while len(self.present) < self.count:
            time.sleep(0.001)


def nothing():
    pass


def rest():
    time.sleep(LONG)


def nest(first, second, between):
    with first:  # at nest-first
        try:
            between()
            for _ in range(1):
                with second:  # at nest-second
                    rest()
        except KeyError:
            pass


def take(lock):
    with lock:
        rest()


def start_holder(name, lock, then=rest):
    """Returns once a new thread has the lock."""
    meet = Meeting(1)

    def holder():
        with lock:  # at hold
            meet()
            then()

    thread = start(name, holder)
    meet.watch()
    return thread


def cross(name, first, second):
    meet = Meeting()
    start(name + "-1", nest, first, second, meet)
    thread = start(name + "-2", nest, second, first, meet)
    meet.watch()
    return thread


def in_order(name, first, second):
    """The healthy twin of `cross`."""
    meet = Meeting(1)
    start(name + "-1", nest, first, second, meet)
    meet.watch()
    return start(name + "-2", nest, first, second, nothing)


class Account(object):
    def __init__(self):
        self.lock = threading.Lock()

    def pay(self, other, between):
        with self.lock:
            between()
            other.receive()

    def receive(self):
        with self.lock:
            rest()


class Slotted(object):
    __slots__ = ("guard",)
    shared = threading.Lock()


class Handler(logging.Handler):
    def emit(self, record):
        record.args[0]()


class Mutex(object):
    def __init__(self, kind=0, robust=0, inherits=0):
        self.memory = ctypes.create_string_buffer(40)
        without_gil.make_mutex(self.memory, kind, robust, inherits)

    def __enter__(self):
        without_gil.pthread_mutex_lock(self.memory)

    def __exit__(self, *_):
        without_gil.pthread_mutex_unlock(self.memory)


@contextlib.contextmanager
def guarded(lock):
    with lock:
        yield


plain_a, plain_b = threading.Lock(), threading.Lock()
reentrant_a, reentrant_b = threading.RLock(), threading.RLock()
pure_a, pure_b = PythonRLock(), PythonRLock()
ring = [threading.Lock(), threading.RLock(), threading.Lock()]
named = {"cache": threading.Lock()}
slotted = Slotted()
slotted.guard = threading.Lock()
changed, changed_guard = threading.Condition(threading.Lock()), threading.Lock()
handler, handler_guard = Handler(), threading.Lock()
mutex, recursive, robust, inheriting = Mutex(), Mutex(1), Mutex(0, 1), Mutex(0, 0, 1)
once, joined, wrapped, wrapped_guard, table_guard, import_guard = (
    threading.Lock() for _ in range(6)
)
jobs = queue.Queue()


def pairs(arrange):
    start("follower", arrange("plain", plain_a, plain_b).join)
    arrange("reentrant", reentrant_a, reentrant_b)
    arrange("pure", pure_a, pure_b)
    arrange("contained", named["cache"], slotted.guard)
    arrange("condition", changed, changed_guard)
    arrange("mutex", mutex, recursive)
    arrange("robust", robust, inheriting)


def through_logging(stuck):
    meet = Meeting()

    def log(action):
        handler.handle(logging.LogRecord("", 0, "", 0, "", (action,), None))  # at log

    start("logging-1", log, lambda: (meet(), take(handler_guard)))
    start_holder("logging-2", handler_guard, lambda: (meet(), log(rest) if stuck else rest()))


def through_import(stuck):
    meet = Meeting()
    hook = sys.modules["stuck_hook"] = types.ModuleType("stuck_hook")
    hook.run = lambda: (meet(), take(import_guard))

    def load():
        import stuck_import  # noqa: F401

    start_holder("import-2", import_guard, lambda: (meet(), load() if stuck else rest()))
    start("import-1", load)
    meet.watch()


def through_join(stuck):
    def join():
        thread = start("join-2", take, joined)
        thread.join(None if stuck else LONG)  # at join

    start_holder("join-1", joined, join)


def through_futures(stuck):
    pool, meet, both = futures.ThreadPoolExecutor(2), Meeting(3), []

    def need(name, index):
        threading.current_thread().name = name
        meet()
        both[index].result() if stuck or index else rest()

    both += [pool.submit(need, "future-1", 1), pool.submit(need, "future-2", 0)]
    meet()
    return pool


def through_pool(stuck):
    """Both threads of a pool wait for tasks in its queue; or for those of another, busy pool."""
    pool, other, meet = futures.ThreadPoolExecutor(2), futures.ThreadPoolExecutor(1), Meeting()
    other.submit(rest)

    def need(name):
        threading.current_thread().name = name
        meet()
        part = (pool if stuck else other).submit(nothing)
        part.result()

    pool.submit(need, "pool-1")
    pool.submit(need, "pool-2")
    return pool, other


def through_rwlock(stuck):
    meet = Meeting()
    start("rwlock-1", lambda: (without_gil.write_table(), meet(), take(table_guard)))
    start_holder(
        "rwlock-2", table_guard, lambda: (meet(), stuck and without_gil.read_table(), rest())
    )


def others(stuck):
    meet = Meeting(3)
    for i in range(3):
        last = i == 2 and not stuck
        start(
            "ring-%d" % (i + 1),
            nest,
            ring[i],
            threading.Lock() if last else ring[(i + 1) % 3],
            meet,
        )
    first, second, meet = Account(), Account(), Meeting()
    start("account-1", first.pay, second, meet)
    start("account-2", second.pay, first if stuck else Account(), meet)
    start("self-1", nest, once, once if stuck else threading.Lock(), nothing)
    start("class-1", nest, Slotted.shared, Slotted.shared if stuck else PythonRLock(), nothing)
    start_holder("queue-1", jobs.mutex, lambda: (jobs if stuck else queue.Queue()).get())
    meet = Meeting()
    start("wrapped-1", nest, guarded(wrapped), wrapped_guard, meet)
    start("wrapped-2", nest, wrapped_guard, guarded(wrapped if stuck else threading.Lock()), meet)
    for scene in through_logging, through_join, through_rwlock:
        scene(stuck)
    if not stuck:
        without_gil.lock_index()
    start("native-1", without_gil.join_native, stuck)
    pools = futures and [through_futures(stuck), through_pool(stuck)]
    # Last, since 2.7 has one lock for all imports.
    through_import(stuck)
    return pools


def cycles():
    pairs(cross)
    return others(stuck=True)


def twins():
    pairs(in_order)
    facts, idle = waits()
    return facts, idle, others(stuck=False)


event, condition, semaphore = threading.Event(), threading.Condition(), threading.Semaphore(0)
lent = threading.Condition(threading.Lock())
odd = {'\x1b[2J"': threading.Event()}
empty, full, unfinished = queue.Queue(), queue.Queue(1), queue.Queue()
signal_lock, own_signal, unclaimed, timed_a, timed_b = (threading.Lock() for _ in range(5))


def wait_on(condition):
    with condition:
        condition.wait()


@contextlib.contextmanager
def unlocked(lock):
    lock.release()
    yield
    lock.acquire()


def lend_by_manager():
    lock, meet, taken = threading.Lock(), Meeting(1), Meeting(1)

    def lend():
        with lock, unlocked(lock):
            meet()
            taken.watch()
            start("managed-borrower", take, lock).join()

    start("managed-lender", lend)
    meet.watch()
    lock.acquire()
    taken()


def look_alikes():
    """Each would be a cycle, if a `with` block always meant that its lock is held."""

    def await_signal():
        with own_signal:
            own_signal.acquire()

    start("own-signal", await_signal)

    lock, meet = threading.Lock(), Meeting(1)

    def lend():
        with lock:
            lock.release()
            meet()
            taken.watch()
            start("borrower", take, lock).join()

    taken = Meeting(1)
    start("lender", lend)
    meet.watch()
    lock.acquire()
    taken()

    lend_by_manager()

    start("notified", wait_on, lent)
    while not getattr(lent, "_waiters", None) and not getattr(lent, "_Condition__waiters", None):
        time.sleep(0.001)
    lent.acquire()
    start("notifier", take, lent)

    def after_block():
        with unclaimed:
            pass
        unclaimed.acquire()
        take(unclaimed)

    start("after-block", after_block)


def waits():
    full.put(None)
    unfinished.put(None)
    signal_lock.acquire()
    shared = multiprocessing.Lock()
    shared.acquire()
    child = subprocess.Popen(["sleep", str(LONG)])
    piped = subprocess.Popen(["sleep", str(LONG)], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    start("event", event.wait)
    start("odd", next(iter(odd.values())).wait)
    start("timed-event", lambda: event.wait(LONG))
    start("condition", wait_on, condition)
    start("semaphore", take, semaphore)
    start("get", lambda: empty.get())
    start("put", lambda: full.put(None))
    start("tasks", lambda: unfinished.join())
    start("signal", lambda: signal_lock.acquire())
    start("shared", take, shared)
    start("child", child.wait)
    start("piped", piped.communicate)
    look_alikes()
    pool = futures and newer_waits()
    return {"child": child.pid, "piped": piped.pid}, pool


def newer_waits():
    global barrier, promise
    barrier, promise, pool = threading.Barrier(2), futures.Future(), futures.ThreadPoolExecutor(1)
    simple = getattr(queue, "SimpleQueue", queue.Queue)()
    start("simple", lambda source: list(iter(source.get, None)), simple)
    start("barrier", lambda: barrier.wait())
    start("future", lambda: promise.result())
    start("futures", futures.wait, [promise])
    pool.submit(setattr, pool.submit(threading.current_thread).result(), "name", "idle").result()
    meet = Meeting()
    start_holder("timed-1", timed_a, lambda: (meet(), timed_b.acquire(True, LONG)))
    start("timed-2", nest, timed_b, timed_a, meet)
    return pool


def ended():
    """Threads end with locks in their hands. The waiters start first, or might get their ids."""
    meet, locks = Meeting(1), {"reentrant": reentrant_a, "pure": pure_a, "mutex": mutex}
    for name, lock in locks.items():
        start(name, lambda lock=lock: (meet.watch(), take(lock)))
    start("leaver", lambda: [lock.__enter__() for lock in locks.values()]).join()
    meet()


def fork(lock, held):
    if held:
        start_holder("holder", lock)
    pid = os.fork()
    if not pid:
        take(lock)
    return pid


def forks():
    locks = {"lock": plain_a, "rlock": reentrant_a, "mutex": mutex}
    children = dict((name, fork(lock, held=True)) for name, lock in locks.items())  # noqa: C402
    return dict(children, free=fork(plain_b, held=False)), None


def gil(stuck=True):
    def block():
        without_gil.await_keeper()
        with_gil.lock_cache()  # at block

    ready()
    start("keeper", lambda: without_gil.keep_cache(not stuck))  # at keep
    start("blocker", block)
    rest()


def gil_twin():
    gil(stuck=False)


def world():
    """Without a GIL: a collection suspends one thread, and waits for one that needs its mutex."""

    def keep():
        without_gil.keep_cache(False)
        start("collector", gc.collect)
        while True:
            time.sleep(0.001)

    ready()
    start("keeper", keep)
    without_gil.await_keeper()
    start("blocker", with_gil.lock_cache)
    rest()


def shutdown():
    """The interpreter waits for a thread at exit, with a lock that this one needs."""
    reentrant_a.acquire()
    threading.Thread(name="worker", target=take, args=(reentrant_a,)).start()
    ready()
    sys.exit()


def standstill(stuck=True):
    """Locks that are taken without `with`. The twin has a thread that could still release one."""
    meet = Meeting()

    def cross_by_hand(first, second):
        first.acquire()
        meet()
        second.acquire()
        second.release()

    if not stuck:
        start("sleeper", rest)
    start("left", cross_by_hand, plain_a, plain_b)
    right = start("right", cross_by_hand, plain_b, plain_a)
    ready()
    right.join()


def standstill_twin():
    standstill(stuck=False)


def busy():
    """Short-lived threads take locks in one order, as fast as they can."""

    def work():
        for _ in range(20):
            for lock in plain_a, reentrant_a, pure_a, mutex, changed:
                with lock, plain_b:
                    time.sleep(0)

    def keep_starting():
        while True:
            start("worker", work).join()

    for _ in range(4):
        start("starter", keep_starting)


def main():
    kept = globals()[sys.argv[1]]()
    ready(**(kept[0] if isinstance(kept, tuple) else {}))
    rest()


main()
