"""`report flat` on a large vmprof file, beside vmprof's own reader.

The file is made by ../shared/fixtures/make_big.py. Without that folder these sections are left out.
"""

import runpy
import statistics
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from bench.profilers import BUILD, ROOT, Job, Profiler
from bench.runs import RunError
from bench.sections import Figures, Section, Trial

MAKER = ROOT.parent / "shared/fixtures/make_big.py"
SIZE_MB = 30
SHORT_RUN_REPEATS = 5
READ_PROFILE = "import sys, vmprof; print(f'{len(vmprof.read_profile(sys.argv[1]).profiles):,}')"

REPORT = Profiler(
    "report flat", lambda job: [BUILD / "stackweave", "report", *job.script, "flat"], version="3.13"
)
VMPROF = Profiler(
    "vmprof.read_profile",
    lambda job: [job.python, "-c", READ_PROFILE, *job.script],
    version="3.13",
    module="vmprof",
)


@cache
def big_file(size_mb: int) -> tuple[Path, int, tempfile.TemporaryDirectory[str]]:
    """With its number of samples. Its folder lasts for as long as the cache holds it."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "big.prof")
    made = runpy.run_path(str(MAKER))["big_profile"](MAKER.parent, path, size=size_mb * 10**6)
    return path, made["samples"], folder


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


def time_reading(trial: Trial, path: Path, count: int, repeats: int) -> tuple[float, float]:
    """The reader must print `count`, to show that it has read all of the file."""
    runs = [read_once(trial, path, count) for _ in range(repeats)]
    return statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def read(trial: Trial, size_mb: int) -> tuple[float, float]:
    path, samples, _ = big_file(size_mb)
    return time_reading(trial, path, samples, SHORT_RUN_REPEATS if trial.profiler is REPORT else 1)


def reading(trial: Trial) -> Figures:
    seconds, peak_mb = read(trial, SIZE_MB)
    return {
        f"{SIZE_MB} MB vmprof file: ms": 1e3 * seconds,
        f"{SIZE_MB} MB vmprof file: peak memory, MB": peak_mb,
    }


def growth(trial: Trial) -> Figures:
    small, large = read(trial, SIZE_MB), read(trial, 10 * SIZE_MB)
    return {
        "ten times the file: times the time": large[0] / small[0],
        "ten times the file: times the memory": large[1] / small[1],
    }


SECTIONS: dict[str, Section] = {}
if MAKER.exists():
    SECTIONS["reading"] = Section(reading, [(REPORT, VMPROF)])
    SECTIONS["reading-growth"] = Section(growth, [(REPORT, None)])
