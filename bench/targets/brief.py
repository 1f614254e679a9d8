"""Works from its first moment, with no warm-up. Usage: brief.py SECONDS [CHILDREN]

With CHILDREN, runs that many copies of itself instead, one after another.
"""

import sys
import time


def work(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


if len(sys.argv) > 2:
    import subprocess

    import timing

    timing.warm_up()
    for _ in range(int(sys.argv[2])):
        subprocess.run([sys.executable, __file__, sys.argv[1]], check=True)
else:
    work(float(sys.argv[1]))
