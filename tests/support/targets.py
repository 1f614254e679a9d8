"""Starts the programs that tests profile, and records them."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from bench.stacks import Profile, read_folded
from support.commands import run
from support.interpreters import ROOT

PROGRAMS = ROOT / "tests/programs"
KERNEL = tuple(map(int, os.uname().release.split("-")[0].split(".")[:2]))
PATIENCE_SECONDS = 90
PR_SET_PTRACER = 0x59616D61
PTRACE_SEIZE = 0x4206
LIBC = ctypes.CDLL(None, use_errno=True)


def compile_c(output, *arguments, compiler="cc"):
    subprocess.run([compiler, "-O2", "-o", output, *arguments], check=True)
    return output


def script(python, name, *arguments):
    """The command that runs one of tests/programs."""
    return [python.path, "-B", PROGRAMS / name, *arguments]


def lines_of(program, mark):
    """The numbers of the lines that end in a comment with this word, or these words."""
    comment = re.compile(rf"(  #| /\*).*\b{mark}\b")
    lines = program.read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if comment.search(line)]


def line_of(program, mark):
    (line,) = lines_of(program, mark)
    return line


def attempts(what):
    """Yields until the caller breaks out; if that takes very long, fails the test."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.01)
    pytest.fail(f"gave up waiting for {what}")


def allow_any_tracer():
    """Under Yama, only its ancestors could attach to a process otherwise."""
    LIBC.prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)


@contextlib.contextmanager
def started(command, **options):
    """Runs a command in a process group of its own, which is killed on leaving."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=allow_any_tracer,
        **options,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def await_ready(process):
    """Returns what the program passed to `lifecycle.ready`, with its "pid"."""
    word, _, facts = process.stdout.readline().partition(" ")
    assert word == "ready", "the program did not start"
    return json.loads(facts)


@contextlib.contextmanager
def running(command, **options):
    """Like `started`, but waits for the ready line, and keeps its facts in `.facts`."""
    with started(command, **options) as process:
        process.facts = await_ready(process)
        yield process


def assert_answers(process, pid=None):
    """Of a program that has called `lifecycle.ready`. `pid` is that of a descendant that shares
    the process's output."""
    os.kill(pid or process.pid, signal.SIGUSR1)
    assert process.stdout.readline() == "alive\n"


def status_of(pid, tid=None):
    """The fields of a thread's status in /proc, as text."""
    lines = Path(f"/proc/{pid}/task/{tid or pid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def state_of(pid):
    """Its letter, as in `ps`."""
    return status_of(pid)["State"][0]


def children_of(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def seize(pid):
    """Becomes the tracer of a process, as a debugger would, without stopping it."""
    assert LIBC.ptrace(PTRACE_SEIZE, pid, None, None) == 0


def in_kernel(frame):
    return frame.file.startswith("[kernel")


def without_kernel(profile):
    result = Profile()
    for stack, count in profile.items():
        result[tuple(frame for frame in stack if not in_kernel(frame))] += count
    return result


def record(stackweave, *arguments, kernel=False):
    """Runs `record` to its end, and returns the profile and the finished process. An interrupt can
    put the kernel's frames under any other, so they are left out unless they are asked for."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "out.folded"
        done = run(stackweave, "record", "-o", output, *arguments, process_group=0)
        profile = read_folded(output)
        return profile if kernel else without_kernel(profile), done


def sample(stackweave, pid, *options, until):
    """Adds up short recordings of a process until `until(profile)`: on a loaded machine, more."""
    profile = Profile()
    deadline = time.monotonic() + PATIENCE_SECONDS / 3
    while not until(profile):
        assert time.monotonic() < deadline, f"the samples never came; these did:\n{show(profile)}"
        profile += record(stackweave, "-p", pid, "-r", 2000, "-d", 0.2, *options)[0]
    return profile


def await_samples_in(stackweave, recording, function):
    """Of a recording that is still being written, and may not exist yet."""
    for _ in attempts(f"samples in {function}"):
        if function in run(stackweave, "report", recording, "flat", "--json", status=None).stdout:
            break


def python_frames(stack):
    return [frame for frame in stack if frame.file.endswith(".py")]


def show(profile):
    """The commonest stacks, for the message of a failure."""
    return "\n".join(
        f"{count} " + " > ".join(f"{name} ({file}:{line})" for name, file, line in stack)
        for stack, count in profile.most_common(5)
    )
