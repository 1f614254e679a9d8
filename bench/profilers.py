"""How to run each profiler on a script, and how to read what it wrote."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.stacks import FILE_FIRST_LABEL, Profile, read_folded

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SW_BUILD") or ROOT / "build").resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stackweave"
TOOLS = Path(sys.executable).parent

Command = list[str | Path]


@dataclass(frozen=True)
class Job:
    python: Path
    script: Command  # with its arguments
    output: Path  # in a folder of its own
    rate_hz: int
    children: bool = False
    threads: bool = False


def read_output(job: Job) -> Profile:
    return read_folded(job.output)


@dataclass(frozen=True)
class Profiler:
    name: str
    command: Callable[[Job], Command]
    read: Callable[[Job], Profile] = read_output
    version: str = "3.15"  # the newest interpreter that it is run on
    module: str = "sys"  # what that interpreter must be able to import


def stackweave(engine: str) -> Profiler:
    def command(job: Job) -> Command:
        options: Command = ["--engine", engine, "-r", str(job.rate_hz), "-o", job.output]
        return [BUILD / "stackweave", "record", *options, "--", job.python, *job.script]

    return Profiler(engine, command)


def py_spy(*flags: str) -> Profiler:
    def command(job: Job) -> Command:
        options: Command = [*flags, "-f", "raw", "-r", str(job.rate_hz), "-o", job.output]
        options += ["--subprocesses"] * job.children
        return [TOOLS / "py-spy", "record", *options, "--", job.python, *job.script]

    return Profiler(" ".join(["py-spy", *flags]), command)


def tachyon(*flags: str) -> Profiler:
    """Records in its binary format, which is its cheapest, and converts afterwards."""

    def command(job: Job) -> Command:
        options: Command = [*flags, "--binary", "-r", str(job.rate_hz), "-o", job.output]
        options += ["--subprocesses"] * job.children + ["--all-threads"] * job.threads
        return [job.python, "-m", "profiling.sampling", "run", *options, *job.script]

    def read(job: Job) -> Profile:
        profile = Profile()
        for recording in sorted(job.output.parent.iterdir()):  # one for each process
            folded = recording.with_name(recording.name + ".txt")
            replay: Command = [job.python, "-m", "profiling.sampling", "replay", "--collapsed"]
            subprocess.run([*replay, "-o", folded, recording], capture_output=True, check=False)
            if folded.exists():
                profile += read_folded(folded, FILE_FIRST_LABEL)
        return profile

    return Profiler(" ".join(["Tachyon", *flags]), command, read, module="profiling.sampling")


def austin_command(job: Job) -> Command:
    options: Command = ["-i", str(1_000_000 // job.rate_hz), "-o", job.output]
    options += ["--children"] * job.children
    return [TOOLS / "austin", *options, job.python, *job.script]


def austin_read(job: Job) -> Profile:
    return read_folded(job.output, FILE_FIRST_LABEL, counted=False)


def vmprof_command(job: Job) -> Command:
    return [job.python, ROOT / "bench/under_vmprof.py", str(job.rate_hz), job.output, *job.script]


def floor_command(program: str, job: Job) -> Command:
    return [BUILD / program, str(job.rate_hz), job.output, job.python, *job.script]


def signal_floor_command(job: Job) -> Command:
    settings = [f"FLOOR_HZ={job.rate_hz}", f"FLOOR_OUTPUT={job.output}"]
    return ["env", f"LD_PRELOAD={BUILD}/libsignal_floor.so", *settings, job.python, *job.script]


def no_stacks(_: Job) -> Profile:
    return Profile()


PAUSE = stackweave("pause")
PEEK = stackweave("peek")
SIGNAL = stackweave("signal")
BPF = stackweave("bpf")
PY_SPY = py_spy()
PY_SPY_NATIVE = py_spy("--native")
PY_SPY_NONBLOCKING = py_spy("--nonblocking")
TACHYON = tachyon()
TACHYON_BLOCKING = tachyon("--blocking")
AUSTIN = Profiler("Austin", austin_command, austin_read, version="3.13")
VMPROF = Profiler("vmprof", vmprof_command, version="3.13", module="vmprof")
FLOOR = Profiler("kernel floor", partial(floor_command, "floor"), no_stacks)
SIGNAL_FLOOR = Profiler("kernel floor, signal", signal_floor_command, no_stacks)
BPF_FLOOR = Profiler("kernel floor, bpf", partial(floor_command, "bpf_floor"), no_stacks)
FLOORS = (FLOOR, SIGNAL_FLOOR, BPF_FLOOR)
NOTHING = Profiler("no profiler", lambda job: [job.python, *job.script], no_stacks)


def interpreter(profiler: Profiler) -> Path | None:
    """The cached interpreter of its version, or else our own; None if it cannot run there."""
    cached = CACHE / "pythons" / profiler.version / "bin/python"
    python = cached if cached.exists() else Path(sys.executable)
    check: Command = [python, "-c", f"import {profiler.module}"]
    done = subprocess.run(check, capture_output=True, check=False)
    return python if done.returncode == 0 else None
