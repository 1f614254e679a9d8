"""Generated code has the names that /tmp/perf-PID.map gives it."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from bench.stacks import names, out_of_order, within
from support import consumers
from support.commands import unshare
from support.dumps import dump_until, frame_names, run_dump
from support.engines import CAKE
from support.nobody import NOBODY, needs_root
from support.targets import (
    PROGRAMS,
    await_samples_in,
    children_of,
    compile_c,
    record,
    running,
    sample,
    script,
    show,
)

SCRIPT = """
function leaf(n) {
    let sum = 0;
    for (let i = 0; i < n; i++) sum += Math.sqrt(i);
    return sum;
}
function compare(a, b) { return leaf(20000 + a) - leaf(20000 + b); }
function rank() { return [3, 1, 2].sort(compare); }
rank();
require("fs").writeSync(1, `ready {"pid": ${process.pid}}\\n`);
for (;;) rank();
"""


@pytest.fixture(scope="module")
def jit_host(tmp_path_factory):
    return compile_c(tmp_path_factory.mktemp("jit") / "jit_host", PROGRAMS / "jit_host.c")


@contextlib.contextmanager
def with_map(command, **options):
    """Like `running`, with the path of the perf map in `.map`, which is removed afterwards."""
    with running(command, **options) as process:
        process.map = Path(f"/tmp/perf-{process.facts['pid']}.map")
        try:
            yield process
        finally:
            process.map.unlink(missing_ok=True)


def lines_for(process, suffix=""):
    return "".join(f"{process.facts[name]:x} 40 {name}{suffix}\n" for name in ("outer", "inner"))


def chain(stackweave, pid, *options):
    """The frames of a sleeping jit_host, from `main` to `stay`."""
    [thread] = dump_until(stackweave, *options, "-p", pid, until=lambda seen: not seen[0]["active"])
    frames = frame_names(thread)
    return frames[frames.index("stay") :][::-1]


@pytest.mark.parametrize("engine", ["pause", "signal"])
def test_the_map_is_read_as_it_grows(stackweave, jit_host, engine):
    profile, done = record(stackweave, "--engine", engine, "--", jit_host, "writes")
    for n in (1, 2):
        expected = ["main", f"outer_{n}", "helper", f"inner_{n}", "spin"]
        assert expected in map(names, profile), show(profile)
    assert "not Python" not in done.stderr


@pytest.mark.parametrize("option", ["--nonblocking", "--no-native"])
def test_it_says_that_c_frames_are_needed(stackweave, jit_host, option):
    with with_map([jit_host, "sleeps"]) as process:
        process.map.write_text(lines_for(process))
        done = run_dump(stackweave, option, "-p", process.pid, status=1)
        assert "only among C frames" in done.stderr


def test_damaged_lines_are_skipped_and_the_latest_name_holds(stackweave, jit_host):
    with with_map([jit_host, "sleeps"]) as process:
        outer, inner = process.facts["outer"], process.facts["inner"]
        lines = [
            f"{outer - 4096:x} 100000 all of it",
            "",
            "no numbers",
            "ffffffffffffffff ffffffffffffffff too much",
            f"0x{outer:x} 0x40 a name with spaces\r",
            f"{inner:x} 40 inner",
            f"{inner:x} 40",
            f"{inner:x} 0 empty",
            f"{inner:x} 40 {'x' * (2**16 - len(f'{inner:x} 40 '))}{inner:x} 40 too long",
            f"{inner:x} 40 not finished ye",
        ]
        process.map.write_text("\n".join(lines))
        expected = ["main", "a name with spaces", "helper", "inner", "stay"]
        assert chain(stackweave, process.pid) == expected
        assert chain(stackweave, process.pid, "--nonblocking", "--native") == expected


def test_a_map_that_is_written_anew_is_read_anew(stackweave, jit_host, tmp_path):
    with with_map([jit_host, "spins"]) as process:
        process.map.write_text(lines_for(process))
        assert '"main": runs\n' in run_dump(stackweave, "-p", process.pid).stdout
        output = tmp_path / "out.svg"
        command = [stackweave, "record", "-o", output, "-r", "500", "-p", str(process.pid)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
            try:
                for suffix in ("_first", "_second_and_longer", "_third"):
                    if suffix == "_third":
                        process.map.unlink()
                    with process.map.open("r+" if process.map.exists() else "w") as file:
                        file.write(lines_for(process, suffix))
                    await_samples_in(stackweave, f"{output}.weave", f"outer{suffix}")
            finally:
                recorder.terminate()


def as_link(path, other):
    other.write_text(path.read_text())
    path.unlink()
    path.symlink_to(other)


def as_pipe(path, _):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize(
    "spoil",
    [
        as_link,
        as_pipe,
        pytest.param(lambda path, _: os.utime(path, (0, 0)), id="older_than_the_process"),
        pytest.param(lambda path, _: os.chown(path, NOBODY, -1), id="not_ours", marks=needs_root),
    ],
)
def test_a_file_that_is_not_the_processs_own_is_ignored(stackweave, jit_host, tmp_path, spoil):
    with with_map([jit_host, "sleeps"]) as process:
        process.map.write_text(lines_for(process))
        assert chain(stackweave, process.pid) == ["main", "outer", "helper", "inner", "stay"]
        spoil(process.map, tmp_path / "other")
        assert "is not Python" in run_dump(stackweave, "-p", process.pid, status=1).stderr


def test_a_container_has_its_own_tmp_and_pid(stackweave, jit_host):
    apart = unshare("--pid", "--fork", "--mount")
    shell = 'exec 3<"$0" && mount -t tmpfs none /tmp && exec /dev/fd/3 sleeps'
    with running([*apart, "sh", "-c", shell, jit_host]) as process:
        (pid,) = children_of(process.pid)
        Path(f"/proc/{pid}/root/tmp/perf-1.map").write_text(lines_for(process))
        assert chain(stackweave, pid) == ["main", "outer", "helper", "inner", "stay"]


@pytest.mark.pythons(min=(3, 12))
def test_cpythons_trampolines_add_no_frames(stackweave, python, layers_library):
    command = script(python, "layer_cake.py", layers_library)
    with with_map([command[0], "-X", "perf", *command[1:]]) as process:
        if not process.map.exists():
            pytest.skip("this build has no trampolines")
        profile = sample(stackweave, process.pid, until=lambda p: within(p, "c_burn").total() > 50)
    assert not out_of_order(profile, CAKE[1:]), show(profile)
    for stack in within(profile, "c_burn"):
        assert not [name for name in names(stack) if name.startswith(("py::", "[gen", "[unw"))]


def test_nodes_functions_are_woven_with_its_builtins(stackweave, tmp_path):
    (tmp_path / "a job.js").write_text(SCRIPT)
    node = consumers.on_path("node")
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"]
    with with_map([node, *flags, "a job.js"], cwd=tmp_path) as process:
        order = ["rank", "Builtin:ArrayPrototypeSort", "compare", "leaf"]
        profile = sample(stackweave, process.pid, until=lambda p: within(p, *order))
    for stack in within(profile, *order):
        assert ("leaf", "a job.js", 2) in stack
        assert "node::Start" in names(stack)
