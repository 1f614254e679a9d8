"""Asks the program what is in a file."""

import json
import random
import subprocess
from collections import Counter

from support import weave


class Reader:
    """Keeps its files in `folder`. What the last command said on standard error is in `said`."""

    def __init__(self, build, folder):
        self.build, self.folder, self.said = build, folder, ""

    def save(self, data, name="input"):
        if not isinstance(data, bytes | bytearray):
            return data
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def run(self, command, source, *options, status=0, **more):
        words = [self.build / "stackweave", command, self.save(source), *options]
        done = subprocess.run(words, capture_output=True, check=False, **more)
        self.said = done.stderr.decode()
        assert done.returncode == status, self.said
        return done.stdout

    def refusal(self, source):
        assert self.run("report", source, status=1) == b""
        assert self.said.count("\n") == 1
        return self.said

    def flat(self, source, *options):
        return json.loads(
            self.run("report", source, "flat", "--json", "--full-filenames", *options)
        )

    def folded(self, source, *options, **more):
        """Counts by stack, which is labels with semicolons between, outermost first."""
        text = self.run("convert", source, "-f", "raw", "-o", "-", *options, **more).decode()
        rows = (line.rpartition(" ") for line in text.split("\n") if line)
        return Counter({stack: int(count) for stack, _, count in rows})

    def convert(self, source, name, *options):
        self.run("convert", source, "-o", self.folder / name, *options)
        return self.folder / name

    def facts(self, source):
        return json.loads(subprocess.check_output([self.build / "read_facts", self.save(source)]))


def random_recording(seed, names):
    """A recording of random stacks, of Python and C, with recursion and several threads."""
    choice = random.Random(seed)
    frames = [weave.marker("[frames cut]")]
    for name in names:
        first_line = choice.randint(1, 500)
        file = choice.choice(["job.py", "a b.py", "c:d.py"])
        frames += [weave.own(name, first_line + step, first_line, file) for step in (0, 1, 7)]
        frames.append(weave.native(name, choice.choice(["libc.so.6", "python3"])))
    recording = weave.Recording()
    for thread in (1, 2):
        recording.thread(thread, 0, 100 + thread, f"worker {thread}")
    for _ in range(choice.randint(1, 40)):
        stack = choice.choices(frames, k=choice.choice([1, 2, 3, 8, 70]))
        state = choice.choice([weave.GIL, weave.NO_GIL, weave.BLOCKED])
        recording.add(choice.randint(1, 9), *stack, state=state, thread=choice.randrange(3))
    return recording.add(1, frames[1], frames[1])


AWKWARD_NAMES = [
    "run",
    "<lambda>",
    "Map::find(int)",
    "a:12:b",
    "größe 測",
    "x;y z",
    "\x1b[0m\n\udcff",
]
