"""Prints one Markdown table: stackweave beside its peers, as medians of interleaved runs."""

import argparse
import os
import platform
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bench import dumps, pages, pypy, readers, sections, signals, slowdown, soak
from bench.profilers import Profiler, interpreter
from bench.runs import RunError, Unfinished
from bench.sections import Section, Trial

USUAL_SECTIONS = {
    name: section
    for module in (sections, signals, dumps, readers, slowdown, pages, pypy)
    for name, section in module.SECTIONS.items()
}
SECTIONS = USUAL_SECTIONS | soak.SECTIONS  # ten minutes a run, so only by name

Entrant = tuple[Profiler, Path]
Pair = tuple[Entrant, Entrant | None]
Results = dict[str, dict[Entrant, list[float]]]  # by the name of the figure


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@cache
def version_of(python: Path) -> str:
    return subprocess.check_output([python, "-V"], text=True).split()[1]


def pair_up(section: Section, with_peers: bool) -> Iterator[Pair]:
    """Ours runs on whichever interpreter its peer needs."""
    for ours, peer in section.pairs:
        if peer and with_peers:
            if python := interpreter(peer):
                yield (ours, python), (peer, python)
                continue
            note(f"{peer.name} is not available")
        if python := interpreter(ours):
            yield (ours, python), None


def measure(section: Section, pairs: list[Pair], runs: int, seconds: float) -> Results:
    entrants = list(dict.fromkeys(entrant for pair in pairs for entrant in pair if entrant))
    results: Results = defaultdict(lambda: defaultdict(list))
    for turn in range(runs):
        for profiler, python in random.Random(turn).sample(entrants, len(entrants)):
            try:
                figures = section.measure(Trial(profiler, python, seconds, turn))
            except (RunError, OSError, subprocess.CalledProcessError) as error:
                note(f"{profiler.name} failed: {error}")
            except (KeyError, ZeroDivisionError, statistics.StatisticsError):
                note(f"{profiler.name} failed: it took no sample, or its target did not finish")
            else:
                for name, value in figures.items():
                    results[name][profiler, python].append(value)
    return results


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.1f}"


def count_unfinished(values: list[float]) -> int:
    return sum(isinstance(value, Unfinished) for value in values)


def cell(values: list[float], runs: int) -> str:
    if not values:
        return "failed"
    text = number(statistics.median(values))
    if number(min(values)) != number(max(values)):
        text += f" ({number(min(values))} to {number(max(values))})"
    if unfinished := count_unfinished(values):
        text = f"over {text}" if 2 * unfinished >= len(values) else text
        text += f", {unfinished} given up"
    return text if len(values) == runs else f"{text}, {runs - len(values)} failed"


def ratio(ours: list[float], theirs: list[float]) -> str:
    if not ours or not theirs or statistics.median(ours) < 0 or statistics.median(theirs) <= 0:
        return ""
    bound = "under " if 2 * count_unfinished(theirs) >= len(theirs) else ""
    return f"{bound}{statistics.median(ours) / statistics.median(theirs):.3g}"


def rows(results: Results, pairs: list[Pair], runs: int) -> Iterator[list[str]]:
    for name, values in results.items():
        for index, (ours, peer) in enumerate(pairs):
            row = ["" if index else name, version_of(ours[1]), f"`{ours[0].name}`"]
            row.append(cell(values[ours], runs))
            if peer:
                row += [peer[0].name, cell(values[peer], runs), ratio(values[ours], values[peer])]
            yield row if peer else [*row, "", "", ""]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(USUAL_SECTIONS)}")
    parser.add_argument("--runs", type=int, default=3, help="of each profiler (default: 3)")
    parser.add_argument("--seconds", type=float, default=1, help="scales each run (default: 1)")
    parser.add_argument("--no-peers", action="store_true", help="measure stackweave alone")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]}; there are {', '.join(SECTIONS)}")
    if options.runs < 1 or not 0.1 <= options.seconds <= 4:
        parser.error("--runs must be at least 1, and --seconds from 0.1 to 4")
    return options


def main() -> int:
    """Fails if a run of stackweave did, or if a section that was named could not be run."""
    options = parse_arguments()
    table = [["measure", "Python", "engine", "stackweave", "peer", "theirs", "ours / theirs"]]
    table.append(["---", "---", "---", "--:", "---", "--:", "--:"])
    complete = True
    for name in options.sections or USUAL_SECTIONS:
        note(f"Measuring {name}")
        pairs = list(dict.fromkeys(pair_up(SECTIONS[name], not options.no_peers)))
        if not pairs:
            note("Its interpreter is not available, so it is left out")
            complete &= not options.sections
            continue
        results = measure(SECTIONS[name], pairs, options.runs, options.seconds)
        table += rows(results, pairs, options.runs)
        counts = {len(values[ours]) for values in results.values() for ours, _ in pairs}
        complete &= counts == {options.runs}
    machine = f"{os.cpu_count()} CPUs, {platform.machine()}, Linux {platform.release()}"
    print(f"Median (least to most) of {options.runs} runs on {machine}.\n")
    print("\n".join(f"| {' | '.join(row)} |" for row in table))
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
