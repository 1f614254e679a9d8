"""soak.py STACKWEAVE PYTHON SECONDS [OPTION...]: the scene of `make bench ARGS=soak`.

The agent watches 50 services that keep being replaced, for ten periods, and sends to a Collector
that hangs, is killed with a request unanswered, and comes back. Prints its figures as JSON.
"""

import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from bench.runs import TARGETS, cpu_seconds
from support.agents import Period, agent, files, finish
from support.otelcol import Collector, clean_environment
from support.weave import GIL, NO_GIL

SERVICES = 50
PERIODS = 10
LIFE_SECONDS = (5, 115)


class Fleet:
    def __init__(self, python):
        self.python, self.pids, self.random = python, [], random.Random(0)
        self.services = [self.start() for _ in range(SERVICES)]

    def start(self):
        life = self.random.uniform(*LIFE_SECONDS)
        service = subprocess.Popen([self.python, "-B", TARGETS / "service.py", str(life)])
        self.pids.append(service.pid)
        return service

    def replace_ended(self):
        self.services = [old if old.poll() is None else self.start() for old in self.services]


def used_seconds(pid):
    """With the sentinel that the pause engine has beside it."""
    found = subprocess.run(["pgrep", "-x", "sw-sentinel"], capture_output=True, check=False)
    return sum(map(cpu_seconds, [pid, *map(int, found.stdout.split())]))


def megabytes(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024 / 1e6


def watch(process, fleet, collector, every):
    marks = []
    events = [
        (every, lambda: marks.append((time.monotonic(), used_seconds(process.pid)))),
        (3.8 * every, lambda: collector.process.send_signal(signal.SIGSTOP)),
        (4 * every + 2, collector.kill),
        (5.5 * every, collector.start),
    ]
    resident = []
    start = time.monotonic()
    while (elapsed := time.monotonic() - start) < (PERIODS + 0.05) * every:
        while events and elapsed >= events[0][0]:
            events.pop(0)[1]()
        fleet.replace_ended()
        resident.append((elapsed / 60, megabytes(process.pid, "VmRSS")))
        time.sleep(0.5)
    ((since, before),) = marks
    print(
        "RSS by period, MB:",
        [round(mb) for _, mb in resident[:: len(resident) // PERIODS]],
        file=sys.stderr,
    )
    late = resident[len(resident) // 2 :]
    return {
        "CPU after the first period, % of a core": 100
        * (used_seconds(process.pid) - before)
        / (time.monotonic() - since),
        "peak RSS, MB": megabytes(process.pid, "VmHWM"),
        "RSS in the second half, kB a minute": 1e3
        * statistics.linear_regression(*zip(*late, strict=True)).slope,
    }


def compare(periods, received, said):
    """What --dir has is what there was to send."""
    sent, arrived = Counter(), Counter()
    for period in periods:
        for (pid, state), count in period.states.items():
            sent[period.start_ns, pid] += count if state in (GIL, NO_GIL) else 0
    for profile in {profile.id: profile for profile in received}.values():
        arrived[profile.start_ns, profile.labels["process.pid"]] += profile.count
    arrivals = Counter(profile.id for profile in received)
    return {
        "samples taken": sent.total(),
        "samples that the Collector lacks": (sent - arrived).total(),
        "samples that only the Collector has": (arrived - sent).total(),
        "periods that arrived twice": len({p.start_ns for p in received if arrivals[p.id] > 1}),
        "possible duplicates counted": int(re.findall(r"(\d+) possible duplicate", said)[-1]),
        "lowest rate, Hz": min(period.rate_hz for period in periods),
    }


def main(stackweave, python, seconds, *options):
    if os.getpid() != 1:
        sys.exit("this profiles every Python, so it runs only in a PID namespace of its own")
    every = float(seconds) / PERIODS
    with tempfile.TemporaryDirectory() as name, Collector(Path(name)) as collector:
        folder = Path(name, "profiles")
        fleet = Fleet(python)
        options = ["--all", "--every", every, "--dir", folder, "--mode", "cpu", *options]
        options += ["--otlp", collector.start().url, "--spool", Path(name, "spool")]
        with agent(stackweave, *options, env=clean_environment()) as process:
            figures = watch(process, fleet, collector, every)
            said = finish(process)
        print(said, file=sys.stderr)
        figures |= compare([*map(Period, files(folder))], collector.profiles(), said)
    megabytes_a_day = 86400 / float(seconds) / 1e6
    for where, pattern in ("OTLP", "delivered"), ("--dir", "written"):
        size = re.findall(rf"{pattern} \(([\d,]+) bytes", said)[-1].replace(",", "")
        figures[f"{where}, MB a day"] = int(size) * megabytes_a_day
    figures["services started"] = len(fleet.pids)
    figures["services found"] = int(re.findall(r"of (\d+) Pythons", said)[-1]) - 1  # less this one
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
