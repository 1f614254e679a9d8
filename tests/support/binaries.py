"""Binaries: programs/listed.c built for other machines with clang and lld, and what `nm` finds."""

import shutil
import subprocess
from pathlib import Path

from support.commands import output_of
from support.targets import PROGRAMS

SOURCE = PROGRAMS / "listed.c"
ELF_TARGETS = ["x86_64", "i386", "aarch64", "thumbv7", "powerpc", "aarch64_be"]
MACHO_TARGETS = ["x86_64", "arm64", "arm64_32", "i386", "armv7"]


def compiled(folder, target, *options):
    path = folder / f"{target}.o"
    command = ["clang", f"--target={target}", "-O1", "-fPIC", "-c", *options, "-o", path, SOURCE]
    subprocess.run(command, check=True, capture_output=True)
    return path


def elf(folder, machine):
    """A shared library. Its object file lies beside it, with the suffix .o."""
    source = compiled(folder, f"{machine}-linux-gnu", "-g")
    path = source.with_suffix(".so")
    subprocess.run(["ld.lld", "-shared", "--build-id", "-o", path, source], check=True)
    return path


def macho(folder, architecture):
    """A dynamic library; or an object file, for the two that lld does not link."""
    systems = {"arm64_32": ("watchos", "7"), "armv7": ("ios", "9")}
    system, version = systems.get(architecture, ("macos", "11"))
    source = compiled(folder, f"{architecture}-apple-{system}{version}")
    if architecture in ("i386", "armv7"):
        return source
    path = source.with_suffix(".dylib")
    options = ["-arch", architecture, "-platform_version", system, version, version, "-dylib"]
    options += ["-undefined", "dynamic_lookup"]
    subprocess.run(["ld.lld", "-flavor", "darwin", *options, "-o", path, source], check=True)
    return path


def universal(folder, slices):
    # Debian links llvm-nm into PATH, but not its neighbour.
    lipo = Path(shutil.which("llvm-nm")).resolve().with_name("llvm-lipo")
    path = folder / "universal"
    subprocess.run([lipo, "-create", *slices, "-output", path], check=True)
    return path


def functions_of(path):
    """The start and size of each, by name, as `nm` has them. A stripped file has none."""
    rows = [line.split() for line in output_of("nm", "-S", path).splitlines()]
    return {r[3]: (int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tT"}
