"""Reading folded stacks, in each tool's spelling."""

import json
from pathlib import Path

import pytest

from support import consumers

DATA = Path(__file__).parent / "data/formats"
CLEAN = b"main (a.py:1);load (a.py:5) 7\nmain (a.py:2) 3\n"
CLEAN_STACKS = {"main (a.py:1);load (a.py:5)": 7, "main (a.py:2)": 3}


def rows(path):
    lines = (line for line in path.read_text().splitlines() if line and line[0] != "#")
    return [(stack, int(value)) for stack, _, value in (line.rpartition(" ") for line in lines)]


def inner_and_all(reader, path):
    flat = reader.flat(path)
    (inner,) = (row for row in flat["functions"] if row["name"] == "inner")
    assert inner["file"].endswith("plain_loop.py")
    assert reader.said == ""
    return inner["total"], flat["samples"]


def only_thread(reader, path):
    (thread,) = json.loads(reader.run("report", path, "threads", "--json"))["threads"]
    return thread


@pytest.mark.pythons(min=(3, 8), max=(3, 12), newest=1)
def test_py_spy_s_own_file_comes_back_as_it_was(reader, python, tmp_path):
    path = tmp_path / "spy.txt"
    spy = [consumers.peer("py-spy"), "record", "-f", "raw", "-o", path, "-d", "1", "-t", "-s"]
    pid = consumers.profile_loop(python, lambda pid: [*spy, "-p", pid], path)
    assert reader.folded(path, "-t", "-s") == dict(rows(path))
    assert only_thread(reader, path)["pid"] == pid


@pytest.mark.pythons(min=(3, 8), max=(3, 12), newest=1)
def test_austin_s_microseconds_become_samples_of_its_interval(reader, python, tmp_path):
    path = tmp_path / "austin.txt"
    austin = [consumers.peer("austin"), "-i", "5ms", "-x", "1", "-o", path]
    pid = consumers.profile_loop(python, lambda pid: [*austin, "-p", pid], path)
    inner, everything = inner_and_all(reader, path)
    exact = sum(us for stack, us in rows(path) if ":inner:" in stack) / 5000
    assert inner == pytest.approx(exact, abs=len(dict(rows(path))))
    assert everything == pytest.approx(sum(us for _, us in rows(path)) / 5000, abs=0.51)
    assert only_thread(reader, path)["pid"] == pid


@pytest.mark.pythons(min=(3, 15), newest=1)
def test_tachyon_s_own_file(reader, python, tmp_path):
    path = tmp_path / "tachyon.txt"
    tachyon = [python.path, "-m", "profiling.sampling", "attach", "--native", "--collapsed"]
    pid = consumers.profile_loop(python, lambda pid: [*tachyon, "-d", "1", "-o", path, pid], path)
    assert inner_and_all(reader, path) == (
        sum(count for stack, count in rows(path) if ":inner:" in stack),
        sum(count for _, count in rows(path)),
    )
    assert only_thread(reader, path)["tid"] == pid
    assert not any("<native>" in stack for stack in reader.folded(path, "--no-native"))


def test_commands_and_thread_names_may_hold_anything(reader):
    first = 'process 7:"python -c import a, a.run()"'
    stacks = reader.folded(DATA / "py-spy.folded", "-t")
    assert reader.said == ""
    assert stacks[f"{first};thread (7): MainThread;<module> (<string>:1);run (a.py:4)"] == 30
    second = 'process 9:"python -c # a comment print(1)"'
    assert stacks[f"{first};{second};thread (9);scan (_json.c:70)"] == 2
    assert reader.folded(DATA / "py-spy.folded", "--thread", "nap; x*", "--no-native") == {
        "nap (my (old) a.py:9)": 5
    }
    assert stacks.total() == 38


def test_austin_s_idle_samples_count_only_when_asked_for(reader):
    running = {
        "<module> (a.py:1);K.spin (x,y.py:6)": 2,
        "<module> (a.py:1);ns::work;:GC:": 1,
        "[no frames]": 1,
    }
    assert reader.folded(DATA / "austin.txt") == running
    sleeping = {"Thread.run (threading.py:1012);nap (a.py:7)": 3}
    assert reader.folded(DATA / "austin.txt", "--idle") == running | sleeping
    facts = reader.facts(DATA / "austin.txt")
    assert (facts["rate_hz"], facts["elapsed_ns"]) == (100, 40_123_000)
    assert [span["duration_ns"] for span in facts["spans"][:2]] == [10_100_000, 30_000_000]


