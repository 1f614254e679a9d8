"""`jit` on a large PyPy JIT log, beside the jitlog package's reader.

The log is made by ../shared/fixtures/make_big.py. Without that folder these sections are left out.
"""

import runpy
import tempfile
from functools import cache
from pathlib import Path

from bench.profilers import BUILD, Profiler
from bench.readers import MAKER, SHORT_RUN_REPEATS, time_reading
from bench.sections import Figures, Section, Trial

SIZE_MB = 20
PARSE = (
    "import sys; from jitlog.parser import parse_jitlog;"
    "print(f'{len(parse_jitlog(sys.argv[1]).traces):,}')"
)

JIT = Profiler("jit", lambda job: [BUILD / "stackweave", "jit", *job.script], version="3.13")
JITLOG = Profiler(
    "jitlog.parse_jitlog",
    lambda job: [job.python, "-c", PARSE, *job.script],
    version="3.13",
    module="jitlog",
)


@cache
def big_log(size_mb: int) -> tuple[Path, int, tempfile.TemporaryDirectory[str]]:
    """With its number of traces. Its folder lasts for as long as the cache holds it."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "big.jitlog")
    made = runpy.run_path(str(MAKER))["big_jitlog"](MAKER.parent, path, size=size_mb * 10**6)
    return path, made["traces"], folder


def read(trial: Trial, size_mb: int) -> tuple[float, float]:
    path, traces, _ = big_log(size_mb)
    return time_reading(trial, path, traces, SHORT_RUN_REPEATS if trial.profiler is JIT else 1)


def reading(trial: Trial) -> Figures:
    seconds, peak_mb = read(trial, SIZE_MB)
    return {
        f"{SIZE_MB} MB JIT log: ms": 1e3 * seconds,
        f"{SIZE_MB} MB JIT log: peak memory, MB": peak_mb,
    }


def growth(trial: Trial) -> Figures:
    small, large = read(trial, SIZE_MB), read(trial, 10 * SIZE_MB)
    return {
        "ten times the JIT log: times the time": large[0] / small[0],
        "ten times the JIT log: times the memory": large[1] / small[1],
    }


SECTIONS: dict[str, Section] = {}
if MAKER.exists():
    SECTIONS["jitlog"] = Section(reading, [(JIT, JITLOG)])
    SECTIONS["jitlog-growth"] = Section(growth, [(JIT, None)])
