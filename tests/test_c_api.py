"""A program records itself through stackweave.h, and is none the worse for it."""

import os
import subprocess

import pytest

from bench.stacks import names, read_folded, within
from support.commands import run
from support.interpreters import ROOT
from support.package import is_sanitized
from support.targets import PATIENCE_SECONDS, line_of, python_frames, record, script, show

SCENES = ROOT / "tests/drivers/api_scenes.c"


class Stage:
    """Plays scenes in a folder of their own. What the last one printed is in `said`."""

    def __init__(self, build, folder):
        self.build, self.folder, self.said = build, folder / "stage", ""
        self.folder.mkdir()

    def play(self, scene, *more, output="out.folded", status=0, before=(), **options):
        command = [*before, self.build / "api_scenes", scene, output, *more]
        done = run(*command, cwd=self.folder, status=status, timeout=PATIENCE_SECONDS, **options)
        assert done.stderr == ""
        self.said = done.stdout
        path = self.folder / output
        return read_folded(path) if path.is_file() and path.suffix == ".folded" else None

    def printed_profile(self):
        (self.folder.parent / "printed").write_text(self.said)
        return read_folded(self.folder.parent / "printed")

    def files(self):
        return sorted(os.listdir(self.folder))


@pytest.fixture
def stage(build, tmp_path):
    return Stage(build, tmp_path)


@pytest.mark.parametrize("perf", [True, False])
def test_only_the_block_is_recorded(stage, build, perf):
    profile = stage.play("plain", before=() if perf else [build / "without_perf"])
    assert within(profile, "main", "plain", "recorded", "spin"), show(profile)
    assert not within(profile, "unrecorded")
    assert stage.files() == ["out.folded"]
    assert perf or "perf events cannot be had" in stage.said


@pytest.mark.parametrize("name", ["a.weave", "a.pb.gz", "a.speedscope.json", "a.vmprof"])
def test_the_name_chooses_the_format(stage, reader, name):
    stage.play("plain", output=name, umask=0)
    assert any(";recorded " in stack for stack in reader.folded(stage.folder / name))
    assert stage.files() == [name]
    assert (stage.folder / name).stat().st_mode & 0o777 == 0o600


def test_flags_shape_the_stacks(stage):
    threads, full_filenames, no_line_numbers = 1 << 6, 1 << 7, 1 << 9
    stage.play("plain", threads | full_filenames | no_line_numbers)
    text = (stage.folder / "out.folded").read_text()
    assert all(line.startswith("thread ") for line in text.splitlines())
    assert "/tests/drivers/api_scenes.c);spin (" in text


def test_tasks_and_memory_may_be_asked_of_any_program(stage):
    memory, tasks = 1 << 1, 1 << 3
    assert within(stage.play("plain", memory | tasks), "recorded")


def test_a_recording_with_no_frames_to_take_says_so(stage):
    no_native = 1
    assert not stage.play("plain", no_native)
    assert "no interpreter was found" in stage.said


def test_a_descriptor_can_be_the_output(stage):
    stage.play("descriptor", env={**os.environ, "TMPDIR": str(stage.folder)})
    assert within(stage.printed_profile(), "recorded")
    assert stage.files() == []


def test_every_thread_is_recorded_but_ours(stage, reader):
    stage.play("threads", output="out.weave")
    stacks = " ".join(reader.folded(stage.folder / "out.weave", "--mode", "wall"))
    assert "worker" in stacks
    assert "sleeper" in stacks
    assert reader.facts(stage.folder / "out.weave")["threads"] == 3


def test_a_pause_is_left_out_however_short(stage):
    profile = stage.play("pauses")
    assert within(profile, "resumed"), show(profile)
    assert not within(profile, "unrecorded")
    assert not within(profile, "nap")
    # The paused time, about three times as much, must not be owed to the next sample.
    used_ms = int(stage.said.split()[-1]) / 1000
    assert 0 < within(profile, "recorded").total() < 2.5 * used_ms


def test_a_call_takes_one_sample_where_it_stands(stage):
    profile = stage.play("calls")
    assert sorted(
        (stack[-1].name, stack[-1].line, names(stack).count("descend"), count)
        for stack, count in profile.items()
        if len(stack) > 100 or stack[-1].name == "caller"
    ) == [
        ("caller", line_of(SCENES, "in a thread"), 0, 14),
        ("descend", line_of(SCENES, "at the bottom"), 501, 1),
    ]
    assert within(profile, "main", "calls", "descend", "descend", "descend").total() == 3
    assert profile.total() == 17


