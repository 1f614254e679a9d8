"""Spins, says "ready", and then goes on spinning until its standard input is closed.

It prints the name of each signal that it gets, and exits with the status given as its argument.
"""

import os
import select
import signal
import sys
import time

NAMES = {signal.SIGINT: "INT", signal.SIGTERM: "TERM", signal.SIGHUP: "HUP", signal.SIGUSR1: "USR1"}


def say(text):
    os.write(1, (text + "\n").encode())


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(1000))


def main():
    for number in NAMES:
        signal.signal(number, lambda number, _: say(NAMES[number]))
    spin(0.1)
    say("ready")
    while not select.select([0], [], [], 0)[0]:
        spin(0.01)
    sys.exit(int(sys.argv[1]))


main()
