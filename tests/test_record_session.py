"""What `record` does around the sampling: the command's surroundings, signals and files."""

import contextlib
import fcntl
import json
import os
import re
import resource
import signal
import stat
import subprocess
import sys
import termios
from subprocess import DEVNULL, PIPE

import pytest

from support.targets import PROGRAMS, allow_any_tracer, attempts, children_of, state_of

OBEDIENT = [sys.executable, PROGRAMS / "obedient.py"]


@pytest.fixture
def start(tmp_path):
    """Starts a program in a process group of its own, which is ended with the test."""
    started = []

    def start(*command, **options):
        defaults = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "start_new_session": True}
        options = defaults | options
        started.append(subprocess.Popen(command, cwd=tmp_path, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass


@pytest.fixture
def record(start, stackweave):
    return lambda *arguments, **options: start(stackweave, "record", *arguments, **options)


@pytest.fixture
def samples(stackweave):
    def samples(path):
        done = subprocess.run([stackweave, "report", path, "--json"], capture_output=True)
        return json.loads(done.stdout)["samples"] if done.returncode == 0 else 0

    return samples


def finish(process, status=0):
    out, errors = process.communicate()
    assert process.returncode == status, errors
    return out, errors


def read_until(stream, text):
    for line in stream:
        if text in line:
            return line
    pytest.fail(f"ended without saying {text}")


def test_the_default_is_a_page_with_a_fresh_name(record, samples, tmp_path):
    out, errors = finish(record(*OBEDIENT, "7"), status=7)
    (name,) = os.listdir(tmp_path)
    assert out == "ready\n"
    assert re.fullmatch(r"stackweave-[\d-]+\.html", name)
    assert (tmp_path / name).read_text().startswith("<!doctype html>")
    assert samples(tmp_path / name) > 0
    assert re.search(r"obedient.py:\d+ spin.* \d+%\n", errors)
    assert "(asked 1000)" in errors
    assert errors.endswith(f"Wrote {name}\n")


def test_py_spy_flags_cluster_and_take_attached_values(record, tmp_path):
    flags = "-stFinr500", "--output=out", "-f=Raw", "-d", "unlimited", "--capture", "--hideprogress"
    _, errors = finish(record(*flags, "--full-filenames", "--type-check", *OBEDIENT, "0"))
    assert "(asked 500)" in errors
    roots = r'^process (\d+):".*obedient.py 0";thread \(\1\).*;spin \(/.*obedient.py:\d+\)'
    assert re.search(roots, (tmp_path / "out").read_text(), re.MULTILINE)


def test_a_recording_is_private(record, samples, tmp_path):
    finish(record("-o", "x.weave", *OBEDIENT, "0", umask=0))
    assert os.listdir(tmp_path) == ["x.weave"]
    assert stat.S_IMODE((tmp_path / "x.weave").stat().st_mode) == 0o600
    assert samples(tmp_path / "x.weave") > 0


def test_a_command_killed_by_a_signal_gives_128_plus_its_number(record):
    command = "sh", "-c", "ulimit -c 0; kill -SEGV $$"
    _, errors = finish(record("-o", "x.txt", *command), status=128 + signal.SIGSEGV)
    assert "sh was killed by SIGSEGV" in errors


def test_a_run_that_saw_nothing_spares_the_old_output(record, tmp_path):
    (tmp_path / "x.txt").write_text("good")
    # `cat` has no GIL to hold, so no sample is kept.
    process = record("-o", "x.txt", "--gil", "cat")
    assert "x.txt is left as it was" in finish(process, status=1)[1]
    assert os.listdir(tmp_path) == ["x.txt"]
    assert (tmp_path / "x.txt").read_text() == "good"


def test_the_recording_knows_its_mode(record, start, stackweave):
    finish(record("-o", "x.weave", "--mode", "cpu", *OBEDIENT, "0"))
    out, errors = finish(start(stackweave, "report", "-i", "x.weave"))
    assert "samples of running threads" in out
    assert "recorded with --mode cpu" in errors


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["no-such-program"], 127, "no-such-program: command not found"),
        (["./x.weave"], 126, "Permission denied"),
        (["-p", "99999999"], 1, "99999999"),
    ],
)
def test_a_failed_start_leaves_things_as_they_were(record, tmp_path, arguments, status, message):
    (tmp_path / "x.weave").write_text("good")
    _, errors = finish(record("-o", "x.weave", *arguments), status)
    assert message in errors
    assert os.listdir(tmp_path) == ["x.weave"]
    assert (tmp_path / "x.weave").read_text() == "good"


def unusual_surroundings():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 400))
    os.close(0)