def test_mistakes_are_named(stage):
    stage.play("mistakes")
    for words in (
        "begin with STACKWEAVE_OPTIONS_INIT",
        "there is no output",
        "both as a path and as a descriptor",
        "'a.what'; choose with the format option from html",
        "unknown format 'what'",
        "unknown mode 'what'",
        "does not have the flags 0x10000000000",
        "from 1 to 1000000",
        "nowhere/a.svg: No such file or directory\nCreate its folder, or choose another place.",
        "/dev/fd/777: Bad file descriptor",
        "already running",
    ):
        assert words in stage.said
    assert stage.files() == ["out.folded"]


def test_samples_are_kept_if_the_output_cannot_be_written(stage, reader):
    stage.play("lost_folder")
    assert f"kept in {stage.folder}/out.folded.weave" in stage.said
    assert "recorded" in " ".join(reader.folded(stage.folder / "out.folded.weave"))
    assert stage.files() == ["out.folded", "out.folded.weave"]


def test_a_file_that_cannot_grow_ends_only_the_recording(stage):
    assert stage.play("full_file") is None
    assert "cannot write out.folded: File too large" in stage.said


def test_starting_and_stopping_leaks_nothing(stage, build):
    """SW_ROUNDS=1000 is the long form. Under ASan, which maps as it likes, its leak check tells."""
    rounds = int(os.environ.get("SW_ROUNDS", "100"))
    stage.play("rounds", rounds)
    mappings, heap_bytes = map(int, stage.said.split()[-2:])
    if not is_sanitized(build):
        assert mappings < 10
        assert heap_bytes < 16 * rounds + 4096
    assert stage.files() == ["out.folded"]


def test_a_program_may_close_every_descriptor_and_move_away(stage):
    assert within(stage.play("closes_all"), "resumed", "spin")


@pytest.mark.parametrize("scene", ["has_handler", "resets_signal"])
def test_a_program_keeps_its_own_use_of_sigurg(stage, scene):
    assert within(stage.play(scene), "resumed", "spin")
    assert "SIGURG" not in stage.said


@pytest.mark.skipif(not os.path.exists("/proc/self/timers"), reason="the kernel lists no timers")
def test_a_program_may_take_sigurg_over(stage):
    assert within(stage.play("takes_over"), "resumed", "spin")
    assert stage.said.count("set a handler for SIGURG") == 1


def test_sigwait_gets_all_the_programs_signals_and_none_of_ours(stage):
    assert stage.play("waits_for_signals")


def test_a_thread_sampled_from_outside_is_not_charged_for_its_wait_for_a_processor(stage):
    samples = sum(stage.play("queues").values())
    assert 0 < samples <= int(stage.said) + 20  # each thread's first tick is rounded up


def test_a_forked_child_is_left_alone_and_can_record_itself(stage, build):
    if is_sanitized(build):
        pytest.skip("a child can inherit a held lock of ASan's allocator")
    parent = stage.play("forks")
    child = read_folded(stage.folder / "child.folded")
    assert within(parent, "recorded")
    assert within(parent, "resumed")
    assert within(child, "in_child")
    assert not within(parent, "in_child") + within(parent + child, "unrecorded")


def test_exec_leaves_the_stream(stage, reader):
    stage.play("runs_exec")
    assert stage.said == "done\n"
    assert stage.files() == ["out.folded.weave"]
    assert "recorded" in " ".join(reader.folded(stage.folder / "out.folded.weave"))


def test_exit_writes_the_output(stage):
    assert within(stage.play("exits", status=7), "recorded")
    assert stage.files() == ["out.folded"]


def test_the_process_ends_with_the_programs_last_thread(stage):
    assert within(stage.play("ends_its_threads"), "outlive", "recorded")
    assert stage.said == "done"


def test_no_right_to_trace_is_needed(stage):
    stage.play("drops_rights", env={**os.environ, "TMPDIR": "/tmp"})
    assert within(stage.printed_profile(), "worker", "recorded", "spin")


def test_any_thread_may_call_anything(stage):
    stage.play("crowd", 100)
    assert stage.files() == ["out.folded"]


def test_it_works_under_record(stackweave, build, tmp_path):
    own = tmp_path / "own.folded"
    outer, _ = record(stackweave, "--engine", "signal", "--", build / "api_scenes", "plain", own)
    assert within(outer, "recorded", "spin")
    assert within(read_folded(own), "recorded", "spin")


@pytest.mark.each_design
def test_python_is_found_in_its_own_process(build, python, tmp_path):
    if is_sanitized(build):
        pytest.skip("the interpreters have no sanitizer's runtime")
    output = tmp_path / "out.folded"
    subprocess.run(script(python, "api_block.py", build / "libstackweave.so", output), check=True)
    profile = read_folded(output)
    assert within(profile, "<module>", "inside", "spin"), show(profile)
    assert within(profile, "waits")
    assert not within(profile, "outside")
    marks = within(profile, "marks")
    assert marks.total() == 3
    assert all(names(python_frames(stack)) == ["<module>", "marks"] for stack in marks)
    assert all("ffi" in stack[-1].name + stack[-1].file for stack in marks)
