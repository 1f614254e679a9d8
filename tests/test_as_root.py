"""Outputs are private, and traps that another user lays for root catch nothing."""

import json
import os
import stat
import subprocess
import sys

import pytest

from support import jitlogs, weave
from support.nobody import NOBODY, needs_root
from support.targets import PROGRAMS, attempts, running

SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


@pytest.fixture
def job(tmp_path):
    return weave.job().save(tmp_path / "job.weave")


def facts_of(path):
    status = path.stat()
    return status.st_uid, stat.S_IMODE(status.st_mode)


@pytest.mark.parametrize("name", ["a.html", "a.svg", "a.weave", "a.gperftools"])
def test_a_new_output_is_private(reader, job, tmp_path, name):
    reader.run("convert", job, "-o", tmp_path / name, umask=0)
    assert {facts_of(path)[1] for path in tmp_path.glob("a.*")} == {0o600}


def test_an_output_keeps_the_mode_that_its_owner_gave_it(reader, job, tmp_path):
    reader.convert(job, "a.svg").chmod(0o644)
    assert facts_of(reader.convert(job, "a.svg"))[1] == 0o644


@needs_root
def test_another_users_file_lends_neither_mode_nor_owner(reader, job, tmp_path, monkeypatch):
    monkeypatch.delenv("SUDO_UID", raising=False)
    planted = reader.save(b"theirs", "a.svg")
    planted.chmod(0o666)
    os.chown(planted, NOBODY, NOBODY)
    with open(planted, "rb") as held:
        assert facts_of(reader.convert(job, "a.svg")) == (0, 0o600)
        assert held.read() == b"theirs"


@needs_root
@pytest.mark.parametrize("name", ["a.svg", "a.weave"])
def test_under_sudo_the_output_is_its_users(stackweave, tmp_path, name):
    work = [sys.executable, "-c", "import time\nwhile time.process_time() < 0.1: pass"]
    command = [stackweave, "record", "--idle", "-o", tmp_path / name, *work]
    subprocess.run(command, env=os.environ | SUDO, check=True, capture_output=True)
    assert facts_of(tmp_path / name) == (NOBODY, 0o600)


@needs_root
@pytest.mark.parametrize(
    "words",
    [
        ["convert", "job.weave", "-o"],
        ["diff", "job.weave", "job.weave", "-o"],
        ["jit", "job.jitlog", "-o"],
        ["jit", "job.jitlog", "--embed-source"],
    ],
    ids=" ".join,
)
def test_under_sudo_every_command_hands_its_file_over(stackweave, job, words):
    jitlogs.everything().save(job.with_suffix(".jitlog"))
    command = [stackweave, *words, "a.html"]
    subprocess.run(command, cwd=job.parent, env=os.environ | SUDO, check=True, capture_output=True)
    assert facts_of(job.parent / "a.html") == (NOBODY, 0o600)


@needs_root
@pytest.mark.parametrize("name", ["a.gperftools", "a.gperftools.sym"])
@pytest.mark.parametrize("trap", ["link", "pipe"])
def test_a_planted_link_or_pipe_is_refused(reader, job, tmp_path, monkeypatch, name, trap):
    monkeypatch.setenv("SUDO_UID", str(NOBODY))  # whose process the target may be
    precious = reader.save(b"precious", "precious")
    os.mkfifo(tmp_path / name) if trap == "pipe" else os.symlink(precious, tmp_path / name)
    os.lchown(tmp_path / name, NOBODY, NOBODY)
    reader.run("convert", job, "-o", tmp_path / "a.gperftools", status=1, timeout=60)
    assert f"{name}: it is a link or a pipe that root does not own" in reader.said
    assert precious.read_bytes() == b"precious"


@pytest.fixture
def agent(stackweave):
    with running([sys.executable, "-B", PROGRAMS / "plain_loop.py"]) as target:
        command = [stackweave, "agent", "-r200", "-d0.1", "-p", str(target.pid), "--dir"]
        yield lambda folder: subprocess.run(
            [*command, folder], env=os.environ | SUDO, capture_output=True, text=True, check=False
        )


@needs_root
def test_under_sudo_the_agents_folder_is_its_users(agent, tmp_path):
    for _ in attempts("a period with a sample"):
        assert agent(tmp_path / "a/b").returncode == 0
        if files := list(tmp_path.glob("a/b/*")):
            break
    assert facts_of(tmp_path / "a") == facts_of(tmp_path / "a/b") == (NOBODY, 0o700)
    assert facts_of(files[0]) == (NOBODY, 0o600)


@needs_root
@pytest.mark.parametrize("ending", ["", "//"])
def test_the_agent_follows_no_planted_link(agent, tmp_path, ending):
    (tmp_path / "precious").mkdir()
    (tmp_path / "link").symlink_to("precious")
    os.lchown(tmp_path / "link", NOBODY, NOBODY)
    done = agent(f"{tmp_path}/link{ending}")
    assert (done.returncode, "root does not own" in done.stderr) == (1, True)
    assert not os.listdir(tmp_path / "precious")


@needs_root
def test_a_planted_link_in_place_of_the_stream_is_not_followed(stackweave, tmp_path):
    (tmp_path / "a.svg.weave").symlink_to(tmp_path / "made")
    command = [stackweave, "record", "-o", tmp_path / "a.svg", "true"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "a.svg.weave exists" in done.stderr) == (1, True)
    assert not (tmp_path / "made").exists()


def test_a_source_file_is_read_only_if_it_holds_stored_bytes(stackweave, reader, tmp_path):
    """A program chooses its own file names. To read one of the kernel's may act, or block."""
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "stored").write_text("what is stored\n")
    traps = ["/sys/devices/system/cpu/online", "/proc/self/status", "/dev/zero", "pipe"]
    code = (
        "import sys, time\n"
        "for name in sys.argv[1:]:\n"
        "    exec(compile('time.sleep(0.05)', name, 'exec'))"
    )
    command = [stackweave, "record", "-io", "a.weave", sys.executable, "-c", code, *traps, "stored"]
    for _ in attempts("a sample in each file"):
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)
        report = reader.run("report", tmp_path / "a.weave", "lines", "-ij", "--full-filenames")
        sources = {row["file"]: row["source"] for row in json.loads(report)["lines"]}
        if {*traps, "stored"} <= sources.keys():
            break
    assert [sources[file] for file in (*traps, "stored")] == [None] * 4 + ["what is stored"]
