"""benchmark.py SECONDS NAME: repeats one of pyperformance's benchmarks."""

import os
import runpy
import signal
import sys
from pathlib import Path

import pyperformance

seconds, name = sys.argv[1:]
folder = Path(pyperformance.__file__).parent / "data-files/benchmarks"
script = str(folder / f"bm_{name}/run_benchmark.py")
sys.argv = [script, "--worker", "--loops=1", "--warmups=0", "--values=1000000"]
signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
signal.setitimer(signal.ITIMER_REAL, float(seconds))
runpy.run_path(script, run_name="__main__")
