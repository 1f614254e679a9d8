"""`dump` shows each thread where it is and as it is, live and from a core."""

import json
import os
import re
import signal
import subprocess

import pytest

from support import consumers
from support.cores import kernel_core, small
from support.dumps import (
    PAUSE,
    POLL,
    all_sleep,
    by_name,
    dump_json,
    dump_until,
    frame_names,
    run_dump,
)
from support.targets import attempts, running, script, started

newest = pytest.mark.pythons(free_threaded=False, newest=1)


def scene(python, name, library, **options):
    return running(small(script(python, "dump_scenes.py", name, library)), **options)


def has_settled(threads):
    named = by_name(threads)
    return (
        frame_names(named["MainThread"], "python")[0] == "compute"
        and "c_spin_forever" in frame_names(named["without_gil"])
        and sum(thread["system_call"] == "read" for thread in threads) == 4
        and sum(thread["system_call"] == PAUSE for thread in threads) == 2
    )


def state_of(thread):
    return thread["state"], thread["active"], thread["owns_gil"], thread["system_call"]


def check_busy_scene(threads, facts):
    named = by_name(threads)
    assert len(threads) == 8
    for name, known in facts["threads"].items():
        thread = named[name]
        assert (thread["pid"], thread["os_thread_id"]) == (facts["pid"], known["tid"])
        assert thread["thread_id"] == known["id"]
        assert known["frames"] == [
            [frame["name"].rpartition(".")[2], frame["line"], frame["source"].strip()]
            for frame in thread["frames"]
            if frame["kind"] == "python"
        ]
    assert state_of(named["MainThread"]) == ("gil", True, True, None)
    assert state_of(named["without_gil"]) == ("no_gil", True, False, None)
    assert state_of(named["deep"]) == ("blocked", False, False, "read")
    woven = ["c_doze", "c_sleep_forever", "doze", "c_middle", "c_enter", "through_c"]
    assert [name for name in frame_names(named["woven"]) if name in woven] == woven
    (foreign,) = (thread for thread in threads if not thread["thread_id"])
    assert "c_sleep_forever" in frame_names(foreign)
    assert not any(thread["findings"] or thread["collecting"] for thread in threads)
    assert not any(frame_names(thread, "marker") for thread in threads)


def test_threads_are_where_their_tracebacks_say(stackweave, python, layers_library, tmp_path):
    with scene(python, "busy", layers_library, cwd=tmp_path) as target:
        live = dump_until(stackweave, "-p", target.pid, until=has_settled)
        check_busy_scene(live, target.facts)
        core = kernel_core(target, tmp_path)
    dead = dump_json(stackweave, "--core", core)
    check_busy_scene(dead, target.facts)
    assert dead[0]["command"] == live[0]["command"]


@pytest.mark.pythons(min=(3, 4), free_threaded=False, names=["3.*", "system-*"])
def test_a_collector_that_sleeps_with_the_gil(stackweave, python, layers_library):
    def is_stuck(threads):
        return [(t["system_call"], t["state"]) for t in threads] == [
            (PAUSE, "blocked"),
            ("futex", "gil_wait"),
        ]

    with scene(python, "collecting", layers_library) as target:
        holder, waiter = dump_until(stackweave, "-p", target.pid, until=is_stuck)
        text = run_dump(stackweave, "-p", target.pid).stdout
    assert (holder["owns_gil"], holder["collecting"]) == (True, True)
    assert (waiter["owns_gil"], waiter["collecting"]) == (False, False)
    assert f'"MainThread": blocked in {PAUSE}, holds the GIL, collects garbage' in text


@pytest.mark.pythons(names=["2.7", "3.14", "system-*"])
def test_the_gil_has_one_holder_in_each_dump(stackweave, python, layers_library):
    with scene(python, "rivals", layers_library) as target:
        dumps = [dump_json(stackweave, "-p", target.pid) for _ in range(10)]
    assert {len(threads) for threads in dumps} == {4}
    assert max(sum(thread["owns_gil"] for thread in threads) for threads in dumps) == 1


@pytest.mark.pythons(free_threaded=True, newest=1)
def test_the_text_of_a_free_threaded_build_names_no_gil(stackweave, python, layers_library):
    with scene(python, "rivals", layers_library) as target:
        for _ in attempts("a thread that runs Python"):
            text = run_dump(stackweave, "-p", target.pid).stdout
            assert "the GIL" not in text
            if ": runs Python" in text:
                break


