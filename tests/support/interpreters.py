"""Finds the interpreters of this machine: in our cache, under pyenv and on PATH."""

import fnmatch
import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stackweave"
NEWEST = (3, 15)

DESCRIBE = """
import json, platform, sys, sysconfig
print(json.dumps([platform.python_implementation(), sys.version_info[:3],
                  bool(sysconfig.get_config_var("Py_GIL_DISABLED"))]))
"""


@dataclass(frozen=True)
class Python:
    name: str  # "3.12" or "3.14t" in the cache; else "pyenv-3.12.1" or "system-3.11.2"
    path: Path
    version: tuple  # (major, minor)
    free_threaded: bool

    def matches(self, patterns):
        return any(fnmatch.fnmatch(self.name, pattern) for pattern in patterns)

    def run(self, code):
        """Returns what `code` prints."""
        return subprocess.check_output([self.path, "-c", code], text=True).strip()

    def has(self, module):
        command = [self.path, "-c", f"import {module}"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def wanted():
    """The names of the interpreters that `make test` installs."""
    rows = (ROOT / "scripts/packages/pythons.txt").read_text().splitlines()
    return [row.split()[0] for row in rows if row and not row.startswith("#")]


def candidates():
    for name in wanted():
        yield None, CACHE / "pythons" / name / "bin/python"
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for path in sorted(pyenv.glob("versions/*/bin/python")):
        yield "pyenv", path
    for folder in os.get_exec_path():
        # A shim only leads to one of pyenv's versions.
        if Path(folder) != pyenv / "shims":
            for path in sorted(Path(folder).glob("python*")):
                if re.fullmatch(r"python(\d(\.\d+t?)?)?", path.name):
                    yield "system", path


def describe(origin, path):
    done = subprocess.run([path, "-c", DESCRIBE], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return None
    implementation, release, free_threaded = json.loads(done.stdout)
    version = tuple(release[:2])
    if implementation != "CPython" or not (version == (2, 7) or (3, 3) <= version <= NEWEST):
        return None
    number = ".".join(map(str, release if origin else version)) + "t" * free_threaded
    return Python(f"{origin}-{number}" if origin else number, path, version, free_threaded)


@functools.cache
def installed():
    """Every supported interpreter, by name, each once."""
    found, seen = {}, set()
    for origin, path in candidates():
        if os.access(path, os.X_OK) and path.resolve() not in seen:
            seen.add(path.resolve())
            if python := describe(origin, path):
                found.setdefault(python.name, python)
    return found


def patterns():
    """SW_PYTHONS has them with commas between. By default, all match."""
    return (os.environ.get("SW_PYTHONS") or "*").split(",")


def selected():
    return [python for python in installed().values() if python.matches(patterns())]


PYPYS = (
    Python("pypy-debian", Path("/usr/bin/pypy3"), (3, 9), False),
    Python("pypy-conda", CACHE / "pythons/pypy3.9/bin/pypy3", (3, 9), False),
)
