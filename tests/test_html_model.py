"""The page's model, run in Node, gives the numbers that `report --json` does."""

import json
import random
import re
import sys
from collections import Counter, defaultdict

import pytest

from support import consumers, weave
from support.commands import run
from support.interpreters import ROOT
from support.reading import AWKWARD_NAMES
from support.reports import Reporter
from support.targets import attempts
from support.thoroughness import THOROUGH
from support.weave import COMPILED, KERNEL

pytestmark = pytest.mark.slow_tool

SELECTIONS = [
    {},
    {"mode": "wall"},
    {"mode": "gil"},
    {"native": False},
    {"internals": True, "mode": "wall"},
    {"fold": True},
    {"fold": True, "native": False, "mode": "wall"},
    {"from": 100_400_000, "to": 250_700_000, "mode": "wall"},
]


def flags(selection):
    words = ["--mode", selection.get("mode", "cpu")]
    words += ["--no-native"] * (not selection.get("native", True))
    words += ["--internals"] * selection.get("internals", False)
    words += ["--fold-libraries"] * selection.get("fold", False)
    words += [f"--{end}={selection[end] / 1e9}" for end in ("from", "to") if end in selection]
    return words + [f"--thread={selection[key]}" for key in ("tid",) if key in selection]


def model_of(stackweave, recording, selections):
    page = recording.with_suffix(".html")
    run(stackweave, "convert", recording, "-o", page)
    node = consumers.on_path("node")
    driver = ROOT / "tests/drivers/page_model.mjs"
    return json.loads(run(node, driver, page, json.dumps(selections)).stdout)


def identity(row):
    return row["name"], row["file"], row["line"]


def by_identity(rows, *keys):
    return Counter((*identity(row), *(row[key] for key in keys)) for row in rows)


def own_samples(nodes):
    """By stack."""

    def path(node):
        while node:
            yield identity(node)
            node = node["parent"] is not None and nodes[node["parent"]]

    return {tuple(path(node)): node["self"] for node in nodes if node["self"]}


def check_branches(nodes):
    """Totals add up, the hottest child is first, and the way to every match is marked."""
    families = defaultdict(list)
    for node in nodes:
        families[node["parent"]].append(node)
    for index, node in [(None, None), *enumerate(nodes)]:
        children = families[index]
        totals = [child["total"] for child in children]
        assert totals == sorted(totals, reverse=True)
        if node:
            assert node["total"] == node["self"] + sum(totals)
            assert node["leads"] == any(
                child["leads"] or child["kind"] == "native" for child in children
            )


def check_lines(ours, theirs):
    keys = "source", "self", "native", "total"
    assert by_identity(ours, *keys) == by_identity(theirs, *keys)
    reported = {(*identity(row), row["total"]): row for row in theirs}
    for row in ours:
        other = reported[(*identity(row), row["total"])]
        assert row["self_seconds"] == pytest.approx(other["self_seconds"], abs=2e-6)
        calls = [sorted(call["samples"] for call in each["calls"]) for each in (row, other)]
        assert calls[0] == calls[1], (row, other)


def check_view(view, reporter, recording, words):
    flat = reporter.json(recording, "flat", *words)
    assert view["samples"] == flat["samples"] > 0
    keys = "kind", "self", "total"
    assert by_identity(view["functions"], *keys) == by_identity(flat["functions"], *keys)
    nodes = reporter.json(recording, "tree", *words)["nodes"]
    assert by_identity(view["nodes"], *keys) == by_identity(nodes, *keys)
    stacks = own_samples(nodes)
    assert own_samples(view["nodes"]) == stacks
    assert {path[::-1]: own for path, own in own_samples(view["inverted"]).items()} == stacks
    check_branches(view["nodes"])
    check_branches(view["inverted"])
    check_lines(view["lines"], reporter.json(recording, "lines", *words)["lines"])
    threads = reporter.json(recording, "threads", *words)["threads"]
    assert {row.pop("tid"): row for row in view["threads"]} == {
        row["tid"]: pytest.approx(row["seconds"], abs=2e-6) for row in threads
    }


def check(stackweave, recording, selections):
    reporter = Reporter(stackweave, recording.parent)
    model = model_of(stackweave, recording, selections)
    assert model["findings"] == reporter.json(recording)["findings"]
    for selection, view in zip(selections, model["views"], strict=True):
        print(selection)
        check_view(view, reporter, recording, flags(selection))


def tangle(seed):
    """Every kind of frame in every order and state, on three threads."""
    choice = random.Random(seed)
    frames = [
        weave.marker("[frames cut]"),
        weave.marker("[unwinding gap]", weave.FOR_NATIVE),
        weave.marker("[garbage collection]", weave.COLLECTOR),
        weave.internal("_PyEval_EvalFrameDefault"),
        weave.native("inner", "libm.so", weave.INLINED),
        weave.native("0x1a2b0", "libm.so"),
        weave.library("loads", "json/__init__.py", 346),
        weave.library("<module>", "json/__init__.py", 3),
        weave.own("lineless", 0, 900),
        (weave.PYTHON, COMPILED, *weave.own("run", 2)[2:]),
        (weave.PYTHON, COMPILED | weave.INLINED, *weave.own("inlined", 0, 800)[2:]),
        weave.native("do_syscall_64", "[kernel]", KERNEL),
    ]
    recording = weave.Recording()
    for index, name in enumerate(AWKWARD_NAMES):
        first = 10 * index + 1
        frames += [weave.own(name, first + step, first) for step in (1, 2)]
        frames.append(weave.native(name, "libc.so.6"))
        recording.source(first + 1, f"\tsize\t= {name}")
    for thread in (1, 2):
        recording.thread(thread, 0, 100 + thread, f"worker {thread}")
    ends_ms = [0, 0, 0]
    for _ in range(200):
        thread, count = choice.randrange(3), choice.randint(1, 9)
        stack = choice.choices(frames, k=choice.choice([0, 1, 2, 3, 5, 12]))
        state = choice.randrange(weave.UNKNOWN)
        recording.add(count, *stack, state=state, thread=thread, at_ms=ends_ms[thread])
        ends_ms[thread] += count
    return recording


