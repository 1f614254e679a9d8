"""What each of Yama's settings leaves to an ordinary user, and what the refusals say.

The setting is the whole machine's, so these run only on the kernel that `make foreign` boots. The
last cannot be undone, so they go in this order, after all other tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from bench.stacks import read_folded, within
from support.commands import run
from support.nobody import AS_NOBODY, PYTHON, as_nobody
from support.package import Package

pytestmark = pytest.mark.skipif(
    not os.environ.get("SW_OWN_KERNEL"), reason="needs the kernel of `make foreign ARGS=x86_64`"
)

SPIN = """import time
def spin(end):
    while time.process_time() < end: pass
spin(time.process_time() + 0.5)"""
NAP = "import sys\ndef nap():\n    print(flush=True)\n    sys.stdin.read()\nnap()"


def set_scope(scope):
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text(str(scope))


@pytest.fixture
def sleeper():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PYTHON, "-c", NAP], **pipes, **AS_NOBODY) as process:
        process.stdout.readline()
        yield process.pid


@pytest.mark.parametrize("engine", ["pause", "peek", "signal"])
def test_scope_1_allows_launching(build, stackweave, engine):
    set_scope(1)
    with as_nobody(stackweave) as (folder, record):
        shutil.copy(build / "libstackweave-tap.so", folder)
        assert within(record("--engine", engine, "--", PYTHON, "-c", SPIN)[0], "spin")


def test_scope_1_forbids_attaching(stackweave, sleeper):
    set_scope(1)
    advice = r"scope is 1\); try sudo, or let stackweave launch"
    with as_nobody(stackweave) as (_, record), pytest.raises(AssertionError, match=advice):
        record("-p", sleeper, "-d", 1)


def test_scope_2_forbids_launching_but_not_to_root(stackweave, sleeper):
    set_scope(2)
    advice = r"scope is 2\); try sudo, or have the program record itself"
    with as_nobody(stackweave) as (_, record), pytest.raises(AssertionError, match=advice):
        record("--", PYTHON, "-c", SPIN)
    assert "nap (<string>:" in run(stackweave, "dump", "-p", sleeper).stdout


def test_scope_3_leaves_only_recording_oneself(build, stackweave, sleeper):
    set_scope(3)
    said = run(stackweave, "dump", "-p", sleeper, status=1).stderr
    assert "scope is 3); have the program record itself" in said
    with as_nobody(stackweave) as (folder, _):
        home = folder / "program"
        Package(build, home)
        code = f"import stackweave\nwith stackweave.profile('../out.folded'): exec({SPIN!r})"
        run(PYTHON, "-c", code, cwd=home, **AS_NOBODY)
        assert within(read_folded(folder / "out.folded"), "spin")
