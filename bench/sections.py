"""What is measured, and whom stackweave is compared with in each case."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bench import profilers as tools
from bench.profilers import BPF, PAUSE, PEEK, SIGNAL, Profiler
from bench.runs import RATE_HZ, TARGETS, Run, run
from bench.stacks import impossible, out_of_order, share_error, within

JOB = tools.ROOT / "examples/job.py"
WORKERS = 64

Figures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    profiler: Profiler
    python: Path
    seconds: float
    turn: int


@dataclass(frozen=True)
class Section:
    measure: Callable[[Trial], Figures]
    pairs: list[tuple[Profiler, Profiler | None]]  # ours, and the peer beside it


@cache
def unprofiled(python: Path, _turn: int, script: str, *arguments: object) -> Run:
    """Run anew in each turn, to see the same machine as the runs that it is set against."""
    return run(tools.NOTHING, python, TARGETS / script, *arguments)


def kept_percent(done: Run) -> float:
    return 100 * done.samples_per_second / RATE_HZ


def calls(trial: Trial) -> Figures:
    script = TARGETS / "chains.py"
    done = run(trial.profiler, trial.python, script, trial.seconds)
    wrong = impossible(done.profile, script).total()
    return {
        "fast calls: impossible stacks, %": 100 * wrong / done.profile.total(),
        "fast calls: samples delivered, %": kept_percent(done),
    }


def order(trial: Trial) -> Figures:
    library = tools.BUILD / "liblayers.so"
    done = run(trial.profiler, trial.python, TARGETS / "layered.py", trial.seconds, library)
    chain = ["py_top", "c_enter", "c_middle", "py_callback", "c_burn"]
    wrong = out_of_order(done.profile, chain).total() / within(done.profile, "c_burn").total()
    return {"Python and C frames in order, %": 100 * (1 - wrong)}


def shares(trial: Trial) -> Figures:
    done = run(trial.profiler, trial.python, TARGETS / "periodic.py", 2 * trial.seconds)
    return {
        "periodic: worst share error, points": share_error(done.profile, done.facts["spent"]),
        "periodic: samples kept, %": kept_percent(done),
    }


def frequent_calls(trial: Trial) -> Figures:
    script, arguments = "frequent_calls.py", (2 * trial.seconds, 30)
    done = run(trial.profiler, trial.python, TARGETS / script, *arguments)
    anyway = unprofiled(trial.python, trial.turn, script, *arguments).facts["lost"]
    error = share_error(done.profile, done.facts["spent"])
    loss_us = 1e6 * (done.facts["lost"] - anyway) / done.samples_per_second
    return {
        "a system call every 30 µs: worst share error, points": error,
        "a system call every 30 µs: loss per sample, µs": loss_us,
    }


class Loss(NamedTuple):
    """What the running thread loses for each sample, over the target's windows of time."""

    median_us: float
    mean_us: float  # noisier, but it has the costs that come in only some windows
    rate_hz: float


def loss_with(trial: Trial, sleepers: int) -> Loss:
    script, arguments = "gaps.py", (trial.seconds, sleepers)
    done = run(trial.profiler, trial.python, TARGETS / script, *arguments, threads=sleepers > 0)
    lost, anyway = (
        each.facts["lost"]
        for each in (done, unprofiled(trial.python, trial.turn, script, *arguments))
    )
    rate_hz = done.samples_per_second
    median_us, mean_us = (1e6 * (lost[key] - anyway[key]) / rate_hz for key in ("median", "mean"))
    return Loss(median_us, mean_us, rate_hz)


def loss(trial: Trial) -> Figures:
    lost = loss_with(trial, 0)
    return {
        "30 deep: target's loss per sample, µs": lost.median_us,
        "30 deep: the same, by the mean": lost.mean_us,
    }


def rate(trial: Trial) -> Figures:
    script = TARGETS / "gaps.py"
    done = run(trial.profiler, trial.python, script, trial.seconds, 0, rate_hz=1_000_000)
    return {"30 deep: highest rate, Hz": done.samples_per_second}


def footprint(trial: Trial) -> Figures:
    usage = run(trial.profiler, trial.python, JOB, round(15 * trial.seconds), watch=True).usage
    return {
        "numpy job: profiler's CPU, % of a core": 100 * usage.cpu_share,
        "numpy job: the same, in the run's second half": 100 * usage.late_cpu_share,
        "numpy job: profiler's peak RSS, MB": usage.peak_mb,
    }


