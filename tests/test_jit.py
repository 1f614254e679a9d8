"""`stackweave jit` on logs from real PyPys, against the jitlog package and PyPy's own memory."""

import gzip
import json
import os
import random
import re
import subprocess
from types import SimpleNamespace

import pytest

from support import interpreters, jitlogs, targets
from support.jitlogs import instructions, read, run

PROGRAM = targets.PROGRAMS / "jit_traces.py"
SOURCE = PROGRAM.read_text().splitlines()
ROUNDS = 60000
WARM_UP = 3000  # more rounds than PyPy takes to compile a loop and its bridge
QUERIES = [
    "loops",
    "bridges & op('call_assembler')",
    'func("heavy") | func("odd") & bridges',
    '(func("heavy") | func("odd")) & bridges',
    'op("int_xor") & loops | op("no_such_op")',
]


@pytest.fixture(scope="module")
def real(pypy, stackweave, tmp_path_factory):
    """A log, all that we make of it, and each range's code as the process had it in the end."""
    log = tmp_path_factory.mktemp("jit") / "real.jitlog"
    with targets.running(targets.script(pypy, PROGRAM.name, log)) as process:
        traces, code = read(stackweave, log, "--code")["traces"], {}
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            for trace in traces:
                for extent in trace["ranges"]:
                    start = memory.seek(int(extent["start"], 16))
                    code[trace["id"]] = start, memory.read(int(extent["end"], 16) - start)
    return SimpleNamespace(log=log, traces=traces, code=code)


def loop_of(real, function):
    return next(t for t in real.traces if t["function"] == function and t["role"] == "loop")


def by_peer(log, *queries):
    python = interpreters.installed().get("3.10")
    if not python:
        pytest.skip("the jitlog package is installed in CPython 3.10, which is missing")
    command = targets.script(python, "under_jitlog.py", log, *queries)
    subprocess.run(command, check=True, capture_output=True)
    answer = json.loads(log.with_name(log.name + ".json").read_text())
    assert not answer["error"]
    return answer


@pytest.mark.slow_tool
def test_the_forest_and_queries_are_as_in_the_jitlog_package(stackweave, real):
    theirs = by_peer(real.log, *QUERIES)
    for name in jitlogs.STAGES:
        ours = read(stackweave, real.log, "--stage", name)["traces"]
        for trace, peer in zip(ours, theirs["traces"], strict=True):
            assert all(trace[key] == peer[key] for key in ("id", "kind", "parent"))
            assert peer["driver"] in ("", trace["driver"])
            starts = [int(extent["start"], 16) for extent in trace["ranges"]]
            assert peer["start"] == (starts[-1] if starts else None)
            stage = trace["stages"][name]
            expected = peer["stages"].get(name, {"ops": [], "merge_points": []})
            assert [
                [op["name"], op["result"] or "?", op["args"], op["descr"], op["fail_args"]]
                for op in stage["ops"]
            ] == [
                [name, result, [*filter(None, arguments)], descr, [*filter(None, failing)]]
                for name, result, arguments, descr, failing in expected["ops"]
            ]
            places = [[p["function"], p["line"], p["file"]] for p in stage["merge_points"]]
            assert places == expected["merge_points"]
    for query, ids in theirs["picked"].items():
        assert ids
        assert [trace["id"] for trace in read(stackweave, real.log, "-q", query)["traces"]] == ids


def test_counters_go_to_the_trace_that_ran(real):
    steady, branching = loop_of(real, "steady"), loop_of(real, "branching")
    assert 4 * ROUNDS - WARM_UP < steady["labels"][-1]["passes"] < 4 * ROUNDS
    bridges = [trace["entries"] for trace in real.traces if trace["parent"] == branching["id"]]
    # Either arm may have been traced first.
    assert any(0 < share * ROUNDS - sum(bridges) < WARM_UP for share in (1 / 4, 3 / 4))
    assert branching["entries"] < WARM_UP
    entries = [trace for trace in real.traces if trace["role"] == "entry"]
    assert {(trace["kind"], trace["parent"]) for trace in entries} == {("bridge", None)}
    assert "descend" in {trace["function"] for trace in entries if trace["entries"]}


