"""Runs interpreters that can import the Python package, over the build that is being tested."""

import os
import shutil

import pytest

from support import commands
from support.interpreters import ROOT


def build_option(build, name):
    """A value from the build's CMake cache, or ""."""
    for line in (build / "CMakeCache.txt").read_text().splitlines():
        if line.startswith(name + ":"):
            return line.partition("=")[2]
    return ""


def is_sanitized(build):
    return build_option(build, "SW_SANITIZE") == "ON"


def sanitizer_runtime(name):
    """The path of the compiler's shared library of that name."""
    path = commands.output_of("cc", f"-print-file-name={name}").strip()
    if not os.path.isabs(path):
        pytest.skip(f"cc has no {name}")
    return path


class Package:
    """The package laid out as in the wheel, with links to the build's files."""

    def __init__(self, build, folder):
        self.folder = folder
        home = folder / "stackweave"
        shutil.copytree(
            ROOT / "python/stackweave", home, ignore=shutil.ignore_patterns("__pycache__", "*.pyc")
        )
        for place, built in (("bin", "stackweave"), ("lib", "package/libstackweave.so")):
            (home / place).mkdir()
            (home / place / os.path.basename(built)).symlink_to(build / built)
        runtimes = ["libasan.so", "libubsan.so"] if is_sanitized(build) else []
        self.preload = " ".join(map(sanitizer_runtime, runtimes))

    def run(self, python, *arguments, cwd, status=0, loads_library=True, **variables):
        """`python` is a path. Returns the finished process, whose status must be `status`."""
        environment = {**os.environ, "PYTHONPATH": str(self.folder), "TMPDIR": str(cwd)}
        if self.preload and loads_library:
            environment["LD_PRELOAD"] = self.preload
            # An interpreter leaves much unfreed.
            environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
        options = {"cwd": cwd, "env": environment | variables, "errors": "replace"}
        return commands.run(python, *arguments, status=status, **options)
