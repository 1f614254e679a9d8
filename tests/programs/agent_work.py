"""agent_work.py NAME [COMMAND...]: works a fifth of the time, in a function of that name.

SIGUSR2 makes it run the command in its own place.
"""

import os
import signal
import sys
import time

import lifecycle


def compute():
    secret = "".join(["a-secret-", "in-a-variable"])
    end = time.time() + 0.004
    while time.time() < end:  # a-secret-in-the-source
        sum(range(len(secret)))


def rest():
    time.sleep(0.016)


def become_command(*_):
    os.execvp(sys.argv[2], sys.argv[2:])


exec("def " + sys.argv[1] + "():\n    while True: compute(); rest()")
signal.signal(signal.SIGUSR2, become_command)
lifecycle.ready()
globals()[sys.argv[1]]()
