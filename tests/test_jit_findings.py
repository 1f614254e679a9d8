"""A planted fault for PyPy's JIT is found on its line, and healthy programs get no finding."""

import json
import os
import subprocess

import pytest

from support import jitlogs, targets
from support.commands import output_of
from support.jitrecordings import record
from support.targets import lines_of
from support.thoroughness import thorough

FAULTS = targets.PROGRAMS / "jit_faults.py"
HEALTHY = targets.PROGRAMS / "jit_healthy.py"
# Each scene's kind, and the seconds that it needs to pass the finding's thresholds.
SCENES = {
    "many_classes": ("jit_bridge_chain", 0.5),
    "allocation": ("jit_allocation", 0.5),
    "forced_frame": ("jit_forced_frame", 0.55),
    "never_compiled": ("jit_uncompiled", 0.9),
    "compiling": ("jit_compiling", 1.0),
    "some_classes": ("jit_bridge_chain", 1.5),
    "aborts": ("jit_uncompiled", 0.7),
    "silent_aborts": ("jit_uncompiled", 0.7),
}
QUICK_HEALTHY = ["vectors", "few_classes", "built_ins"]
SLOW_HEALTHY = ["recursion", "sieve", "words", "shortest_paths", "records", "machine"]


def of_jit(findings):
    return [finding for finding in findings if finding["kind"].startswith("jit_")]


def reported(stackweave, path):
    return of_jit(json.loads(output_of(stackweave, "report", path, "--json"))["findings"])


def lengths(seconds):
    """Findings have thresholds of time, and start-up weighs more on a slow or a busy machine. So a
    run that falls short is repeated for longer, which a wrong diagnosis does not survive."""
    return [seconds, 2 * seconds, 4 * seconds, 8 * seconds]


def naming_line(findings, scene):
    """The finding, or None. What a scene does to plant its fault may earn a second."""
    planted = {(str(FAULTS), line) for line in lines_of(FAULTS, scene)}
    for finding in findings:
        places = {(each["file"], each["line"]) for each in finding["evidence"]}
        if finding["kind"] == SCENES[scene][0] and places & planted:
            return finding
    return None


def check_scene(stackweave, pypy, path, scene, word=""):
    for seconds in lengths(SCENES[scene][1]):
        done = record(stackweave, path, "--", pypy.path, "-S", FAULTS, scene, seconds)
        findings = reported(stackweave, path)
        finding = naming_line(findings, scene)
        if finding and word in finding["title"]:
            assert finding["title"] in done.stderr
            assert jitlogs.read(stackweave, path)["findings"] == findings
            return
    pytest.fail(f"none names the line of {scene}: {findings}")


@pytest.mark.slow_tool
@pytest.mark.parametrize("scene", [*SCENES][:5])
def test_a_fault_is_found_on_its_line(stackweave, pypy, tmp_path, scene):
    check_scene(stackweave, pypy, tmp_path / "out.weave", scene)


@pytest.mark.parametrize(
    "scene", ["aborts", pytest.param("silent_aborts", marks=pytest.mark.slow_tool)]
)
def test_aborts_are_found_whether_or_not_the_log_has_them(stackweave, one_pypy, tmp_path, scene):
    check_scene(stackweave, one_pypy, tmp_path / "out.weave", scene, "aborting")


@thorough
def test_a_whole_chain_is_found(stackweave, pypy, tmp_path):
    check_scene(stackweave, pypy, tmp_path / "out.weave", "some_classes")


@pytest.mark.parametrize("scene", ["many_classes", "allocation", "forced_frame", "aborts"])
def test_a_log_alone_shows_what_it_can(stackweave, one_pypy, tmp_path, scene):
    log = tmp_path / "out.jitlog"
    for seconds in lengths(0.3):
        command = [one_pypy.path, "-S", FAULTS, scene, str(seconds)]
        subprocess.run(command, env={**os.environ, "JITLOG": str(log)}, check=True)
        findings = jitlogs.read(stackweave, log)["findings"]
        if naming_line(findings, scene):
            return
    pytest.fail(f"none names the line of {scene}: {findings}")


@pytest.mark.slow_tool
@pytest.mark.parametrize(
    ("scene", "seconds"),
    [(scene, 0.4) for scene in QUICK_HEALTHY]
    + [pytest.param(scene, 3, marks=thorough) for scene in SLOW_HEALTHY],
)
def test_a_healthy_program_gets_none(stackweave, one_pypy, tmp_path, scene, seconds):
    """A stall while the JIT warms up can earn a short run a true finding."""
    for length in lengths(seconds):
        command = [one_pypy.path, "-S", HEALTHY, scene, length]
        record(stackweave, tmp_path / "out.weave", "--", *command)
        findings = reported(stackweave, tmp_path / "out.weave")
        if not findings:
            break
    assert findings == []
