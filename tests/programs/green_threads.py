"""Two greenlets take turns under gevent."""

import gevent

import lifecycle


def crunch():
    return sum(number * number for number in range(20000))


def first_green():
    while True:
        crunch()
        gevent.sleep(0)


def second_green():
    while True:
        crunch()
        gevent.sleep(0)


greenlets = [gevent.spawn(first_green), gevent.spawn(second_green)]
lifecycle.ready()
gevent.joinall(greenlets)
