"""Whether the bpf engine can run here."""

import functools
import os
import subprocess

import pytest

from support.interpreters import ROOT
from support.targets import KERNEL


@functools.cache
def refusal():
    """Why it cannot, or None. A program that the verifier rejects is no excuse."""
    build = os.environ.get("SW_BUILD") or ROOT / "build"
    command = [f"{build}/stackweave", "record", "--engine", "bpf", "-f", "raw", "-o", "-", "true"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    if KERNEL < (5, 17) or not os.path.exists("/sys/kernel/btf/vmlinux"):
        return "the kernel is too old for the bpf engine, or has no BTF"
    excuses = ("CAP_BPF", "needs libbpf", "has no bpf engine")
    return said.strip() if any(excuse in said for excuse in excuses) else None


def require(engine="bpf"):
    """Skips the test if the engine is "bpf" and cannot run."""
    if engine == "bpf" and refusal():
        pytest.skip(refusal())
