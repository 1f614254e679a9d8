"""Whatever befalls the target or the machine, we end in good order and the target is unharmed."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest

from bench.stacks import read_folded, within
from support import bpf
from support.commands import run, unshare
from support.dumps import run_dump
from support.nobody import needs_root
from support.targets import (
    PATIENCE_SECONDS,
    PROGRAMS,
    assert_answers,
    attempts,
    compile_c,
    running,
    script,
)

ROUNDS = int(os.environ.get("SW_FAULT_ROUNDS", "1"))
FEWEST_DESCRIPTORS = 80
newest = pytest.mark.pythons(newest=1)


def engine_of(request):
    bpf.require(request.param)
    return request.param


engine = pytest.fixture(params=["pause", "peek", "signal", "bpf"], name="engine")(engine_of)
outside = pytest.fixture(params=["pause", "peek", "bpf"], name="outside")(engine_of)


@pytest.fixture
def record(stackweave, tmp_path):
    """Returns the finished process. The profile is left in out.folded."""

    def record(engine, *arguments, before=(), **options):
        (tmp_path / "out.folded.weave").unlink(missing_ok=True)
        words = [*before, stackweave, "record", "--engine", engine, "-r", 5000, "-io", "out.folded"]
        options |= {"cwd": tmp_path, "errors": "replace", "timeout": PATIENCE_SECONDS}
        return run(*words, *arguments, status=None, process_group=0, **options)

    return record


def mishap(python, *arguments):
    return [python.path, "-S", PROGRAMS / "mishaps.py", *arguments]


@newest
def test_a_launched_target_is_killed(record, engine, python):
    for seed in range(2 * ROUNDS):
        done = record(engine, *mishap(python, "killed", seed, ""))
        assert done.returncode == 128 + signal.SIGKILL, done.stderr


@newest
def test_an_attached_target_is_killed(stackweave, outside, python, tmp_path):
    chance = random.Random(1)
    for turn in range(2 * ROUNDS):
        with running(script(python, "two_chains.py")) as target:
            words = ["--engine", outside, "-r5000", "-o", f"{turn}.svg", "-p", str(target.pid)]
            with subprocess.Popen(
                [stackweave, "record", *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True
            ) as profiler:
                time.sleep(0.002 * 100 ** chance.random())  # the test's input, not a wait
                target.kill()
                assert target.wait() == -signal.SIGKILL
                said = profiler.communicate(timeout=PATIENCE_SECONDS)[1]
        assert profiler.returncode == 0 or (profiler.returncode, said[:11]) == (1, "stackweave:")
    assert not list(tmp_path.glob("*.weave"))


@newest
def test_any_thread_may_exec(record, engine, python):
    done = record(engine, *mishap(python, "execs", 1, 5 * ROUNDS))
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


@pytest.fixture(scope="session")
def scribbler(tmp_path_factory):
    output = tmp_path_factory.mktemp("scribbler") / "libscribbler.so"
    return compile_c(output, "-shared", "-fPIC", "-Wl,-z,now", PROGRAMS / "scribbler.c")


@pytest.mark.pythons(names=["*"] if ROUNDS > 1 else ["2.7", "3.14"])
def test_the_targets_memory_is_garbage(record, engine, python, scribbler):
    for seed in range(ROUNDS):
        done = record(engine, *mishap(python, "garbage", seed, scribbler))
        assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


def unused_parts(library):
    """Offsets that the program never reads: unwind tables, symbols, DWARF, section headers."""
    rows = subprocess.check_output(["readelf", "-SW", library], text=True).splitlines()
    fields = [row.partition("]")[2].split() for row in rows if "] ." in row]
    places = {row[0]: range(int(row[3], 16), int(row[3], 16) + int(row[4], 16)) for row in fields}
    tail = range(places[".comment"].start, library.stat().st_size)
    return [places[".eh_frame_hdr"], places[".eh_frame"], places[".symtab"], tail, range(40, 48)]


@pytest.fixture(scope="session")
def debuggable(tmp_path_factory):
    output = tmp_path_factory.mktemp("debuggable") / "liblayers.so"
    return compile_c(output, "-g", "-shared", "-fPIC", PROGRAMS / "layers.c")


@newest
def test_a_library_is_damaged(record, python, debuggable, tmp_path):
    chance, parts = random.Random(1), unused_parts(debuggable)
    for turn in range(len(parts) * ROUNDS):
        data, part = bytearray(debuggable.read_bytes()), parts[turn % len(parts)]
        for place in chance.choices(part, k=1 + len(part) // chance.choice([4, 40])):
            data[place] = chance.choice([0, 0x7F, 0x80, 0xFF, chance.randrange(256)])
        (tmp_path / "liblayers.so").write_bytes(data)
        with running(script(python, "layer_cake.py", tmp_path / "liblayers.so")) as target:
            for _ in attempts("the Python frames on both sides of the library"):
                done = record("pause", "-d", 0.03, "-p", target.pid)
                assert done.returncode == 0, done.stderr
                if within(read_folded(tmp_path / "out.folded"), "py_top", "py_between", "py_burn"):
                    break
            assert target.poll() is None


@newest
def test_a_library_is_cut_short_while_we_read_it(stackweave, python, debuggable, tmp_path):
    """What is mapped of a file beyond its end gives SIGBUS."""
    chance, library = random.Random(1), tmp_path / "liblayers.so"
    whole = debuggable.read_bytes()
    kept = unused_parts(debuggable)[3].start
    shutil.copy(debuggable, library)
    with (
        running(script(python, "layer_cake.py", library)) as target,
        open(library, "r+b", 0) as file,
    ):
        for _ in range(2 * ROUNDS):
            os.pwrite(file.fileno(), whole[kept:], kept)
            words = ["--engine=pause", "-d0.3", "-o", tmp_path / "out.svg", "-p", str(target.pid)]
            with subprocess.Popen(
                [stackweave, "record", *words], stderr=subprocess.PIPE
            ) as profiler:
                time.sleep(chance.uniform(0.02, 0.2))  # the test's input, not a wait
                file.truncate(kept)
                said = profiler.communicate(timeout=PATIENCE_SECONDS)[1]
            assert profiler.returncode == 0, said
        assert target.poll() is None


@newest
@needs_root
@pytest.mark.parametrize("free_pages", [0, 1, 3])
def test_the_disk_is_full(record, python, tmp_path, free_pages):
    (tmp_path / "disk").mkdir()
    prelude = (
        f"mount -t tmpfs -o nr_blocks={free_pages + 1} none disk && cd disk && "
        'echo old >out.html && { "$@"; echo "status $?"; cat out.html; }'
    )
    before = [*unshare("--mount"), "sh", "-c", prelude, "sh"]
    done = record("pause", "-o", "out.html", *mishap(python, "execs", 1, 2), before=before)
    assert "No space left on device\n" in done.stderr
    assert done.stdout == ("done\n" if free_pages else "") + "status 1\nold\n"


def few_descriptors(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


@newest
def test_too_few_descriptors_are_named_as_the_cause(stackweave, record, python):
    with running(script(python, "two_chains.py")) as target:
        # With fewer, LeakSanitizer itself hangs.
        for count in range(12, 64, 1 if ROUNDS > 1 else 17):
            limit = {"preexec_fn": few_descriptors(count)}
            for done in (
                record("auto", "-p", target.pid, **limit),
                record("signal", python.path, "-c", "print('ran')", **limit),
                run_dump(stackweave, "-p", target.pid, status=1, **limit),
            ):
                assert (done.returncode, done.stdout) == (1, "")
                assert "ulimit -n" in done.stderr or "Too many open files" in done.stderr
        assert_answers(target)


@newest
def test_few_descriptors_do_for_many_threads_and_libraries(
    record, engine, python, layers_library, tmp_path
):
    copies = [shutil.copy(layers_library, tmp_path / f"{n}.so") for n in range(FEWEST_DESCRIPTORS)]
    command = mishap(python, "crowd", 1, ":".join(map(str, copies)))
    for _ in attempts("a sample of each sleeper"):
        done = record(engine, "-tr200", *command, preexec_fn=few_descriptors(FEWEST_DESCRIPTORS))
        assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
        profile = within(read_folded(tmp_path / "out.folded"), "crowd.<locals>.nap")
        named = within(profile, "c_enter") if engine != "peek" else profile
        assert "could not be read" not in done.stderr
        if len({stack[0] for stack in named}) == len(copies):
            break
