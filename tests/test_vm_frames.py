"""The VM layer's threads, frames and lines, against what each interpreter says of itself."""

import itertools
import subprocess

import pytest

from support.targets import PROGRAMS
from support.thoroughness import THOROUGH
from support.vm import scenes, system_call

ANCHOR_NONE, ANCHOR_STACK, ANCHOR_REGISTER = range(3)
FUTEX = 202


def check_anchors(python, stack, report):
    assert stack.frames[-1].anchor_kind != ANCHOR_NONE
    if python.version < (3, 11):
        assert {frame.anchor_kind for frame in stack.frames} == {ANCHOR_REGISTER}
        return
    anchors = [frame.anchor for frame in stack.frames if frame.anchor_kind == ANCHOR_STACK]
    assert anchors == sorted(set(anchors))
    assert report["sp"] < anchors[0] <= anchors[-1] < report["sp"] + (1 << 20)


def check_stops(python, target):
    for probe, report in target.stops():
        stack = probe.stack(report["tid"])
        assert stack.shown == report["frames"]
        assert not stack.holds_lock
        check_anchors(python, stack, report)
        assert probe.peek(report["tid"]).shown == report["frames"]


@pytest.mark.every_build
def test_frames_equal_the_interpreters_own(build, python):
    names = [
        "methods",
        "generators",
        "callbacks",
        "threads",
        "names",
        "long_function",
        "deep",
        "forked",
    ]
    with scenes(build, python, *names) as target:
        check_stops(python, target)


def test_recycled_code_is_never_misnamed(build, python):
    with scenes(build, python, "recycled") as target:
        check_stops(python, target)


def test_the_running_greenlet_is_shown(build, python):
    if not python.has("greenlet"):
        pytest.skip("needs greenlet")
    with scenes(build, python, "greenlets") as target:
        check_stops(python, target)


@pytest.fixture(scope="module")
def visitor_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("visitor") / "visitor.so"
    command = ["cc", "-shared", "-fPIC", "-pthread", PROGRAMS / "vm_visitor.c", "-o", library]
    subprocess.run(command, check=True)
    return library


def test_a_c_thread_is_followed_from_one_thread_state_to_the_next(build, python, visitor_library):
    with scenes(build, python, "visitor", visitor_library) as target:
        check_stops(python, target)


@pytest.mark.pythons(min=(3, 11), newest=2)
def test_a_callback_begins_a_new_run_of_frames(build, python):
    with scenes(build, python, "callbacks") as target:
        probe, report = next(target.stops())
        frames = probe.stack(report["tid"]).frames
    assert [(frame.name, frame.anchor_kind) for frame in frames] == [
        ("stop", ANCHOR_STACK),
        ("callbacks", ANCHOR_NONE),
        ("<module>", ANCHOR_STACK),
    ]


@pytest.mark.pythons(newest=1)
def test_a_stack_that_does_not_fit_keeps_both_ends(build, python):
    with scenes(build, python, "deep") as target:
        for probe, report in target.stops():
            frames = report["frames"]
            for capacity in 2, 7, 100, len(frames) - 1:
                stack = probe.stack(report["tid"], capacity)
                assert stack.cut_at == capacity // 2
                assert stack.shown == frames[: stack.cut_at] + frames[stack.cut_at - capacity :]
            assert probe.stack(report["tid"], len(frames)).cut_at == 0


@pytest.mark.pythons(min=(3, 4), newest=2)
def test_a_lone_surrogate_becomes_a_replacement_character(build, python):
    with scenes(build, python, "surrogate") as target:
        for probe, report in target.stops():
            assert probe.stack(report["tid"]).frames[1].file == "bad\ufffd.py"


def test_threads_have_the_names_that_threading_gives(build, python):
    with scenes(build, python, "thread_names") as target:
        names = [probe.ask("name", report["tid"])[0][0] for probe, report in target.stops()]
    assert names == ["wörker 🐍", "関 🐍", "renamed", "MainThread"]


