"""Runs one profiler on one target, once."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from bench.profilers import FLOORS, ROOT, Command, Job, Profiler
from bench.stacks import Profile

TARGETS = ROOT / "bench/targets"
RATE_HZ = 1000
LONGEST_RUN_SECONDS = 120


class RunError(Exception):
    pass


class Unfinished(float):
    """A time at which a run was given up. The true figure is greater."""


@dataclass
class Usage:
    """Of the profiler's own process, without its children."""

    cpu_share: float = 0
    late_cpu_share: float = 0  # from 50 % to 90 % of the run: no start-up, and no output
    peak_mb: float = 0
    resident_mb: list[tuple[float, float]] = field(default_factory=list)  # by seconds since start


@dataclass
class Run:
    profile: Profile  # the samples in the functions of the target's own file
    facts: dict[str, Any]  # what the target reported
    usage: Usage
    floor_hz: float = 0

    @property
    def samples_per_second(self) -> float:
        return self.floor_hz or self.profile.total() / float(self.facts["seconds"])


@cache
def scratch() -> tempfile.TemporaryDirectory[str]:
    """For inputs that many runs share. The cache holds it until we exit."""
    return tempfile.TemporaryDirectory()


def cpu_seconds(pid: int) -> float:
    """Of all its threads. This is the id that clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def await_exit(pid: int, watch: bool) -> Usage:
    """Leaves the process unreaped. Watching costs a little CPU, so it is not always done."""
    usage = Usage()
    used: list[tuple[float, float]] = []
    start = time.monotonic()
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        elapsed = time.monotonic() - start
        if elapsed > LONGEST_RUN_SECONDS:
            raise RunError(f"no end in {LONGEST_RUN_SECONDS} s")
        status = Path(f"/proc/{pid}/status").read_text() if watch else ""
        if sizes := re.search(r"VmHWM:\s*(\d+) kB\nVmRSS:\s*(\d+)", status):
            usage.peak_mb = int(sizes[1]) * 1024 / 1e6
            usage.resident_mb.append((elapsed, int(sizes[2]) * 1024 / 1e6))
            used.append((elapsed, cpu_seconds(pid)))
        time.sleep(0.005 if watch else 0.1)
    usage.cpu_share = cpu_seconds(pid) / (time.monotonic() - start)
    if len(used) >= 10:
        (since, before), (until, after) = used[len(used) // 2], used[len(used) * 9 // 10]
        usage.late_cpu_share = (after - before) / (until - since)
    return usage


def execute(command: Command, folder: str, watch: bool) -> tuple[str, Usage]:
    """Returns what was printed. The exit status is ignored: some peers fail after a good run."""
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        with subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process:
            try:
                usage = await_exit(process.pid, watch)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        return log.read(), usage


def measured_part(profile: Profile, script: Path) -> Profile:
    """Leaves out start-up, warm-up, other threads and exit."""
    return Profile(
        {
            stack: count
            for stack, count in profile.items()
            if any(frame.file == script.name and frame.name != "<module>" for frame in stack)
        }
    )


def run(
    profiler: Profiler,
    python: Path,
    script: Path,
    *arguments: object,
    rate_hz: int = RATE_HZ,
    children: bool = False,
    threads: bool = False,
    watch: bool = False,
    suffix: str = ".folded",
) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / f"out{suffix}"
        job = Job(python, [script, *map(str, arguments)], output, rate_hz, children, threads)
        printed, usage = execute(profiler.command(job), folder, watch)
        report = re.search(r'\{"seconds".*\}', printed)
        try:
            profile = profiler.read(job) if suffix == ".folded" else Profile()
            floor_hz = float(output.read_text()) if profiler in FLOORS else 0
        except FileNotFoundError:
            raise RunError(f"no output: {printed.strip()[-300:]}") from None
    return Run(
        measured_part(profile, script), json.loads(report[0]) if report else {}, usage, floor_hz
    )
