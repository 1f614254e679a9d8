"""The systemd unit and the DaemonSet: their linters, and the agent with just their rights."""

import configparser
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from support import agents, consumers
from support.commands import run
from support.interpreters import ROOT
from support.nobody import NOBODY, needs_root
from support.targets import script

UNIT = ROOT / "deploy/stackweave-agent.service"
DAEMON_SET = ROOT / "deploy/daemonset.yaml"
MOST_EXPOSURE = 35  # of 100


def service():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(UNIT)
    return parser["Service"]


@pytest.mark.slow_tool
def test_systemd_finds_no_fault_and_little_exposure(stackweave, tmp_path):
    analyze = consumers.on_path("systemd-analyze")
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/usr/local/bin/stackweave", f'"{stackweave}"'))
    done = run(analyze, "verify", unit)
    # An unknown setting is only remarked on, and the machine's own units may be too.
    assert UNIT.name not in done.stdout + done.stderr
    options = ["--offline=yes", f"--threshold={MOST_EXPOSURE}"]
    run(analyze, "security", *options, unit)


@pytest.mark.slow_tool
def test_the_daemon_set_fits_the_schema_of_kubernetes():
    validator = Path(sys.executable).with_name("kubernetes-validate")
    done = run(validator, "--strict", "-k", "1.32", DAEMON_SET)
    assert (done.stdout + done.stderr).count("passed for resource") == 2


def test_both_ask_for_the_same_rights():
    in_pod = re.search(r"add: \[(.*)\]", DAEMON_SET.read_text())[1].split(", ")
    assert service()["AmbientCapabilities"].split() == [f"CAP_{name}" for name in in_pod]
    assert service()["CapabilityBoundingSet"] == service()["AmbientCapabilities"]


@needs_root
@pytest.mark.pythons(newest=1, free_threaded=False)
def test_the_units_command_and_rights_reach_another_users_process(stackweave, python):
    rights = service()["AmbientCapabilities"].lower().replace("cap_", "+").replace(" ", ",")
    as_service = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    as_service += ["--no-new-privs", f"--inh-caps={rights}", f"--ambient-caps={rights}"]
    if run(*as_service, "true", status=None).returncode:
        pytest.skip("we lack some of those rights ourselves")
    with tempfile.TemporaryDirectory() as state, agents.namespace() as inside:
        os.chown(state, NOBODY, NOBODY)
        name, _, options = service()["Environment"].strip('"').partition("=")
        command = service()["ExecStart"].replace(f"${name}", options)
        words = shlex.split(command.replace("/var/lib/stackweave", state))[1:]
        target = inside.start(*script(python, "agent_work.py", "job"))
        inside.start(*as_service, shutil.copy(stackweave, state), *words, *agents.QUICK)
        for names in (["compute"], ["rest", "clock_nanosleep"]):
            agents.await_period(
                Path(state, "profiles"),
                lambda period, names=names: period.shows(target, "job", *names),
                names[-1],
            )
        inside.run("kill -KILL $!; wait $! 2>/dev/null")
