"""`report` and `convert`, on recordings whose numbers are known."""

import functools
import json
import os
import re
import resource
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import weave
from support.commands import run
from support.weave import Recording, internal, library, marker, native, own

HOSTILE = "a;b\n\x1b[31m</title>]]><script>&\"'\\ \udcff\u202e\uffff größe"
HOSTILE_SHOWN = "a;b\\x0a\\x1b[31m</title>]]><script>&\"'\\ \\xff\\u202e\\uffff größe"


def summary(text):
    """The rows and the counts, without the findings before them and the table after."""
    parts = [part.strip("\n") for part in text.split("\n\n")]
    counts = next(i for i, part in enumerate(parts) if re.match(r"[\d,]+ sample", part))
    return parts[counts - 1 : counts + 1]


@pytest.fixture
def call(stackweave, tmp_path):
    return functools.partial(run, stackweave, cwd=tmp_path)


@pytest.fixture
def job(tmp_path):
    return weave.job().save(tmp_path / "job.weave")


@pytest.fixture
def folded(reader, tmp_path):
    return lambda recording, *flags: reader.folded(recording.save(tmp_path / "in.weave"), *flags)


@pytest.fixture
def rows(call, tmp_path):
    def rows(recording):
        text = call("report", recording.save(tmp_path / "in.weave")).stdout
        return [" ".join(row.split()) for row in summary(text)[0].splitlines()]

    return rows


def test_raw_hides_the_interpreter_and_sleeping_threads(folded):
    query = "<module> (job.py:40);query (job.py:18);cursor_next (_sqlite3.so)"
    names = ("sqlite3_step", "sqlite3Step", "sqlite3VdbeExec")
    execute = query + "".join(f";{name} (libsqlite3.so.0)" for name in names)
    load = "<module> (job.py:40);load (job.py:8);loads (json/__init__.py:346)"
    assert folded(weave.job()) == {
        query: 90,
        execute: 300,
        execute + ";0x1a2b0 (libsqlite3.so.0)": 110,
        load + ";scan_once (_json.so)": 250,
        "<module> (job.py:40);add_up (job.py:25)": 150,
        "<module> (job.py:40);add_up (job.py:26)": 60,
        "[interpreter];Py_Initialize (python3)": 40,
    }


@pytest.mark.parametrize(
    ("flags", "stack", "count", "total"),
    [
        ("-F", "<module> (job.py:1);add_up (job.py:22)", 210, 1000),
        ("--nolineno", "<module> (job.py);add_up (job.py)", 210, 1000),
        ("--full-filenames", "<module> (/app/job.py:40);add_up (/app/job.py:26)", 60, 1000),
        ("--no-native", "<module> (job.py:40);query (job.py:18)", 500, 1000),
        ("--no-native", "[native code]", 40, 1000),
        ("--internals", "main (python3);Py_Initialize (python3)", 40, 1000),
        ("-i", "<module> (job.py:40);wait (job.py:33);poll (libc.so.6)", 500, 1500),
        ("--mode=wall", "[interpreter];Py_Initialize (python3)", 40, 1500),
        ("-ig", "[interpreter];Py_Initialize (python3)", 40, 890),
        ("-tF", "thread (100): MainThread;<module> (job.py:1);add_up (job.py:22)", 210, 1000),
        ("-s", 'process 100:"python job.py";[interpreter];Py_Initialize (python3)', 40, 1000),
    ],
)
def test_view_flags(folded, flags, stack, count, total):
    stacks = folded(weave.job(), flags)
    assert (stacks[stack], sum(stacks.values())) == (count, total)


def test_several_processes_are_shown_under_their_parents(folded):
    recording = Recording("sh run.sh").add(1, own("parent", 1))
    recording.process(1, 101, 100, "sh run.sh")
    recording.thread(1, 1, 102, "")
    recording.add(2, own("child", 2), thread=1)
    recording.process(1, 101, 100, "python worker.py")
    assert folded(recording, "-t") == {
        'process 100:"sh run.sh";thread (100): MainThread;parent (job.py:1)': 1,
        'process 100:"sh run.sh";process 101:"python worker.py";thread (102);child (job.py:2)': 2,
    }


