"""Alternates between two call chains so fast that a careless reader would mix them up."""

import lifecycle


def left_4(n):
    return n + 1


def left_3(n):
    return left_4(n) + 1


def left_2(n):
    return left_3(n) + 1


def left_1(n):
    return left_2(n) + 1


def right_4(n):
    return n - 1


def right_3(n):
    return right_4(n) - 1


def right_2(n):
    return right_3(n) - 1


def right_1(n):
    return right_2(n) - 1


def alternate():
    while True:
        left_1(1)
        right_1(2)


lifecycle.ready()
alternate()
