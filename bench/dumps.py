"""`dump` with C frames beside its peers: of a running program, and of a large core."""

import contextlib
import json
import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bench.profilers import BUILD, TOOLS, Command, Job, Profiler
from bench.runs import TARGETS, RunError, scratch
from bench.sections import Figures, Section, Trial

VERSION = "3.14"  # the newest that both peers read
DUMPS_PER_SECOND = 7
SLEEPERS = 200
CORE_MB = 2048


def dumper(name: str, *command: str | Path) -> Profiler:
    """The job's script is the process id or the core."""
    return Profiler(name, lambda job: [*command, *job.script], version=VERSION)


DUMP = dumper("dump", BUILD / "stackweave", "dump", "-p")
PY_SPY = dumper("py-spy dump --native", TOOLS / "py-spy", "dump", "--native", "-p")
PYSTACK = dumper("pystack remote --native", TOOLS / "pystack", "remote", "--native")
DUMP_CORE = dumper("dump --core", BUILD / "stackweave", "dump", "--core")
PYSTACK_CORE = dumper("pystack core --native", TOOLS / "pystack", "core", "--native")


class Target:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process

    def answer(self) -> dict[str, float]:
        assert self.process.stdout
        return dict(json.loads(self.process.stdout.readline()))

    def longest_standstill(self) -> float:
        """In seconds, since it was last asked."""
        self.process.send_signal(signal.SIGUSR1)
        return self.answer()["longest"]


@contextlib.contextmanager
def target(python: Path, sleepers: int, ballast_mb: int = 0) -> Iterator[Target]:
    command: Command = [python, TARGETS / "standstill.py", str(sleepers), str(ballast_mb)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            running = Target(process)
            running.answer()
            yield running
        finally:
            process.kill()


def dump_once(trial: Trial, subject: object, *wrapper: str) -> tuple[float, str]:
    """Returns the seconds that it took, and its standard error."""
    command = trial.profiler.command(Job(trial.python, [str(subject)], Path(), 0))
    # A debuginfod server's answers would be most of the time.
    environment = {**os.environ, "DEBUGINFOD_URLS": ""}
    start = time.perf_counter()
    done = subprocess.run(
        [*wrapper, *command], capture_output=True, text=True, env=environment, check=False
    )
    seconds = time.perf_counter() - start
    if "watch" not in done.stdout:
        raise RunError(f"it showed no stack: {done.stderr.strip()[-300:]}")
    return seconds, done.stderr


def live(trial: Trial) -> Figures:
    figures = {}
    for sleepers, label in ((0, "one thread"), (SLEEPERS, f"{SLEEPERS} more asleep")):
        times, standstills = [], []
        with target(trial.python, sleepers) as running:
            for _ in range(max(1, round(DUMPS_PER_SECOND * trial.seconds))):
                running.longest_standstill()
                times.append(dump_once(trial, running.process.pid)[0])
                standstills.append(running.longest_standstill())
        figures[f"dump, {label}: ms"] = 1e3 * statistics.median(times)
        figures[f"dump, {label}: target stands still, µs"] = 1e6 * statistics.median(standstills)
    return figures


@cache
def large_core(python: Path) -> Path:
    stem = Path(scratch().name, "core")
    with target(python, 0, CORE_MB) as running:
        pid = str(running.process.pid)
        subprocess.run(["gcore", "-o", stem, pid], capture_output=True, check=True)
    return stem.with_suffix(f".{pid}")


def core(trial: Trial) -> Figures:
    # A child of ours would start with our own peak, and time(1) is small.
    seconds, messages = dump_once(trial, large_core(trial.python), "/usr/bin/time", "-f", "%M")
    return {
        "2 GB core: ms": 1e3 * seconds,
        "2 GB core: peak memory, MB": int(messages.split()[-1]) * 1024 / 1e6,
    }


SECTIONS = {
    "dump": Section(live, [(DUMP, PY_SPY), (DUMP, PYSTACK)]),
    "core": Section(core, [(DUMP_CORE, PYSTACK_CORE)]),
}
