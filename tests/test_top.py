"""`top`, in tmux and in a pipe."""

import os
import re
import shlex
import signal
import subprocess
import sys
import unicodedata

import pytest

from support.commands import run
from support.reports import marked_line
from support.targets import PROGRAMS, attempts, running, started, state_of, status_of
from support.tmux import Terminal

QUICK = "--delay", 0.2
NAPPER = [sys.executable, "-c", "import time; print('said', flush=True); time.sleep(300)"]
HOSTILE = """
import sys, threading, time, lifecycle
def wide(): time.sleep(300)
def hostile(): time.sleep(300)
for function, name in (wide, "表示" * 60), (hostile, "a\\x1b[2J\\x1b]0;title\\x07\\nb\\u202e"):
    function.__code__ = function.__code__.replace(co_name=name, co_qualname=name)
    threading.Thread(target=function, name=name, daemon=True).start()
lifecycle.ready()
time.sleep(300)
"""
BLOCKED_LOOP = """
import asyncio, time, lifecycle
async def idle():
    await asyncio.sleep(300)
async def main():
    tasks = [asyncio.create_task(idle()) for _ in range(5)]
    lifecycle.ready()
    while True:
        await asyncio.sleep(0.05)
        time.sleep(0.15)
asyncio.run(main())
"""


@pytest.fixture
def terminal(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("t"))  # a socket's path must be short
    yield terminal
    terminal.close()


def scene(name):
    return running([sys.executable, "-B", PROGRAMS / "symptoms.py", name])


@pytest.fixture(scope="module")
def sleeper():
    with running([sys.executable, "-B", "-c", HOSTILE], cwd=PROGRAMS) as target:
        yield target


def first_row(rows):
    heading = next((i for i, row in enumerate(rows) if "*" in row and "%" in row), -2)
    return rows[heading + 1] if heading >= 0 else ""


def width(row):
    return sum(1 + (unicodedata.east_asian_width(each) == "W") for each in row)


def test_keys_sort_and_turn_pages(stackweave, terminal):
    def await_first(text, heading):
        terminal.await_rows(lambda rows: text in first_row(rows) and heading in "".join(rows))

    with scene("starved") as target:
        terminal.run(stackweave, "top", *QUICK, "-r", 500, "-p", target.pid)
        await_first("crunch (symptoms.py:", "*%Own")
        terminal.await_text(f"Process {target.pid}, CPython 3.", "Threads: 3", " starves server")
        assert not terminal.screen_is_usual()
        assert not terminal.modes_are_usual()
        terminal.press("4")
        await_first("Thread.", "*TotalTime")
        terminal.press("3", "L")
        await_first(f"crunch (symptoms.py:{marked_line('hot')})", "*OwnTime")
        terminal.press("n")
        terminal.await_rows(lambda rows: re.search(r"\((?!\S*\.py)", first_row(rows)))
        terminal.press("t")
        await_first(f"symptoms.py:{marked_line('woken')} serve", "*%Awaits")
        terminal.press("F5", "Up", "1", "F3")
        await_first(" hog (", "*%GIL")
        terminal.press("f")
        terminal.await_text("crunch held it for", "another process")
        terminal.press("?")
        terminal.await_text("sort by %Own", "the process runs on")
        terminal.press("x")
        await_first(" hog (", "*%GIL")


def test_r_resets_the_times(stackweave, terminal, sleeper):
    def samples(rows):
        """Or -1, if the screen does not show them."""
        found = re.search(r"Samples: ([\d,]+)", "".join(rows))
        return int(found[1].replace(",", "")) if found else -1

    terminal.run(stackweave, "top", *QUICK, "--idle", "-p", sleeper.pid)
    for _ in attempts("a count that has fallen"):
        before = samples(terminal.await_rows(lambda rows: samples(rows) > 100))
        terminal.press("r")
        if 0 <= samples(terminal.rows()) < before:
            break


def test_wide_and_hostile_names_stay_in_their_rows_at_any_size(stackweave, terminal, sleeper):
    terminal.run(stackweave, "top", *QUICK, "--idle", "-p", sleeper.pid)
    terminal.await_text("a\\x1b[2J\\x1b]0;title\\x07\\x0ab\\u202e", "表示表示")
    for columns, height in (61, 12), (2, 2), (1, 1), (31, 9), (180, 50), (100, 30):
        terminal.call("resize-window", "-x", columns, "-y", height)
        rows = terminal.await_rows(
            lambda rows, columns=columns, height=height: (
                len(rows) == height
                and rows[-1].startswith("q quit"[:columns].strip())
                and (height < 9 or rows[0].startswith("Process"))
                and (height < 9 or any("表" in row and width(row) >= columns - 1 for row in rows))
            )
        )
        assert sum("表" in row for row in rows) <= 1
    terminal.press("t")
    rows = terminal.await_text("Last seen in", "MainThread")
    assert len({width(row[: row.index("<string>")]) for row in rows[5:8]}) == 1
    assert terminal.ask("pane_title") != "title"


@pytest.mark.parametrize(
    ("how", "status"),
    [("q", 0), ("C-c", 0), (signal.SIGTERM, 0), (signal.SIGSEGV, None), (signal.SIGABRT, 134)],
)
def test_every_exit_restores_the_terminal(stackweave, terminal, sleeper, monkeypatch, how, status):
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":handle_segv=0")
    terminal.run(stackweave, "top", "-p", sleeper.pid)
    terminal.await_text("No thread has run")
    if isinstance(how, str):
        terminal.press(how)
    else:
        os.kill(terminal.child(), how)
    terminal.await_text(f"status {128 + how if status is None else status}")
    assert terminal.screen_is_usual()
    assert terminal.modes_are_usual()
    assert status_of(sleeper.pid)["TracerPid"] == "0"
    assert state_of(sleeper.pid) in "SR"