@newest
def test_the_text_groups_threads_and_folds_recursion(stackweave, python, layers_library):
    with scene(python, "busy", layers_library) as target:
        dump_until(stackweave, "-p", target.pid, until=has_settled)
        text = run_dump(stackweave, "-p", target.pid).stdout
    pool = ", ".join(f'{target.facts["threads"][f"pool-{n}"]["tid"]} "pool-{n}"' for n in range(3))
    assert re.match(
        rf"Process {target.pid}: .*dump_scenes.py busy .*\nCPython .*, 8 threads\n", text
    )
    assert re.search(rf"\n3 threads alike: blocked in read.*\n  {pool}\n", text)
    assert f'Thread {target.pid} "MainThread": holds the GIL\n' in text
    assert '"without_gil": runs C without the GIL\n    c_spin_forever (liblayers.so)\n' in text
    assert re.search(
        r"    read_forever \(dump_scenes.py:\d+\)\n        os.read\(never, 1\)\n", text
    )
    assert text.count("descend(depth - 1)") == 3
    assert "[the same frame 37 more times]" in text
    assert "\x1b" not in text


@newest
def test_mutual_recursion_is_folded_too(stackweave, python):
    code = (
        "import time\n"
        "def ping(n): pong(n) if n else (print('ready {}', flush=True), time.sleep(300))\n"
        "def pong(n): ping(n - 1)\n"
        "ping(50)"
    )
    with running([python.path, "-c", code]) as target:
        text = run_dump(stackweave, "-p", target.pid, "--no-native", "--no-source").stdout
    ping, pong = "    ping (<string>:2)\n", "    pong (<string>:3)\n"
    rest = "    [the same 2 frames 47 more times]\n"
    assert text.endswith(3 * (ping + pong) + rest + ping + "    <module> (<string>:4)\n")


@newest
def test_flags_choose_the_frames(stackweave, python, layers_library):
    with scene(python, "busy", layers_library) as target:
        default = dump_until(stackweave, "-p", target.pid, until=has_settled)

        def dump(*flags):
            return dump_json(stackweave, "-p", hex(target.pid), *flags)

        def kinds(threads):
            return {frame["kind"] for thread in threads for frame in thread["frames"]}

        for flag in ("--no-native", "--nonblocking"):
            threads = dump(flag)
            assert (kinds(threads), len(threads)) == ({"python"}, len(default) - 1)
            assert by_name(threads)["MainThread"]["owns_gil"]
        unstopped = by_name(dump("--nonblocking", "-n"))
        assert "c_doze" in frame_names(unstopped["woven"])
        assert frame_names(unstopped["MainThread"])[:2] == ["[C frames not taken]", "compute"]
        evaluator = "_PyEval_EvalFrameDefault"
        assert evaluator not in frame_names(by_name(default)["deep"])
        assert evaluator in frame_names(by_name(dump("--internals"))["deep"])
        assert by_name(dump("-n", "--type-check"))["deep"] == by_name(default)["deep"]
        assert {frame["source"] for frame in dump("--no-source")[0]["frames"]} == {None}
        path = script(python, "dump_scenes.py")[-1]
        assert f"({path}:" in run_dump(stackweave, "-p", target.pid, "--full-filenames").stdout


@newest
def test_variables_go_with_their_frames(stackweave, python, layers_library):
    with scene(python, "busy", layers_library) as target:
        deep = by_name(dump_json(stackweave, "-p", target.pid, "-l"))["deep"]
        text = run_dump(stackweave, "-p", target.pid, "-ll").stdout
    depths = [frame["locals"] for frame in deep["frames"] if frame["name"] == "descend"]
    assert [(v["name"], v["arg"], v["repr"]) for (v,) in depths] == [
        ("depth", True, str(depth)) for depth in range(41)
    ]
    assert {frame["locals"] for frame in deep["frames"] if frame["kind"] != "python"} == {None}
    assert "        Arguments:\n            depth: 40\n" in text


@pytest.mark.pythons(names=["3.11", "3.12"])
def test_the_json_agrees_with_py_spy(stackweave, python, layers_library):
    peer = consumers.peer("py-spy")

    def common(threads):
        keys = ("pid", "thread_id", "os_thread_id", "thread_name", "active", "owns_gil")
        return sorted(
            ([t[key] for key in (*keys, "process_info")], [*map(facts, t["frames"])])
            for t in threads
        )

    def facts(frame):
        """py-spy sets one or the other of its two flags, by the version."""
        parts = ("name", "filename", "short_filename", "module", "line", "locals")
        return [*(frame[part] for part in parts), frame["is_entry"] or frame["is_shim_entry"]]

    with scene(python, "asleep", layers_library) as target:
        ours = dump_until(stackweave, "-p", target.pid, "--no-native", until=all_sleep)
        command = [peer, "dump", "--json", "--nonblocking", "-p", str(target.pid)]
        theirs = json.loads(subprocess.check_output(command))
    assert common(ours) == common(theirs)
    assert set(theirs[0]) <= set(ours[0])
    assert set(theirs[0]["frames"][0]) <= set(ours[0]["frames"][0])


