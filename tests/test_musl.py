"""Programs that are linked with musl. `make musl` builds the interpreter."""

import shutil
import subprocess

import pytest

from bench.stacks import impossible, within
from support import bpf
from support.dumps import by_name, dump_until, frame_names
from support.interpreters import CACHE, Python
from support.targets import PROGRAMS, record, running, script, show

PYTHON = Python("musl", CACHE / "foreign/musl/bin/python3", (3, 11), False)
needs_python = pytest.mark.skipif(not PYTHON.path.exists(), reason="needs `make musl`")
WORK = """
import os, threading, time

def compare(number):
    return -number

def work():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sorted(range(1000), key=compare)

def in_thread():
    work()

def in_child():
    work()

thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
if not os.fork():
    in_child()
    os._exit(0)
os.wait()
print("done")
"""


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="there is no musl-gcc")
@pytest.mark.parametrize("options", [["--engine", "signal"], ["--jitlog"]])
def test_what_is_preloaded_lets_such_a_program_run(stackweave, tmp_path, options):
    """Its loader ends a program whose preloaded library wants a name that only glibc has."""
    source = tmp_path / "hello.c"
    source.write_text('#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n')
    subprocess.run(["musl-gcc", "-o", tmp_path / "hello", source], check=True)
    command = [stackweave, "record", *options, "-o", tmp_path / "out.weave", tmp_path / "hello"]
    assert subprocess.check_output(command, stderr=subprocess.DEVNULL) == b"hello\n"


@needs_python
@pytest.mark.parametrize("engine", ["pause", "peek", "signal", "bpf"])
def test_threads_and_children_have_whole_stacks(stackweave, tmp_path, engine):
    bpf.require(engine)
    (tmp_path / "work.py").write_text(WORK)
    profile, done = record(stackweave, "--engine", engine, PYTHON.path, tmp_path / "work.py")
    between = [] if engine == "peek" else ["builtin_sorted"]
    assert done.stdout == "done\n"
    for start in ("in_thread", "in_child"):
        assert within(profile, start, "work", *between, "compare"), show(profile)
    assert not within(profile, "[unwinding gap]", "work"), show(profile)


@needs_python
def test_an_attached_program_has_no_impossible_stack(stackweave):
    with running(script(PYTHON, "two_chains.py")) as target:
        profile, _ = record(stackweave, "--engine", "pause", "-r2000", "-d0.5", "-p", target.pid)
    assert within(profile, "alternate", "left_4")
    assert not impossible(profile, PROGRAMS / "two_chains.py")


@needs_python
def test_a_dump_names_a_deadlock(stackweave):
    with running(script(PYTHON, "a_bit_of_all.py")) as target:
        threads = dump_until(stackweave, "-p", target.pid, until=lambda all: "deadlock" in str(all))
    main = by_name(threads)["MainThread"]
    assert frame_names(main, "python")[-3:] == ["nested", "main", "<module>"]
    assert "builtin_sorted" in frame_names(main, "native")
    assert not [thread for thread in threads if frame_names(thread, "marker")]
