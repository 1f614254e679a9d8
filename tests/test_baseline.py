"""What was written against a release still works: tests/baseline holds it, and may only grow."""

import json
import re
import subprocess

import pytest

from bench.stacks import names, read_folded, within
from support import package as packages
from support.commands import output_of
from support.dumps import dump_json
from support.interpreters import ROOT
from support.targets import PROGRAMS, attempts, compile_c, running

BASELINE = ROOT / "tests/baseline"
RECORDING = BASELINE / "version-1.weave"
VIEWS = ("flat", "tree", "lines", "threads", "tasks", "memory")


def released(name):
    return json.loads((BASELINE / name).read_text())


@pytest.fixture
def run_c(build, tmp_path):
    """Builds a program against the released headers, and runs it on today's library."""

    def run(name, *arguments):
        flags = ["-g", f"-I{BASELINE}/include", f"-L{build}", f"-Wl,-rpath,{build}"]
        flags += ["-fno-reorder-blocks-and-partition"]  # a cold part has its function's name
        flags += ["-fsanitize=address,undefined"] * packages.is_sanitized(build)
        program = compile_c(tmp_path / name, BASELINE / f"{name}.c", *flags, "-lstackweave")
        subprocess.run([program, *arguments], cwd=tmp_path, check=True)

    return run


def test_a_program_that_records_itself(run_c, reader, tmp_path):
    run_c("profiling", "first.weave", "second")
    first = read_folded(reader.convert(tmp_path / "first.weave", "first.folded", "--idle"))
    assert within(first, "main", "marked").total() == first.total() == 2
    assert within(read_folded(tmp_path / "second"), "main", "marked").total() == 1


def test_a_virtual_machine(run_c, tmp_path):
    run_c("vm", "out.folded")
    stacks = read_folded(tmp_path / "out.folded")
    assert sorted(names(stack)[-2:] for stack in stacks) == [["listed", "leaf"], ["looped", "leaf"]]


def test_a_machine_written_for_vmprof(run_c, reader, tmp_path):
    run_c("vmprof", "out.prof")
    assert any(
        re.search(r"\bjob\b.*;spin", stack) for stack in reader.folded(tmp_path / "out.prof")
    )


@pytest.mark.pythons(names=["2.7", "3.14"])
def test_the_python_package(package, python, tmp_path):
    done = package.run(python.path, BASELINE / "package.py", RECORDING, cwd=tmp_path)
    assert json.loads(done.stdout) == released("package.json")
    done = package.run(python.path, BASELINE / "package_vmprof.py", cwd=tmp_path)
    assert done.stdout == "done\n"


def test_a_recording_of_version_1(reader):
    everything = ["--idle", "--threads", "--internals", "--full-filenames"]
    assert reader.folded(RECORDING, *everything) == released("version-1.json")
    assert reader.said == ""


def flags_of(stackweave):
    """Such as "-p, --pid PID", by command; a word in capitals says that it takes a value."""
    listing = output_of(stackweave, "--help").partition("Commands:")[2].partition("Options:")[0]
    pattern = re.compile(r"^  (?:    )?((?:-\w, )?--[\w-]+(?: [A-Z]{2,}| N\b)?)", re.MULTILINE)
    return {
        command: pattern.findall(output_of(stackweave, command, "--help"))
        for command in re.findall(r"^  (\w+)", listing, re.MULTILINE)
    }


def shape_of(value, path=""):
    """The path and the type of each value that is not null. A tree's levels count as one."""
    if isinstance(value, dict):
        return {
            row
            for key, item in value.items()
            for row in shape_of(item, path if key == "children" else f"{path}.{key}")
        }
    if isinstance(value, list):
        return {row for item in value for row in shape_of(item, path)}
    kinds = {bool: "boolean", int: "number", float: "number", str: "text"}
    return set() if value is None else {f"{path} {kinds[type(value)]}"}


def shapes_of_reports(stackweave):
    commands = {f"report {view}": ["report", RECORDING, view] for view in VIEWS}
    commands |= {
        "jit": ["jit", RECORDING],
        "diff": ["diff", RECORDING, ROOT / "tests/data/version-1.weave"],
    }
    return {
        name: shape_of(json.loads(output_of(stackweave, *words, "--json")))
        for name, words in commands.items()
    }


def lost(name, now):
    then = released(name)
    return {
        key: missing
        for key in now.keys() | then.keys()
        if (missing := set(then.get(key, ())) - set(now.get(key, ())))
    }


def test_every_flag_is_still_there(stackweave):
    assert not lost("flags.json", flags_of(stackweave))


def test_reports_have_every_field_that_they_had(stackweave):
    assert not lost("reports.json", shapes_of_reports(stackweave))


@pytest.mark.pythons(names=["3.14"])
def test_a_dump_has_every_field_that_it_had(stackweave, python):
    command = [python.path, "-B", BASELINE / "stuck.py"]
    with running(command, env={"PYTHONPATH": PROGRAMS}) as target:
        for _ in attempts("the threads and tasks to come to rest"):
            threads = dump_json(stackweave, "-p", target.pid, "--locals", "--async")
            if "deadlock" in str(threads) and "epoll" in str(threads[0]["system_call"]):
                break
    assert not lost("dump.json", {"dump": shape_of(threads)})
