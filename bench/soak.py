"""The agent on 50 processes for ten minutes, in a PID namespace. The scene is tests/soak.py."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench.profilers import BUILD, ROOT, Command, Job, Profiler
from bench.runs import RunError
from bench.sections import Figures, Section, Trial

SECONDS = 600
NAMESPACE: Command = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def agent(engine: str) -> Profiler:
    def command(job: Job) -> Command:
        scene: Command = [ROOT / "tests/soak.py", BUILD / "stackweave", job.python, *job.script]
        return [*NAMESPACE, sys.executable, *scene, "--engine", engine]

    return Profiler(engine, command, version="3.14")


def soak(trial: Trial) -> Figures:
    job = Job(trial.python, [str(SECONDS * trial.seconds)], Path(), 0)
    done = subprocess.run(
        trial.profiler.command(job),
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RunError(done.stderr.strip()[-300:])
    return {f"soak: {name}": value for name, value in json.loads(done.stdout).items()}


SECTIONS = {
    "soak": Section(soak, [(agent("bpf"), None)]),
    "soak-pause": Section(soak, [(agent("pause"), None)]),
}
