"""Reading a large vmprof file and a large JIT log, beside their own packages' readers.

The files are made by ../shared/fixtures/make_big.py. Without that, these sections are left out.
"""

import runpy
import statistics
import subprocess
import time
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from bench.profilers import BUILD, ROOT, Job, Profiler
from bench.runs import RunError, scratch
from bench.sections import Figures, Section, Trial

MAKER = ROOT.parent / "shared/fixtures/make_big.py"
SHORT_RUN_REPEATS = 5
READ_PROFILE = "import sys, vmprof; print(f'{len(vmprof.read_profile(sys.argv[1]).profiles):,}')"
PARSE = (
    "import sys; from jitlog.parser import parse_jitlog;"
    "print(f'{len(parse_jitlog(sys.argv[1]).traces):,}')"
)

REPORT = Profiler(
    "report flat", lambda job: [BUILD / "stackweave", "report", *job.script, "flat"], version="3.13"
)
VMPROF = Profiler(
    "vmprof.read_profile",
    lambda job: [job.python, "-c", READ_PROFILE, *job.script],
    version="3.13",
    module="vmprof",
)
JIT = Profiler("jit", lambda job: [BUILD / "stackweave", "jit", *job.script], version="3.13")
JITLOG = Profiler(
    "jitlog.parse_jitlog",
    lambda job: [job.python, "-c", PARSE, *job.script],
    version="3.13",
    module="jitlog",
)


@dataclass(frozen=True)
class Kind:
    name: str
    size_mb: int
    maker: str  # the function in MAKER
    counted: str  # what that says it made, and a reader must print the number of


PROFILE = Kind("vmprof file", 30, "big_profile", "samples")
LOG = Kind("JIT log", 20, "big_jitlog", "traces")


@cache
def big_file(kind: Kind, size_mb: int) -> tuple[Path, int]:
    """With its count."""
    path = Path(scratch().name, f"{kind.maker}-{size_mb}")
    made = runpy.run_path(str(MAKER))[kind.maker](MAKER.parent, path, size=size_mb * 10**6)
    return path, made[kind.counted]


def read_once(trial: Trial, path: Path, count: int) -> tuple[float, float]:
    """Returns seconds and megabytes. Without time(1), a child starts with our own peak."""
    command = trial.profiler.command(Job(trial.python, [path], Path(), 0))
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode or f"{count:,}" not in done.stdout:
        raise RunError(f"it did not count to {count:,}: {done.stderr.strip()[-300:]}")
    return seconds, int(done.stderr.split()[-1]) * 1024 / 1e6


def read(kind: Kind, trial: Trial, size_mb: int) -> tuple[float, float]:
    path, count = big_file(kind, size_mb)
    repeats = SHORT_RUN_REPEATS if trial.profiler in (REPORT, JIT) else 1
    runs = [read_once(trial, path, count) for _ in range(repeats)]
    return statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def reading(kind: Kind, trial: Trial) -> Figures:
    seconds, peak_mb = read(kind, trial, kind.size_mb)
    return {
        f"{kind.size_mb} MB {kind.name}: ms": 1e3 * seconds,
        f"{kind.size_mb} MB {kind.name}: peak memory, MB": peak_mb,
    }


def growth(kind: Kind, trial: Trial) -> Figures:
    small, large = read(kind, trial, kind.size_mb), read(kind, trial, 10 * kind.size_mb)
    return {
        f"ten times the {kind.name}: times the time": large[0] / small[0],
        f"ten times the {kind.name}: times the memory": large[1] / small[1],
    }


SECTIONS: dict[str, Section] = {}
if MAKER.exists():
    SECTIONS["reading"] = Section(partial(reading, PROFILE), [(REPORT, VMPROF)])
    SECTIONS["reading-growth"] = Section(partial(growth, PROFILE), [(REPORT, None)])
    SECTIONS["jitlog"] = Section(partial(reading, LOG), [(JIT, JITLOG)])
    SECTIONS["jitlog-growth"] = Section(partial(growth, LOG), [(JIT, None)])
