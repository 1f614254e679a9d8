"""The states that `stackweave agent` gives to threads that pass the GIL on."""

import subprocess

import pytest

from support.agents import Period, files
from support.binaries import functions_of
from support.targets import attempts, started
from support.weave import GIL_WAIT

pytestmark = pytest.mark.pythons(newest=1, free_threaded=False)


def test_a_thread_that_takes_the_gil_back_waits_in_the_first_period(stackweave, python, tmp_path):
    """A lone thread never sleeps on the GIL, so only its C frames can tell."""
    if not any(name.split(".")[0] == "take_gil" for name in functions_of(python.path)):
        pytest.skip("needs an interpreter with a symbol for take_gil")
    code = "import os\nprint(flush=True)\nwhile True: os.getcwdb()"
    with started([python.path, "-c", code]) as target:
        target.stdout.readline()
        options = ["-p", target.pid, "--dir", tmp_path, "-d", 0.3, "-r", 5000, "--budget", 100]
        for _ in attempts("a sample in take_gil"):
            subprocess.run([stackweave, "agent", *map(str, options)], timeout=60, check=True)
            if any(Period(path).states[target.pid, GIL_WAIT] for path in files(tmp_path)):
                break
