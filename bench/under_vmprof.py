"""Runs a script under vmprof and writes folded stacks: under_vmprof.py HZ OUTPUT SCRIPT...

It asks for vmprof's real-time mode, since the default cannot sample faster than the kernel's tick.
"""

import importlib
import runpy
import sys
import tempfile
from collections import defaultdict
from pathlib import Path


def label(symbol: str) -> str:
    """Turns "py:name:first line:file" into "name (file)"."""
    parts = symbol.split(":", 3)
    return f"{parts[1]} ({parts[3]})" if len(parts) == 4 else symbol


def main() -> None:
    vmprof = importlib.import_module("vmprof")
    rate, output, *sys.argv = sys.argv[1:]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    with tempfile.NamedTemporaryFile() as raw:
        vmprof.enable(raw.fileno(), period=1 / int(rate), native=False, real_time=True)
        runpy.run_path(sys.argv[0], run_name="__main__")
        vmprof.disable()
        recording = vmprof.read_profile(raw.name)
    weights: defaultdict[str, float] = defaultdict(float)
    for addresses, weight, *_ in recording.profiles:
        labels = (label(recording.adr_dict.get(address, "?")) for address in addresses)
        weights[";".join(labels)] += weight
    with open(output, "w", encoding="utf-8") as folded:
        for stack, weight in weights.items():
            print(stack, round(weight), file=folded)


if __name__ == "__main__":
    main()
