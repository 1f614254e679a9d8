"""Calls that are refused or answered before anything is recorded."""

import ctypes
import os

import pytest

from support.commands import run
from support.package import is_sanitized


def call(stackweave, folder, words):
    return run(stackweave, *words.split(), cwd=folder, status=None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Usage"),
        ("recrod", "unknown command 'recrod'"),
        ("record", "say what to record"),
        ("record --bogus touch ran", "unknown option --bogus"),
        ("record -tz touch ran", "unknown option -z"),
        ("record -o", "--output needs a value"),
        ("record -o -- touch ran", "--output needs a value"),
        ("record --idle=yes touch ran", "takes no value"),
        ("record -p 0", "needs a process id"),
        ("record -p 12x", "needs a process id"),
        ("record -p 99999999 touch ran", "cannot be used with a command"),
        ("record -r 0 touch ran", "from 1 to 1000000"),
        ("record -r 1000001 touch ran", "from 1 to 1000000"),
        ("record -r -5 touch ran", "from 1 to 1000000"),
        ("record -d 0 touch ran", "positive number"),
        ("record -d nan touch ran", "positive number"),
        ("record -F --nolineno touch ran", "--function cannot be used with --nolineno"),
        ("record -n --nonblocking touch ran", "takes no C frames"),
        ("record -n --no-native touch ran", "cannot be used with"),
        ("record -s --no-subprocesses touch ran", "cannot be used with"),
        ("record --nonblocking --engine pause touch ran", "cannot be used with"),
        ("record --engine steam touch ran", "the engines are auto"),
        ("record --mode fast touch ran", "unknown mode"),
        ("record --mode cpu --idle touch ran", "cannot be used with --idle"),
        ("record -o x.prof touch ran", "cannot tell a format"),
        ("record -f png touch ran", "unknown format 'png'"),
        ("report", "needs a recording"),
        ("report x.weave pie", "unknown view 'pie'"),
        ("convert x.weave", "-o OUT"),
        ("convert x.weave -o y.weave --gil", "--gil cannot be used when writing weave"),
        ("convert x.weave -o y.weave -s", "--subprocesses cannot be used when writing weave"),
    ],
)
def test_a_wrong_call_says_why_and_does_nothing(stackweave, tmp_path, words, message):
    done = call(stackweave, tmp_path, words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("missing/x.svg", "missing/x.svg: No such file or directory\n  Create its folder"),
        ("folder.svg", "folder.svg: Is a directory\n  Give the name of a file with -o"),
        ("busy.svg", "busy.svg.weave exists"),
        ("/dev/fd/77", "Bad file descriptor"),
    ],
)
def test_a_bad_output_is_found_before_the_command_runs(stackweave, tmp_path, out, message):
    (tmp_path / "folder.svg").mkdir()
    (tmp_path / "busy.svg.weave").write_text("left over")
    done = call(stackweave, tmp_path, f"record -f flamegraph -o {out} touch ran")
    assert done.returncode == 1
    assert message in done.stderr
    assert sorted(os.listdir(tmp_path)) == ["busy.svg.weave", "folder.svg"]
    assert (tmp_path / "busy.svg.weave").read_text() == "left over"


@pytest.mark.parametrize("words", ["record --help", "help record", "record -th"])
def test_help_lists_options_but_not_the_hidden_ones(stackweave, tmp_path, words):
    done = call(stackweave, tmp_path, words)
    assert done.returncode == 0
    assert "-r, --rate HZ" in done.stdout
    assert "Engines: auto, pause, peek" in done.stdout
    assert "--hideprogress" not in done.stdout


def test_help_for_convert_does_not_speak_of_following(stackweave, tmp_path):
    assert (
        "-s, --subprocesses        start each stack"
        in call(stackweave, tmp_path, "convert -h").stdout
    )


def test_the_library_has_the_version_of_the_program(stackweave, build, tmp_path):
    path = build / "libstackweave.so"
    if is_sanitized(build):
        pytest.skip("a sanitized library loads only into a sanitized program")
    version = ctypes.CDLL(path).stackweave_version
    version.restype = ctypes.c_char_p
    assert call(stackweave, tmp_path, "--version").stdout == f"stackweave {version().decode()}\n"
