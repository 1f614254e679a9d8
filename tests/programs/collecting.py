"""Takes turns at asking for collections, causing them, and doing neither."""

import gc
import weakref

import lifecycle


class Cycle:
    pass


def count():
    number = 0
    while number < 40000:
        number += 1


def finalizer(_):
    count()


def asks():
    cycle = Cycle()
    cycle.itself = cycle
    watcher = weakref.ref(cycle, finalizer)
    del cycle
    gc.collect()
    return watcher


def causes():
    gc.enable()
    lists = [[] for _ in range(30000)]
    gc.disable()
    return lists


def innocent():
    count()


gc.disable()
gc.set_threshold(500)  # 3.14t puts a collection off for up to 40 times as long
lifecycle.ready()
while True:
    asks()
    causes()
    innocent()
