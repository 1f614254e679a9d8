"""Recordings whose spans follow one another in time, and the commands that read them."""

import json
from collections import Counter

from support.commands import run
from support.weave import GIL, WAITING, Recording, zigzag


class Timeline(Recording):
    def __init__(self, command="python job.py", rate=1000, start=0, mode=0, timed=True):
        super().__init__(command)
        self.period_ns = 10**9 // rate
        self.clocks = Counter()
        self.last_ns = 0
        self.stacks = {(): 0}
        self.put(8, int(start * 10**9), rate, self.string("pause"), mode, not timed)

    def stack(self, frames):
        if frames not in self.stacks:
            caller, frame = self.stack(frames[:-1]), self.frame(frames[-1])
            self.stacks[frames] = len(self.stacks)
            self.put(3, self.stacks[frames] - caller, frame)
        return self.stacks[frames]

    def span(self, kind, thread, state, count, frames, time_ns):
        step, self.last_ns = time_ns - self.last_ns, time_ns
        stack = self.stack(frames)
        self.put(kind, thread, state, count, stack, zigzag(step), count * self.period_ns)
        return self

    def add(self, count, *frames, state=GIL, thread=0):
        self.clocks[thread] += count * self.period_ns
        time_ns = self.clocks[thread] - count * self.period_ns
        return self.span(7, thread, state, count, frames, time_ns)

    def add_tasks(self, count, *frames, state=WAITING, at=0):
        return self.span(10, 0, state, count, frames, int(at * 10**9))

    def save(self, path):
        length_ns = max(self.clocks.values(), default=0)
        self.put(9, length_ns, length_ns // self.period_ns, 0, 0, 0, 0, 0)
        return super().save(path)


def stacks_of(stackweave, *words):
    """What `convert` gives, as {"a;b": samples} with bare names."""
    done = run(stackweave, "convert", "-f", "raw", "-o", "-", *words)
    stacks = Counter()
    for line in done.stdout.splitlines():
        stack, _, count = line.rpartition(" ")
        frames = stack.split(";")
        names = [f if f.startswith("thread") else f.partition(" (")[0] for f in frames]
        stacks[";".join(names)] += int(count)
    return stacks


def threads_of(stackweave, path, *words):
    """{(pid, tid, name): seconds}"""
    threads = json.loads(run(stackweave, "report", path, "threads", "--json", *words).stdout)
    return {
        (thread["pid"], thread["tid"], thread["name"]): round(sum(thread["seconds"].values()), 6)
        for thread in threads["threads"]
    }
