"""Child processes and threads are followed, however they start and end."""

import shutil

import pytest

from bench.stacks import Profile, names, within
from support.commands import unshare
from support.nobody import PYTHON, as_nobody, needs_root
from support.targets import (
    PROGRAMS,
    compile_c,
    record,
    running,
    sample,
    script,
    show,
)

newest = pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)


def family(profiler, python, *arguments, options=()):
    return record(profiler, *options, "--", *script(python, "family.py", *arguments))[0]


def test_forked_grandchildren_keep_the_stack_that_they_inherit(stackweave, python):
    profile = family(stackweave, python, "forks")
    assert within(profile, "forks", "offspring", "compute"), show(profile)
    assert within(profile, "offspring") == within(profile, "forks", "offspring")


@pytest.mark.each_design
def test_a_program_is_followed_through_exec(stackweave, python):
    profile = family(stackweave, python, "execs")
    assert within(profile, "execs", "compute"), show(profile)
    assert within(profile, "offspring", "compute"), show(profile)
    assert not within(profile, "execs", "offspring")


@newest
@pytest.mark.parametrize("engine", ["pause", "peek"])
@pytest.mark.parametrize(
    "way", ["spawns", "uses_posix_spawn", "uses_a_shell", "uses_a_pool", "execs_from_a_thread"]
)
def test_fresh_interpreters_are_followed(stackweave, python, way, engine):
    profile = family(stackweave, python, way, options=["--engine", engine])
    assert within(profile, "offspring", "compute"), show(profile)
    assert not within(profile, way, "offspring")


@newest
def test_exec_among_threads_that_are_being_stopped_goes_through(stackweave, python):
    assert within(family(stackweave, python, "execs_among_busy_threads", "10"), "offspring")


@newest
def test_a_process_is_followed_after_its_first_thread_has_ended(stackweave, python):
    assert within(family(stackweave, python, "outlives_its_first_thread"), "offspring", "compute")


@newest
def test_a_daemon_is_followed(stackweave, python):
    profile = family(stackweave, python, "daemonizes", options=["-r", 50])
    assert within(profile, "daemonizes", "offspring"), show(profile)


@newest
def test_a_daemon_is_followed_when_the_program_that_it_came_from_has_ended(stackweave, python):
    profile = family(stackweave, python, "starts_a_daemon", options=["-r", 50])
    assert within(profile, "leaves_a_daemon", "offspring"), show(profile)


@newest
def test_it_is_said_when_a_fork_outlives_the_recording(stackweave, python):
    _, done = record(stackweave, "--", *script(python, "family.py", "leaves_a_fork"))
    assert "a fork of it runs on" in done.stderr
    _, done = record(stackweave, "--", *script(python, "family.py", "forks"))
    assert "runs on" not in done.stderr


@newest
@pytest.mark.parametrize("engine", ["pause", "signal"])
def test_a_child_forked_by_c_code_has_python_frames_at_once(stackweave, python, engine):
    profile = family(stackweave, python, "forks_from_c", options=["--engine", engine, "-t"])
    children = Profile(
        {stack: n for stack, n in profile.items() if stack[1].name.startswith("process")}
    )
    assert within(children, "compute").total() > 0.8 * children.total(), show(children)


@newest
def test_a_job_that_a_shell_leaves_behind_is_followed(stackweave, python):
    profile = family(stackweave, python, "backgrounds", options=["-r", 200])
    assert within(profile, "offspring", "compute"), show(profile)


@newest
def test_orphans_are_followed_when_attached(stackweave, python):
    with running(script(python, "family.py", "keeps_backgrounding")) as target:
        profile = sample(stackweave, target.pid, "-s", until=lambda p: within(p, "offspring"))
    assert not within(profile, "backgrounds", "offspring")


@newest
def test_the_orphans_of_another_process_are_left_alone(stackweave, python):
    with running(script(python, "family.py", "has_a_sibling_with_orphans")) as target:
        profile, _ = record(stackweave, "-p", target.facts["pid"], "-s", "--idle", "-d", 0.6)
    assert within(profile, "has_a_sibling_with_orphans") == profile, show(profile)


@newest
def test_children_can_be_left_out(stackweave, python):
    profile = family(stackweave, python, "spawns", options=["--no-subprocesses", "--idle"])
    assert within(profile, "spawns")
    assert not within(profile, "offspring")


@newest
def test_python_is_found_behind_a_shell_wrapper(profiler, python):
    command = ["sh", "-c", '"$@"; exit', "sh", *script(python, "family.py", "offspring")]
    assert within(record(profiler, "--", *command)[0], "offspring", "compute")


@newest
def test_children_that_exist_already_are_attached_with_s(stackweave, python):
    with running(script(python, "family.py", "has_a_child_already")) as target:
        alone, _ = record(stackweave, "-p", target.pid, "-d", 0.1, "--idle")
        both = sample(stackweave, target.pid, "-s", until=lambda p: within(p, "offspring"))
    assert not within(alone, "offspring")
    owners = {stack[1].name.partition(":")[0] for stack in within(both, "offspring")}
    assert owners == {f"process {target.facts['pid']}"}


@newest
@needs_root
def test_a_child_that_is_not_python_gets_native_stacks(stackweave, python, tmp_path):
    child = compile_c(tmp_path / "child", PROGRAMS / "plugin.c")
    profile = family(stackweave, python, "runs", child)
    assert within(profile, "main", "first_burn"), show(profile)


@newest
def test_a_sleeping_child_that_is_not_python_gets_native_stacks(profiler, python):
    profile = family(profiler, python, "runs", "sleep", "0.3", options=["--idle"])
    assert any("sleep 0.3" in stack[0].name and "nanosleep" in stack[-1].name for stack in profile)


@newest
def test_threads_that_sleep_wake_and_end(profiler, python):
    profile = family(profiler, python, "crowd", options=["--idle", "--threads"])
    assert len({stack[0].name for stack in within(profile, "parked")}) == 150
    assert len({stack[0].name for stack in within(profile, "brief", "compute")}) >= 10
    assert {stack[0].name.partition(": ")[2] for stack in within(profile, "woken", "compute")} == {
        "late riser"
    }
    for stack in profile:
        assert len({"crowd", "parked", "woken", "brief"} & set(names(stack))) <= 1


@newest
def test_short_runs_among_many_sleepers_are_seen(profiler, python):
    profile = family(profiler, python, "relay", options=["--threads"])
    assert len({stack[0].name for stack in within(profile, "takes_a_turn", "compute")}) > 75


@newest
@needs_root
def test_a_target_in_another_pid_namespace(stackweave, python):
    command = [*unshare("--pid", "--fork", "--mount-proc"), *script(python, "family.py", "crowd")]
    profile, _ = record(stackweave, "--threads", "--", *command)
    assert within(profile, "woken", "compute"), show(profile)


@needs_root
def test_an_ordinary_user_profiles_what_they_launch(stackweave):
    with as_nobody(stackweave) as (folder, run):
        program = shutil.copy(PROGRAMS / "family.py", folder)
        profile, _ = run("--internals", "--", PYTHON, program, "uses_a_shell")
    assert within(profile, "_PyEval_EvalFrameDefault", "offspring", "compute"), show(profile)
