"""Starts the programs that tests profile, and records them."""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from bench.stacks import Profile, read_folded
from support.interpreters import ROOT

PROGRAMS = ROOT / "tests/programs"
PATIENCE_SECONDS = 90
PR_SET_PTRACER = 0x59616D61
LIBC = ctypes.CDLL(None, use_errno=True)


def compile_c(output, *arguments):
    subprocess.run(["cc", "-O2", "-o", output, *arguments], check=True)
    return output


def script(python, name, *arguments):
    """The command that runs one of tests/programs."""
    return [python.path, "-B", PROGRAMS / name, *arguments]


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
        command = [stackweave, "record", "-o", output, *map(str, arguments)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, process_group=0
        )
        assert done.returncode == 0, done.stderr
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


def python_frames(stack):
    return [frame for frame in stack if frame.file.endswith(".py")]


def show(profile):
    """The commonest stacks, for the message of a failure."""
    return "\n".join(
        f"{count} " + " > ".join(f"{name} ({file}:{line})" for name, file, line in stack)
        for stack, count in profile.most_common(5)
    )
