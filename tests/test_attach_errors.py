"""When a process cannot be recorded, the message says why, and no file is left behind."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from support.commands import run
from support.nobody import AS_NOBODY, NOBODY, needs_root
from support.targets import running, script, seize, started


def refusal(stackweave, folder, pid, *options, **how):
    words = ["-o", folder / "out.svg", "-d", 1, "-p", pid, *options]
    done = run(stackweave, "record", *words, status=1, **how)
    assert done.stdout == ""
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
        message = refusal(copy, Path(name), target.pid, **AS_NOBODY)
    assert "sudo" in message


@pytest.mark.pythons(newest=1)
def test_already_traced(stackweave, python, tmp_path):
    with running(script(python, "plain_loop.py")) as target:
        seize(target.pid)
        message = refusal(stackweave, tmp_path, target.pid, "--engine", "pause")
    assert "traced" in message
    assert str(os.getpid()) in message
