"""examples/job.py, a real numpy, sqlite3 and regex script, as a user would profile it."""

import re
import subprocess
import sys
from xml.etree import ElementTree

from bench.stacks import names, within
from support.interpreters import ROOT
from support.targets import record, sample, started

JOB = [sys.executable, ROOT / "examples/job.py"]


def c_frames_under(profile, function):
    return {
        f"{frame.name} {frame.file}"
        for stack in within(profile, "main", function)
        for frame in stack[names(stack).index(function) :]
        if not frame.file.endswith(".py")
    }


def shows_each_library(profile):
    # A stripped interpreter has no name for its regex matcher, so any C frame must do there.
    return (
        within(profile, "main", "query", "sqlite3_step")
        and any("_multiarray_umath" in frame for frame in c_frames_under(profile, "crunch"))
        and c_frames_under(profile, "parse")
    )


def test_launching_shows_each_library_under_its_python_caller(stackweave):
    profile, done = record(stackweave, "--", *JOB, 3)
    assert done.stdout == 3 * subprocess.check_output([*JOB, "1"], text=True)
    assert shows_each_library(profile)
    assert re.search(r"job\.py:\d+ query → .*sqlite3.* \d+(\.\d)? ?%", done.stderr), done.stderr


def test_attaching_shows_each_library_under_its_python_caller(stackweave):
    with started([*JOB, "10000"]) as target:
        assert target.stdout.readline().startswith("worst page")
        profile = sample(stackweave, target.pid, until=shows_each_library)
        assert target.poll() is None
    in_sqlite = within(profile, "sqlite3_step")
    assert within(in_sqlite, "<module>", "main", "sqlite3_step") == in_sqlite


def test_the_flame_graph_names_python_and_c_functions(stackweave, tmp_path):
    output = tmp_path / "job.svg"
    command = [stackweave, "record", "-o", output, "--", *JOB, "2"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "job.svg" in done.stderr
    assert list(tmp_path.iterdir()) == [output]
    text = " ".join(ElementTree.parse(output).getroot().itertext())
    assert "query" in text
    assert "sqlite3_step" in text