def test_a_gap_goes_with_the_c_frames_and_a_cut_stays(folded):
    recording = Recording().add(3)
    recording.add(
        1,
        own("f", 1),
        marker("[frames cut]"),
        marker("[unwinding gap]", weave.FOR_NATIVE),
        own("g", 2),
    )
    expected = {"[no frames]": 3, "f (job.py:1);[frames cut];g (job.py:2)": 1}
    assert folded(recording, "--no-native") == expected


def test_flat_counts_a_recursive_function_once_a_sample(call, tmp_path):
    recording = Recording().add(3, own("f", 2), own("g", 6, 5), own("f", 3))
    path = recording.add(4, own("f", 2), own("g", 7, 5)).save(tmp_path / "in.weave")
    assert json.loads(call("report", path, "flat", "--json").stdout) == {
        "findings": [],
        "samples": 7,
        "functions": [
            {"name": "g", "file": "job.py", "line": 5, "kind": "python", "self": 4, "total": 7},
            {"name": "f", "file": "job.py", "line": 1, "kind": "python", "self": 3, "total": 7},
        ],
    }


def test_tree_puts_the_hottest_callee_first(call, job):
    nodes = json.loads(call("report", job, "tree", "--json", "--no-native").stdout)["nodes"]
    assert [(node["name"], node["parent"], node["total"], node["self"]) for node in nodes] == [
        ("<module>", None, 960, 0),
        ("query", 0, 500, 500),
        ("load", 0, 250, 0),
        ("loads", 2, 250, 250),
        ("add_up", 0, 210, 210),
        ("[native code]", None, 40, 40),
    ]
    assert "  25.0%   25.0%      loads (json/__init__.py:1)\n" in (
        call("report", job, "tree", "--no-native").stdout
    )


def test_summary_names_the_line_and_the_work_beneath_it(rows):
    assert rows(weave.job()) == [
        "job.py:18 query → sqlite3_step → sqlite3VdbeExec 41%",
        "job.py:8 load → loads → scan_once 25%",
        "job.py:25 add_up 15%",
        "job.py:18 query (the rest) 9%",
        "job.py:26 add_up 6%",
        "process python → [interpreter] 4%",
    ]


def test_summary_counts_every_route_to_the_callee_that_it_names(rows):
    top = own("f", 1), library("dot", "numpy/core.py", 9)
    recording = Recording().add(70, *top, native("fast", "a.so"), native("kernel", "a.so"))
    recording.add(20, *top, native("slow", "a.so"), native("kernel", "a.so")).add(10, *top)
    assert rows(recording) == ["job.py:1 f → dot → kernel 90%", "job.py:1 f (the rest) 10%"]


def test_summary_falls_back_to_library_code_and_then_to_c(rows):
    recording = Recording().add(60, library("run", "app.py", 3), library("serve", "app.py", 9))
    recording.add(30, internal("clone"), native("worker", "a.so"), native("crunch", "a.so"))
    recording.add(10, own("f", 1), native("0x10", "b.so"), native("0x20", "b.so"))
    assert rows(recording) == [
        "app.py:9 serve 60%",
        "process python → crunch 30%",
        "job.py:1 f → 0x20 (b.so) 10%",
    ]


def test_summary_keeps_callees_readable(rows):
    template = native("np::Sorter<pair<int, int>>::run<true>", "a.so")
    recording = Recording().add(6, own("f", 1), native("Table.sort", "b.so"), template)
    assert rows(recording) == ["job.py:1 f → Table.sort → np::Sorter<>::run<> 100%"]


def test_summary_names_an_import_by_its_package(rows):
    importer = library("_find_and_load", "<frozen importlib._bootstrap>", 1)
    numpy = own("f", 2), importer, library("<module>", "numpy/__init__.py", 5), importer
    recording = Recording().add(30, *numpy).add(20, *numpy, library("<module>", "re.py", 5))
    recording.add(35, own("f", 3), library("lazy", "a.py", 1), library("<module>", "re.py", 5))
    assert rows(recording.add(15, importer, native("stat", "libc.so.6"))) == [
        "job.py:2 f → import numpy 50%",
        "job.py:3 f → import re 35%",
        "process python → import 15%",
    ]


def test_summary_names_the_cause_and_not_the_plumbing(rows):
    def c(*names):
        return [native(name, "python3") for name in names]

    inlined = native("Py_DECREF", "python3", weave.INLINED)
    recording = Recording()
    recording.add(50, own("f", 1), *c("_Py_HandlePending", "gc_collect_main", "deduce_unreachable"))
    recording.add(30, own("f", 2), *c("builtin_sum", "builtin_sum_impl"))
    recording.add(20, own("f", 3), *c("list_dealloc", "list_dealloc.cold"), inlined)
    assert rows(recording) == [
        "job.py:1 f → gc_collect_main 50%",
        "job.py:2 f → builtin_sum 30%",
        "job.py:3 f → list_dealloc 20%",
    ]


