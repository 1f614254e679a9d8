"""`dump --core` finds a core's files, marks its crash, and says what is wrong with one."""

import gzip
import json
import os
import random
import re
import shutil
import signal
import struct
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support.commands import output_and_peak_kib, unshare
from support.cores import MAKERS, allow_core, gcore, kernel_core, small
from support.dumps import all_sleep, by_name, dump_json, dump_until, frame_names, run_dump
from support.nobody import needs_root
from support.targets import compile_c, running, script, started

newest = pytest.mark.pythons(free_threaded=False, newest=1)
some = pytest.mark.pythons(names=["2.7", "3.14", "system-*"])

PT_LOAD = 1
HEADER_SIZE = 64 if sys.maxsize > 2**32 else 52
# Its type, offset, address and size in the file.
PROGRAM_HEADER = struct.Struct("<I4xQQ8xQ16x" if sys.maxsize > 2**32 else "<III4xI12x")


def stacks(threads):
    return {thread["os_thread_id"]: thread["frames"] for thread in threads}


def core_of(stackweave, command, folder, maker=kernel_core):
    """Returns a core of the scene in which all threads sleep, and its threads as they lived."""
    with running(small(command), cwd=folder) as target:
        live = dump_until(stackweave, "-p", target.pid, until=all_sleep)
        return maker(target, folder), live


def asleep(python, library):
    return script(python, "dump_scenes.py", "asleep", library)


def segments(core):
    """Those that hold memory, as (offset, address, size)."""
    with open(core, "rb") as file:
        (count,) = struct.unpack_from("<H", file.read(HEADER_SIZE), HEADER_SIZE - 8)
        table = PROGRAM_HEADER.iter_unpack(file.read(count * PROGRAM_HEADER.size))
        return [row[1:] for row in table if row[0] == PT_LOAD and row[3]]


@some
@pytest.mark.parametrize("maker", MAKERS)
def test_a_core_has_the_stacks_of_its_process(stackweave, python, layers_library, tmp_path, maker):
    core, live = core_of(stackweave, asleep(python, layers_library), tmp_path, MAKERS[maker])
    dead = dump_json(stackweave, "-c", core)
    assert stacks(dead) == stacks(live)
    assert all_sleep(dead)
    sent = {"number": signal.SIGABRT, "name": "SIGABRT", "address": None, "sender": os.getpid()}
    assert [t["signal"] for t in dead if t["signal"]] == [sent] * (maker == "kernel")
    assert run_dump(stackweave, "-c", core).stderr == ""


def crash(python, library, folder, *flags):
    command = script(python, "dump_scenes.py", "crashing", library)
    with running(small([command[0], *flags, *command[1:]]), cwd=folder) as target:
        allow_core(target)
        target.send_signal(signal.SIGUSR2)
        assert target.wait() == -signal.SIGSEGV
    (core,) = folder.glob("core*")
    return core


@some
def test_the_thread_that_crashed_comes_first(stackweave, python, layers_library, tmp_path):
    core = crash(python, layers_library, tmp_path)
    crasher, main = dump_json(stackweave, "-c", core)
    assert crasher["signal"] == {"number": 11, "name": "SIGSEGV", "address": 0x1234, "sender": None}
    assert (main["thread_name"], main["signal"]) == ("MainThread", None)
    wanted = ["c_middle", "c_enter", "crash"]
    assert [name for name in frame_names(crasher) if name in wanted] == wanted
    heading = '"crasher": crashed with SIGSEGV at address 0x1234, holds the GIL\n'
    assert heading in run_dump(stackweave, "-c", core).stdout


