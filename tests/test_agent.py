"""`stackweave agent` on real processes, seen through the files of --dir."""

import itertools
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from support import agents
from support.agents import QUICK, Period, agent, await_line, await_period, files, finish
from support.commands import run
from support.targets import PROGRAMS, attempts, running, script, started
from support.weave import BLOCKED

pytestmark = pytest.mark.pythons(newest=1, free_threaded=False)

CONTAINER = "0123456789abcdef" * 4
POD = "1b4e28ba-2fa1-11d2-883f-0016d3cca427"


def work(python, name, *command):
    return script(python, "agent_work.py", name, *command)


def await_work(folder, pid, name):
    return await_period(folder, lambda period: period.shows(pid, name, "compute"), name)


def count_sleeps(pid):
    texts = "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(map(int, re.findall(r"\nvoluntary_ctxt_switches:\s*(\d+)", texts)))


def refusal(stackweave, *arguments, status):
    return run(stackweave, "agent", *arguments, status=status, timeout=60).stderr


def test_periods_are_labelled_private_and_merge_into_one_profile(
    stackweave, python, reader, tmp_path
):
    folder = tmp_path / "not/there/yet"
    with (
        running(work(python, "first", "--password=a-secret-argument")) as first,
        running(work(python, "second")) as second,
    ):
        labels = ["--label", "env=old", "--label", "env=a=b", "--label", "größe=測"]
        options = ["-p", first.pid, second.pid, "--dir", folder, *QUICK, *labels]
        with agent(stackweave, *options, umask=0) as process:
            await_work(folder, first.pid, "first")
            await_work(folder, second.pid, "second")
            await_period(folder, lambda period: period.shows(first.pid, "first", "rest"))
            said = finish(process)
        assert first.poll() is None
    periods = [Period(path) for path in files(folder)]
    assert sorted(folder.iterdir()) == files(folder)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files(folder)} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    for period in periods:
        assert b"a-secret" not in period.content
        assert period.labels[None] == {
            "host.name": socket.gethostname(),
            "env": "a=b",
            "größe": "測",
        }
        assert set(period.commands.values()) == {f"{Path(python.path).name} agent_work.py"}
    for earlier, later in itertools.pairwise(periods):
        assert earlier.start_ns + earlier.elapsed_ns <= later.start_ns
    total = sum(period.samples.total() for period in periods)
    assert f": {total:,} samples" in said
    assert f": {len(periods)} written" in said
    merged = tmp_path / "merged.weave"
    subprocess.run([stackweave, "convert", *files(folder), "-o", merged], check=True)
    assert reader.flat(merged, "--mode", "wall")["samples"] == total
    assert sorted(Period(merged).pids) == sorted([first.pid, second.pid])


@pytest.mark.parametrize("ending", ["SIGTERM", "the target's end", "-d"])
def test_the_last_period_is_written_however_it_ends(stackweave, python, tmp_path, ending):
    with running(work(python, "job")) as target:
        options = ["-p", target.pid, "--dir", tmp_path, *QUICK, "--every", 3600]
        options += ["-d", 1] if ending == "-d" else []
        with agent(stackweave, *options, "--engine", "pause") as process:
            before = 0 if ending == "-d" else count_sleeps(process.pid)
            for _ in attempts("a few ticks"):
                if ending == "-d" or count_sleeps(process.pid) > before + 100:
                    break
            assert ending == "-d" or not files(tmp_path)
            if ending != "-d":
                (process if ending == "SIGTERM" else target).terminate()
            said = process.stderr.read()
            assert process.wait() == 0, said
    (period,) = map(Period, files(tmp_path))
    assert f": {period.samples.total():,} samples" in said
    assert period.shows(target.pid, "job")


def test_all_follows_pythons_as_they_come_go_and_change(stackweave, python, tmp_path):
    folder, log = tmp_path / "profiles", tmp_path / "log"
    groups = tmp_path / "cgroup"
    groups.write_text(f"0::/kubepods/burstable/pod{POD}/{CONTAINER}\n")
    with agents.namespace() as inside:
        bystander = inside.start("sleep", 300)
        old = inside.start(*work(python, "old", *work(python, "reborn", "sleep", "300")))
        is_contained = inside.run(f"mount --bind {groups} /proc/{old}/cgroup") == 0
        pid = inside.start(stackweave, "agent", "--all", "--dir", folder, *QUICK, log=log)
        period = await_work(folder, old, "old")
        if is_contained:
            assert period.labels[old] == {"container.id": CONTAINER, "k8s.pod.uid": POD}

        wait_then_exec = 'sleep 0.2; exec "$@"'
        late = inside.start("sh", "-c", wait_then_exec, "sh", *work(python, "late"))
        await_work(folder, late, "late")
        inside.run(f"kill -USR2 {old}")
        await_work(folder, old, "reborn")
        inside.run(f"kill -USR2 {old}")
        await_period(folder, lambda period: period.pids == [late], "the Python to be gone")
        assert inside.run(f"kill {pid}; wait {pid}") == 0, log.read_text()
    seen = {pid for path in files(folder) for pid in Period(path).pids}
    assert seen == {old, late}, f"{bystander} is not Python"


