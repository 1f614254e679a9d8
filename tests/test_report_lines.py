"""`report lines`, the source that a recording keeps for it, and the options that choose rows."""

import os
import tempfile
from pathlib import Path

import pytest

from support import weave
from support.commands import run, unshare
from support.nobody import AS_NOBODY, NOBODY, PYTHON, needs_root
from support.targets import PROGRAMS, attempts, running
from support.weave import Recording, library, native, own

one_python = pytest.mark.pythons(min=(3, 8), free_threaded=False, newest=1)

# Parks a thread in each of the files that it is given, as `NAME=FUNCTION:LINE`.
PRETENDER = """
import sys, threading, time, lifecycle
for argument in sys.argv[1:]:
    name, _, place = argument.rpartition("=")
    function, line = place.split(":")
    space = {"time": time, "parked": threading.Event()}
    text = "\\n" * (int(line) - 2) + "def %s():\\n  parked.set(); time.sleep(300)" % function
    exec(compile(text, name, "exec"), space)
    threading.Thread(target=space[function], daemon=True).start()
    space["parked"].wait()
lifecycle.ready()
time.sleep(300)
"""


def sources(reporter, path):
    """Of the lines that were hit, by the base name of their file."""
    lines = reporter.json(path, "lines", "--idle")["lines"]
    return {os.path.basename(line["file"]): line["source"] for line in lines}


def record_pretender(reporter, interpreter, places, *flags, **options):
    command = [interpreter, "-B", "-c", PRETENDER, *places]
    options = {"cwd": reporter.folder, "env": {"PYTHONPATH": PROGRAMS}, **options}
    with running(command, **options) as target:
        return reporter.record("-p", target.pid, "-d", 0.05, "-r", 1000, *flags)


def test_text_has_source_times_and_the_c_under_a_line(reporter):
    recording = weave.job().source(18, "    rows = db.execute(sql)").source(40, "main()")
    recording.source(25, "\tfor row in rows:").source(26, "\t\ttotal += \x1b[31m")
    text = reporter.text(recording, "lines")
    assert (
        "\nquery (job.py:15)\n"
        "  50.0%   0.50 s   50.0%   0.50 s    18  rows = db.execute(sql)\n"
        "                                         → sqlite3_step → sqlite3VdbeExec  41.0%\n"
    ) in text
    assert (
        "\nadd_up (job.py:22)\n"
        "  15.0%   0.15 s   15.0%   0.15 s    25  for row in rows:\n"
        "   6.0%  0.060 s    6.0%  0.060 s    26          total += \\x1b[31m\n"
    ) in text
    assert "                   96.0%   0.96 s    40  main()\n" in text
    assert "sqlite3" not in reporter.text(recording, "lines", "--no-native")


def test_a_short_recording_folds_lines_of_a_few_samples(reporter):
    recording = Recording().add(93, own("often", 2)).add(5, own("five", 3)).add(2, own("twice", 4))
    text = reporter.text(recording, "lines")
    assert "\nfive (" in text
    assert "\ntwice (" not in text
    assert "1 more under 5% each" in text
    assert "\ntwice (" in reporter.text(recording, "lines", "--min-percent", "1")


def test_json_counts_a_line_once_a_sample(reporter):
    recording = Recording().add(3, own("f", 2), own("f", 2), own("<genexpr>", 2, 2))
    recording.add(4, own("f", 2), own("f", 3), native("inflate", "libz.so")).source(3, "  g()")
    recording.add(5, own("f", 2), library("g", "job.py", 2)).add(
        6, own("f", 4), state=weave.BLOCKED
    )
    report = reporter.json(recording, "lines")
    assert report["samples"] == 12
    assert [(x["kind"], x["name"], x["line"], x["self"], x["total"]) for x in report["lines"]] == [
        ("python", "f", 2, 3, 12),
        ("python", "f", 3, 4, 4),
        ("library", "g", 2, 5, 5),
    ]
    assert report["lines"][1] == {
        "name": "f",
        "file": "job.py",
        "line": 3,
        "kind": "python",
        "source": "  g()",
        "self": 4,
        "self_seconds": 0.004,
        "native": 4,
        "native_seconds": 0.004,
        "total": 4,
        "total_seconds": 0.004,
        "calls": [{"name": "inflate", "library": "libz.so", "entry": "inflate", "samples": 4}],
    }


