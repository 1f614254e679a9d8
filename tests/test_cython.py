"""A Cython function is one frame of a recording, as its author wrote it."""

import subprocess
import sys
import sysconfig

from bench.stacks import Frame, within
from support.targets import PROGRAMS, compile_c, running, sample, show

PYX_SOURCE = """\
def relay(callback):
    count = 1
    return callback(count) + count
"""

SCRIPT = """\
import lifecycle, middle
def callee(count):
    lifecycle.ready()
    while True:
        count += 1
def caller():
    middle.relay(callee)
caller()
"""


def test_a_cython_function_appears_once_between_its_python_neighbours(
    stackweave, tmp_path, monkeypatch
):
    (tmp_path / "middle.pyx").write_text(PYX_SOURCE)
    (tmp_path / "main.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "-m", "cython", "-3", "middle.pyx"], cwd=tmp_path, check=True)
    headers = "-I" + sysconfig.get_path("include")
    compile_c(tmp_path / "middle.so", "-g", "-shared", "-fPIC", headers, tmp_path / "middle.c")
    monkeypatch.setenv("PYTHONPATH", str(PROGRAMS))
    with running([sys.executable, "-B", tmp_path / "main.py"]) as target:
        profile = sample(stackweave, target.pid, "--engine", "pause", until=lambda p: p.total() > 9)
    assert within(profile, "callee") == profile, show(profile)
    for stack in profile:
        start = stack.index(Frame("caller", "main.py", 7))
        assert stack[start + 1] == Frame("relay", "middle.pyx", 3), show(profile)
        assert stack[start + 2][:2] == ("callee", "main.py"), show(profile)