@pytest.mark.parametrize("seed", range(40 if THOROUGH else 1))
def test_every_mode_and_filter_of_random_stacks(stackweave, tmp_path, seed):
    check(stackweave, tangle(seed).save(tmp_path / "in.weave"), [*SELECTIONS, {"tid": 101}])


def test_ranges_over_many_spans_of_few_stacks(stackweave, tmp_path):
    """The model then has running sums, and goes through only the ends of a range."""
    choice, recording = random.Random(0), weave.Recording()
    recording.thread(1, 0, 101, "worker")
    ends_ms = [0, 0]
    for turn in range(600):
        thread, count = turn % 2, 200 if turn == 301 else choice.randint(1, 4)
        frame = weave.own("work", choice.randint(2, 4))
        state = choice.randrange(weave.UNKNOWN)
        recording.add(count, frame, state=state, thread=thread, at_ms=ends_ms[thread])
        ends_ms[thread] += count
    ranges = [{"from": 100_400_000, "to": 450_700_000}, {"from": 431_000_000, "mode": "wall"}]
    ranges += [{"to": 600_000_000, "mode": "gil"}, {"from": 50_000_000, "tid": 101}]
    check(stackweave, recording.save(tmp_path / "in.weave"), ranges)


def test_a_range_that_cuts_a_span_short_of_any_sample(stackweave, tmp_path):
    recording = weave.Recording()
    for index, line in enumerate([2, 3, 4, 3, 5]):
        recording.add(4, weave.own("work", line), state=index % 2, at_ms=4 * index)
    ranges = [{"from": 3_700_000, "to": 12_300_000}, {"from": 7_600_000, "to": 16_400_000}]
    check(stackweave, recording.save(tmp_path / "in.weave"), ranges)


def test_callees_that_tie_share_a_line_as_in_the_report(stackweave, tmp_path):
    recording = weave.Recording()
    for line, outer in [(2, "append"), (3, "resize")]:
        for names in [["malloc"], [outer, "malloc"]]:
            recording.add(1, weave.own("grow", line), *(weave.native(n, "x.so") for n in names))
    check(stackweave, recording.save(tmp_path / "in.weave"), [{}])


def test_a_real_program(stackweave, tmp_path):
    job = [sys.executable, ROOT / "examples/job.py", "1"]
    recording = Reporter(stackweave, tmp_path).record("-r", 300, "--", *job)
    check(stackweave, recording, [{}, {"fold": True, "mode": "wall", "from": 20_400_000}])


def test_the_hottest_lines_are_those_of_the_summary(stackweave, tmp_path):
    recording = weave.job()
    recording.process(1, 200, 100, "/usr/bin/cc -c a.c", "")
    recording.thread(1, 1, 200, "cc")
    path = recording.add(250, weave.native("main", "cc"), thread=1).save(tmp_path / "in.weave")
    (view,) = model_of(stackweave, path, [{}])["views"]
    summary = re.findall(r"^  (\S+ \S+).* (\d+)%$", run(stackweave, "report", path).stdout, re.M)
    ours = [(row["title"], f"{100 * row['samples'] / 1250:.0f}") for row in view["hot"]]
    assert ("process cc", "20") in ours
    assert ours == [row for row in summary if row[0] != "everything else"]


def test_the_hottest_line_is_listed_however_cold(stackweave, tmp_path):
    recording = weave.Recording()
    for line in range(2, 202):
        recording.add(9 if line == 77 else 6, weave.own("flat", line))
    (view,) = model_of(stackweave, recording.save(tmp_path / "in.weave"), [{}])["views"]
    assert view["hot"] == [{"title": "job.py:77 flat", "samples": 9}]


def test_memory_weighs_what_folded_stacks_do(stackweave, reader, tmp_path):
    stacks = [weave.own("load", 8)], [weave.own("parse", 20, 19)]
    recording = (
        weave.Recording().grow([9, 12, 20, 10, 14, 31, 30], *stacks).save(tmp_path / "in.weave")
    )
    weights = "growth", "peak"
    views = model_of(stackweave, recording, [{"weight": weight} for weight in weights])["views"]
    for weight, view in zip(weights, views, strict=True):
        folded = reader.folded(recording, "--weight", weight)
        assert {row["name"]: row["self"] for row in view["functions"]} == {
            stack.split()[0]: size for stack, size in folded.items()
        }


def test_tasks_are_counted_as_the_report_counts_them(stackweave, tmp_path):
    program = """if 1:
        import asyncio
        async def nap(): await asyncio.sleep(0.4)
        async def main(): await asyncio.gather(*(nap() for _ in range(7)))
        asyncio.run(main())"""
    reporter = Reporter(stackweave, tmp_path)
    for _ in attempts("a recording with tasks"):
        recording = reporter.record("--async", "--", sys.executable, "-c", program)
        if loops := reporter.json(recording, "tasks")["loops"]:
            break
    (view,) = model_of(stackweave, recording, [{}])["views"]
    counts = [group["count"] for loop in loops for group in loop["tasks"]]
    assert sorted(view["tasks"]) == pytest.approx(sorted(counts), abs=2e-6)