def test_descendants_are_found_only_when_asked_for(stackweave, python, tmp_path):
    parent = ["sh", "-c", 'while :; do sh -c \'"$@"; :\' sh "$@"; done', "sh"]
    with (
        running([*parent, *work(python, "child")], stderr=subprocess.DEVNULL) as shell,
        running(work(python, "stranger")) as stranger,
    ):
        said = refusal(stackweave, "-p", shell.pid, "--dir", tmp_path, status=1)
        assert "is not Python" in said
        assert "add -s" in said
        with agent(stackweave, "-s", "-p", shell.pid, "--dir", tmp_path, *QUICK) as process:
            first = shell.facts["pid"]
            await_work(tmp_path, first, "child")
            os.kill(first, signal.SIGKILL)
            await_period(tmp_path, lambda period: {*period.pids} - {first}, "the next child")
            finish(process)
    assert all(stranger.pid not in Period(path).pids for path in files(tmp_path))


def test_nothing_is_kept_of_processes_that_have_ended(stackweave, python, tmp_path):
    """Each has a library of its own, as in a container."""
    folder, log = tmp_path / "profiles", tmp_path / "log"
    maps = Path("/proc/self/maps").read_text()
    library = re.search(r"/\S*/libm[.-]\S*", maps)[0]

    def holdings():
        return inside.ask(f"(ls -l /proc/{pid}/fd; cat /proc/{pid}/maps) 2>&1 | tr -d '\\n'; echo")

    with agents.namespace() as inside:
        lasting = inside.start(*work(python, "lasting"))
        pid = inside.start(stackweave, "agent", "--all", "--dir", folder, *QUICK, log=log)
        copy = shutil.copy(library, tmp_path / "libown.so")
        brief = inside.start("env", f"LD_PRELOAD={copy}", *work(python, "brief"))
        await_work(folder, brief, "brief")
        assert f"/proc/{brief}/" in holdings()
        inside.run(f"kill {brief}; wait {brief} 2>/dev/null")
        await_period(folder, lambda period: period.pids == [lasting])
        assert "libown.so" in holdings()
        inside.run(f"kill -USR2 {pid}")
        for _ in attempts("it to let go"):
            if not re.search(rf"libown\.so|/proc/{brief}/", holdings()):
                break
        await_work(folder, lasting, "lasting")
        assert inside.run(f"kill {pid}; wait {pid}") == 0, log.read_text()
    assert b"brief" not in Period(files(folder)[-1]).content


@pytest.mark.parametrize("mode", [["--mode", "cpu", "--native"], ["--gil"]], ids=["cpu", "gil"])
def test_a_mode_leaves_sleeping_threads_out(profiler, python, tmp_path, mode):
    with running(work(python, "one")) as one, running(work(python, "two")) as two:
        options = ["-p", f"{one.pid},{two.pid}", "--dir", tmp_path, *QUICK, *mode]
        with agent(profiler, *options) as process:
            for _ in range(2):
                await_work(tmp_path, one.pid, "one")
                await_work(tmp_path, two.pid, "two")
            finish(process)
    assert BLOCKED not in {state for path in files(tmp_path) for _, state in Period(path).states}


def test_the_oldest_files_make_room_and_no_others(stackweave, python, tmp_path):
    earlier = tmp_path / "agent-20200101T000000.000Z.weave"
    earlier.write_bytes(bytes(8000))
    bystander = tmp_path / "mine.weave"
    bystander.write_bytes(bytes(100000))
    with running(work(python, "job")) as target:
        options = ["-p", target.pid, "--dir", tmp_path, "--dir-limit", "16K", *QUICK]
        with agent(stackweave, *options, "--no-native") as process:
            assert "another agent" in refusal(stackweave, *options, status=1)
            for _ in attempts("the earlier file to go"):
                if not earlier.exists():
                    break
            await_period(tmp_path, lambda _: True)
            said = finish(process)
    written, deleted = map(int, re.search(r"(\d+) written.* (\d+) deleted", said).groups())
    assert 0 < len(files(tmp_path)) == 1 + written - deleted
    assert sum(path.stat().st_blocks * 512 for path in files(tmp_path)) <= 16 * 1024
    assert bystander.stat().st_size == 100000


