"""Runs `dump`, and picks its JSON apart."""

import json
import subprocess

from support.targets import PATIENCE_SECONDS, attempts


def run_dump(stackweave, *arguments, status=0, **options):
    """Returns the finished process, which must have exited with `status`."""
    done = subprocess.run(
        [stackweave, "dump", *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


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


def by_name(threads):
    return {thread["thread_name"]: thread for thread in threads}


def frame_names(thread, kind=None):
    """Innermost first; `kind` is "python", "native" or "marker"."""
    return [frame["name"] for frame in thread["frames"] if kind in (None, frame["kind"])]