def test_summary_names_the_process_of_a_stack_without_python(call, rows):
    recording = Recording()
    for index in (1, 2):
        recording.process(index, 100 + index, 100, f"/bin/cat file{index}", runtime="")
        recording.thread(index, index, 100 + index, "")
        recording.add(30, native("main", "cat"), native("read", "libc.so.6"), thread=index)
    recording.add(40, marker("[C frames not taken]", weave.FOR_NATIVE), thread=1)
    assert rows(recording) == ["process cat → read 60%", "process cat → [C frames not taken] 40%"]
    assert "\n40 with C frames not taken\n" in call("report", "in.weave").stdout


def test_summary_rows_are_sorted_add_up_and_fit(call, tmp_path):
    recording = Recording()
    for line in range(1, 11):
        recording.add(line * 10, own("größe" * 30, line, file="deep/" * 30 + "job.py"))
    recording.add(450, own("f", 1), native("a" * 200, "a.so"), native("b" * 200, "a.so"))
    text = call("report", recording.save(tmp_path / "in.weave")).stdout
    lines = summary(text)[0].splitlines()
    assert [int(line[-3:-1]) for line in lines] == [45, 10, 9, 8, 7, 6, 5, 4, 6]
    assert lines[-1].startswith("  everything else")
    assert "/job.py:10 größe" in lines[1]
    assert len({len(line) for line in lines}) == 1
    assert len(lines[0]) <= 80


def test_summary_says_where_a_sleeper_waited_and_skips_its_start_up(rows):
    nap = own("nap", 2), native("time_sleep", "python3"), native("nanosleep", "libc.so.6")
    recording = Recording().add(940, *nap, state=weave.BLOCKED)
    for line in range(6):
        recording.add(10, library("start", "site.py", line))
    assert rows(recording) == [
        "Waiting, as a share of all samples:",
        "job.py:2 nap → time_sleep → nanosleep 94%",
        "everything else 6%",
    ]
    assert rows(recording.add(240, own("work", 9)))[3:5] == [
        "Running, as a share of the running samples:",
        "job.py:9 work 80%",
    ]


def test_a_sleeper_that_is_not_python_gets_no_advice(call, tmp_path):
    recording = Recording().add(99, native("nanosleep", "libc.so.6"), state=weave.BLOCKED)
    recording.process(0, 100, 1, "sleep 1", runtime="")
    text = call("report", recording.save(tmp_path / "in.weave")).stdout
    assert "process sleep → nanosleep" in text
    assert "--idle" not in text


@pytest.mark.parametrize(
    ("mode", "flags", "counted", "warns"),
    [
        (None, ["-i"], "all threads", False),
        (weave.CPU_MODE, [], "running threads", False),
        (weave.CPU_MODE, ["-i"], "running threads", True),
        (weave.CPU_MODE, ["-g"], "the GIL's holder while it ran", True),
        (weave.GIL_MODE, [], "the GIL's holder", False),
        (weave.GIL_MODE, ["-i"], "the GIL's holder", True),
        (weave.WALL_MODE, ["--internals"], "running threads", True),
    ],
)
def test_a_view_claims_only_what_was_recorded(call, tmp_path, mode, flags, counted, warns):
    path = Recording(mode=mode).add(9, own("f", 1)).save(tmp_path / "in.weave")
    call("convert", path, "-o", "copy.weave")
    done = call("report", "copy.weave", *flags)
    assert f"9 samples of {counted} in" in done.stdout
    assert ("warning: this was recorded with" in done.stderr) == warns
    assert call("convert", path, "-o", "out.svg", *flags).stderr == done.stderr


def test_the_rate_is_judged_by_ticks_and_not_by_the_clock(call, tmp_path):
    recording = Recording().add(1000, own("f", 1))
    recording.counters(5.0, 1000)
    text = call("report", recording.save(tmp_path / "in.weave")).stdout
    assert "5.00 s at 1000 Hz" in text
    assert "could not be met" not in text
    recording = Recording()
    recording.counters(0, 0)
    text = call("report", recording.save(tmp_path / "in.weave")).stdout
    assert "before its first tick" in text
    assert "Hz" not in text


