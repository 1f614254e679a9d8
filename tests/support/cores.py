"""Makes core files of programs that the tests started.

Start the program with `running(small(command), cwd=folder)`: the kernel writes a core where the
program runs, and gcore writes out every byte that is merely reserved.
"""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

STACK_KIB = 512


def small(command):
    """The same command, without the 72 MB that the C library reserves for each thread, nor the
    gigabyte that a free-threaded build does."""
    sparing = "MALLOC_ARENA_MAX=1 MIMALLOC_ARENA_RESERVE=0"
    prelude = f'ulimit -s {STACK_KIB}; export {sparing}; exec "$@"'
    return ["sh", "-c", prelude, "sh", *command]


def gcore(process, folder):
    """Returns the path of a core that gdb made. The process goes on."""
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    path = Path(folder) / f"gcore.{process.pid}"
    quick = ["--nx", "--batch", "--readnever", "-iex", "set auto-solib-add off"]
    done = subprocess.run(
        ["gdb", *quick, "-p", str(process.pid), "-ex", f"gcore {path}"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env={**os.environ, "DEBUGINFOD_URLS": ""},
        check=False,
    )
    assert path.exists(), done.stderr
    return path


def allow_core(process):
    """Skips the test unless the kernel can write this process's core beside it."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    if not pattern.startswith("core") or "/" in pattern:
        pytest.skip(f"the kernel sends cores elsewhere: core_pattern is {pattern!r}")
    most = resource.prlimit(process.pid, resource.RLIMIT_CORE)[1]
    if most != resource.RLIM_INFINITY:
        pytest.skip("the size of cores has a hard limit")
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (most, most))


def kernel_core(process, folder, ending=signal.SIGABRT):
    """Ends a process that runs in `folder` with a signal, and returns the path of its core."""
    allow_core(process)
    before = set(Path(folder).glob("core*"))
    process.send_signal(ending)
    process.wait()
    (path,) = set(Path(folder).glob("core*")) - before
    return path.rename(path.with_name(f"kernel.{process.pid}"))


MAKERS = {"kernel": kernel_core, "gcore": gcore}