@pytest.mark.parametrize("prepare", [None, unusual_surroundings])
@pytest.mark.parametrize(
    "command",
    [
        ["grep", "-E", "^(SigBlk|SigIgn|Umask)", "/proc/self/status"],
        ["cat", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
    ],
)
def test_the_command_inherits_what_it_would_without_us(start, record, command, prepare):
    alone, _ = finish(start(*command, preexec_fn=prepare))
    recorded, _ = finish(record("-o", "x.txt", *command, preexec_fn=prepare))
    assert recorded == alone


def test_ctrl_c_leaves_the_recording_running_until_the_command_ends(record, tmp_path):
    program = """if True:
        import time
        def clean_up():
            end = time.process_time() + 0.3
            while time.process_time() < end: pass
        try:
            print("ready", flush=True)
            while True: time.sleep(0.01)
        except KeyboardInterrupt:
            clean_up()
    """
    process = record("-o", "x.txt", sys.executable, "-c", program)
    read_until(process.stdout, "ready")
    os.killpg(process.pid, signal.SIGINT)
    finish(process)
    stacks = (tmp_path / "x.txt").read_text().splitlines()
    assert any(";clean_up (" in stack for stack in stacks)


def test_ctrl_c_reaches_the_command_once_and_writes_nothing_yet(record, tmp_path):
    process = record("-o", "x.txt", *OBEDIENT, "0")
    read_until(process.stdout, "ready")
    os.killpg(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "INT\n"
    # Signals are handled in turn, so this one's arrival shows that the first has been.
    os.kill(process.pid, signal.SIGUSR1)
    assert process.stdout.readline() == "USR1\n"
    assert os.listdir(tmp_path) == ["x.txt.weave"]
    assert finish(process)[0] == ""


@pytest.mark.parametrize(
    ("send", "name"),
    [
        (os.kill, "INT"),
        (os.kill, "TERM"),
        (os.kill, "HUP"),
        (os.killpg, "TERM"),
        (os.killpg, "HUP"),
    ],
)
def test_a_signal_reaches_the_command_once_and_ends_the_recording(record, tmp_path, send, name):
    process = record("-o", "x.txt", *OBEDIENT, "3")
    read_until(process.stdout, "ready")
    send(process.pid, signal.Signals["SIG" + name])
    assert process.stdout.readline() == name + "\n"
    read_until(process.stderr, "Wrote x.txt")
    assert "spin (" in (tmp_path / "x.txt").read_text()
    os.kill(process.pid, signal.SIGUSR1)
    assert process.stdout.readline() == "USR1\n"
    assert finish(process, status=3)[0] == ""
    assert os.listdir(tmp_path) == ["x.txt"]


def test_after_the_duration_it_writes_and_waits(record, tmp_path):
    process = record("-o", "x.txt", "-d", "0.05", *OBEDIENT, "4")
    read_until(process.stderr, "Wrote x.txt")
    read_until(process.stderr, "waiting for")
    assert os.listdir(tmp_path) == ["x.txt"]
    finish(process, status=4)


def test_job_control_stops_and_continues_both(record, tmp_path):
    # The kernel discards SIGTSTP in an orphaned group, which that of a new session is.
    process = record("-o", "x.txt", *OBEDIENT, "0", start_new_session=False, preexec_fn=os.setpgrp)
    read_until(process.stdout, "ready")
    command = children_of(process.pid)[0]
    for _ in range(3):
        os.killpg(process.pid, signal.SIGTSTP)
        assert os.waitid(os.P_PID, process.pid, os.WSTOPPED).si_status == signal.SIGTSTP
        for _ in attempts("the command to stop"):
            if state_of(command) in "Tt":
                break
        os.killpg(process.pid, signal.SIGCONT)
        os.kill(process.pid, signal.SIGUSR1)
        read_until(process.stdout, "USR1")
    finish(process)
    assert "spin (" in (tmp_path / "x.txt").read_text()


def test_when_killed_the_command_runs_on_and_the_stream_opens(record, samples, tmp_path):
    process = record("-o", "x.svg", "sh", "-c", '"$@"; echo "status $?"', "sh", *OBEDIENT, "5")
    for _ in attempts("samples in the stream"):
        if samples(tmp_path / "x.svg.weave"):
            break
    process.kill()
    assert finish(process, status=-signal.SIGKILL)[0] == "ready\nstatus 5\n"
    assert os.listdir(tmp_path) == ["x.svg.weave"]
    assert samples(tmp_path / "x.svg.weave") > 0


def test_attached_on_a_terminal_it_shows_progress_until_ctrl_c(
    start, record, tmp_path, monkeypatch
):
    monkeypatch.setenv("TERM", "xterm")
    target = start(*OBEDIENT, "0", preexec_fn=allow_any_tracer)
    read_until(target.stdout, "ready")
    screen, terminal = os.openpty()
    process = record(
        *("-o", "x.txt", "-p", str(target.pid)),
        stdin=DEVNULL,
        stderr=terminal,
        preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
    )
    os.close(terminal)
    shown = b""
    while not re.search(rb"Recording \d+: [\d.]+ s, [1-9]\d+ samples", shown):
        shown += os.read(screen, 4096)
    os.write(screen, b"\x03")
    while b"Wrote" not in shown:
        shown += os.read(screen, 4096)
    finish(process)
    os.close(screen)
    assert b"(asked 100)" in shown
    assert "spin (" in (tmp_path / "x.txt").read_text()
    assert finish(target)[0] == ""


def test_a_full_disk_keeps_the_stream_and_waits_for_the_command(record, stackweave, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    process = record("-o", "x.svg", *OBEDIENT, "0", preexec_fn=limit)
    read_until(process.stderr, "cannot write x.svg: File too large")
    read_until(process.stderr, "kept in x.svg.weave")
    assert finish(process, status=1)[0] == "ready\n"
    assert os.listdir(tmp_path) == ["x.svg.weave"]
    done = subprocess.run([stackweave, "report", tmp_path / "x.svg.weave"], capture_output=True)
    assert b"cut off at byte" in done.stderr


def test_standard_output_follows_the_commands_own(record, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with open(tmp_path / "log", "w") as log:
        finish(record("-o", "/dev/stdout", "-f", "raw", *OBEDIENT, "0", stdout=log))
    text = (tmp_path / "log").read_text()
    assert text.startswith("ready\n")
    assert "spin (" in text
    assert os.listdir(tmp_path) == ["log"]


def test_a_named_pipe_gets_the_recording_and_stays_a_pipe(record, samples, tmp_path):
    os.mkfifo(tmp_path / "pipe.weave")
    process = record("-o", "pipe.weave", *OBEDIENT, "0", stdin=DEVNULL)
    assert samples(tmp_path / "pipe.weave") > 0
    finish(process)
    assert (tmp_path / "pipe.weave").is_fifo()