@newest
def test_a_crash_is_seen_through_faulthandler(stackweave, python, tmp_path):
    """Its handler runs on a stack of its own, and sends the signal again."""
    code = (
        "import ctypes, resource\n"
        "def bad(): ctypes.string_at(8)\n"
        "print('ready {}', flush=True)\n"
        "while not resource.getrlimit(resource.RLIMIT_CORE)[0]: pass\n"
        "bad()"
    )
    without_cores = ["sh", "-c", 'ulimit -Sc 0; exec "$@"', "sh"]
    command = [*without_cores, python.path, "-Xfaulthandler", "-c", code]
    with running(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as target:
        allow_core(target)
        target.wait()
    (thread,) = dump_json(stackweave, "-c", *tmp_path.glob("core*"))
    names = frame_names(thread)
    modules = [
        os.path.basename(frame["module"] or "").partition(".")[0] for frame in thread["frames"]
    ]
    assert thread["signal"]["name"] == "SIGSEGV"
    assert frame_names(thread, "marker") == []
    assert names.index("raise") < modules.index("libffi") < names.index("bad")


@newest
def test_a_library_is_known_by_its_build_id(stackweave, python, layers_library, tmp_path):
    for name in ("lib", "flat"):
        (tmp_path / name).mkdir()
    library = shutil.copy(layers_library, tmp_path / "lib")
    core, live = core_of(stackweave, asleep(python, library), tmp_path)
    moved = shutil.move(library, tmp_path / "flat")
    assert f"{library} is missing" in run_dump(stackweave, "-c", core).stderr

    source = tmp_path / "other.c"
    source.write_text("void impostor(void) { for (;;) ; }")
    compile_c(library, "-shared", "-fPIC", source)
    done = run_dump(stackweave, "-c", core)
    assert f"{library} is another build now" in done.stderr
    assert "impostor" not in done.stdout
    woven = by_name(dump_json(stackweave, "-c", core))["woven"]
    assert frame_names(woven, "python") == frame_names(by_name(live)["woven"], "python")

    folders = f"/nowhere::{tmp_path}/lib:{tmp_path}/flat"
    assert stacks(dump_json(stackweave, "-c", core, "--libraries", folders)) == stacks(live)
    root = tmp_path / "root"
    (root / str(tmp_path / "lib")[1:]).mkdir(parents=True)
    shutil.move(moved, root / library[1:])
    assert stacks(dump_json(stackweave, "-c", core, "--libraries", root)) == stacks(live)


@pytest.mark.pythons(names=["system-*"], newest=1)
def test_a_program_that_has_moved_is_asked_for(stackweave, python, layers_library, tmp_path):
    if "libpython" in subprocess.check_output(["ldd", python.path], text=True):
        pytest.skip("this interpreter is in a library")
    program = shutil.copy(python.path, tmp_path / "python3")
    core, live = core_of(stackweave, [program, *asleep(python, layers_library)[1:]], tmp_path)
    os.rename(program, tmp_path / "renamed")
    message = run_dump(stackweave, "-c", core, status=1).stderr
    assert re.fullmatch(rf".*{program} is missing.*--executable.*\n", message)
    wrong = run_dump(stackweave, "-c", core, "--executable", shutil.which("sh"), status=1)
    assert "is not the same build" in wrong.stderr
    dead = dump_json(stackweave, "-c", core, "--executable", tmp_path / "renamed")
    assert [frame_names(t, "python") for t in dead] == [frame_names(t, "python") for t in live]


@pytest.mark.pythons(min=(3, 13), free_threaded=False, newest=1)
def test_a_cut_off_core_gives_what_it_has(stackweave, python, layers_library, tmp_path):
    core, live = core_of(stackweave, asleep(python, layers_library), tmp_path)
    main_stack = max(row for row in segments(core) if row[1] < 1 << 47 and row[2] > 65536)
    os.truncate(core, main_stack[0])
    assert re.search(
        r"is cut off at [\d,]+ of [\d,]+ bytes", run_dump(stackweave, "-c", core).stderr
    )
    dead = by_name(dump_json(stackweave, "-c", core))
    assert dead["woven"]["frames"] == by_name(live)["woven"]["frames"]
    assert frame_names(dead["MainThread"], "python")[:2] == ["read_forever", "asleep"]
    assert "[frames cut]" in frame_names(dead["MainThread"])
    for size in sorted([*random.Random(1).sample(range(main_stack[0]), 6), 4000, 500, 30])[::-1]:
        os.truncate(core, size)
        done = subprocess.run([stackweave, "dump", "-lc", core], capture_output=True, check=False)
        assert done.returncode in (0, 1)
        assert b"is cut off" in done.stderr


@pytest.mark.pythons(names=["2.7"])
def test_a_cut_off_core_does_not_guess_who_had_the_gil(stackweave, python, tmp_path):
    """This interpreter is a library, so its data comes late in the file."""
    code = "import os\ndef spin():\n while 1: pass\nos.write(1, b'ready {}\\n'); spin()"
    with running(small([python.path, "-c", code]), cwd=tmp_path) as target:
        dump_until(
            stackweave, "-p", target.pid, until=lambda found: "spin" in frame_names(found[0])
        )
        core = kernel_core(target, tmp_path)
    states = set()
    for offset, _, _ in sorted(segments(core))[::-8]:
        os.truncate(core, offset)
        done = subprocess.run([stackweave, "dump", "-jc", core], capture_output=True, check=False)
        states |= {(t["state"], t["owns_gil"]) for t in json.loads(done.stdout or "[]")}
    assert states - {("gil", True)} == {("unknown", False)}


@newest
def test_damage_anywhere_does_no_harm(stackweave, python, layers_library, tmp_path):
    core, _ = core_of(stackweave, asleep(python, layers_library), tmp_path)
    ends = [2000, segments(core)[0][0], core.stat().st_size]
    chance = random.Random(2)
    with open(core, "r+b", buffering=0) as file:
        for turn in range(18):
            end = ends[turn % 3]
            places = [chance.randrange(16, end - 8) & ~7 for _ in range(end // 2000)]
            saved = [(place, os.pread(file.fileno(), 8, place)) for place in places]
            for place in places:
                word = chance.choice([0, 1, 2**63, 2**64 - 1, chance.getrandbits(47)])
                os.pwrite(file.fileno(), struct.pack("<Q", word), place)
            command = [stackweave, "dump", "--async", "-lc", core]
            done = subprocess.run(command, capture_output=True, timeout=60, check=False)
            assert done.returncode == 0 or (done.returncode, done.stdout) == (1, b""), done.stderr
            for place, word in saved:
                os.pwrite(file.fileno(), word, place)


def test_what_is_no_core_of_python_gets_one_line(stackweave, tmp_path):
    def refusal(path, content=None):
        if content is not None:
            path.write_bytes(content)
        done = run_dump(stackweave, "-c", path, status=1)
        assert (done.stdout, done.stderr.count("\n")) == ("", 1)
        assert str(path) in done.stderr
        return done.stderr

    other = tmp_path / "other"
    assert "No such file" in refusal(other)
    assert "is a folder" in refusal(tmp_path)
    assert "is empty" in refusal(other, b"")
    assert "is not a core file" in refusal(other, b"Traceback (most recent call last):\n" * 9)
    assert "gunzip" in refusal(other, gzip.compress(b"core"))
    assert "is a program" in refusal(stackweave)
    os.mkfifo(tmp_path / "fifo")
    assert "not a regular file" in refusal(tmp_path / "fifo")
    with started(["sh", "-c", "echo; while :; do :; done"], cwd=tmp_path) as target:
        target.stdout.readline()
        core = kernel_core(target, tmp_path)
    assert "which is not Python" in refusal(core)
    content = core.read_bytes()
    assert "another kind of machine" in refusal(other, content[:18] + b"\xb7\0" + content[20:])
    assert "is damaged" in refusal(other, content[:56] + b"\0\0" + content[58:])


@newest
@pytest.mark.skipif(sys.maxsize < 2**32, reason="no room for it in 32 bits")
def test_a_large_core_is_not_loaded(stackweave, python, tmp_path):
    """The kernel leaves holes for pages that were never touched, so this one is quick to make."""
    code = (
        "import mmap, time\n"
        "ballast = mmap.mmap(-1, 2 << 30, mmap.MAP_PRIVATE); ballast[0] = 1\n"
        "print('ready {}', flush=True); time.sleep(300)"
    )
    with running([python.path, "-c", code], cwd=tmp_path) as target:
        core = kernel_core(target, tmp_path)
    assert core.stat().st_size > 2 << 30
    text, peak_kib = output_and_peak_kib(stackweave, "dump", "-c", core)
    core.unlink()
    assert "<module>" in text
    assert peak_kib * 1024 < 100e6


@needs_root
@newest
def test_gcore_from_outside_a_container(stackweave, python, layers_library, tmp_path):
    """The core then has other thread ids than the interpreter knows."""
    command = [*unshare("--pid", "--fork", "--mount-proc"), *asleep(python, layers_library)]
    with running(small(command), cwd=tmp_path) as target:
        live = dump_until(stackweave, "-sp", target.pid, until=all_sleep)
        core = gcore(SimpleNamespace(pid=live[0]["pid"]), tmp_path)
    assert stacks(dump_json(stackweave, "-c", core)) == stacks(live)


@newest
def test_libraries_are_found_where_the_program_has_gone(
    stackweave, python, layers_library, tmp_path
):
    old, new = tmp_path / "old", tmp_path / "new"
    for name in ("bin", "lib"):
        (old / name).mkdir(parents=True)
    # A copy finds its standard library as a virtual environment does.
    (old / "pyvenv.cfg").write_text(f"home = {python.path.resolve().parent}\n")
    program = shutil.copy(python.path, old / "bin/python")
    library = shutil.copy(layers_library, old / "lib")
    found_at = f"LD_LIBRARY_PATH={python.path.resolve().parents[1]}/lib"
    command = ["env", found_at, program, *asleep(python, library)[1:]]
    core, live = core_of(stackweave, command, tmp_path)
    old.rename(new)
    dead = dump_json(stackweave, "-c", core, "--executable", new / "bin/python")
    assert frame_names(by_name(dead)["woven"]) == frame_names(by_name(live)["woven"])
