"""SIGKILL to the profiler leaves the target running and the recording readable."""

import json
import os
import random
import signal
import subprocess
import time

import pytest

from support.targets import attempts, await_ready, running, script, started

pytestmark = pytest.mark.pythons(newest=1)

# So high a rate that the kill often finds the target stopped.
OPTIONS = ["--engine", "pause", "-r", "20000"]


def report(stackweave, recording):
    command = [stackweave, "report", recording, "flat", "--json"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def samples_in(stackweave, recording):
    done = report(stackweave, recording)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["samples"]


def kill(profiler):
    profiler.kill()
    assert profiler.wait() == -signal.SIGKILL


def assert_answers(pid, output):
    os.kill(pid, signal.SIGUSR1)
    assert output.readline() == "alive\n"


def test_an_attached_target_runs_on_whenever_the_kill_comes(stackweave, python, tmp_path):
    chance = random.Random(1)
    with running(script(python, "two_chains.py")) as target:
        for turn in range(25):
            output = tmp_path / f"{turn}.svg"
            command = [stackweave, "record", *OPTIONS, "-o", output, "-p", str(target.pid)]
            with started(command) as profiler:
                # The pause is the test's input, from 1 ms to 250: nothing is being waited for.
                time.sleep(0.001 * 250 ** chance.random())
                kill(profiler)
            assert_answers(target.pid, target.stdout)
            recording = tmp_path / f"{turn}.svg.weave"
            if recording.exists():
                done = report(stackweave, recording)
                assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("seed", range(3))
def test_a_launched_target_runs_on_and_its_samples_are_kept(stackweave, python, tmp_path, seed):
    recording = tmp_path / "out.svg.weave"
    command = [stackweave, "record", *OPTIONS, "-o", tmp_path / "out.svg", "--"]
    with started([*command, *script(python, "two_chains.py")]) as profiler:
        pid = await_ready(profiler)["pid"]
        for _ in attempts("samples in the recording"):
            if "alternate" in report(stackweave, recording).stdout:
                break
        written = samples_in(stackweave, recording)
        time.sleep(random.Random(seed).uniform(0, 0.3))
        kill(profiler)
        assert_answers(pid, profiler.stdout)
    assert samples_in(stackweave, recording) >= written > 0
