"""On every interpreter, the stacks that `record` writes are the ones that the program had."""

import json
import re

import pytest

from bench.stacks import Frame, Profile, impossible, share_error, within
from support import bpf
from support.commands import run
from support.engines import assert_true_order, sample_two_chains
from support.interpreters import ROOT
from support.nobody import needs_root
from support.targets import (
    PROGRAMS,
    attempts,
    compile_c,
    python_frames,
    record,
    running,
    sample,
    script,
    show,
)


def test_the_judge_of_stacks_knows_an_impossible_one(tmp_path):
    source = tmp_path / "a.py"
    source.write_text("def f():\n    g()\ndef g():\n    pass\nf()\n")
    top, f, g = Frame("<module>", "a.py", 5), Frame("f", "a.py", 2), Frame("g", "a.py", 4)
    wrong = [(top, g), (f, g), (top, f._replace(line=1), g)]
    assert impossible(Profile([(top, f, g), *wrong]), source) == Profile(wrong)


def test_pause_reports_no_impossible_stack(stackweave, python):
    _, wrong = sample_two_chains(stackweave, python, "pause")
    assert not wrong, show(wrong)


def test_peek_reports_few_impossible_stacks(stackweave, python):
    # At a true rate of 0.2 %, chance takes 300 samples past this bound once in 600 million.
    profile, wrong = sample_two_chains(stackweave, python, "peek")
    assert wrong.total() <= 0.03 * profile.total(), show(wrong)


def test_peek_keeps_the_line_of_a_call_under_another_name(stackweave, python):
    def enough(profile):
        return within(profile, "work").total() >= 50

    with running(script(python, "aliased_call.py")) as target:
        profile = sample(stackweave, target.pid, "--engine", "peek", until=enough)
    callers = {python_frames(stack)[-2] for stack in within(profile, "work")}
    assert {(frame.name, frame.line) for frame in callers} == {("main", 14)}


@pytest.mark.every_build
def test_python_and_c_frames_alternate_in_their_true_order(stackweave, python, layers_library):
    assert_true_order(stackweave, python, layers_library, "pause")


def test_every_python_stack_begins_with_python(stackweave, python):
    """Also where the interpreter is one static program, and no C frame lies outside it."""
    with running(script(python, "two_chains.py")) as target:
        profile = sample(stackweave, target.pid, until=lambda p: p.total() > 200)
    assert {stack[0].name for stack in profile} == {"<module>"}


@pytest.mark.parametrize("engine", ["pause", "peek"])
@pytest.mark.every_build
def test_frames_and_lines_equal_the_interpreters_traceback(
    stackweave, python, layers_library, engine
):
    def parked(profile, function):
        """Leaves out the moment in which the program is still telling its stacks."""
        return within(profile, function) - within(profile, "tell")

    def enough(profile):
        return all(parked(profile, end).total() >= 20 for end in ("run_here", "sleep_here"))

    with running(script(python, "own_traceback.py", layers_library)) as target:
        profile = sample(stackweave, target.pid, "--idle", "--engine", engine, until=enough)
    for end, state in [("run_here", "running"), ("sleep_here", "sleeping")]:
        expected = [Frame(*entry) for entry in target.facts[state]]
        for stack in parked(profile, end):
            assert python_frames(stack) == expected
    if engine == "pause":
        asleep = within(profile, "sleep_here")
        assert within(asleep, "sleep_here", "c_sleep_forever", "c_doze") == asleep, show(asleep)


@pytest.mark.parametrize(
    ("mode", "counted"),
    [
        ("gil", {"with_gil"}),
        ("cpu", {"with_gil", "without_gil"}),
        ("wall", {"with_gil", "without_gil", "blocked"}),
    ],
    ids=["gil", "cpu", "wall"],
)
@pytest.mark.each_design
def test_each_mode_counts_its_own_threads(stackweave, python, layers_library, mode, counted):
    def enough(profile):
        return all(within(profile, name).total() >= 20 for name in counted)

    with running(script(python, "three_states.py", layers_library)) as target:
        profile = sample(stackweave, target.pid, "--mode", mode, until=enough)
    seen = {name for name in ("with_gil", "without_gil", "blocked") if within(profile, name)}
    assert seen == counted