def test_reads_do_not_grow_with_the_number_of_threads(build, python):
    with scenes(build, python, "crowd") as target:
        for probe, report in target.stops():
            assert probe.stack(report["tid"]).shown[0][0] == "crowd"
            probe.ask("name", report["tid"])
            for name, tid in itertools.islice(report["tids"].items(), 0, None, 10):
                ((found, reads),) = probe.ask("name", tid)
                assert found == name
                assert int(reads) < 60
            stack = probe.stack(report["foreign"])
            assert stack.outcome == "foreign"
            assert stack.reads < 10


@pytest.mark.pythons(free_threaded=False)
def test_the_gil_has_a_holder_and_a_waiter(build, python):
    with scenes(build, python, "gil") as target:
        for probe, report in target.stops():
            futex = system_call(report["pid"], report["waiter"], FUTEX)[0]
            assert probe.stack(report["tid"]).holds_lock
            assert not probe.stack(report["waiter"]).holds_lock
            assert probe.says("lock", futex)


def test_an_ordinary_lock_is_not_the_gil(build, python):
    with scenes(build, python, "threads") as target:
        probe, report = next(target.stops())
        # On its way into join(), the main thread may still wait for the GIL.
        futexes = (system_call(report["pid"], report["pid"], FUTEX)[0] for _ in range(100000))
        assert not all(probe.says("lock", futex) for futex in futexes)


@pytest.mark.pythons(free_threaded=True)
def test_without_a_gil_every_attached_thread_holds_the_lock(build, python):
    with scenes(build, python, "gil") as target:
        for probe, report in target.stops():
            assert probe.stack(report["tid"]).holds_lock
            assert any(probe.peek(report["waiter"]).holds_lock for _ in range(100000))


@pytest.mark.pythons(min=(3, 8))
def test_a_subinterpreter_continues_the_stack_of_its_thread(build, python):
    file = "<script>" if python.version >= (3, 14) else "<string>"
    inner = [["inner", file, 4], ["<module>", file, 5]]
    with scenes(build, python, "subinterpreter") as target:
        for probe, report in target.stops():
            stack = probe.stack(report["tid"])
            is_inside = report["frames"][0][0].endswith("enter")
            assert stack.shown == inner * is_inside + report["frames"]
            check_anchors(python, stack, report)
            if report["tid"] != report["pid"]:
                assert inner[0] not in probe.stack(report["pid"]).shown


def is_possible(frames):
    """Whether busy.py can have these frames, outermost first."""
    chain = {12: "a", 13: "b"}.get(frames[0][2])
    return all(name == f"{chain}{depth}" for depth, (name, _, _) in enumerate(frames[1:]))


@pytest.mark.pythons(min=(3, 11))
def test_a_running_thread_gives_stacks_that_can_exist(build, python):
    with scenes(build, python, "busy") as target:
        report = target.report()
        probe = target.probe(report["pid"])
        stacks = []
        while len(stacks) < 1000:
            frames = [frame for frame in probe.peek(report["tid"]).shown if frame[1] == "busy.py"]
            stacks += [frames[::-1]] if frames else []
    assert sum(not is_possible(frames) for frames in stacks) < len(stacks) / 20


def test_lines_agree_with_the_interpreter_over_its_standard_library(build, python):
    """Takes every thirtieth file, or all of them if SW_THOROUGH is set."""
    step = "1" if THOROUGH else "30"
    listing = subprocess.check_output(
        [python.path, PROGRAMS / "vm_line_tables.py", step], text=True
    )
    cases = [line.split("|") for line in listing.splitlines()]
    commands = "".join(f"lines {table}\n" for table, _ in cases)
    with scenes(build, python, "methods") as target:
        command = [build / "vm_probe", str(target.report()["pid"])]
        answers = subprocess.check_output(command, input=commands, text=True)
    assert len(cases) > 100
    assert answers.split("\n\n")[1:-1] == [lines for _, lines in cases]
