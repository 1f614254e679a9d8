"""Runs a command to its end."""

import subprocess
import sys

import pytest

WEIGH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*command, status=0, **options):
    """Returns the finished process, which must have exited with `status`, unless that is None.
    The options are those of `subprocess.run`. By default, the output is kept, and must be UTF-8."""
    defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    done = subprocess.run(list(map(str, command)), check=False, **defaults | options)
    assert status in (None, done.returncode), f"{(done.stdout or '')[-2000:]}{done.stderr}"
    return done


def output_of(*command, **options):
    return run(*command, **options).stdout


def output_and_peak_kib(*command, **options):
    """A process starts with the peak of the one that forked it, so a small Python does that."""
    output = output_of(sys.executable, "-IS", "-c", WEIGH, *command, **options)
    text, _, peak_kib = output.rstrip().rpartition("\n")
    return text, int(peak_kib)


def unshare(*flags):
    """The words that run a command in new namespaces. Skips the test if they cannot be made."""
    words = ["unshare", *flags]
    done = run("sh", "-c", '"$@" true', "sh", *words, status=None)
    if done.returncode:
        pytest.skip(f"these namespaces cannot be made here: {done.stderr.strip()}")
    return words
