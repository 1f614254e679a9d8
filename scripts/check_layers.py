"""Checks that each folder of src/ includes only itself and the layers before it."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    "base",
    "walk",
    "tap",
    "preload",
    "os",
    "bpf",
    "binary",
    "vm",
    "profile",
    "jitlog",
    "findings",
    "format",
    "capture",
    "view",
    "export",
    "api",
    "cli",
]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def included_layer(root: Path, source: Path, header: str) -> str:
    """The first folder of the header's path under `root`, found as the compiler finds it."""
    beside = source.parent / header
    return Path(os.path.relpath(beside if beside.exists() else root / header, root)).parts[0]


def faults(root: Path) -> Iterator[str]:
    for source in sorted(path for path in root.rglob("*") if path.suffix in (".c", ".h", ".inc")):
        layer = source.relative_to(root).parts[0]
        if layer not in LAYERS:
            yield f"{source}: is in none of the layers"
            continue
        later = LAYERS[LAYERS.index(layer) + 1 :]
        for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and included_layer(root, source, match[1]) in later:
                yield f"{source}:{number}: {layer} may not include {match[1]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the src folder")
    root = parser.parse_args().root
    if not root.is_dir():
        parser.error(f"{root} is not a folder")
    found = list(faults(root))
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
