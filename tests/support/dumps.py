"""Runs `dump`, and picks its JSON apart."""

import json
import os

from support.commands import run
from support.targets import PATIENCE_SECONDS, attempts

# aarch64 has fewer system calls.
PAUSE, POLL = ("ppoll", "ppoll") if os.uname().machine == "aarch64" else ("pause", "poll")


def run_dump(stackweave, *arguments, **options):
    return run(stackweave, "dump", *arguments, timeout=PATIENCE_SECONDS, **options)


def dump_json(stackweave, *arguments):
    """The list of threads."""
    return json.loads(run_dump(stackweave, "--json", *arguments).stdout)


def dump_until(stackweave, *arguments, until):
    """Dumps a live process again and again, and returns the first threads that satisfy `until`."""
    for _ in attempts("a dump that shows the expected state"):
        threads = dump_json(stackweave, *arguments)
        if until(threads):
            break
    return threads


def all_sleep(threads):
    """As those of programs/dump_scenes.py do, once they have come to rest."""
    return {thread["system_call"] for thread in threads} == {"read", PAUSE}


def by_name(threads):
    return {thread["thread_name"]: thread for thread in threads}


def frame_names(thread, kind=None):
    """Innermost first; `kind` is "python", "native" or "marker"."""
    return [frame["name"] for frame in thread["frames"] if kind in (None, frame["kind"])]
