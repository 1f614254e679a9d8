"""Runs `report`, on made-up recordings and on those of tests/programs/symptoms.py."""

import json

from support.commands import run
from support.targets import PROGRAMS, attempts, line_of, running, script


class Reporter:
    """Each method takes a path, or a `weave.Recording`."""

    def __init__(self, stackweave, folder):
        self.stackweave, self.folder = stackweave, folder

    def text(self, profile, *arguments):
        path = profile.save(self.folder / "in.weave") if hasattr(profile, "save") else profile
        return run(self.stackweave, "report", path, *arguments, cwd=self.folder).stdout

    def rows(self, profile, *arguments):
        return [" ".join(row.split()) for row in self.text(profile, *arguments).splitlines()]

    def json(self, profile, *arguments):
        return json.loads(self.text(profile, *arguments, "--json"))

    def findings(self, profile, *arguments):
        return {each["kind"]: each for each in self.json(profile, *arguments)["findings"]}

    def record(self, *arguments, **options):
        """Returns the recording's path, and keeps what `record` said in `summary`."""
        path = self.folder / "recorded.weave"
        done = run(self.stackweave, "record", "-o", path, *arguments, cwd=self.folder, **options)
        self.summary = done.stderr
        return path

    def record_scene(self, python, scene, until=lambda _: True):
        """Long enough for a finding, and again if a loaded machine spoils that."""
        with running(script(python, "symptoms.py", scene)) as target:
            for _ in attempts(f"a telling recording of {scene}"):
                path = self.record("-p", target.pid, "-r", 1000, "-d", 0.35)
                if until(path):
                    break
        return path


def marked_line(mark):
    return line_of(PROGRAMS / "symptoms.py", mark)
