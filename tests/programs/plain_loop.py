"""A hot loop under two calls, for tests in which only the interpreter's build matters."""

import lifecycle


def inner():
    total = 0
    for number in range(10000):
        total += number
    return total


def outer():
    while True:
        inner()


lifecycle.ready()
outer()
