"""Under `pause`, a system call gets no samples of the code after it, or a warning says so."""

import json
import os

import pytest

from bench.stacks import share_error
from support.interpreters import ROOT
from support.targets import KERNEL, attempts, record

PROCESSORS = sorted(os.sched_getaffinity(0))
WARNING = "of the samples went to a brief system call"

pytestmark = [
    pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1),
    pytest.mark.skipif(len(PROCESSORS) < 2, reason="a stop skids only from another processor"),
]


def frequent_calls(python):
    return [python.path, "-B", ROOT / "bench/targets/frequent_calls.py", 0.6, 2]


@pytest.mark.skipif((6, 6) <= KERNEL < (6, 12), reason="its scheduler wakes the recorder late")
def test_a_frequent_call_gets_its_own_share(stackweave, python):
    """Plain stops are 50 points out or more on a virtual machine."""
    for _ in attempts("the right shares"):
        profile, done = record(stackweave, "--engine", "pause", "--", *frequent_calls(python))
        if share_error(profile, json.loads(done.stdout)["spent"]) < 20:
            break


def test_the_recorder_keeps_to_its_processors_and_says_what_that_costs(stackweave, python):
    os.sched_setaffinity(0, PROCESSORS[:1])
    try:
        for _ in attempts("the warning"):
            apart = ["taskset", "-c", PROCESSORS[1], *frequent_calls(python)]
            if WARNING in record(stackweave, "--engine", "pause", "--", *apart)[1].stderr:
                break
    finally:
        os.sched_setaffinity(0, PROCESSORS)
