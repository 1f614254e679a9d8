"""Runs the agent, and reads its files from docs/weave-format.md alone."""

import contextlib
import shlex
import subprocess
from collections import Counter, defaultdict

import pytest

from support.commands import unshare
from support.targets import attempts, started
from support.weave import payload

QUICK = ("--every", 0.1, "-r", 200, "--budget", 100)


def take_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return number, at


def varints(data):
    at = 0
    while at < len(data):
        number, at = take_varint(data, at)
        yield number


class Period:
    """`samples` counts by process id and the stack's names, and `states` by that id and state.
    `labels` are by process id, with None for every process."""

    def __init__(self, path):
        self.content = payload(path.read_bytes())
        self.samples, self.labels, self.commands = Counter(), defaultdict(dict), {}
        self.strings, self.frames, self.stacks = [""], [], [()]
        self.pids, self.threads, self.states = [], [], Counter()
        at = 0
        while at < len(self.content):
            kind, at = take_varint(self.content, at)
            size, at = take_varint(self.content, at)
            body, at = self.content[at : at + size], at + size
            if kind == 1:
                self.strings.append(body[take_varint(body, 0)[1] :].decode(errors="replace"))
            else:
                self.add(kind, list(varints(body)))

    def add(self, kind, fields):
        text = self.strings
        if kind == 2:
            self.frames.append(text[fields[2]])
        elif kind == 3:
            self.stacks.append((*self.stacks[-fields[0]], self.frames[fields[1]]))
        elif kind == 5:
            self.pids.append(fields[1])
            self.commands[fields[1]] = text[fields[3]]
        elif kind == 6:
            self.threads.append(self.pids[fields[1]])
        elif kind == 7:
            self.samples[self.threads[fields[0]], self.stacks[fields[3]]] += fields[2]
            self.states[self.threads[fields[0]], fields[1]] += fields[2]
        elif kind == 8:
            self.start_ns, self.rate_hz = fields[:2]
        elif kind == 9:
            self.elapsed_ns = fields[0]
        elif kind in (20, 21):
            owner = self.pids[fields[0]] if kind == 21 else None
            self.labels[owner][text[fields[-2]]] = text[fields[-1]]

    def shows(self, pid, *names):
        return any(owner == pid and {*names} <= {*stack} for owner, stack in self.samples)


def files(folder):
    return sorted(folder.glob("agent-*.weave"))


def await_period(folder, condition, what="a period"):
    """The first that meets the condition, of those that are yet to be written."""
    seen = set(files(folder))
    for _ in attempts(what):
        for path in files(folder):
            with contextlib.suppress(FileNotFoundError):
                if path not in seen and condition(period := Period(path)):
                    return period
            seen.add(path)
    return None


def await_line(agent, text):
    """Returns the first line with the text that the agent says from here on."""
    said = []
    for line in agent.stderr:
        if text in line:
            return line
        said.append(line)
    pytest.fail(f"it never said {text!r}, but: {''.join(said)}")


@contextlib.contextmanager
def agent(stackweave, *arguments, **options):
    """Yields the process once it samples."""
    command = [stackweave, "agent", *map(str, arguments)]
    with started(command, stderr=subprocess.PIPE, **options) as process:
        await_line(process, "profiling")
        yield process


def finish(agent):
    """Asks it to end, and returns the rest of what it said."""
    agent.terminate()
    said = agent.stderr.read()
    assert agent.wait() == 0, said
    return said


class Namespace:
    """A shell that is the first process of a PID namespace. Process ids are those inside."""

    def __init__(self, shell):
        self.shell = shell

    def ask(self, line):
        print(line, file=self.shell.stdin, flush=True)
        return self.shell.stdout.readline().strip()

    def run(self, line):
        return int(self.ask(f"{line}; echo $?"))

    def start(self, *command, log="/dev/null"):
        words = shlex.join(map(str, command))
        return int(self.ask(f"{words} >{shlex.quote(str(log))} 2>&1 & echo $!"))


@contextlib.contextmanager
def namespace():
    """The only place where a test may use --all. Leaving it kills all that is inside."""
    apart = unshare("--pid", "--fork", "--mount-proc", "--kill-child")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*apart, "sh"], **pipes) as shell:
        try:
            yield Namespace(shell)
        finally:
            shell.kill()