@pytest.mark.pythons(min=(3, 10), newest=1)
@pytest.mark.parametrize("engine", ["pause", "peek", "bpf"])
def test_sampling_does_not_lock_onto_a_periodic_program(stackweave, python, engine):
    # A sampler that locks on is at least 40 points out. The program measures its own wall time,
    # so time that it loses to other processes is on both sides of the comparison.
    bpf.require(engine)
    command = [python.path, "-B", ROOT / "bench/targets/periodic.py", 1.5]
    profile, done = record(stackweave, "--engine", engine, "--idle", "-r", 1000, "--", *command)
    # Under bpf, where a thread waits for a processor is known less exactly.
    assert share_error(profile, json.loads(done.stdout)["spent"]) < (30 if engine == "bpf" else 20)


@needs_root  # for perf to see a thread in the kernel
@pytest.mark.pythons(free_threaded=False, newest=1)
def test_a_thread_that_is_not_stopped_gets_no_c_stack_of_another_call(stackweave, python):
    def draws(profile, caller):
        return within(profile, caller, "call", "getrandom").total()

    with running(script(python, "one_site.py")) as target:
        profile = sample(
            stackweave,
            target.pid,
            "--engine=pause",
            until=lambda profile: profile.total() > 1500 and draws(profile, "draws"),
        )
    # It can still leave a call and be back in the same one between two of our looks.
    assert draws(profile, "reads") <= 1 + draws(profile, "draws") // 100, show(profile)


@pytest.mark.parametrize("engine", ["pause", "bpf"])
@pytest.mark.pythons(min=(3, 10), newest=1)
def test_the_caller_of_vfork_is_found(stackweave, python, engine):
    """Its return address is in a register, since the child uses the stack."""
    bpf.require(engine)
    code = "import subprocess\nfor _ in range(100): subprocess.call(['/bin/true'])"
    options = ["--engine", engine, "--idle", "--internals", "--no-subprocesses"]
    for _ in attempts("samples in vfork"):
        profile, _ = record(stackweave, *options, python.path, "-c", code)
        waits = Profile({s: n for s, n in profile.items() if s[-1].name.endswith("vfork")})
        if waits:
            break
    assert not within(waits, "[unwinding gap]"), show(waits)


@pytest.mark.parametrize("engine", ["pause", "signal", "bpf"])
@pytest.mark.parametrize("hider", ["c_hides_while_it_runs", "c_hides_while_it_calls"])
@pytest.mark.pythons(names=("2.7", "3.14", "system-*"))
def test_a_zero_for_a_return_address_does_not_end_the_stack(
    stackweave, python, engine, hider, tmp_path
):
    bpf.require(engine)
    if hider == "c_hides_while_it_calls" and python.version < (3, 10):
        pytest.skip("its frames do not say where they lie on the C stack")
    library = compile_c(tmp_path / "libfalse.so", "-shared", "-fPIC", PROGRAMS / "false_end.c")
    command = script(python, "false_end.py", library, hider)
    profile, _ = record(stackweave, "--engine", engine, "--", *command)
    hidden, honest = within(profile, hider), within(profile, "honest", "c_plain")
    # For a few instructions, the return address is in its place.
    assert within(hidden, "[unwinding gap]").total() > 0.9 * hidden.total(), show(hidden)
    assert honest, show(profile)
    assert not within(honest, "[C frames cut]"), show(honest)


@pytest.mark.pythons(newest=1)
def test_two_files_of_one_name_stay_apart(stackweave, python, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "utils.py").write_text("def work(sleep):\n    sleep(0.03)\n")
    code = (
        "import runpy, sys, time\n"
        "for path in sys.argv[1:]: runpy.run_path(path)['work'](time.sleep)"
    )
    paths = [f"{tmp_path}/{name}" for name in ("a/utils.py", "b/utils.py", "a/../a/utils.py")]
    output = tmp_path / "out.folded"
    for _ in attempts("samples in both"):
        run(stackweave, "record", "-io", output, "--no-native", python.path, "-c", code, *paths)
        files = set(re.findall(r";work \((.*?):2\)", output.read_text()))
        if len(files) > 1:
            break
    assert files == {"utils.py", "b/utils.py"}
