"""What the targets share. A sample counts only if it is in a function of the target's own file, so
whatever should not count is done here."""

import json
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

WARM_UP_SECONDS = 0.4


def warm_up() -> float:
    """Gives a profiler time to attach and fill its caches. Returns the seconds to run for."""
    end = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < end:
        pass
    return float(sys.argv[1])


def descend(depth: int, function: Callable[[], Result]) -> Result:
    return descend(depth - 1, function) if depth > 1 else function()


def start_sleepers(count: int, depth: int) -> None:
    never = threading.Event()
    for _ in range(count):
        threading.Thread(target=descend, args=(depth, never.wait), daemon=True).start()


def report(**facts: object) -> None:
    # One write, since the profiler may share the stream.
    sys.stdout.write(json.dumps(facts) + "\n")
    sys.stdout.flush()
