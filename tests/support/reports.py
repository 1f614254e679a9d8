"""Runs `report`, on made-up recordings and on those of tests/programs/symptoms.py."""

import json
import os
import subprocess

from support.targets import PROGRAMS, attempts, running, script


def run(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        **options,
    )
    assert done.returncode == status, done.stderr
    return done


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

    def record(self, *arguments):
        """Returns the recording's path, and keeps what `record` said in `summary`."""
        path = self.folder / "recorded.weave"
        done = run(self.stackweave, "record", "-o", path, *arguments, cwd=self.folder)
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
    """The number of the line of symptoms.py that ends with this comment."""
    lines = (PROGRAMS / "symptoms.py").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))