def test_the_targets_end_leaves_the_last_table(stackweave, terminal):
    with scene("spread") as target:
        terminal.run(stackweave, "top", "-p", target.pid)
        terminal.await_text("spread (symptoms.py:")
    rows = terminal.await_text(f"process {target.pid} has ended", "status 0")
    assert "spread (symptoms.py:" in first_row(rows)
    assert terminal.screen_is_usual()
    assert terminal.modes_are_usual()


def test_ctrl_z_gives_the_terminal_back_until_fg(stackweave, terminal, sleeper):
    terminal.start("bash", "--norc", "--noprofile")
    terminal.press(shlex.join([str(stackweave), "top", "-t", "-p", str(sleeper.pid)]), "Enter")
    terminal.await_text("MainThread")
    terminal.press("C-z")
    terminal.await_text("Stopped")
    assert terminal.screen_is_usual()
    terminal.press("bg; sleep 0.3; echo behind $((1 + 1))", "Enter")
    terminal.await_text("behind 2")
    assert terminal.screen_is_usual()
    terminal.press("fg", "Enter")
    terminal.await_text("MainThread", "q quit")
    terminal.press("q")
    terminal.await_text("behind 2")
    assert terminal.screen_is_usual()


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_a_command_is_interrupted_and_its_output_shown(stackweave, terminal, key):
    terminal.run(stackweave, "top", *QUICK, "--idle", "--", *NAPPER)
    rows = terminal.await_text("<module> (<string>:1) → ", "q interrupt")
    assert "said" not in rows
    terminal.press(key)
    rows = terminal.await_text("KeyboardInterrupt", "status 130")
    assert rows[0] == "said"
    assert terminal.modes_are_usual()


def test_a_command_that_outlives_the_view_is_heard_and_gives_its_status(stackweave, terminal):
    program = "import os, signal, sys\nsignal.signal(10, lambda *_: sys.exit('late'))\n"
    program += "print('pid', os.getpid(), repr(sys.stdin.read()), flush=True); signal.pause()"
    terminal.run(stackweave, "top", "-d", 0.3, sys.executable, "-c", program)
    rows = terminal.await_rows(lambda rows: re.search(r"pid \d+ ''", "".join(rows)))
    terminal.await_text("top is over; waiting")
    os.kill(int(re.search(r"pid (\d+) ''", "".join(rows))[1]), signal.SIGUSR1)
    terminal.await_text("\nlate\nstatus 1")


def test_a_command_that_cannot_run_is_named(stackweave, terminal):
    terminal.run(stackweave, "top", "no-such-command")
    terminal.await_text("no-such-command: command not found", "status 127")
    assert terminal.screen_is_usual()


def test_a_pipe_gets_plain_text_and_may_close(stackweave, sleeper):
    command = [stackweave, "top", "--delay", "0", "-i", "-p", str(sleeper.pid)]
    with started(command, stderr=subprocess.PIPE, encoding="utf-8") as top:
        text = ""
        while text.count("*%Own") < 2:
            line = top.stdout.readline()
            assert line
            text += line
        top.stdout.close()
        assert (top.wait(), top.stderr.read()) == (0, "")
    assert "\x1b" not in text
    assert "表示" * 60 in text
    assert "GIL: 0%, Active: 0%, Awaiting the GIL: 0%, Threads: 3\n" in text
    assert re.search(r"100\.0% +100\.0% +[\d.]+ s +[\d.]+ s  <module> ", text)


@pytest.mark.parametrize(
    "flags", ["-r 50 -s --full-filenames -g -i --delay 0.5 --type-check -n", "--nonblocking"]
)
def test_py_spys_flags_work_and_a_command_keeps_its_pipe(stackweave, flags):
    program = "import time\nend = time.time() + 0.3\nwhile time.time() < end: pass\n"
    program += "print('said'); raise SystemExit(7)"
    done = run(stackweave, "top", *flags.split(), "--", sys.executable, "-c", program, status=7)
    assert "said\n" in done.stdout
    assert ("(mode gil)" in done.stdout) == ("-g" in flags)


@pytest.mark.pythons(min=(3, 11), free_threaded=False, newest=1)
def test_async_shows_the_waiting_tasks_and_the_blocked_loop(stackweave, python):
    with running([python.path, "-B", "-c", BLOCKED_LOOP], cwd=PROGRAMS) as target:
        command = [stackweave, "top", "--async", "--delay", "0", "-p", str(target.pid)]
        with started(command) as top:
            wanted = [r"main blocks the event loop", r"<string>:4 idle .* sleep +[\d.]+$"]
            for _ in attempts(f"{wanted} in the text"):
                line = top.stdout.readline()
                wanted = [pattern for pattern in wanted if not re.search(pattern, line)]
                if not wanted:
                    break


@pytest.mark.parametrize("delay", ["soon", "-1", "nan"])
def test_a_wrong_delay_is_refused(stackweave, delay):
    assert "--delay needs" in run(stackweave, "top", f"--delay={delay}", "-p", 1, status=2).stderr