def test_a_folder_that_fails_is_reported_and_tried_again(stackweave, python, tmp_path):
    folder = tmp_path / "profiles"
    obstacle = folder / ".agent.partial"
    with (
        running(work(python, "job")) as target,
        agent(stackweave, "-p", target.pid, "--dir", folder, *QUICK) as process,
    ):
        for _ in attempts("a moment between two files"):
            if not subprocess.run(["mkdir", obstacle], check=False).returncode:
                break
        assert "periods are dropped" in await_line(process, "cannot write in")
        shutil.rmtree(folder, ignore_errors=True)
        await_line(process, "again")
        await_work(folder, target.pid, "job")
        assert re.search(r" [1-9]\d* dropped", finish(process))


@pytest.mark.slow_tool
def test_the_rate_falls_to_fit_the_budget(stackweave, python, tmp_path):
    with running(script(python, "plain_loop.py")) as target:
        options = ["-p", target.pid, "--dir", tmp_path, "-r", 100000, "--every", 0.5]
        with agent(stackweave, *options, "--budget", 2, "--engine", "peek") as process:
            line = await_line(process, "sampling at")
            process.send_signal(signal.SIGUSR1)
            await_line(process, "% of a core over")
            finish(process)
    rate_hz = int(re.search(r"at (\d+) Hz, to stay within 2 %", line)[1])
    rates = [Period(path).rate_hz for path in files(tmp_path)]
    assert rates[0] == 100000 > rate_hz


def test_it_asks_no_debuginfod_server(stackweave, tmp_path):
    stripped = ["/usr/bin/python3", "-B", PROGRAMS / "agent_work.py", "job"]
    with socket.create_server(("127.0.0.1", 0)) as server, running(stripped) as target:
        environment = os.environ | {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "DEBUGINFOD_TIMEOUT": "1",
        }
        options = ["-p", target.pid, "--dir", tmp_path, *QUICK]
        with agent(stackweave, *options, env=environment) as process:
            await_work(tmp_path, target.pid, "job")
            finish(process)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--dir D", "say what to profile"),
        ("-p PID", "say where profiles go"),
        ("--dir D -- python job.py", "starts no command"),
        ("--dir D -p PID x1", "not 'x1'"),
        ("--dir D -p ,", "not ','"),
        ("--dir D -p PID --every 0", "--every needs seconds"),
        ("--dir D -p PID --every nan", "--every needs seconds"),
        ("--dir D -p PID --budget 101", "--budget needs a percentage"),
        ("--dir D -p PID --dir-limit 100", "16K or more"),
        ("--dir D -p PID --dir-limit 5X", "16K or more"),
        ("--dir D -p PID --label env", "KEY=VALUE"),
        ("--dir D -p PID --engine signal", "cannot use it"),
        ("--dir D -p PID --locals", "unknown option"),
    ],
)
def test_a_wrong_call_names_its_cause(stackweave, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    words = arguments.replace("PID", str(os.getpid())).split()
    assert cause in refusal(stackweave, *words, status=2)
    assert not list(tmp_path.iterdir())


def test_what_cannot_work_fails_at_the_start(stackweave, python, tmp_path):
    (tmp_path / "file").touch()
    with running(work(python, "job")) as target, started(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
        said = refusal(stackweave, "-p", target.pid, ended.pid, "--dir", tmp_path, status=1)
        assert f"process {ended.pid} has already ended" in said
        said = refusal(stackweave, "-p", target.pid, "--dir", tmp_path / "file", status=1)
        assert "Not a directory" in said


def test_it_refuses_the_proc_of_another_namespace(stackweave, tmp_path):
    log = tmp_path / "log"
    with agents.namespace() as inside:
        nested = ["unshare", "--pid", "--fork", stackweave, "agent", "--all", "-d", 1]
        # LeakSanitizer needs its own /proc too.
        pid = inside.start(
            "env", "ASAN_OPTIONS=detect_leaks=0", *nested, "--dir", tmp_path, log=log
        )
        assert inside.run(f"wait {pid}") == 1
    assert "another PID namespace" in log.read_text()