def test_the_page_ranks_an_inlined_line_first(stackweave, real):
    page = run(stackweave, real.log).stdout.splitlines()
    first = page[page.index(next(row for row in page if "ops run" in row)) + 1]
    assert f"heavy (jit_traces.py:{targets.line_of(PROGRAM, 'heavy')})  return (i * i + 3)" in first
    assert len(page) < 45
    whole = read(stackweave, real.log)
    assert whole["cost"] == sum(line["cost"] for line in whole["lines"])
    assert whole["cost"] == sum(trace["cost"] for trace in whole["traces"])
    (branch,) = [
        line
        for line in whole["lines"]
        if line["source"] == SOURCE[targets.line_of(PROGRAM, "branch") - 1]
    ]
    assert branch["bridges"] >= 1


def test_lowered_operations_keep_their_lines(stackweave, real):
    """Where their names or descrs stay the same, the two stages can be paired for certain."""
    kept = re.compile(r"guard_|int_(xor|rshift|eq|lt|\w+_ovf)$|call_assembler")
    optimised = read(stackweave, real.log, "--stage", "opt")["traces"]
    for before, after in zip(optimised, real.traces, strict=True):
        opt, lowered = (
            [(op["file"], op["line"]) for op in stage["ops"] if kept.match(op["name"])]
            for stage in (before["stages"]["opt"], after["stages"]["asm"])
        )
        assert lowered == opt


def test_code_at_the_end_is_what_the_process_holds(real):
    patched = set()
    for trace in real.traces:
        ops = trace["stages"]["asm"]["ops"]
        start, code = real.code.get(trace["id"], (0, b""))
        # The log is silent about a jump that was written over such a guard and has no bridge.
        unlogged = {
            int(op["address"], 16) + i
            for op in ops
            if op["name"] == "guard_not_invalidated" and not op["leads_to"]
            if code[int(op["address"], 16) - start] == 0xE9
            for i in range(5)
        }
        for op in ops:
            for instruction in op["code"]:
                at, ours = int(instruction["address"], 16), bytes.fromhex(instruction["bytes"])
                if unlogged.isdisjoint(range(at, at + len(ours))):
                    assert ours == code[at - start :][: len(ours)], (trace["id"], instruction)
                if instruction["patched"]:
                    patched.add(op["name"] if op["index"] else "prologue")
    assert patched & {"guard_true", "guard_false"}
    assert "prologue" in patched


def test_a_guard_leads_to_its_bridge_once_that_is_stitched(stackweave, real):
    bridge = next(t for t in real.traces if t["parent"] == loop_of(real, "branching")["id"])
    start, code = real.code[bridge["id"]]

    def exit_at(when):
        options = ["--trace", bridge["parent"], "--op", bridge["guard"], "--code", "--at", when]
        (trace,) = read(stackweave, real.log, *options)["traces"]
        jump = instructions(trace)[-1]
        return jump["leads_to"], start <= int(jump["text"].split()[1], 16) < start + len(code)

    assert exit_at("written") == exit_at(bridge["id"] - 1) == (None, False)
    assert exit_at("end") == exit_at(bridge["id"]) == ({"trace": bridge["id"], "op": None}, True)


def test_a_call_follows_redirects(stackweave, real):
    def callees(when):
        traces = read(stackweave, real.log, "--code", "--at", when)["traces"]
        return [
            [each["leads_to"]["trace"] for each in op["code"] if each["leads_to"]]
            for trace in traces
            for op in trace["stages"]["asm"]["ops"]
            if op["descr"] == "<Loop-1>"
        ]

    first, last = callees("written"), callees("end")
    assert first == [[]] * len(last)
    entries = {trace["id"] for trace in real.traces if trace["role"] == "entry"}
    assert any(last)
    assert {callee for each in last for callee in each} <= entries


