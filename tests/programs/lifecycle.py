"""How a program tells its test that it is ready, and that it still runs."""

import json
import os
import signal

LIFETIME_SECONDS = 300


def say(text):
    os.write(1, (text + "\n").encode())


def ready(**facts):
    """From here on, SIGUSR1 gets the answer "alive". The alarm ends us if the test does not."""
    signal.signal(signal.SIGUSR1, lambda *_: say("alive"))
    signal.alarm(LIFETIME_SECONDS)
    say("ready " + json.dumps(dict(facts, pid=os.getpid())))