@pytest.mark.pythons(names=["2.7", "3.14"])
def test_a_recording_keeps_the_source_of_a_script_that_is_gone(reporter, python, tmp_path):
    program = tmp_path / "job.py"
    program.write_bytes(b"# coding: latin-1\r\nimport time\r\ntime.sleep(0.4)  # gr\xf6\xdfe\r\n")
    path = reporter.record("--", python.path, "job.py")
    program.unlink()
    lines = reporter.json(path, "lines", "--idle")["lines"]
    sleep = next(line for line in lines if (line["file"], line["line"]) == ("job.py", 3))
    assert sleep["source"] == "time.sleep(0.4)  # größe"


@one_python
def test_source_is_read_as_python_reads_it_and_only_from_real_files(reporter, python, tmp_path):
    files = {
        "bom.py": "\ufeffdef f():\n  größe()".encode(),
        "mac.py": b"\x0c\rdef f():\r  second()\r",
        "latin.py": "#!/bin/python\n# -*- coding: latin_1 -*-\ndef f():\n  größe".encode("latin-1"),
        "sjis.py": "# vim: fileencoding=shift_jis\ndef f():\n  '表示'".encode("shift_jis"),
        "late.py": "x = 1\n# coding: latin-1\ndef f():\n  größe".encode(),
        "unknown.py": b"# coding: nonsense\ndef f():\n  '\xff'",
        "long.py": ("def f():\n " + "é" * 9000).encode(),
        "edited.py": b"import os\nimport sys\n",
        "short.py": b"def f():\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "fifo.py")
    (tmp_path / "zero.py").symlink_to("/dev/zero")
    (tmp_path / "folder.py").mkdir()
    with open(tmp_path / "huge.py", "w") as huge:
        huge.write("def f():\n  pass\n")
        huge.truncate(1 << 30)
    expected = {
        "bom.py=f:2": "  größe()",
        "mac.py=f:3": "  second()",
        "latin.py=f:4": "  größe",
        "sjis.py=f:3": "  '表示'",
        "late.py=f:4": "  größe",
        "unknown.py=f:3": "  '\\xff'",
        "long.py=f:2": " " + "é" * 499,
    }
    for name in ("edited", "short", "fifo", "zero", "folder", "huge", "missing"):
        expected[f"{name}.py=f:2"] = None
    found = sources(reporter, record_pretender(reporter, python.path, expected))
    assert {place: found[place.split("=")[0]] for place in expected} == expected


@one_python
def test_no_source_leaves_it_out(reporter, python, tmp_path):
    (tmp_path / "job.py").write_text("def f():\n  secret()\n")
    path = record_pretender(reporter, python.path, ["job.py=f:2"], "--no-source")
    assert set(sources(reporter, path).values()) == {None}
    assert "has no source" in reporter.rows(path, "lines", "--idle")[-1]


@one_python
def test_source_comes_from_the_targets_own_mounts_alone(reporter, python, tmp_path):
    app = tmp_path / "app"
    app.mkdir()
    for name in ("both.py", "ours.py"):
        (app / name).write_text("def f():\n  outside()\n")
    prepare = f"mount -t tmpfs none {app}; printf 'def f():\\n  inside()' > {app}/both.py"
    command = [
        *unshare("--mount"),
        "sh",
        "-ec",
        f'{prepare}; exec "$@"',
        "sh",
        python.path,
        "-B",
        "-c",
    ]
    places = [f"{app}/both.py=f:2", f"{app}/ours.py=f:2"]
    with running([*command, PRETENDER, *places], cwd=PROGRAMS) as target:
        found = sources(reporter, reporter.record("-p", target.pid, "-d", 0.05, "-r", 1000))
    assert (found["both.py"], found["ours.py"]) == ("  inside()", None)


@needs_root
def test_root_does_not_read_for_a_target_what_it_could_not_read_itself(reporter):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "lifecycle.py").write_bytes((PROGRAMS / "lifecycle.py").read_bytes())
        for file in ("open.py", "private.py"):
            (folder / file).write_text("def f():\n  secret()\n")
        for file, mode in (("lifecycle", 0o644), ("open", 0o644), ("private", 0o600)):
            (folder / f"{file}.py").chmod(mode)
        places = ["open.py=f:2", "private.py=f:2"]
        options = {"cwd": folder, "env": {}, **AS_NOBODY}
        found = sources(reporter, record_pretender(reporter, PYTHON, places, **options))
    assert (found["open.py"], found["private.py"]) == ("  secret()", None)