def test_an_address_finds_its_operation(stackweave, real):
    trace = loop_of(real, "steady")
    op = next(op for op in trace["stages"]["asm"]["ops"] if op["name"] == "int_xor")
    for address in (int(op["address"], 16), int(op["address"], 16) + op["size"] - 1):
        (found,) = read(stackweave, real.log, "--trace", hex(address))["traces"]
        assert (found["id"], found["op_at_address"]) == (trace["id"], op["index"])
    shown = run(stackweave, real.log, "--trace", op["address"], "--code").stdout
    assert re.search(rf"^> +{op['index']}  i\d+ = int_xor\(.*\n(.*mov.*\n)*.* xor ", shown, re.M)
    assert "has code at 0x10" in run(stackweave, real.log, "--trace", "0x10", status=1).stderr


@pytest.mark.parametrize("stage", jitlogs.STAGES)
def test_a_trace_is_shown_under_its_source_and_above_its_bridges(stackweave, real, stage):
    trace = loop_of(real, "branching")
    shown = run(stackweave, real.log, "--trace", trace["id"], "--stage", stage).stdout
    assert len(re.findall(r"^ +\d+  \w", shown, re.M)) == trace["ops"][stage]
    assert (
        f"branching (jit_traces.py:{targets.line_of(PROGRAM, 'branch')})  if i % 4 == 0:" in shown
    )
    assert re.search(rf"\nBridges\n.*\n.*  loop {trace['id']} .*\n.*    bridge \d+ from", shown)
    assert ("-> bridge" in shown) == (stage != "noopt")


