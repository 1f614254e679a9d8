"""SIGKILL to the profiler leaves the target running and the recording readable."""

import json
import random
import signal
import time

import pytest

from support.commands import output_of, run
from support.targets import assert_answers, await_ready, await_samples_in, running, script, started

pytestmark = pytest.mark.pythons(newest=1)

# So high a rate that the kill often finds the target stopped.
OPTIONS = ["--engine", "pause", "-r", "20000"]


def samples_in(stackweave, recording):
    return json.loads(output_of(stackweave, "report", recording, "flat", "--json"))["samples"]


def kill(profiler):
    profiler.kill()
    assert profiler.wait() == -signal.SIGKILL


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
            assert_answers(target)
            recording = tmp_path / f"{turn}.svg.weave"
            if recording.exists():
                run(stackweave, "report", recording, "flat", "--json")


@pytest.mark.parametrize("seed", range(3))
def test_a_launched_target_runs_on_and_its_samples_are_kept(stackweave, python, tmp_path, seed):
    recording = tmp_path / "out.svg.weave"
    command = [stackweave, "record", *OPTIONS, "-o", tmp_path / "out.svg", "--"]
    with started([*command, *script(python, "two_chains.py")]) as profiler:
        pid = await_ready(profiler)["pid"]
        await_samples_in(stackweave, recording, "alternate")
        written = samples_in(stackweave, recording)
        time.sleep(random.Random(seed).uniform(0, 0.3))  # the test's input, not a wait
        kill(profiler)
        assert_answers(profiler, pid)
    assert samples_in(stackweave, recording) >= written > 0
