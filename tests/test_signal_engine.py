"""The signal engine gives the same stacks as `pause`, and the program does not notice it."""

import json
import os
import shutil
import subprocess

import pytest

from bench.stacks import Profile, impossible, names, out_of_order, share_error, within
from support.engines import CAKE, assert_never_mixed_up, plugins
from support.interpreters import ROOT
from support.nobody import PYTHON, as_nobody, needs_root
from support.targets import (
    PROGRAMS,
    assert_answers,
    attempts,
    await_ready,
    await_samples_in,
    compile_c,
    record,
    script,
    show,
    started,
)

newest = pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)
oldest_and_newest = pytest.mark.pythons(names=("2.7", "3.10", "3.15", "system-*"))


def inside(profiler, *command, rate=2000, options=()):
    return record(profiler, "--engine", "signal", "-r", rate, *options, "--", *command)


def for_a_while(python, name, *arguments, seconds=0.15):
    """Runs a program that never ends for so much processor time after it is ready."""
    prelude = (
        "import os, runpy, signal, sys; del sys.argv[0];"
        "sys.path[0] = os.path.dirname(sys.argv[0]);"
        "signal.signal(signal.SIGVTALRM, lambda *_: os._exit(0));"
        "import lifecycle;"
        f"lifecycle.ready = lambda **_: signal.setitimer(signal.ITIMER_VIRTUAL, {seconds});"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    return [python.path, "-B", "-c", prelude, PROGRAMS / name, *arguments]


@pytest.mark.slow_tool
def test_the_handler_calls_nothing_unsafe(tmp_path):
    """Links what can be reached from the handler, and looks at what that still lacks."""
    sources = [*ROOT.glob("src/tap/*.c"), *ROOT.glob("src/walk/**/*.c")]
    reachable = tmp_path / "handler.o"
    options = ["-r", "-nostdlib", "-ffunction-sections", "-Wl,--gc-sections,-e,sw_tap_handle"]
    # A virtual machine's callbacks may call these.
    for name in ["add_frame", "read", "name_function", "is_named", "name_code", "hide_code"]:
        options.append(f"-Wl,-u,stackweave_vm_{name}")
    options += ["-I", ROOT / "src", "-I", ROOT / "include", "-fvisibility=hidden"]
    compile_c(reachable, "-D_GNU_SOURCE", *options, *sources, ROOT / "src/api/vm_names.c")
    relocations = subprocess.check_output(["objdump", "-r", reachable], text=True).split()
    undefined = subprocess.check_output(["nm", "-uj", reachable], text=True).split()
    called = set(undefined) & {word.partition("-")[0] for word in relocations}
    assert {"clock_gettime", "strnlen"} <= called
    called -= {"_GLOBAL_OFFSET_TABLE_", "__umoddi3", "__udivdi3"}  # no calls, or arithmetic
    called = {name for name in called if not name.startswith("__aarch64_")}  # atomics
    # signal-safety(7) lists all but the last, which only ends a program that is already broken.
    safe = {"clock_gettime", "memcpy", "memset", "memmove", "strnlen", "strncmp"}
    assert called <= {*safe, "__stack_chk_fail"}


def test_no_stack_is_impossible(stackweave, python):
    profile, _ = inside(stackweave, *for_a_while(python, "two_chains.py"))
    own = Profile()
    for stack, count in within(profile, "alternate").items():
        ours = [frame for frame in stack if frame.file == "two_chains.py"]
        own[tuple(ours)] += count
    assert within(own, "left_4"), show(profile)
    assert within(own, "right_4"), show(profile)
    wrong = impossible(own, PROGRAMS / "two_chains.py")
    assert not wrong, show(wrong)


def test_python_and_c_frames_are_in_their_true_order(stackweave, python, layers_library):
    profile, _ = inside(stackweave, *for_a_while(python, "layer_cake.py", layers_library))
    assert within(profile, "c_burn").total() > 50, show(profile)
    wrong = out_of_order(profile, CAKE[1:])
    assert not wrong, show(wrong)


@oldest_and_newest
def test_recycled_code_objects(stackweave, python):
    profile, _ = inside(stackweave, *script(python, "changing.py", "recycles_code"))
    assert_never_mixed_up(profile, "make_{}", "{}_job")


@newest
def test_recycled_code_objects_in_a_backlog_of_samples(stackweave, python):
    profile, _ = inside(stackweave, *script(python, "changing.py", "holds_up_the_profiler"))
    assert_never_mixed_up(profile, "make_{}", "{}_job")


@newest
def test_libraries_that_take_turns_at_one_address(stackweave, python, tmp_path):
    command = script(python, "changing.py", "swaps_libraries", *plugins(tmp_path))
    assert_never_mixed_up(inside(stackweave, *command)[0], "with_{}", "{}_burn")


@oldest_and_newest
def test_recursion_10000_deep_is_whole(stackweave, python):
    profile, _ = inside(stackweave, *script(python, "changing.py", "recurses", "10000"), rate=200)
    assert within(profile, "bottom")
    for stack in within(profile, "bottom"):
        assert sum(name.endswith("descend") for name in names(stack)) == 10000


@newest
@pytest.mark.parametrize("way", ["forks", "execs", "uses_a_shell", "execs_from_a_thread"])
def test_children_and_new_programs_are_sampled_from_inside(profiler, python, way):
    profile, _ = inside(profiler, *script(python, "family.py", way))
    samples = within(profile, "offspring", "compute")
    assert within(samples, "[C frames not taken]").total() < samples.total() / 2, show(profile)


@newest
@pytest.mark.parametrize("size", [2**12, 2**22], ids=["short", "long"])
def test_time_in_system_calls_goes_to_their_callers(profiler, python, size):
    # Giving it to the next sample outside the kernel instead is over 50 points out.
    command = [python.path, "-B", ROOT / "bench/targets/kernel_work.py", 0.8, size]
    profile, done = inside(profiler, *command, rate=1000)
    facts = json.loads(done.stdout)
    assert share_error(profile, facts["spent"]) < 25
    counted = sum(within(profile, name).total() for name in facts["spent"])
    assert counted == pytest.approx(1000 * facts["seconds"], rel=0.15)


@newest
def test_time_in_page_faults_goes_to_what_caused_them(stackweave, python):
    profile, done = inside(stackweave, *script(python, "phases.py", "faults_pages_in"), rate=1000)
    assert share_error(profile, json.loads(done.stdout)) < 15


@newest
def test_time_that_was_lost_in_bulk_goes_to_no_later_sample(stackweave, python):
    command = script(python, "phases.py", "stops_its_profiler")
    profile, _ = inside(stackweave, *command, rate=5000)
    assert within(profile, "stops_its_profiler")
    assert within(profile, "stops_its_profiler").total() < 5000 * 0.55, show(profile)


@newest
@pytest.mark.parametrize(
    "name",
    [
        "waits",
        "child_ends_beside_epoll",
        "own_timers",
        "own_urgent_signals",
        "large_writes_with_the_gil",
        "blocks_every_signal",
        "waits_for_any_signal",
        "has_a_small_signal_stack",
    ],
)
def test_nothing_is_noticed(profiler, python, hazards_library, name, monkeypatch):
    monkeypatch.setenv("HAZARD_SECONDS", "0.4")
    command = script(python, "hazards.py", name, hazards_library)
    for _ in attempts("a run in which the hazard was sampled"):
        profile, done = inside(profiler, *command, rate=10000)
        assert done.stdout == "0\n"
        if within(profile, name):
            break


@newest
def test_a_thread_whose_signals_go_astray_is_sampled_from_outside(stackweave, python, monkeypatch):
    monkeypatch.setenv("HAZARD_SECONDS", "0.3")
    command = script(python, "hazards.py", "takes_sigurg_unseen", "libc.so.6")
    profile, _ = inside(stackweave, *command, rate=1000)
    assert within(profile, "takes_sigurg_unseen", "compute").total() > 150, show(profile)


@newest
def test_it_is_said_when_threads_mostly_wait_for_a_processor(stackweave, python):
    _, done = inside(stackweave, *script(python, "family.py", "shares_a_processor"), rate=200)
    assert "s for a processor and ran for" in done.stderr


def test_it_survives_malloc_dlopen_fork_and_small_threads(profiler, tmp_path):
    seconds = int(os.environ.get("SW_TURMOIL_SECONDS", "2"))
    program = compile_c(tmp_path / "turmoil", "-pthread", PROGRAMS / "turmoil.c", "-ldl")
    profile, done = inside(profiler, program, seconds, plugins(tmp_path)[0], rate=10000)
    assert done.stdout == "ok\n"
    assert within(profile, "allocates"), show(profile)
    assert within(profile, "loads"), show(profile)


@newest
def test_a_program_without_the_library_is_sampled_from_outside(stackweave, python):
    profile, _ = inside(stackweave, "env", "-i", *script(python, "family.py", "offspring"))
    assert within(profile, "offspring", "compute")


@newest
def test_a_child_built_with_asan_starts(stackweave, python, tmp_path):
    source = tmp_path / "child.c"
    source.write_text("int main(void) { for (volatile int i = 0; i < 9000000; i++) ; }")
    child = compile_c(tmp_path / "child", "-fsanitize=address", source)
    inside(stackweave, *script(python, "family.py", "runs", child))


@newest
def test_the_program_outlives_a_killed_profiler(stackweave, python, tmp_path):
    command = [stackweave, "record", "--engine", "signal", "-o", tmp_path / "out.svg", "--"]
    with started([*command, *script(python, "two_chains.py")]) as profiler:
        pid = await_ready(profiler)["pid"]
        await_samples_in(stackweave, tmp_path / "out.svg.weave", "alternate")
        profiler.kill()
        profiler.wait()
        assert_answers(profiler, pid)


@needs_root
def test_an_ordinary_user_can_use_it(stackweave):
    with as_nobody(stackweave) as (folder, run):
        shutil.copy(stackweave.with_name("libstackweave-tap.so"), folder)
        program = shutil.copy(PROGRAMS / "family.py", folder)
        profile, _ = run("--engine", "signal", "--internals", "--", PYTHON, program, "uses_a_shell")
    assert within(profile, "_PyEval_EvalFrameDefault", "offspring", "compute"), show(profile)


@newest
@needs_root
@pytest.mark.parametrize("call", ["setuid", "setreuid", "setresuid"])
def test_a_process_that_gives_up_root_loses_sight_of_the_others(stackweave, python, call):
    profile, done = inside(stackweave, *script(python, "family.py", "gives_up_root", call))
    assert done.stdout == "True False\n"
    assert within(profile, "gives_up_root", "offspring", "compute"), show(profile)


def test_it_claims_no_higher_rate_than_it_has_whatever_else_it_warns_of(stackweave):
    _, done = inside(stackweave, "sleep", "0.05", rate=1_000_000)
    assert "the program is not Python" in done.stderr
    assert "cannot sample at 1000000 Hz, so it was set to its highest rate" in done.stderr
    assert "(asked 40000)" in done.stderr


def test_it_cannot_attach(stackweave, tmp_path):
    command = [stackweave, "record", "--engine", "signal", "-o", "out.svg", "-p", str(os.getpid())]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "give a command in place of -p" in done.stderr
    assert not list(tmp_path.iterdir())