@pytest.mark.parametrize(("nameless", "hinted"), [(40, False), (200, True)])
def test_a_binary_without_symbols_is_named(call, tmp_path, nameless, hinted):
    recording = Recording().add(1000 - nameless, own("f", 1))
    recording.add(nameless, own("f", 2), native("0x20", "python3.11"))
    text = call("report", recording.save(tmp_path / "in.weave")).stdout
    assert ("python3.11 lacks symbols (20% of samples)" in text) == hinted
    assert text.count("0x20 (python3.11)") == 2


def test_the_text_tree_folds_small_branches_away(call, tmp_path):
    recording = Recording().add(996, own("f", 1)).add(4, own("g", 2), own("h", 3))
    text = call("report", recording.save(tmp_path / "in.weave"), "tree").stdout
    assert text.endswith(
        "f (job.py:1)\n2 more under 0.5% each are folded away; --min-percent 0 shows all\n"
    )


@pytest.mark.parametrize(
    ("children", "said"),
    [
        (["CPython 3.12.1", ""], "CPython 3.12.1"),
        (["", "CPython 2.7.18", "CPython 3.12.1"], "CPython 3.12.1, CPython 2.7.18"),
        (["Lua", "JIT", "toy", "JIT"], "CPython 3.12.1, Lua and 2 more"),
    ],
)
def test_the_summary_counts_every_runtime(call, tmp_path, children, said):
    recording = Recording().add(1000, own("f", 1))
    for index, runtime in enumerate(children, 1):
        recording.process(index, 100 + index, 100, "child", runtime)
    assert f"engine pause; {said}\n" in call("report", recording.save(tmp_path / "in.weave")).stdout


def test_summary_remarks_only_on_what_went_wrong(call, tmp_path):
    path = Recording().add(1000, own("f", 1)).save(tmp_path / "healthy.weave")
    healthy = summary(call("report", path).stdout)[1]
    assert healthy == (
        "1,000 samples of running threads in 1.00 s at 1000 Hz (asked 1000); "
        "engine pause; CPython 3.12.1"
    )
    recording = Recording().add(10, own("f", 1)).add(490, own("f", 2), state=weave.BLOCKED)
    recording.counters(1.0, 500, late=3, lost=500, gaps=2)
    text = call("report", recording.save(tmp_path / "slow.weave")).stdout
    assert "3 late, 500 lost, 2 with a gap in the C stack\n" in text
    assert "could not be met" in text
    assert "mostly slept" in text


