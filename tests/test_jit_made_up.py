"""`stackweave jit` on logs that no PyPy here writes on demand, and on wrong queries and calls."""

import gzip
import os
import subprocess

import pytest

from support import jitlogs, weave
from support.jitlogs import Log, guarded_loop, instructions, read, run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "made-up.jitlog"


@pytest.fixture
def everything(path):
    return jitlogs.everything().save(path)


def code_of(stackweave, path, *options):
    (trace,) = read(stackweave, path, "--code", "--trace", *options)["traces"]
    return [instruction["text"] for instruction in instructions(trace)]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("!loops", [2, 3, 4]),
        ("not not aborted", [5]),
        ("~entries & bridges", [2, 4]),
        ("!(loops | entries) and !op('call')", [4]),
        ("!loops & entries || id(1)", [1, 3]),
        ("hot(7)", [1, 2, 3]),
        ("hot(3_1)", [1]),
        ('file("pp.p") && func("") & loops\n', [1, 5]),
        (r'func("it\"s") or func("Main")', []),
        (" | ".join(["id(2)"] * 500), [2]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_query_picks(stackweave, everything, query, ids):
    assert [trace["id"] for trace in read(stackweave, everything, "-q", query)["traces"]] == ids


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("loops & ", "opp('x')", "unknown term"),
        ("", "__import__('os').system('touch ran')", "unknown term"),
        ("loops &", "", "a term is missing"),
        ("loops ", "bridges", "`&` or `|` is missing"),
        ("loops | ", "(bridges", "never closed"),
        ("loops", ")", "closes nothing"),
        ("loops", "()", "takes no parentheses"),
        ("op(", "int_add)", "in straight quotes"),
        ("op(", "\u201cint_add\u201d)", "in straight quotes"),
        ("op(", "'int_add)", "never closed"),
        ("op('a'", ", 'b')", "`)` is missing"),
        ("hot(", "1e6)", "whole number"),
        ("hot(", "9" * 20 + ")", "too large"),
        ("func('é') ", "+ 1", "`&` or `|` is missing"),
        ("(" * 64, "(loops" + ")" * 65, "at most 64 deep"),
        ("!" * 4096, "loops", "over 4096 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_query_is_pointed_at(stackweave, tmp_path, before, after, cause):
    done = run(stackweave, "missing", "-q", before + after, status=2, cwd=tmp_path)
    message, query, pointer, _ = done.stderr.splitlines()
    assert cause in message
    assert query[pointer.index("^") :][:15] == after[:15]
    assert len(query) <= 80
    assert not os.listdir(tmp_path)


def test_a_number_that_comes_back_has_its_own_counters_and_bridge(stackweave, path):
    log = Log()
    for _ in range(3):
        log.trace(0x1000, guarded_loop()).trace(0x2000, [("c3", "finish")], guard=0x10)
    log.count("e", 1, 1).count("l", 0x11, 10).count("b", 0x10, 2)
    log.count("e", 5, 3).count("l", 0x11, 30).count("b", 0x10, 4).save(path)
    traces = read(stackweave, path)["traces"]
    assert [trace["parent"] for trace in traces] == [None, 1, None, 3, None, 5]
    assert [trace["entries"] for trace in traces] == [1, 2, 0, 0, 3, 4]
    assert [trace["labels"][0]["passes"] for trace in traces[::2]] == [10, 0, 30]
    # The guard runs at each pass, and the jump at those that did not take the bridge.
    assert traces[4]["cost"] == 30 + 26
    for when, trace in [("written", 1), (4, 3), ("end", 5)]:
        assert read(stackweave, path, "--trace", "0x1011", "--at", when)["traces"][0]["id"] == trace


def test_a_log_that_was_turned_on_late_has_bridges_without_parents(stackweave, path):
    log = Log().trace(0x1000, guarded_loop(), guard=0x99)
    whole = read(stackweave, log.count("b", 0x99, 5).count("l", 0x77, 8).save(path))
    (trace,) = whole["traces"]
    assert (trace["role"], trace["parent"], trace["entries"]) == ("bridge", None, 5)
    assert whole["counters"]["unowned"] == 8


def test_a_trace_is_not_its_own_parent(stackweave, path):
    Log().trace(0x1000, guarded_loop(), guard=0x10).save(path)
    assert run(stackweave, path, "--tree").stdout.count("bridge 1 ") == 1


@pytest.mark.slow_tool
def test_a_long_chain_of_bridges_stays_narrow(stackweave, path):
    log = Log()
    for i in range(2000):
        log.trace(0x1000 * i, guarded_loop(0x10 * i + 0x10), guard=0x10 * i)
    rows = run(stackweave, log.save(path), "--tree").stdout.splitlines()
    assert (len(rows), max(map(len, rows)) < 110) == (2001, True)
    assert "with 1,999 bridges" in run(stackweave, path).stdout


@pytest.mark.parametrize("bits", [32, 64])
def test_stitches_and_redirects_are_patched_in(stackweave, path, bits):
    jitlogs.everything(bits).save(path)
    assert code_of(stackweave, path, 1, "--at", "written")[2] == "je 0x101b"
    assert code_of(stackweave, path, 1)[1:4] == ["test eax, eax", "je 0x2000", "jmp 0x1010"]
    assert code_of(stackweave, path, 2)[0] == ("call eax" if bits == 32 else "call rax")
    assert code_of(stackweave, path, 3, "--at", 3) == [*["nop"] * 5, "ret"]
    assert code_of(stackweave, path, 3) == ["jmp 0x1000", "jmp 0x4000", "ret"]
    for when, callee in [(2, "a temporary callback"), (3, "entry 3"), ("end", "loop 1")]:
        assert f"-> {callee}" in run(stackweave, path, "--trace", 2, "--op", 0, "--at", when).stdout


def test_a_distant_bridge_is_reached_through_the_stub(stackweave, path):
    Log().trace(0x1000, guarded_loop()).trace(2**40, [("c3", "finish")], guard=0x10).save(path)
    expected = ["je 0x101b", "jmp 0x1010", "movabs r11, 0x10000000000", "jmp r11"]
    assert code_of(stackweave, path, 1)[2:6] == expected


@pytest.mark.parametrize("prologue", [16, 2**16 + 16])
def test_offsets_go_on_where_the_logs_wrap(stackweave, path, prologue):
    ops = [("90" * 40000, "int_add"), ("90" * 40000, "int_add"), ("c3", "finish")]
    Log().trace(0x100000, ops, prologue=prologue).save(path)
    (trace,) = read(stackweave, path, "--trace", hex(0x100000 + prologue + 80000))["traces"]
    assert trace["op_at_address"] == 2


def test_code_for_other_machines(stackweave, path):
    Log("aarch64").trace(0x1000, [("c0035fd6ffffffff", "finish")]).save(path)
    assert code_of(stackweave, path, 1) == ["ret", ".byte 0xff, 0xff, 0xff, 0xff"]
    Log("vax").trace(0x1000, [("04", "finish")]).save(path)
    done = run(stackweave, path, "--code", "--json", status=1)
    assert (done.stdout, "the machine 'vax'" in done.stderr) == ("", True)
    assert "finish" in run(stackweave, path, "--stage", "asm").stdout


def test_only_machine_code_loads_capstone(stackweave, everything):
    def loads(*options):
        done = run(stackweave, everything, *options, env=os.environ | {"LD_DEBUG": "files"})
        return "libcapstone" in done.stderr

    assert (loads("--trace", 1), loads("--trace", 1, "--code")) == (False, True)


def test_names_stay_text_and_only_python_files_are_read(stackweave, path, tmp_path):
    (tmp_path / "notes").write_text("secret\n")
    (tmp_path / "tool").write_text("#!/usr/bin/env pypy3\nwork('\x1b[2J')\n")
    os.mkfifo(tmp_path / "pipe.py")
    log = Log()
    for i, place in enumerate([("notes", 1, "f"), ("tool", 2, b'\x1b"\xff'), ("pipe.py", 1, "g")]):
        log.trace(0x1000 * i, guarded_loop(), place=place)
    lines = read(stackweave, log.save(path))["lines"]
    assert [line["source"] for line in lines] == [None, r"work('\x1b[2J')", None]
    assert lines[1]["function"] == r'\x1b"\xff'
    for options in ([], ["--tree"], ["--stage", "opt"]):
        assert "\x1b" not in run(stackweave, path, *options).stdout


def test_damage_ends_the_log_and_is_placed(stackweave, path):
    log = Log().trace(0x1000, guarded_loop())
    size = len(log.data)
    log.data += b"\x77"
    done = run(stackweave, log.trace(0x2000, guarded_loop()).save(path))
    assert f"damaged at byte {size} " in done.stderr
    assert done.stdout.startswith("1 trace: 1 loop")


@pytest.mark.slow_tool
def test_a_small_file_cannot_unpack_without_end(stackweave, path):
    counters = gzip.compress(jitlogs.record(0x1C, 1, b"e", 1) * 60000)
    path.write_bytes(gzip.compress(bytes(Log().data)) + counters * 80)
    assert "gunzip it first" in run(stackweave, path).stderr


def test_a_threshold_on_a_log_without_counters_gets_a_warning(stackweave, everything, tmp_path):
    bare = Log().trace(0x1000, guarded_loop()).save(tmp_path / "bare.jitlog")
    assert "no counters" in run(stackweave, bare, "-q", "loops & !hot(5)").stderr
    assert not run(stackweave, bare, "-q", "loops").stderr
    assert not run(stackweave, everything, "-q", "hot(5)").stderr


def test_what_is_no_log_is_named(stackweave, path):
    assert "compiled nothing" in run(stackweave, Log().save(path)).stdout
    assert read(stackweave, path)["traces"] == []
    for data, cause in [
        (b"", "empty"),
        (jitlogs.record(0x1E, 5, 0, "x86_64"), "version 5"),
        (jitlogs.record(0x1E, 4, 0, "x86_64")[:-1], "whole header"),
    ]:
        path.write_bytes(data)
        assert cause in run(stackweave, path, status=1).stderr
    assert "with --jitlog" in run(stackweave, weave.job().save(path), status=1).stderr


def test_other_commands_point_to_jit(stackweave, everything):
    for words in (["report"], ["convert", "-o", "-", "-f", "raw"], ["diff", everything]):
        done = subprocess.run([stackweave, *words, everything], capture_output=True, text=True)
        assert (done.returncode, "`stackweave jit`" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--trace 9", 1, "from 1 to 5"),
        ("--trace one", 2, "needs an id"),
        ("--trace 1 --op 3", 1, "has 3 operations"),
        ("--trace 1 --at 9", 1, "no trace 9"),
        ("--trace 1 -q loops", 2, "--query"),
        ("--op 1", 2, "needs --trace"),
        ("--at written", 2, "needs --trace"),
        ("--stage last", 2, "noopt, opt or asm"),
        ("--stage opt --code", 2, "only the stage asm"),
        ("--thread main", 1, "which has none"),
        ("--log other", 1, "the profile comes first"),
    ],
)
def test_a_wrong_call_names_its_cause(stackweave, everything, options, status, cause):
    assert cause in run(stackweave, everything, *options.split(), status=status).stderr
