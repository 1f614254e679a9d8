"""Corners of the Python package, on the oldest and the newest interpreter."""

import pytest

pytestmark = pytest.mark.pythons(names=["2.7", "3.14"])

OVERLAP = """
import warnings, stackweave
warnings.simplefilter("ignore", stackweave.ProfileWarning)
shared = stackweave.profile("shared.weave", paused=True)
def use():
    with shared:
        yield
refused, recorded = use(), use()
with stackweave.profile("other.weave", paused=True):
    next(refused)
next(recorded)
list(refused)
stackweave.sample()
list(recorded)
assert not stackweave.is_recording()
print(stackweave.read("shared.weave", "wall").total)
"""
CONTROLS = r"""
from stackweave.vmprof import show
name = b"\x1b[2J \xc2\x9b2J \xc4\x9b"
name = name if str is bytes else name.decode()
show.LinesPrinter().show_func("none.py", 1, name, {1: 1})
"""


def test_a_use_that_was_refused_does_not_end_a_later_ones_recording(package, python, tmp_path):
    assert package.run(python.path, "-Bc", OVERLAP, cwd=tmp_path).stdout == "1\n"


def test_show_spells_out_control_characters(package, python, tmp_path):
    done = package.run(python.path, "-Bc", CONTROLS, cwd=tmp_path, PYTHONIOENCODING="utf-8")
    assert "Function: \\x1b[2J \\x9b2J \u011b at line 1" in done.stdout
