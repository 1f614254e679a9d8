"""What `make bench` does when something that it needs is missing or fails. Nothing is timed."""

import subprocess
import sys
from dataclasses import replace

import pytest

from bench import __main__ as bench
from bench.profilers import Profiler
from bench.sections import Section

OURS = Profiler("ours", lambda _: ["true"])


def run_it(trial):
    subprocess.run(trial.profiler.command(None), check=True)
    return {"answer": 42}


def run_bench(monkeypatch, sections, *names):
    monkeypatch.setattr(bench, "SECTIONS", sections)
    monkeypatch.setattr(bench, "USUAL_SECTIONS", sections)
    monkeypatch.setattr(sys, "argv", ["bench", "--runs", "1", *names])
    return bench.main()


@pytest.mark.parametrize("program", ["false", "/no/such/profiler"])
def test_a_peer_that_fails_is_counted_in_its_cell(monkeypatch, capsys, program):
    peer = Profiler("peer", lambda _: [program])
    assert run_bench(monkeypatch, {"one": Section(run_it, [(OURS, peer)])}) == 0
    assert "| `ours` | 42 | peer | failed |" in capsys.readouterr().out


@pytest.mark.parametrize(("names", "status"), [((), 0), (("absent", "present"), 1)])
def test_a_section_without_its_interpreter_fails_only_if_named(monkeypatch, capsys, names, status):
    sections = {
        "absent": Section(run_it, [(replace(OURS, module="no_such_module"), None)]),
        "present": Section(run_it, [(OURS, None)]),
    }
    assert run_bench(monkeypatch, sections, *names) == status
    printed = capsys.readouterr()
    assert "left out" in printed.err
    assert printed.out.count("| answer |") == 1