@newest
def test_a_timed_wait_keeps_its_name_after_a_stop(stackweave, python):
    code = (
        "import ctypes, threading\n"
        "libc, lock, unused = ctypes.CDLL(None), threading.Lock(), (ctypes.c_int * 2)(-1)\n"
        "lock.acquire()\n"
        "threading.Thread(target=libc.poll, args=[unused, 1, 300_000]).start()\n"
        "threading.Thread(target=libc.sleep, args=[300]).start()\n"
        "print('ready {}', flush=True); lock.acquire(timeout=300)"
    )

    def calls(threads):
        return [thread["system_call"] for thread in threads]

    def await_threads(until):
        return dump_until(stackweave, "-p", target.pid, until=until)

    expected = ["futex", POLL, "clock_nanosleep"]
    with running([python.path, "-c", code]) as target:
        await_threads(lambda threads: calls(threads) == expected and threads[0]["wait"])
        target.send_signal(signal.SIGSTOP)
        await_threads(lambda threads: all(thread["stopped"] for thread in threads))
        target.send_signal(signal.SIGCONT)
        threads = await_threads(lambda threads: all(calls(threads)))
    assert calls(threads) == expected


@newest
def test_children_are_found_beyond_a_shell(stackweave, python, layers_library):
    with scene(python, "parent", layers_library) as target:
        grandchild = target.facts["pid"]
        assert [t["pid"] for t in dump_json(stackweave, "-p", target.pid)] == [target.pid]
        threads = dump_json(stackweave, "-p", target.pid, "-s")
        assert [thread["pid"] for thread in threads] == [target.pid, grandchild]
        assert "leaf" in frame_names(threads[1])
        shell = threads[1]["parent_pid"]
        assert "is not Python; if a child of it is, add -s" in (
            run_dump(stackweave, "-p", shell, status=1).stderr
        )
        assert f"Process {grandchild}: " in run_dump(stackweave, "-sp", shell).stdout


@newest
def test_text_from_the_target_stays_text(stackweave, python):
    code = (
        "import threading, time\n"
        "threading.current_thread().name = 'a\\x1b[2J\"\\u00e9\\n'\n"
        "def f(): print('ready {}', flush=True); time.sleep(300)\n"
        "f.__code__ = f.__code__.replace(co_qualname='\\x07\\\\', co_filename='\\udcff'); f()"
    )
    with running([python.path, "-c", code]) as target:
        text = run_dump(stackweave, "-p", target.pid).stdout
        (thread,) = dump_json(stackweave, "-p", target.pid)
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert thread["thread_name"] == 'a\\x1b[2J"\u00e9\\x0a'
    assert "\\x07\\" in frame_names(thread)


@pytest.mark.pythons(names=["3.9", "3.14"])
def test_a_broken_chain_of_frames_gives_its_inner_end(stackweave, python):
    """The pointer from a frame to its caller is overwritten, as a stray write would."""
    code = (
        "import ctypes, os, sys\n"
        "def inner():\n"
        "    frame = id(sys._getframe(1))\n"
        "    if sys.version_info >= (3, 11):\n"
        "        frame = ctypes.c_size_t.from_address(frame + 24).value - 16\n"
        "    ctypes.c_size_t.from_address(frame + 24).value = 8\n"
        "    os.write(1, b'ready {}\\n'); os.read(os.pipe()[0], 1)\n"
        "def middle(): inner()\n"
        "middle()"
    )
    with running([python.path, "-c", code]) as target:
        (thread,) = dump_until(
            stackweave, "-p", target.pid, until=lambda threads: threads[0]["system_call"] == "read"
        )
    assert frame_names(thread, "python") == ["inner", "middle"]
    assert frame_names(thread)[-1] == "[frames cut]"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "say what to dump"),
        (["123"], "`-p 123`"),
        (["core.123"], "`--core core.123`"),
        (["-p", "python"], "needs a process id"),
        (["-p", "0"], "needs a process id"),
        (["-p", "1", "-c", "core"], "--pid cannot be used with --core"),
        (["-c", "core", "-s"], "--core cannot be used with --subprocesses"),
        (["-p", "1", "--libraries", "/"], "--pid cannot be used with --libraries"),
        (["-p", "1", "-n", "--no-native"], "--native cannot be used with --no-native"),
    ],
)
def test_wrong_calls(stackweave, arguments, message):
    assert message in run_dump(stackweave, *arguments, status=2).stderr


def test_what_is_no_python_process_is_refused(stackweave):
    with started(["sh", "-c", "echo; sleep 300; :"]) as target:
        target.stdout.readline()
        assert "nor is any child" in run_dump(stackweave, "-sp", target.pid, status=1).stderr
        os.killpg(target.pid, signal.SIGKILL)
        os.waitid(os.P_PID, target.pid, os.WEXITED | os.WNOWAIT)
        assert "already ended" in run_dump(stackweave, "-p", target.pid, status=1).stderr
