"""Prints how far the engines and py-spy are from `pause` on real programs, and how often unwinding
fails."""

import argparse
import contextlib
import os
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.profilers import BPF, CACHE, PAUSE, PEEK, PY_SPY, ROOT, SIGNAL, Command, Job, Profiler
from bench.runs import RATE_HZ, execute
from bench.stacks import Profile, within

PYTHON = CACHE / "agreement/bin/python"
SET_UP = {"orders_as_text", "init_benchmarks"}
BENCHMARKS = ["richards", "generators", "regex_dna", "sqlite_synth", "xml_etree", "gc_collect"]
OTHERS = [replace(PAUSE, name="pause again"), BPF, SIGNAL, PEEK, PY_SPY]
UNWINDERS = [PAUSE, BPF, SIGNAL]


@dataclass(frozen=True)
class Work:
    script: str
    arguments: tuple[str, ...] = ()
    clients: int = 0


WORKS = {name: Work("benchmark.py", (name,)) for name in BENCHMARKS} | {
    "pandas": Work("frames.py"),
    "aiohttp": Work("feed.py", ("socket",), clients=2),
    "flask": Work("shop.py", ("socket", "--workers=1"), clients=2),
    "flask-overloaded": Work("shop.py", ("socket", "--workers=2", "--threads=2"), clients=2),
}


def ask_until(path: Path, enough: threading.Event) -> None:
    while not enough.is_set():
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(1)
                connection.connect(str(path))
                connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
                while connection.recv(1 << 16):
                    pass
        except OSError:
            enough.wait(0.02)


@contextlib.contextmanager
def load(path: Path, clients: int) -> Iterator[None]:
    """It comes from our own process, which no profiler follows."""
    enough = threading.Event()
    threads = [threading.Thread(target=ask_until, args=(path, enough)) for _ in range(clients)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        enough.set()
        for thread in threads:
            thread.join()


def record(profiler: Profiler, work: Work, seconds: float, keep: Path | None) -> Profile:
    with TemporaryDirectory() as name:
        folder = Path(name)
        script: Command = [ROOT / "bench/real" / work.script, str(seconds), *work.arguments]
        job = Job(PYTHON, script, folder / "out.folded", RATE_HZ, children=work.clients > 0)
        with load(folder / "socket", work.clients):
            execute(profiler.command(job), name, watch=False)
        if keep:
            keep.write_bytes(job.output.read_bytes())
        return profiler.read(job)


def own_shares(profile: Profile) -> dict[str, float]:
    """Of each Python function, with the C below it. A slower run would give more
    weight to what comes only once, so imports and set-up are left out."""
    counts: Counter[str] = Counter()
    for stack, count in profile.items():
        frames = [frame for frame in stack if frame.file.endswith((".py", ">"))]
        if frames and not any(
            "importlib" in frame.file or frame.name in SET_UP for frame in frames
        ):
            counts[f"{frames[-1].name.rpartition('.')[2]} ({frames[-1].file})"] += count
    return {name: 100 * count / counts.total() for name, count in counts.items()}


def worst_difference(one: Profile, other: Profile) -> str:
    ones, others = own_shares(one), own_shares(other)
    gaps = {name: others.get(name, 0) - ones.get(name, 0) for name in ones | others}
    worst = max(gaps, key=lambda name: abs(gaps[name]))
    return f"{gaps[worst]:+.1f}" + f" `{worst.partition(' ')[0]}`" * (abs(gaps[worst]) >= 3)


def main() -> None:
    parser = argparse.ArgumentParser(prog="agreement", description=__doc__)
    parser.add_argument("works", nargs="*", help=f"default: all of {', '.join(WORKS)}")
    parser.add_argument("--seconds", type=float, default=5, help="of each run (default: 5)")
    parser.add_argument("--keep", type=Path, help="a folder for each run's folded stacks")
    options = parser.parse_args()
    if unknown := set(options.works) - set(WORKS):
        parser.error(f"no program {unknown.pop()}; there are {', '.join(WORKS)}")
    # Else it is chance whether a run gives its heap back in each round, and faults it in again.
    os.environ |= {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "PYTHONHASHSEED": "0"}
    heads = ["program", "samples", *(other.name for other in OTHERS), "unwinding gaps, %"]
    print(f"| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
    for name in options.works or WORKS:
        found = {
            tool: record(
                tool,
                WORKS[name],
                options.seconds,
                options.keep and options.keep / f"{name} {tool.name}",
            )
            for tool in (PAUSE, *OTHERS)
        }
        gaps = [
            within(found[tool], "[unwinding gap]").total() / found[tool].total()
            for tool in UNWINDERS
        ]
        row = [name, f"{found[PAUSE].total():,}"]
        row += [worst_difference(found[PAUSE], found[other]) for other in OTHERS]
        row.append(", ".join(f"{100 * gap:.2f}" if gap else "0" for gap in gaps))
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
