"""Does small rounds of examples/job.py until its input ends, and then tells when each ended."""

import runpy
import select
import sys
from pathlib import Path
from time import monotonic

import timing

job = runpy.run_path(str(Path(__file__).parents[2] / "examples/job.py"))
log = job["make_log"](1000)
ends = [monotonic()]
while not select.select([sys.stdin], [], [], 0)[0]:
    requests = job["parse"](log)
    database = job["load"](requests)
    job["query"](database)
    database.close()
    job["crunch"](requests)
    ends.append(monotonic())
    if len(ends) == 20:
        print("warm", flush=True)
timing.report(ends=ends)
