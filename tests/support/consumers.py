"""The tools that our files are written for, and profilers whose files we read."""

import base64
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support import targets
from support.interpreters import CACHE

VIEWERS = CACHE / "viewers/node_modules"
SPEEDSCOPE = VIEWERS / "speedscope/dist/release"


def required(path):
    """Without it, a test is skipped; in CI, it fails."""
    if not Path(path).exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"there is no {path}; run scripts/setup.sh test")
    return path


def on_path(name):
    return required(shutil.which(name) or name)


def pprof(*arguments):
    """What `go tool pprof` prints."""
    command = [required(CACHE / "pprof/pprof"), *arguments]
    done = subprocess.run(command, capture_output=True, check=True)
    return done.stdout if "-proto" in arguments else done.stdout.decode()


def pprof_top(path, *options):
    """(self, total) by function, as pprof prints them."""
    text = pprof("-top", "-nodefraction=0", "-nodecount=100000", *options, path)
    rows = (line.split(None, 5) for line in text.partition("cum%\n")[2].splitlines())
    return {row[5]: (row[0], row[3]) for row in rows}


def speedscope_export(browser, path):
    """Opens a file in speedscope itself, and has it save what it understood, as events."""
    page = browser.new_page(viewport={"width": 900, "height": 120})
    alerts = []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
    # Only with a local path does the page offer the function that its own launcher calls.
    page.goto(required(SPEEDSCOPE / "index.html").as_uri() + "#localProfilePath=/dev/null")
    page.wait_for_function("window.speedscope", timeout=0)
    content = base64.b64encode(path.read_bytes()).decode()
    page.evaluate("file => speedscope.loadFileFromBase64(...file)", [path.name, content])
    page.get_by_text("Sandwich").wait_for(timeout=0)
    with page.expect_download(timeout=0) as download:
        page.get_by_text("Export").click(timeout=0)
    saved = download.value.path().read_bytes()
    page.close()
    assert not alerts
    return saved


def speedscope_times(saved):
    """For each evented profile, by its name: the time in each stack of frames' names."""
    file = json.loads(saved)
    times = {}
    for profile in file["profiles"]:
        spent = times[profile["name"]] = Counter()
        stack, since = [], 0
        for event in profile["events"]:
            if stack and event["at"] > since:
                spent[tuple(stack)] += event["at"] - since
            name = file["shared"]["frames"][event["frame"]]["name"].partition(" {")[0]
            stack, since = [*stack, name] if event["type"] == "O" else stack[:-1], event["at"]
    return times


@contextlib.contextmanager
def firefox_profiler(path):
    """Loads a file into the Firefox Profiler's own command line, and yields a way to ask it."""
    program = required(VIEWERS / ".bin/profiler-cli")
    with tempfile.TemporaryDirectory() as sessions:
        settings = {"PROFILER_CLI_SESSION_DIR": sessions, "PROFILER_CLI_NO_SYMBOLICATE": "1"}
        options = {"env": os.environ | settings}

        def ask(*words):
            command = [program, *words, "--session", "test", "--json"]
            for _ in targets.attempts("the profile to load"):
                done = subprocess.run(command, capture_output=True, check=False, **options)
                if not done.returncode:
                    break
                assert daemon.poll() is None, done.stderr
                assert b"load failed" not in done.stdout + done.stderr, done.stderr
            return json.loads(done.stdout)

        # Its `load` command gives the daemon only half a second to start.
        with targets.started([program, "--daemon", path, "--session", "test"], **options) as daemon:
            # A question that comes before the socket does takes the session for a stale one.
            for _ in targets.attempts("the daemon's socket"):
                if any(name.endswith(".sock") for name in os.listdir(sessions)):
                    break
            yield ask


def peer(name):
    return required(CACHE / "venv/bin" / name)


def profile_loop(python, command, output):
    """Has `command(pid)` profile programs/plain_loop.py until `output` shows the loop."""
    with targets.running(targets.script(python, "plain_loop.py")) as process:
        for _ in targets.attempts("samples of the loop"):
            output.unlink(missing_ok=True)
            subprocess.run(command(str(process.pid)), capture_output=True, check=False)
            if output.exists() and "inner" in output.read_text():
                break
        return process.pid