@needs_root
def test_nor_for_one_that_has_ended_before_its_source_is_read(reporter):
    code = (
        "import sys, time\n"
        "for name in sys.argv[1:]: exec(compile('time.sleep(0.02)', name, 'exec'))"
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        modes = {"open": 0o644, "private": 0o600, "for_roots_group": 0o640}
        for file, mode in modes.items():
            (folder / file).write_text("secret()\n")
            (folder / file).chmod(mode)
        command = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        command += [PYTHON, "-ISc", code, *(folder / file for file in modes)]
        for _ in attempts("a sample in each file"):
            found = sources(reporter, reporter.record("--", *command, extra_groups=[0]))
            if modes.keys() <= found.keys():
                break
    assert [found[file] for file in modes] == ["secret()", None, None]


def test_another_tools_file_gets_python_source_from_the_disk(reporter, tmp_path):
    (tmp_path / "a.py").write_text("def main():\n    work()\n")
    (tmp_path / "notes").write_text("not\nPython\n")
    os.mkfifo(tmp_path / "fifo.py")
    (tmp_path / "in").write_text("main (a.py:2);f (notes:2) 70\nmain (a.py:2);f (fifo.py:2) 30\n")
    lines = reporter.json("in", "lines")["lines"]
    assert {line["file"]: line["source"] for line in lines if line["source"]} == {
        "a.py": "    work()"
    }
    assert {line["total_seconds"] for line in lines} == {None}
    assert "100.0% 100 2 work()" in reporter.rows("in", "lines")


def test_a_file_without_lines_says_so(reporter, tmp_path):
    (tmp_path / "in").write_text("main (a.py);work (a.py) 70\n")
    assert "no lines of Python" in reporter.text("in", "lines")
    assert reporter.json("in", "lines") == {"findings": [], "samples": 70, "lines": []}


def test_options_choose_the_rows(reporter):
    def functions(*arguments):
        rows = reporter.rows(weave.job(), "--no-native", *arguments)
        start = max(i for i, row in enumerate(rows) if row.endswith(" function"))
        return [row.split()[-2] for row in rows[start + 1 :] if row.endswith(")")]

    assert functions("--min-percent", "25") == ["query", "loads", "<module>", "load"]
    assert functions("--min-percent=25%", "--sort=total") == ["<module>", "query", "loads", "load"]
    assert functions("tree", "--depth", 2) == ["<module>", "query", "load", "add_up"]


@pytest.mark.parametrize("spaces", [0, 4])
def test_the_tree_is_indented_as_asked(reader, spaces):
    text = reader.run("report", b"a;b;c 9\n", "tree", "--indent", str(spaces)).decode()
    columns = [len(row) for row in text.splitlines()[-3:]]
    assert columns == [18, 18 + spaces, 18 + 2 * spaces]


@pytest.mark.parametrize(
    "arguments",
    [
        "--min-percent x",
        "--min-percent 101",
        "--min-percent nan",
        "--min-percent 1 --json",
        "tree --depth 0",
        "flat --depth 2",
        "tree --indent 1.5",
        "flat --indent 1",
        "--sort name",
        "lines --sort total",
    ],
)
def test_wrong_options_are_refused_by_name(stackweave, arguments):
    option = next(word for word in arguments.split() if word.startswith("--"))
    assert option in run(stackweave, "report", "in", *arguments.split(), status=2).stderr
