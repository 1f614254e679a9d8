"""cores.py FOLDER: writes a core of each chosen interpreter, and first inputs for `walkers`."""

import random
import shutil
import sys
from pathlib import Path

from support import cores, interpreters
from support.targets import running, script

folder = Path(sys.argv[1]).resolve()
shutil.rmtree(folder, ignore_errors=True)
(folder / "seeds").mkdir(parents=True)
pypys = [
    pypy
    for pypy in interpreters.PYPYS
    if pypy.path.exists() and pypy.matches(interpreters.patterns())
]
for number, python in enumerate(interpreters.selected() + pypys):
    with running(cores.small(script(python, "a_bit_of_all.py"))) as process:
        cores.gcore(process, folder).rename(folder / f"{python.name}.core")
    for size in (64, 4096):
        seed = bytes([number]) + random.Random(number).randbytes(size)
        (folder / f"seeds/{number}-{size}").write_bytes(seed)
