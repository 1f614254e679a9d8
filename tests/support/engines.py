"""What must hold under every engine, and the programs that show it."""

import re

from bench.stacks import impossible, names, out_of_order, within
from support.targets import PROGRAMS, compile_c, running, sample, script, show

FOREIGN_CALL_FILES = re.compile(r"ctypes|ffi|callproc\.c|callbacks\.c|unix64\.S")
CAKE = [
    "<module>",
    "py_top",
    "c_enter",
    "c_middle",
    "py_first_callback",
    "py_between",
    "c_middle",
    "py_second_callback",
    "py_burn",
    "c_burn",
]


def sample_two_chains(stackweave, python, engine):
    def enough(profile):
        leaves = within(profile, "left_4") and within(profile, "right_4")
        return leaves and profile.total() >= 300

    with running(script(python, "two_chains.py")) as target:
        profile = sample(stackweave, target.pid, "--engine", engine, until=enough)
    return profile, impossible(profile, PROGRAMS / "two_chains.py")


def assert_true_order(stackweave, python, layers_library, engine):
    def enough(profile):
        return within(profile, "c_burn").total() >= 100

    with running(script(python, "layer_cake.py", layers_library)) as target:
        profile = sample(stackweave, target.pid, "--engine", engine, until=enough)
    wrong = out_of_order(profile, CAKE)
    assert not wrong, show(wrong)
    between = {
        frame
        for stack in within(profile, "c_burn")
        for frame in stack[names(stack).index("<module>") :]
        if frame.name not in CAKE
    }
    assert {frame for frame in between if not FOREIGN_CALL_FILES.search(frame.file)} == set()


def plugins(folder):
    """Two libraries of one size, which tend to load at one address."""
    options = ["-shared", "-fPIC", PROGRAMS / "plugin.c"]
    return [
        compile_c(folder / f"lib{name}.so", f"-DBURN={name}_burn", *options)
        for name in ("first", "other")
    ]


def assert_never_mixed_up(profile, caller, callee):
    for name in ("first", "other"):
        samples = within(profile, callee.format(name))
        assert samples, show(profile)
        assert samples == within(profile, caller.format(name), callee.format(name))