def test_the_tree_has_each_trace_once_below_its_parent(stackweave, real):
    rows = re.findall(
        r"^.{28}  ( *)(?:aborted )?\w+ (\d+)", run(stackweave, real.log, "--tree").stdout, re.M
    )
    parents, path = {}, []
    for indent, number in rows:
        path[len(indent) // 2 :] = [int(number)]
        parents[int(number)] = path[-2] if indent else None
    assert len(rows) == len(real.traces)
    assert parents == {trace["id"]: trace["parent"] for trace in real.traces}


def test_a_copy_with_embedded_source_needs_no_files(stackweave, one_pypy, tmp_path):
    program, log, copy = tmp_path / "café.py", tmp_path / "a.jitlog", tmp_path / "b.jitlog"
    line = "total += i % 7  # é"
    program.write_text(
        f"# coding: latin-1\ntotal = 0\nfor i in range(9999):\n\t{line}\n", "latin-1"
    )
    environment = {"JITLOG": str(log), "LC_ALL": "C.UTF-8"}
    subprocess.run([one_pypy.path, "-S", program], env=environment, check=True)
    page = run(stackweave, log).stdout
    assert line in page
    assert line not in run(stackweave, log, "--no-source").stdout
    run(stackweave, log, "--embed-source", copy)
    assert copy.read_bytes().startswith(log.read_bytes())
    run(stackweave, log, "--embed-source", tmp_path / "b.gz")
    assert gzip.decompress((tmp_path / "b.gz").read_bytes()) == copy.read_bytes()
    (tmp_path / "full.gz").symlink_to("/dev/full")
    failed = run(stackweave, log, "--embed-source", tmp_path / "full.gz", status=1)
    assert "No space left" in failed.stderr
    program.write_text("edited\n" * 9)
    os.utime(program, (2**31, 2**31))
    assert run(stackweave, copy).stdout == page
    assert "café.py is newer than the log" in run(stackweave, log).stderr
    program.unlink()
    assert line not in run(stackweave, log).stdout
    assert "lacks lines of" in run(stackweave, log, "--embed-source", tmp_path / "c").stderr
    run(stackweave, copy, "--embed-source", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == copy.read_bytes()
    refusal = run(stackweave, copy, "--embed-source", copy, status=1).stderr
    assert "Choose another name with --embed-source." in refusal
    assert by_peer(copy)["source"][str(program)]["4"] == " " * 8 + line


def outline(whole):
    keys = ("id", "kind", "role", "parent", "function", "entries", "ops", "labels", "cost")
    return [{key: trace[key] for key in keys} for trace in whole["traces"]]


@pytest.mark.slow_tool
def test_32_bit_and_older_logs_hold_the_same(stackweave, real, tmp_path):
    expected = outline({"traces": real.traces})
    for bits, version in [(32, 4), (64, 1)]:
        path = tmp_path / "other.jitlog"
        path.write_bytes(jitlogs.rewritten(real.log.read_bytes(), bits, version))
        whole = read(stackweave, path)
        assert (whole["bits"], whole["version"], outline(whole)) == (bits, version, expected)


def test_gzip_and_a_pipe_change_nothing(stackweave, real, tmp_path):
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress(real.log.read_bytes(), 1))
    expected = read(stackweave, real.log)
    assert read(stackweave, packed) == expected
    with subprocess.Popen(["cat", real.log], stdout=subprocess.PIPE) as cat:
        assert read(stackweave, "-", stdin=cat.stdout) == expected
    packed.write_bytes(packed.read_bytes()[: packed.stat().st_size // 2])
    done = run(stackweave, packed, "--json")
    assert "cut off" in done.stderr
    assert 0 < len(json.loads(done.stdout)["traces"]) < len(real.traces)


def test_a_log_that_is_cut_off_is_read_up_to_the_cut(stackweave, real, tmp_path):
    log, ends, marks = real.log.read_bytes(), [0], []
    for mark, _, data in jitlogs.records(log):
        ends.append(ends[-1] + len(data))
        marks.append(mark)
    for count in random.Random(7).sample(range(50, marks.index(0x1C)), 4):
        (tmp_path / "cut").write_bytes(log[: ends[count + 1] - 1])
        done = run(stackweave, tmp_path / "cut", "--json")
        assert f"cut off at byte {ends[count]};" in done.stderr
        whole = json.loads(done.stdout)
        ops = sum(sum(trace["ops"].values()) for trace in whole["traces"])
        assert ops == sum(mark in (0x13, 0x14) for mark in marks[:count])
        assert whole["measure"] == "ops_compiled"


@pytest.mark.slow_tool
@pytest.mark.parametrize("name", ["pypy-7.3.11-branches.jitlog", "pypy-7.3.16-recursion.jitlog.gz"])
def test_shared_logs_give_the_expected_figures(stackweave, shared, name):
    path = shared / "fixtures" / name
    expected = json.loads((shared / "fixtures/expected.json").read_text())[name]
    whole = read(stackweave, path)
    traces = whole["traces"]
    entries = [(bool(trace["parent"]), trace["entries"]) for trace in traces]
    counters = {
        "e": sum(count for is_stitched, count in entries if not is_stitched),
        "l": sum(label["passes"] for trace in traces for label in trace["labels"]),
        "b": sum(count for is_stitched, count in entries if is_stitched),
    }
    assert expected == {
        "kind": "jitlog",
        "loops": sum(trace["kind"] == "loop" for trace in traces),
        "bridges": sum(trace["kind"] == "bridge" for trace in traces),
        "ops": {stage: sum(trace["ops"][stage] for trace in traces) for stage in jitlogs.STAGES},
        "stitched": sum(trace["parent"] is not None for trace in traces),
        "entries": sum(whole["counters"].values()),
        "counters": counters,
        "queries": {
            query: len(read(stackweave, path, "-q", query)["traces"])
            for query in expected["queries"]
        },
        "assembled": sum(bool(trace["ranges"]) for trace in traces),
        "unstitched_bridges": sum(trace["role"] == "entry" for trace in traces),
        "aborts": sum(trace["aborted"] for trace in traces),
        "redirects": len(whole["redirects"]),
        "merge_points": sum(
            len(trace["stages"][stage]["merge_points"])
            for stage in jitlogs.STAGES
            for trace in read(stackweave, path, "--stage", stage)["traces"]
        ),
    }


def test_a_page_on_standard_output_stands_alone(stackweave, real, tmp_path):
    run(stackweave, real.log, "-o", tmp_path / "a.html")
    assert run(stackweave, real.log, "-o", "-").stdout == (tmp_path / "a.html").read_text()
    assert "both the page and --json" in run(stackweave, real.log, "-jo-", status=2).stderr
