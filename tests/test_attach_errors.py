"""When a process cannot be recorded, the message says why, and no file is left behind."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.nobody import NOBODY, needs_root
from support.targets import LIBC, running, script, started

PTRACE_SEIZE = 0x4206


def refusal(stackweave, folder, pid, *options, **how):
    command = [stackweave, "record", "-o", folder / "out.svg", "-d", "1", "-p", str(pid), *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **how)
    assert (done.returncode, done.stdout) == (1, ""), done.stderr
    assert str(pid) in done.stderr
    assert list(folder.glob("out.*")) == []
    return done.stderr


def test_no_such_process(stackweave, tmp_path):
    never_a_pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    message = refusal(stackweave, tmp_path, never_a_pid)
    assert re.search(r"no (such )?process", message, re.IGNORECASE)


def test_not_python(stackweave, tmp_path):
    with started(["sh", "-c", "echo; while :; do :; done"]) as target:
        target.stdout.readline()
        assert re.search(r"(not|no)\b.*Python", refusal(stackweave, tmp_path, target.pid))


@needs_root
@pytest.mark.pythons(newest=1)
def test_another_users_process(stackweave, python):
    # Neither the checkout nor pytest's folders need be open to that user.
    with tempfile.TemporaryDirectory() as name, running(script(python, "plain_loop.py")) as target:
        os.chown(name, NOBODY, NOBODY)
        copy = shutil.copy(stackweave, name)
        message = refusal(copy, Path(name), target.pid, user=NOBODY, group=NOBODY, extra_groups=[])
    assert "sudo" in message


@pytest.mark.pythons(newest=1)
def test_already_traced(stackweave, python, tmp_path):
    with running(script(python, "plain_loop.py")) as target:
        assert LIBC.ptrace(PTRACE_SEIZE, target.pid, None, None) == 0
        message = refusal(stackweave, tmp_path, target.pid, "--engine", "pause")
    assert "traced" in message
    assert str(os.getpid()) in message
