"""A program under the pause engine does what it does alone, with perf events and without."""

import os
import random
import shutil
import signal
import subprocess
import time

import pytest

from bench.stacks import within
from support.nobody import NOBODY, PYTHON, as_nobody, needs_root
from support.package import sanitizer_runtime
from support.targets import (
    PROGRAMS,
    assert_answers,
    attempts,
    compile_c,
    record,
    running,
    script,
    started,
    state_of,
)

PAUSE = "--engine", "pause"

pytestmark = pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)


def endure(profiler, python, library, name, *arguments, rate=3000):
    """Returns the profile, and how often the program noticed."""
    command = script(python, "hazards.py", name, library, *arguments)
    profile, done = record(profiler, *PAUSE, "--idle", "-r", rate, "--", *command)
    assert within(profile, name, "compute"), "it was not profiled at all"
    return profile, int(done.stdout)


def least_harm(profiler, python, library, name, enough=0):
    """For harm that is made rare but not impossible. With no guard, every run has plenty."""
    harm = []
    while not harm or (len(harm) < 6 and min(harm) > enough):
        harm.append(endure(profiler, python, library, name, rate=1000)[1])
    return min(harm)


@pytest.mark.parametrize(
    "name", ["waits", "child_ends_during_epoll", "queued_signals", "own_timers"]
)
def test_nothing_is_noticed(profiler, python, hazards_library, name):
    assert endure(profiler, python, hazards_library, name)[1] == 0


@pytest.mark.parametrize("name", ["large_writes", "large_sends"])
def test_large_transfers_are_whole(profiler, python, hazards_library, name):
    """Only a thread's first such call can be caught on its way in, and that one rarely."""
    assert least_harm(profiler, python, hazards_library, name) == 0


def test_large_writes_that_keep_the_gil_are_learnt(profiler, python, hazards_library):
    """Nothing tells such a call from computing until a stop has found the thread in it."""
    assert least_harm(profiler, python, hazards_library, "large_writes_with_the_gil", 2) <= 2


def test_a_child_that_ends_wakes_no_other_thread(profiler, python, hazards_library):
    assert least_harm(profiler, python, hazards_library, "child_ends_beside_epoll") == 0


def test_python_under_asan_can_check_for_leaks(stackweave, python):
    runtime = sanitizer_runtime("libasan.so")
    sanitized = ["env", f"LD_PRELOAD={runtime}", "ASAN_OPTIONS=exitcode=0", python.path, "-c", ""]
    for _ in range(5):
        assert (
            "fatal error" not in record(stackweave, *PAUSE, "-r", 10000, "--", *sanitized)[1].stderr
        )


def test_a_child_built_with_asan_can_check_for_leaks(stackweave, python, hazards_library, tmp_path):
    source = tmp_path / "child.c"
    source.write_text("int main(void) { for (volatile int i = 0; i < 3000000; i++) ; }")
    child = compile_c(tmp_path / "child", "-fsanitize=address", source)
    assert endure(stackweave, python, hazards_library, "children", child)[1] == 0


def test_a_stripped_program_with_its_own_leak_check_is_not_stopped(stackweave, tmp_path):
    options = ["-s", "-fsanitize=address", "-static-libasan"]
    program = compile_c(tmp_path / "checks_leaks", *options, PROGRAMS / "checks_leaks.c")
    profile, done = record(stackweave, *PAUSE, "--", program)
    assert int(done.stdout) * 10 < profile.total()


@needs_root
@pytest.mark.parametrize("way", ["children", "forks_and_execs"])
def test_a_setuid_child_keeps_its_user(stackweave, hazards_library, python, way):
    with as_nobody(stackweave) as (folder, run):
        source = folder / "child.c"
        source.write_text("#include <unistd.h>\nint main(void) { return geteuid() != 1; }")
        child = compile_c(folder / "child", source)
        os.chown(child, 1, 1)
        child.chmod(0o4755)
        if subprocess.run([child], user=NOBODY, check=False).returncode:
            pytest.skip("setuid has no effect here")
        copies = [shutil.copy(path, folder) for path in (PROGRAMS / "hazards.py", hazards_library)]
        profile, done = run("--", PYTHON, copies[0], way, copies[1], child)
    assert within(profile, way, "compute")
    assert done.stdout == "0\n"


def test_an_uninterruptible_sleeper_holds_up_nobody(profiler, python, hazards_library):
    profile, _ = endure(profiler, python, hazards_library, "uninterruptible", rate=500)
    asleep = within(profile, "stuck", "vfork").total()
    assert 0 < asleep < 2 * within(profile, "uninterruptible", "compute").total()


def await_state(pid, wanted):
    for _ in attempts(f"process {pid} to be in state {wanted}"):
        if state_of(pid) == wanted:
            return


@pytest.fixture
def attached(stackweave, python, tmp_path):
    """A target, and a profiler that holds it for as much of the time as it can."""
    output = tmp_path / "out.folded"
    with running(script(python, "plain_loop.py")) as target:
        command = [stackweave, "record", *PAUSE, "-o", output, "-r", "20000", "-p", str(target.pid)]
        # Without a parent in its session, a process group ignores Ctrl-Z.
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, process_group=0) as profiler:
            try:
                stream = tmp_path / "out.folded.weave"
                for _ in attempts("the first samples"):
                    if stream.exists() and stream.stat().st_size > 200:
                        break
                yield target, profiler
                profiler.terminate()
                # One that was continued just to let go may stop again at any later time.
                for _ in attempts("the profiler to end"):
                    if profiler.poll() is not None:
                        break
                    # A needless SIGCONT would cancel the stop that the leak check waits for.
                    if state_of(profiler.pid) == "T":
                        profiler.send_signal(signal.SIGCONT)
                assert profiler.returncode == 0
            finally:
                profiler.kill()


def test_the_target_stops_and_continues_as_it_is_told(attached):
    target, _ = attached
    for _ in range(30):
        target.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
        await_state(target.pid, "T")
        time.sleep(0.002)  # time for a wrong wake-up, which no event would tell of
        assert state_of(target.pid) in "Tt"
        target.send_signal(signal.SIGCONT)
        assert_answers(target)


@pytest.mark.parametrize("stop", [signal.SIGSTOP, signal.SIGTSTP])
def test_the_target_runs_on_while_the_profiler_is_stopped(attached, stop):
    target, profiler = attached
    moments = random.Random(stop)
    for _ in range(12):
        time.sleep(moments.uniform(0, 0.01))  # the test's input, not a wait
        profiler.send_signal(stop)
        await_state(profiler.pid, "T")
        assert_answers(target)
        # It may have been continued just to let go, and is then about to stop again.
        time.sleep(0.06)
        await_state(profiler.pid, "T")
        profiler.send_signal(signal.SIGCONT)


def test_a_debugger_can_attach_between_samples(attached):
    target, _ = attached
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    for _ in attempts("strace to find a moment between two samples"):
        with started(
            ["strace", "-o", os.devnull, "-p", str(target.pid)], stderr=subprocess.PIPE
        ) as s:
            if "attached" in s.stderr.readline():
                assert_answers(target)
                break
    assert_answers(target)
