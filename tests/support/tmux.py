"""A terminal for tests: a tmux server of their own, with one pane."""

import contextlib
import os
import shlex
import subprocess
import termios
import time

import pytest

from support.targets import PATIENCE_SECONDS, children_of


class Terminal:
    def __init__(self, folder):
        self.socket = folder / "tmux"

    def call(self, *arguments):
        command = ["tmux", "-u", "-S", self.socket, "-f", os.devnull, *map(str, arguments)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", "HISTFILE": ""}
        return subprocess.check_output(command, env=environment, encoding="utf-8")

    def start(self, *command):
        self.call("new-session", "-d", "-x", 100, "-y", 30, *command)

    def run(self, *command):
        """Under a shell that leaves the terminal as it finds it, and prints "status N"."""
        line = shlex.join(map(str, command))
        self.start(f'trap : INT; ulimit -c 0; {line}; echo "status $?"; exec sleep 300')

    def close(self):
        """The server may be going already, as it does when its pane's command ends."""
        if self.socket.exists():
            with contextlib.suppress(subprocess.CalledProcessError):
                self.call("kill-server")

    def press(self, *keys):
        self.call("send-keys", *keys)

    def ask(self, name):
        return self.call("display-message", "-p", f"#{{{name}}}").strip()

    def child(self):
        """The id of the process that the pane's shell has started."""
        (child,) = children_of(self.ask("pane_pid"))
        return child

    def rows(self):
        return self.call("capture-pane", "-p").splitlines()

    def await_rows(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition(rows := self.rows()):
            if time.monotonic() > deadline:
                pytest.fail("the screen stayed:\n" + "\n".join(rows))
            time.sleep(0.02)
        return rows

    def await_text(self, *texts):
        return self.await_rows(lambda rows: all(text in "\n".join(rows) for text in texts))

    def screen_is_usual(self):
        return [self.ask(flag) for flag in ("alternate_on", "cursor_flag", "wrap_flag")] == [*"011"]

    def modes_are_usual(self):
        fd = os.open(self.ask("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
        inputs, _, _, local, *_ = termios.tcgetattr(fd)
        os.close(fd)
        return bool(inputs & termios.IXON and local & termios.ECHO and local & termios.ICANON)
