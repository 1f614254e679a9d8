#!/usr/bin/env python3
"""Runs clang-tidy on the C files that have changed since they last passed.

    tidy.py BUILD_FOLDER CACHE_FOLDER FILE...

A file counts as changed with its flags, the project's headers that it includes, the checks and the
version of clang-tidy. For one that CMake does not build, clang-tidy borrows a neighbour's flags.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
# Code that only another architecture compiles is checked once more, as that one.
FOREIGN = {
    "aarch64-linux-gnu": re.compile(rb"__aarch64__|SW_STOP_KEEPS_CALL"),
    "i686-linux-gnu": re.compile(rb"__i386__|SYS_socketcall|#if SW_WORD_SIZE"),
}


@functools.cache
def includes(path: Path) -> list[Path]:
    folders = [path.parent, ROOT / "src", ROOT / "include", ROOT / "include/stackweave"]
    names = [name.decode() for name in INCLUDE.findall(path.read_bytes())]
    return [found.resolve() for n in names for f in folders if (found := f / n).is_file()]


def inputs_of(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        found += [header for header in includes(path) if header not in found]
    checks = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)]
    return found + [path for path in checks if path.exists()]


def passes(command: list[str], context: str, source: Path, cache: Path) -> bool:
    digest = hashlib.sha256(f"{command} {context}".replace(str(ROOT), "").encode())
    for path in inputs_of(source):
        digest.update(path.read_bytes())
    stamp = cache / digest.hexdigest()
    if stamp.exists():
        return True
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode or done.stdout:
        print(done.stdout + re.sub(r"\d+ warnings? generated\.\n", "", done.stderr), flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build, cache, *sources = (Path(word).resolve() for word in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    flags = {Path(entry["file"]): entry["command"] for entry in entries}
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).partition("Host")[0]
    python = f"--extra-arg=-isystem{sysconfig.get_path('include')}"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = []
        for source in sources:
            command = ["clang-tidy", "--quiet", "-p", str(build), python, str(source)]
            targets = [name for name, sign in FOREIGN.items() if sign.search(source.read_bytes())]
            context = version + flags.get(source, "")
            for extra in [[], *([f"--extra-arg=--target={name}"] for name in targets)]:
                results.append(pool.submit(passes, command + extra, context, source, cache))
    return 0 if all(result.result() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