def test_austin_s_memory_is_not_taken_for_time(reader):
    text = b"# austin: 3.7.0\n# mode: memory\nP1;T0:1;a.py:f:1 4096\nP1;T0:1;a.py:g:2 -8192\n"
    assert reader.folded(text) == {"f (a.py:1)": 4096}
    assert "it measures memory (bytes), not time" in reader.said
    assert "1 negative value is left out" in reader.said


def test_perf_s_python_frames_are_told_from_its_c_frames(reader):
    assert reader.folded(DATA / "perf.folded") == {
        "python;[unknown];K.spin (a.py);PyLong_FromString": 5,
        "python;std::function<void (int)>::operator();core::ptr::drop<[u8,32]>;page_fault_[k]": 2,
    }
    assert reader.folded(DATA / "perf.folded", "--no-native")["K.spin (a.py)"] == 5


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        b"# made on day 3\n\n" + CLEAN.replace(b"\n", b"\n  \n#a;b 1\n"),
        CLEAN.replace(b") ", b")\t ").replace(b"\n", b" \n"),
        CLEAN.replace(b";", b"; "),
        CLEAN.replace(b" 7", b" 4.0\nmain (a.py:1);load (a.py:5) 3") + b"unused 0\n",
    ],
)
def test_layout_changes_nothing(reader, text):
    assert reader.folded(text) == CLEAN_STACKS
    assert reader.said == ""


def test_names_that_are_not_utf8_stay_apart(reader):
    stacks = reader.folded(b"caf\xe9 (a.py:1) 2\ncaf\xe8 (a.py:1) 1\n")
    assert stacks == {"caf\\xe9 (a.py:1)": 2, "caf\\xe8 (a.py:1)": 1}


def test_files_of_one_name_in_different_folders_stay_apart(reader):
    paths = ["/app/a/views.py", "/app/b/views.py", "/app/urls.py", "C:\\v\\Lib\\json\\decoder.py"]
    stacks = reader.folded("".join(f"get ({path}:1) 1\n" for path in paths).encode())
    shown = ["a/views.py", "b/views.py", "urls.py", "json\\decoder.py"]
    assert stacks == {f"get ({path}:1)": 1 for path in shown}


def test_lines_that_are_no_stacks_are_named(reader):
    assert reader.folded(b"Listening\n" + CLEAN + b"a;b twelve\n") == CLEAN_STACKS
    assert "line 1 and 1 more are left out" in reader.said


@pytest.mark.parametrize(
    ("end", "added"), [(b"main (a.py:2);sa", 0), (b"main (a.py:2) 1", 1), (b'process 1:"a\n', 0)]
)
def test_a_cut_is_told(reader, end, added):
    assert reader.folded(CLEAN + end).total() == 10 + added
    assert "cut off" in reader.said


@pytest.mark.parametrize(
    ("text", "stacks", "each"),
    [
        (b"a;b 9000000000000\na 3000000\n", {"a;b": 9_000_000, "a": 3}, "1000000"),
        (b"a;b 1.5\na 0.25\n", {"a;b": 1500, "a": 250}, "0.001"),
    ],
)
def test_counts_that_do_not_fit_keep_their_proportions(reader, text, stacks, each):
    assert reader.folded(text) == stacks
    assert f"each sample stands for {each}\n" in reader.said


def test_a_differential_file_is_refused(reader):
    assert "two counts" in reader.refusal(b"a;b 10 20\na;c 5 0\n")


@pytest.mark.parametrize(("before", "frame"), [("", "f (a.py:{})"), ("# deep\n", "f{}")])
def test_a_very_deep_stack_is_one_long_line(reader, before, frame):
    stack = ";".join(map(frame.format, range(1, 50_001)))
    assert reader.folded(f"{before}{stack} 2\n".encode()) == {stack: 2}


def test_a_long_line_of_something_else_is_refused(reader):
    assert "no line is a stack and a count" in reader.refusal(b"a=1;" * 50_000 + b"\n")
