"""Reads folded stacks, and judges them against what a program is known to do."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path, PurePath
from typing import NamedTuple


class Frame(NamedTuple):
    name: str
    file: str  # without its folder; for a C frame that has no line, the library
    line: int  # 0 if unknown


Stack = tuple[Frame, ...]  # outermost first
Profile = Counter[Stack]

OUR_LABEL = re.compile(r"(?P<name>.*?) \((?P<file>[^()]*?)(?::(?P<line>-?\d+))?\)")
FILE_FIRST_LABEL = re.compile(r"(?P<file>[^:]*):(?P<name>[^:]*):(?P<line>-?\d+)")


def parse_frame(label: str, form: re.Pattern[str]) -> Frame:
    match = form.fullmatch(label)
    if not match:
        return Frame(label, "", 0)
    return Frame(match["name"], PurePath(match["file"]).name, int(match["line"] or 0))


def read_folded(path: Path, form: re.Pattern[str] = OUR_LABEL, counted: bool = True) -> Profile:
    """Unless `counted`, each line is one sample, whatever number ends it."""
    profile = Profile()
    for line in path.read_text(encoding="utf-8", errors="replace").splitlines():
        labels, _, count = line.rpartition(" ")
        if count.isdigit() and not line.startswith("#"):
            stack = tuple(parse_frame(label, form) for label in labels.split(";"))
            profile[stack] += int(count) if counted else 1
    return profile


def names(stack: Stack) -> list[str]:
    return [frame.name for frame in stack]


def within(profile: Profile, *chain: str) -> Profile:
    """The samples whose stack holds these functions in this order, perhaps with others between."""

    def holds(stack: Stack) -> bool:
        rest = iter(names(stack))
        return all(name in rest for name in chain)

    return Profile({stack: count for stack, count in profile.items() if holds(stack)})


def out_of_order(profile: Profile, chain: list[str]) -> Profile:
    """The samples in the chain's last function that do not hold each of the chain once, in turn."""
    return Profile(
        {
            stack: count
            for stack, count in within(profile, chain[-1]).items()
            if [name for name in names(stack) if name in chain] != chain
        }
    )


def call_sites(script: Path) -> set[tuple[str, int, str]]:
    """(caller, line, callee) for each call by name. The script's functions are not nested."""
    return {
        (top.name if isinstance(top, ast.FunctionDef) else "<module>", node.lineno, node.func.id)
        for top in ast.parse(script.read_text(encoding="utf-8")).body
        for node in ast.walk(top)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    }


def impossible(profile: Profile, script: Path) -> Profile:
    """The samples that show a call that the script cannot make. A line of 0 is not held against
    its sample."""
    sites = call_sites(script)
    sites |= {(caller, 0, callee) for caller, _, callee in sites}

    def possible(stack: Stack) -> bool:
        own = [frame for frame in stack if frame.file == script.name]
        rooted = not own or own[0].name == "<module>"
        return rooted and all((a.name, a.line, b.name) in sites for a, b in pairwise(own))

    return Profile({stack: count for stack, count in profile.items() if not possible(stack)})


def share_error(profile: Profile, seconds: dict[str, float]) -> float:
    """In percentage points, how far the worst function's share is from its share of `seconds`."""
    counts = {name: within(profile, name).total() for name in seconds}

    def shares(amounts: Iterable[float]) -> list[float]:
        values = list(amounts)
        return [100 * value / (sum(values) or 1) for value in values]

    pairs = zip(shares(counts.values()), shares(seconds.values()), strict=True)
    return max(abs(seen - true) for seen, true in pairs)