def test_text_is_ascii_outside_utf8_locales(call, job):
    text = call("report", job, env=os.environ | {"LC_ALL": "C"}).stdout
    assert text.isascii()
    assert "query -> sqlite3_step -> sqlite3VdbeExec" in text


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_only_a_terminal_gets_colour(call, job, monkeypatch, no_color, coloured):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", no_color)
    assert "\x1b" not in call("report", job).stdout
    screen, terminal = os.openpty()
    call("report", job, stdout=terminal)
    assert (b"\x1b[1m" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


def test_hostile_names_stay_text(call, folded, tmp_path):
    recording = Recording(HOSTILE).add(5, own(HOSTILE, 1))
    assert folded(recording) == {HOSTILE_SHOWN.replace(";", ",") + " (job.py:1)": 5}
    assert HOSTILE_SHOWN in call("report", "in.weave").stdout
    report = json.loads(call("report", "in.weave", "--json").stdout)
    assert report["functions"][0]["name"] == HOSTILE_SHOWN
    call("convert", "in.weave", "-o", "out.svg")
    titles = [
        title.text for title in ElementTree.parse(tmp_path / "out.svg").findall(".//{*}title")
    ]
    assert titles[0] == HOSTILE_SHOWN
    assert titles[2] == HOSTILE_SHOWN + " (job.py:1) (5 samples, 100.00%)"


def test_every_view_takes_a_very_deep_stack(call, folded, tmp_path):
    depth = 30_000
    (stack,) = folded(Recording().add(1, *[own("f", 2)] * depth))
    assert stack.count(";") == depth - 1
    assert len(json.loads(call("report", "in.weave", "tree", "--json").stdout)["nodes"]) == depth
    assert f"[{depth}] f (job.py:1)" in call("report", "in.weave", "tree").stdout
    call("convert", "in.weave", "-o", "out.svg")
    frames = ElementTree.parse(tmp_path / "out.svg").findall(".//*[@class='python']/{*}title")
    assert len(frames) == depth


def test_an_empty_view_explains_itself(call, tmp_path):
    path = Recording().add(9, own("f", 1), state=weave.BLOCKED).save(tmp_path / "in.weave")
    assert "--idle" in call("convert", path, "-o", "out.svg").stderr
    assert "--idle" in ElementTree.parse(tmp_path / "out.svg").find("*[@id='empty']").text
    assert "--idle" in call("report", path).stdout
    empty = {"findings": [], "samples": 0, "functions": []}
    assert json.loads(call("report", path, "--json").stdout) == empty


def test_what_a_later_release_adds_is_skipped(call, tmp_path):
    recording = Recording(tail=b"\x07\xff\x01").add(5, own("f", 1))
    recording.records += weave.record(200, 1, 2, tail=b"new")
    chunks = weave.chunk(77, b"new"), weave.chunk(1, recording.records), weave.chunk(2)
    (tmp_path / "in.weave").write_bytes(weave.HEADER + b"".join(chunks))
    done = call("convert", "in.weave", "-o", "-", "-f", "raw")
    assert (done.stdout, done.stderr) == ("f (job.py:1) 5\n", "")


def test_a_file_of_version_1_opens(call, job):
    old = Path(__file__).parent / "data/version-1.weave"
    for view in ("flat", "tree"):
        assert call("report", old, view, "-it").stdout == call("report", job, view, "-it").stdout


def test_a_cut_off_file_gives_a_warning_and_what_it_has(call, job):
    job.write_bytes(job.read_bytes()[:-5])
    done = call("report", job, "--json")
    assert json.loads(done.stdout)["samples"] == 1000
    assert re.search(r"warning: .*job.weave: the recording is cut off at byte \d+", done.stderr)


def test_damage_is_measured_and_fails_if_it_leaves_nothing(call, job):
    whole = job.read_bytes()
    job.write_bytes(whole[: -len(weave.chunk(2))] + b"x" * 5000)
    assert "5000 bytes left unread" in call("report", job).stderr
    with subprocess.Popen(["cat", job], stdout=subprocess.PIPE) as cat:
        assert "5000 bytes left unread" in call("report", "-", stdin=cat.stdout).stderr
    job.write_bytes(whole[:40] + b"damage" + whole[46:])
    done = call("report", job, status=1)
    assert f"damaged at byte 12, with {len(whole) - 12} bytes left unread" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"<svg>and so on</svg>", "does not read"),
        (weave.HEADER[:8] + b"\2\0\0\0", "version 2"),
    ],
)
def test_other_files_are_refused(call, tmp_path, content, message):
    (tmp_path / "in").write_bytes(content)
    assert message in call("convert", "in", "-o", "out.svg", status=1).stderr
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["x.svg"], b"<?xml"),
        (["x.FlameGraph"], b"<?xml"),
        (["x.txt"], b"<module>"),
        (["x.raw"], b"<module>"),
        (["x.svg", "-fRAW"], b"<module>"),
        (["x.weave"], weave.HEADER),
    ],
)
def test_the_extension_decides_unless_a_format_is_named(call, job, tmp_path, arguments, start):
    call("convert", job, "-o", *arguments)
    out = tmp_path / arguments[0]
    assert out.read_bytes().startswith(start)


def test_a_link_is_written_through(call, job, tmp_path):
    (tmp_path / "link.txt").symlink_to("real.txt")
    call("convert", job, "-o", "link.txt")
    assert (tmp_path / "link.txt").is_symlink()
    assert "query" in (tmp_path / "real.txt").read_text()


def test_a_failed_write_leaves_the_old_output(call, job, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    (tmp_path / "out.svg").write_text("old")
    done = call("convert", job, "-o", "out.svg", status=1, preexec_fn=limit)
    assert "cannot write out.svg" in done.stderr
    assert (tmp_path / "out.svg").read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["job.weave", "out.svg"]


def test_a_closed_pipe_gets_no_complaint_but_a_full_device_does(call, job):
    reader, writer = os.pipe()
    os.close(reader)
    assert call("report", job, stdout=writer).stderr == ""
    assert call("convert", job, "-o", "/dev/stdout", "-f", "raw", stdout=writer).stderr == ""
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert "No space left" in call("report", job, stdout=full, status=1).stderr
