"""Records PyPy with its JIT log."""

from support import jitlogs, weave
from support.commands import run


def record(stackweave, path, *arguments, **options):
    return run(stackweave, "record", "--jitlog", "-o", path, *arguments, **options)


def two_traces_at_one_address():
    """30 samples in the first, and after it is freed, 70 in the second."""
    made = weave.Recording()
    made.process(0, 100, 1, "pypy3 job.py", runtime="PyPy 7.3.16")
    made.put(14, 0, 100)
    log, written = jitlogs.Log(), 0
    for line, at_ms, count in ((5, 0, 30), (9, 500, 70)):
        log.trace(0x1000, jitlogs.guarded_loop(16 * line), place=("/app/job.py", line, "main"))
        piece, written = bytes(log.data[written:]), len(log.data)
        made.put(15, 0, at_ms * 10**6, len(piece), text=piece)
        if not at_ms:
            made.put(16, 0x1000 + 17)
            made.frame(weave.marker("[unlogged trace]", weave.INTERNAL))
        compiled = (weave.PYTHON, weave.COMPILED, "main", "/app/job.py", "job.py", "", 0, 1)
        made.add(count, compiled, weave.marker("[unlogged trace]", weave.INTERNAL), at_ms=at_ms)
    return made
