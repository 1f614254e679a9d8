"""Runs a program that stands still on request, and reads it through tests/drivers/vm_probe.c."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from support.targets import PATIENCE_SECONDS, PROGRAMS, allow_any_tracer

SCENES = PROGRAMS / "vm_scenes.py"

Frame = namedtuple("Frame", "name file line anchor_kind anchor")


class Stack:
    def __init__(self, rows):
        self.outcome = rows[0][0]
        self.holds_lock, self.cut_at, self.attempts, self.reads = map(int, rows[0][1:])
        self.frames = [Frame(name, file, *map(int, rest)) for name, file, *rest in rows[1:]]
        self.shown = [[frame.name, frame.file, frame.line] for frame in self.frames if frame.name]


class Probe:
    def __init__(self, build, pid):
        self.process = subprocess.Popen(
            [build / "vm_probe", str(pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        ((self.description, self.refusal),) = self.answer()

    def answer(self):
        rows = []
        while (line := self.process.stdout.readline()) != "\n":
            assert line, "the probe died"
            rows.append(line.rstrip("\n").split("\t"))
        return rows

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self.answer()

    def says(self, *words):
        return int(self.ask(*words)[0][0])

    def stack(self, tid, capacity=0):
        return Stack(self.ask("stack", tid, capacity))

    def peek(self, tid):
        return Stack(self.ask("peek", tid))

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0


def system_call(pid, tid, number):
    """Waits until a thread sleeps in a system call; returns its arguments, then sp and pc."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        words = Path(f"/proc/{pid}/task/{tid}/syscall").read_text().split()
        if words[0] == str(number):
            return [int(word, 16) for word in words[1:]]
        time.sleep(0.001)
    raise TimeoutError(f"thread {tid} never entered system call {number}")


class Target:
    """A process keeps one probe, so that what it has cached is put to the test."""

    def __init__(self, build, command, env=None):
        self.build = build
        self.probes = {}
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            start_new_session=True,
            preexec_fn=allow_any_tracer,
        )

    def probe(self, pid):
        if pid not in self.probes:
            self.probes[pid] = Probe(self.build, pid)
        return self.probes[pid]

    def report(self):
        line = self.process.stdout.readline()
        return json.loads(line) if line else None

    def stops(self):
        """Yields the probe and the report at each stop, until the program ends well."""
        count = 0
        while report := self.report():
            report["sp"] = system_call(report["pid"], report["tid"], 0)[-2]
            yield self.probe(report["pid"]), report
            os.write(self.process.stdin.fileno(), b".")
            count += 1
        assert self.process.wait() == 0
        assert count

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        for probe in self.probes.values():
            probe.close()


def scenes(build, python, *names):
    return Target(build, [python.path, SCENES, *names])
