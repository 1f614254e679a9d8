"""Code that is replaced keeps its own name, and stacks past a limit keep both of their ends."""

import shutil

import pytest

from bench.stacks import Frame, names, within
from support.commands import unshare
from support.engines import assert_never_mixed_up, plugins
from support.nobody import PYTHON, as_nobody, needs_root
from support.targets import PROGRAMS, record, script, show
from support.thoroughness import thorough

newest = pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)


def changing(stackweave, python, *arguments, rate=1000, prefix=(), engine="pause"):
    command = [*prefix, *script(python, "changing.py", *arguments)]
    return record(stackweave, "--engine", engine, "-r", rate, "--", *command)[0]


@pytest.mark.each_design
def test_recycled_code_objects(stackweave, python):
    assert_never_mixed_up(changing(stackweave, python, "recycles_code"), "make_{}", "{}_job")


@newest
def test_libraries_that_take_turns_at_one_address(stackweave, python, tmp_path):
    profile = changing(stackweave, python, "swaps_libraries", *plugins(tmp_path))
    assert_never_mixed_up(profile, "with_{}", "{}_burn")


@newest
@thorough
def test_a_library_that_is_swapped_while_the_profiler_is_stopped(stackweave, python, tmp_path):
    profile = changing(stackweave, python, "swaps_behind_the_profilers_back", *plugins(tmp_path))
    assert_never_mixed_up(profile, "with_{}", "{}_burn")


def assert_only_first(profile):
    assert within(profile, "run_plugin", "first_burn"), show(profile)
    assert not within(profile, "other_burn")


@newest
def test_a_library_replaced_on_disk(stackweave, python, tmp_path):
    assert_only_first(changing(stackweave, python, "replaces_its_library", *plugins(tmp_path)))


@needs_root
def test_a_library_replaced_on_disk_is_read_from_memory_by_an_ordinary_user(stackweave):
    with as_nobody(stackweave) as (folder, run):
        shutil.copy(PROGRAMS / "family.py", folder)
        program = shutil.copy(PROGRAMS / "changing.py", folder)
        profile, _ = run("--", PYTHON, program, "replaces_its_library", *plugins(folder))
    assert_only_first(profile)


@newest
@needs_root
def test_a_library_in_another_mount_namespace(stackweave, python, tmp_path):
    arguments = ["mounts_its_library", *plugins(tmp_path)]
    assert_only_first(changing(stackweave, python, *arguments, prefix=unshare("--mount")))


@pytest.mark.pythons(names=("2.7", "3.11", "3.14"))
def test_recursion_10000_deep_is_whole(stackweave, python):
    samples = within(changing(stackweave, python, "recurses", "10000", rate=50), "bottom")
    assert samples
    for stack in samples:
        own = [name.rpartition(".")[2] for name in names(stack)]
        assert own.count("descend") == 10000
        assert own.index("top") < own.index("descend")


@newest
def test_recursion_past_the_limit_keeps_both_ends(stackweave, python):
    samples = within(changing(stackweave, python, "recurses", "30000", rate=50), "bottom")
    assert samples
    top = "on_a_large_stack.<locals>.top"
    assert samples == within(samples, top, "descend", "[frames cut]", "descend", "bottom")


@pytest.mark.each_design
def test_a_c_stack_larger_than_the_copy_keeps_both_ends(stackweave, python, tmp_path):
    profile = changing(stackweave, python, "recurses_in_c", plugins(tmp_path)[0], rate=100)
    samples = within(profile, "bottom") - within(profile, "[C frames not taken]")
    assert samples
    top = "on_a_large_stack.<locals>.top" if python.version >= (3, 11) else "top"
    assert samples == within(samples, top, "c_descend", "[C frames cut]", "c_descend", "bottom")


@newest
@pytest.mark.parametrize("engine", ["pause", "auto"])
def test_a_signal_handler_on_its_own_stack_follows_what_it_interrupted(
    stackweave, python, tmp_path, engine
):
    profile = changing(stackweave, python, "handles_a_signal", plugins(tmp_path)[0], engine=engine)
    assert within(profile, "handles_a_signal", "c_raise_on_own_stack", "first_burn"), show(profile)


@pytest.mark.each_design
def test_a_function_of_10000_lines(stackweave, python):
    samples = within(changing(stackweave, python, "has_a_long_function"), "long_one", "compute")
    assert samples
    assert all(Frame("long_one", "long.py", 10000) in stack for stack in samples)
