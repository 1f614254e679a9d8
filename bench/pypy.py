"""PyPy, to which no peer attaches: how soon a first stack is had, and how true the shares are."""

import statistics
from dataclasses import replace

from bench import dumps, sections
from bench.profilers import PAUSE, PEEK, SIGNAL, Command, Job, Profiler
from bench.runs import TARGETS, run
from bench.sections import Figures, Section, Trial
from bench.stacks import share_error, within


def on_pypy(profiler: Profiler) -> Profiler:
    return replace(profiler, version="pypy3.9", module="__pypy__")


def without_jit(profiler: Profiler) -> Profiler:
    def command(job: Job) -> Command:
        return profiler.command(replace(job, script=["--jit", "off", *job.script]))

    return replace(profiler, name=f"{profiler.name}, JIT off", command=command)


def attach(trial: Trial) -> Figures:
    """A whole `dump` does all that attaching does, and names every frame besides."""
    count = max(1, round(dumps.DUMPS_PER_SECOND * trial.seconds))
    with dumps.target(trial.python, 0) as running:
        times = [dumps.dump_once(trial, running.process.pid)[0] for _ in range(count)]
    return {"PyPy: attach and print a stack, ms": 1e3 * statistics.median(times)}


def shares(trial: Trial) -> Figures:
    done = run(trial.profiler, trial.python, TARGETS / "periodic.py", 2 * trial.seconds)
    unknown = within(done.profile, "[unknown code]").total()
    return {
        "PyPy, periodic: worst share error, points": share_error(done.profile, done.facts["spent"]),
        "PyPy, periodic: unknown, %": 100 * unknown / done.profile.total(),
    }


def loss(trial: Trial) -> Figures:
    return {"PyPy, 30 deep: target's loss per sample, µs": sections.loss_with(trial, 0).median_us}


def alone(*profilers: Profiler) -> list[tuple[Profiler, Profiler | None]]:
    return [(on_pypy(profiler), None) for profiler in profilers]


SECTIONS = {
    "pypy-attach": Section(attach, alone(dumps.DUMP)),
    "pypy-shares": Section(shares, alone(PAUSE, without_jit(PAUSE), SIGNAL, without_jit(PEEK))),
    "pypy-loss": Section(loss, alone(PAUSE, SIGNAL)),
}