def growth(trial: Trial) -> Figures:
    rounds = round(40 * trial.seconds)
    done = run(trial.profiler, trial.python, JOB, rounds, watch=True, suffix=".weave")
    sizes = done.usage.resident_mb
    # Caches fill early in the run, and the summary is made at its end.
    steady = sizes[len(sizes) * 4 // 10 : len(sizes) * 9 // 10]
    slope, _ = statistics.linear_regression([at for at, _ in steady], [mb for _, mb in steady])
    return {"numpy job to .weave: RSS growth, MB a minute": 60 * slope}


def short(trial: Trial) -> Figures:
    done = run(trial.profiler, trial.python, TARGETS / "brief.py", 0.05)
    return {"50 ms script: samples": done.profile.total()}


def threads(trial: Trial) -> Figures:
    alone_us = loss_with(trial, 0).median_us
    crowded_us, _, crowded_hz = loss_with(trial, 200)
    return {
        "200 sleeping threads: loss per sample, µs": crowded_us,
        "200 sleeping threads: loss against none, times": crowded_us / alone_us,
        "200 sleeping threads: rate, Hz": crowded_hz,
    }


def crowd(trial: Trial) -> Figures:
    loss_us, _, rate_hz = loss_with(trial, 1000)
    return {
        "1,000 sleeping threads: loss per sample, µs": loss_us,
        "1,000 sleeping threads: rate, Hz": rate_hz,
    }


def workers(trial: Trial) -> Figures:
    script, arguments = "workers.py", (trial.seconds, WORKERS)
    done = run(trial.profiler, trial.python, TARGETS / script, *arguments, children=True)
    seen = sum(bool(within(done.profile, f"worker_{number}")) for number in range(WORKERS))
    free_rounds = unprofiled(trial.python, trial.turn, script, *arguments).facts["rounds"]
    return {
        f"{WORKERS} busy workers: seen": seen,
        f"{WORKERS} busy workers: rate for each, Hz": done.samples_per_second / WORKERS,
        f"{WORKERS} busy workers: work lost, %": 100 * (1 - done.facts["rounds"] / free_rounds),
    }


def children(trial: Trial) -> Figures:
    count, seconds = 20, 0.03
    done = run(trial.profiler, trial.python, TARGETS / "brief.py", seconds, count, children=True)
    asked = count * seconds * RATE_HZ
    return {"twenty 30 ms children: samples kept, %": 100 * done.profile.total() / asked}


def against(ours: Profiler, *peers: Profiler) -> list[tuple[Profiler, Profiler | None]]:
    return [(ours, peer) for peer in peers]


# Those that stop the target are set against `pause`, and those that do not against `peek`.
STOPPING = against(PAUSE, tools.PY_SPY, tools.TACHYON_BLOCKING)
RUNNING = against(PEEK, tools.PY_SPY_NONBLOCKING, tools.TACHYON, tools.AUSTIN)
KERNEL = against(BPF, tools.PY_SPY_NATIVE)
NATIVE = against(PAUSE, tools.PY_SPY_NATIVE) + KERNEL
INSIDE = against(SIGNAL, tools.VMPROF)
FLOORS = against(PAUSE, tools.FLOOR) + against(SIGNAL, tools.SIGNAL_FLOOR)
FLOORS += against(BPF, tools.BPF_FLOOR)

SECTIONS = {
    "calls": Section(calls, STOPPING + INSIDE + KERNEL + RUNNING),
    "order": Section(order, [*NATIVE, (SIGNAL, None)]),
    "shares": Section(shares, STOPPING + INSIDE + KERNEL + against(PEEK, tools.TACHYON)),
    "frequent-calls": Section(frequent_calls, STOPPING + NATIVE),
    "loss": Section(loss, NATIVE + STOPPING + INSIDE + FLOORS),
    "rate": Section(rate, RUNNING),
    "footprint": Section(footprint, NATIVE + against(PAUSE, tools.TACHYON_BLOCKING, tools.FLOOR)),
    "growth": Section(growth, [(PAUSE, None)]),
    "short": Section(short, STOPPING + INSIDE + KERNEL + against(PEEK, tools.AUSTIN)),
    "threads": Section(threads, against(PAUSE, tools.PY_SPY) + against(BPF, tools.PY_SPY)),
    "crowd": Section(crowd, against(PAUSE, tools.PY_SPY) + against(PEEK, tools.TACHYON)),
    "workers": Section(workers, against(PAUSE, tools.PY_SPY) + against(BPF, tools.PY_SPY)),
    "children": Section(children, STOPPING + KERNEL + against(PEEK, tools.AUSTIN)),
}
