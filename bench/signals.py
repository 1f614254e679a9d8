"""What only the signal engine is asked: its samples are weighted, so counts alone prove little."""

import struct
import subprocess
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import profilers as tools
from bench.profilers import SIGNAL, Job
from bench.runs import TARGETS, run
from bench.sections import Figures, Section, Trial, kept_percent
from bench.stacks import share_error

FILE_HEADER_SIZE = 12
CHUNK_HEADER = struct.Struct("<HHIII")
RECORDS_CHUNK = 1
SPAN_RECORD = 7


def varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        shift, at = shift + 7, at + 1
    return number | data[at] << shift, at + 1


def record_kinds(recording: bytes) -> Iterator[int]:
    start = FILE_HEADER_SIZE
    while start < len(recording):
        kind, is_compressed, stored, _, _ = CHUNK_HEADER.unpack_from(recording, start)
        start += CHUNK_HEADER.size + stored
        data = recording[start - stored : start] if kind == RECORDS_CHUNK else b""
        data = zlib.decompress(data) if data and is_compressed else data
        at = 0
        while at < len(data):
            record, at = varint(data, at)
            size, at = varint(data, at)
            at += size
            yield record


def signals_percent(trial: Trial, rate_hz: int) -> float:
    """Each signal that gave a stack is one span, whatever time it stands for."""
    script = "from time import process_time as t\nwhile t() < %f: sum(range(100000))\nprint(t())"
    with TemporaryDirectory() as folder:
        output = Path(folder) / "out.weave"
        job = Job(trial.python, ["-c", script % (2 * trial.seconds)], output, rate_hz)
        done = subprocess.run(SIGNAL.command(job), capture_output=True, text=True, check=True)
        spans = sum(kind == SPAN_RECORD for kind in record_kinds(output.read_bytes()))
    return 100 * spans / (float(done.stdout) * rate_hz)


def delivery(trial: Trial) -> Figures:
    return {
        f"user-mode work: stacks taken of those asked at {rate:,} Hz, %": signals_percent(
            trial, rate
        )
        for rate in (1000, 10000)
    }


def system_calls(trial: Trial) -> Figures:
    figures = {}
    for size, kind in ((2**12, "short"), (2**22, "long")):
        script = TARGETS / "kernel_work.py"
        done = run(trial.profiler, trial.python, script, 3 * trial.seconds, size)
        figures[f"{kind} system calls: time accounted for, %"] = kept_percent(done)
        error = share_error(done.profile, done.facts["spent"])
        figures[f"{kind} system calls: worst share error, points"] = error
    return figures


SECTIONS = {
    "signals": Section(delivery, [(SIGNAL, None)]),
    "system-calls": Section(system_calls, [(SIGNAL, tools.VMPROF), (tools.BPF, tools.VMPROF)]),
}
