"""Spends its time in a function that it also calls by name, on another line."""

import lifecycle


def work(forever):
    while forever:
        pass


def main(alias):
    work(False)
    lifecycle.ready()
    alias(True)


main(work)
