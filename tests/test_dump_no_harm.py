"""A program that is dumped again and again does what it does alone."""

import os
import random
import re
import signal
import time

import pytest

from support.dumps import all_sleep, dump_json, dump_until, frame_names, run_dump
from support.targets import assert_answers, attempts, running, script, seize, started, status_of

pytestmark = pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)

BETWEEN_PROGRAMS = re.compile("is ending|has already ended|keeps changing|is not Python")


def dump_text(profiler, pid, *options):
    """Which is empty if the process was between two programs."""
    done = run_dump(profiler, *options, "-p", pid, status=None)
    assert done.returncode == 0 or BETWEEN_PROGRAMS.search(done.stderr), done.stderr
    return done.stdout


def harm_done(profiler, python, library, name):
    """Dumps a hazard for as long as it lasts, and returns how often it noticed."""
    seconds = 0.3
    for _ in attempts("a run that lasts for a few dumps"):
        seen, seconds = 0, min(2 * seconds, 5)
        command = script(python, "hazards.py", name, library)
        with started(command, env={**os.environ, "HAZARD_SECONDS": str(seconds)}) as target:
            while target.poll() is None:
                seen += f"{name} (hazards.py" in dump_text(profiler, target.pid)
            harm = int(target.stdout.read())
        if harm or seen >= 3:
            break
    return harm


@pytest.mark.parametrize("name", ["waits", "queued_signals"])
def test_nothing_is_noticed(stackweave, python, hazards_library, name):
    assert harm_done(stackweave, python, hazards_library, name) == 0


@pytest.mark.parametrize("name", ["large_writes", "large_writes_with_the_gil"])
def test_large_writes_are_whole(profiler, python, hazards_library, name):
    """A short write is made rare, not impossible."""
    assert any(harm_done(profiler, python, hazards_library, name) == 0 for _ in range(5))


def test_sleepers_are_not_woken(stackweave, python, layers_library):
    with running(script(python, "dump_scenes.py", "busy", layers_library)) as target:
        tids = [thread["tid"] for thread in target.facts["threads"].values()]

        def switches():
            return [status_of(target.pid, tid)["voluntary_ctxt_switches"] for tid in tids]

        def are_asleep(threads):
            return all_sleep(thread for thread in threads if thread["os_thread_id"] in tids)

        dump_until(stackweave, "-p", target.pid, "--nonblocking", until=are_asleep)
        before = switches()
        dump_json(stackweave, "-p", target.pid, "--locals")
        assert switches() == before


def test_a_stopped_target_stays_so(stackweave, python):
    with running(script(python, "plain_loop.py")) as target:
        target.send_signal(signal.SIGSTOP)
        os.waitpid(target.pid, os.WUNTRACED)
        before = status_of(target.pid)
        (thread,) = dump_json(stackweave, "-p", target.pid)
        assert (thread["stopped"], thread["active"]) == (True, False)
        assert frame_names(thread, "python")[-1] == "<module>"
        assert '"MainThread": stopped, ' in run_dump(stackweave, "-p", target.pid).stdout
        after = status_of(target.pid)
        assert after["State"] == "T (stopped)"
        assert after["voluntary_ctxt_switches"] == before["voluntary_ctxt_switches"]
        target.send_signal(signal.SIGCONT)
        assert_answers(target)


def test_an_uninterruptible_sleeper_holds_up_nobody(stackweave, python, hazards_library):
    def is_stuck(threads):
        return any(thread["system_call"] == "vfork" for thread in threads)

    command = script(python, "hazards.py", "uninterruptible", hazards_library)
    with started(command, env={**os.environ, "HAZARD_SECONDS": "300"}) as target:
        for _ in attempts("the second thread"):
            if status_of(target.pid)["Threads"] == "2":
                break
        main, sleeper = dump_until(stackweave, "-p", target.pid, until=is_stuck)
        text = run_dump(stackweave, "-p", target.pid).stdout
    assert (main["uninterruptible"], sleeper["uninterruptible"]) == (False, True)
    assert frame_names(sleeper, "python")[0] == "stuck"
    assert "blocked uninterruptibly in vfork" in text


def test_a_target_that_another_traces_is_read_as_it_runs(stackweave, python):
    with running(script(python, "plain_loop.py")) as target:
        seize(target.pid)
        done = run_dump(stackweave, "-p", target.pid)
    assert "<module> (plain_loop.py:" in done.stdout
    assert "is traced by" in done.stderr
    assert f"({os.getpid()})" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, signal.SIGSTOP])
def test_the_target_runs_on_whatever_befalls_the_dump(stackweave, python, ending):
    """The signal is sent as soon as the target is seen to be traced, which is often in time."""
    with running(script(python, "plain_loop.py")) as target:
        for _ in range(6):
            with started([stackweave, "dump", "-l", "-p", str(target.pid)]) as dump:
                while dump.poll() is None and status_of(target.pid)["TracerPid"] == "0":
                    pass
                dump.send_signal(ending)
                assert_answers(target)


def test_a_process_that_comes_and_goes(stackweave, python):
    """Threads start and end, and the program is replaced, during the dumps."""
    code = (
        "import os, sys, threading\n"
        "for _ in range(100):\n"
        "    thread = threading.Thread(target=sum, args=(range(2000),))\n"
        "    thread.start(); thread.join()\n"
        "os.write(1, b'.'); os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])"
    )
    chance = random.Random(1)
    with started([python.path, "-S", "-c", code]) as target:
        for _ in range(20):
            time.sleep(chance.uniform(0, 0.02))  # the test's input, not a wait
            dump_text(stackweave, target.pid, "-l")
        os.set_blocking(target.stdout.fileno(), False)
        target.stdout.buffer.read()
        os.set_blocking(target.stdout.fileno(), True)
        assert target.stdout.read(1) == "."
