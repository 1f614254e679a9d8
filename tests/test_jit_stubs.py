"""Samples in the code behind a trace's last operation, which the log gives to that one."""

import subprocess

import pytest

from support import jitlogs, weave


@pytest.mark.parametrize(
    ("machine", "bits", "owner"),
    [
        ("x86_64", 64, "guard_true"),
        ("AMD64", 64, "guard_true"),
        ("i686", 32, "guard_true"),
        ("aarch64", 64, "jump"),
    ],
)
def test_on_x86_a_stub_counts_for_its_guard(stackweave, tmp_path, machine, bits, owner):
    log = bytes(jitlogs.Log(machine, bits).trace(0x1000, jitlogs.guarded_loop()).data)
    in_stub, marker = 0x1000 + 30, weave.marker("[unlogged trace]", weave.INTERNAL)
    made = weave.Recording()
    made.put(14, 0, 100)
    made.put(15, 0, 0, len(log), text=log)
    made.put(16, in_stub)
    made.frame(marker)
    path = made.add(7, marker).save(tmp_path / "in.weave")
    command = [stackweave, "convert", path, "-f", "raw", "-o", "-", "--internals"]
    assert subprocess.check_output(command, text=True) == f"[loop 1: {owner}] 7\n"
