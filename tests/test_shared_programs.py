"""Programs and judges written apart from this project, where ../shared has them."""

import json
import re
import subprocess
import sys

import pytest

from support.targets import compile_c

# Each case runs for seconds, so two interpreters stand for the rest.
CASE_ENGINES = {"3.11": "pause", "3.14": "auto"}


def score(stackweave, shared, folder, command, check, truth):
    """Returns the two numbers of the judge's verdict."""
    output = folder / "out.folded"
    subprocess.run([stackweave, "record", "-o", output, "--", *command], check=True)
    judge = [sys.executable, "-B", shared / "truth/score.py", check, truth, output]
    return tuple(map(int, re.findall(r"\d+", subprocess.check_output(judge, text=True))))


@pytest.mark.pythons(newest=2)
def test_calls_are_all_possible(stackweave, shared, python, tmp_path):
    program = shared / "truth/calls.py"
    command = [python.path, program, "0.5"]
    wrong, total = score(stackweave, shared, tmp_path, command, "possible", program)
    assert wrong == 0 < total


def test_the_sandwich_is_in_order(stackweave, shared, python, tmp_path):
    source = shared / "truth/sandwich.c"
    library = compile_c(tmp_path / "libsandwich.so", "-shared", "-fPIC", source)
    command = [python.path, shared / "truth/sandwich.py", library, "0.3"]
    order = "py_outer,c_outer,c_relay,py_callback,py_inner,c_leaf"
    right, total = score(stackweave, shared, tmp_path, command, "order", order)
    assert right == total > 0


@pytest.mark.pythons(names=tuple(CASE_ENGINES))
@pytest.mark.slow_tool
def test_awkward_programs_are_profiled_right(stackweave, shared, python):
    cases = json.loads((shared / "cases/expect.json").read_text(encoding="utf-8"))
    command = [sys.executable, "-B", shared / "cases/check.py", stackweave, python.path]
    command += ["--engine", CASE_ENGINES[python.name]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert f"{len(cases)} of {len(cases)} right" in done.stdout, done.stdout + done.stderr
