"""The manual's links lead somewhere, and the commands that it shows run as they are written."""

import os
import re
import shutil
import subprocess

import pytest

from support import back_ends, binaries, bpf, cores, jitlogs, weave
from support import slot_files as slots
from support.interpreters import ROOT
from support.targets import PATIENCE_SECONDS, PROGRAMS, running

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
OURS = re.compile(r"(?:^|&& )(?:sudo |build/|python -m )?stackweave ")
JOB = """
import time

def parse(text):
    return sum(len(word) for word in text.split())

while time.process_time() < {seconds}:
    parse("a few words " * 100)
"""


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def links(page):
    targets = re.findall(r"\]\(([^) ]+)\)", BLOCK.sub("", page.read_text()))
    for path, _, anchor in (link.partition("#") for link in targets if "://" not in link):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_no_command_hides_in_a_block_without_a_language():
    """Those that have brackets are synopses."""
    plain = [text for page in PAGES for kind, text in BLOCK.findall(page.read_text()) if not kind]
    assert not [text for text in plain if re.match(r"(\$ )?stackweave [^[]*\n", text)]


def test_the_readme_is_short_and_leads_to_every_page():
    assert PAGES[0].read_text().count("\n") <= 150
    assert {path for path, _ in links(PAGES[0])} >= set(PAGES[1:])


def commands(page):
    for language, text in BLOCK.findall(page.read_text()):
        for line in text.splitlines() if language in ("sh", "console") else ():
            command = re.sub(r"^\$ | +# .*", "", line)
            if OURS.search(command):
                yield command


def stand_ins(pid, url):
    """What a reader would put in for themselves, and an end for what would go on for ever."""
    return {
        r"^sudo |^build/": "",
        r'-p (\d+|PID|"\$\(docker.*\)")|--all\b': f"-p {pid}",
        r"https?://\S+": url,
        r" -d \d+": "",
        r"\b(record|top|agent)(?= .*-p \d)": r"\1 -d 0.1",
        r"-m http.server": "-m this",
        r"/lib/x86_64-linux-gnu/": "/lib/$(cc -dumpmachine)/",
        r"--trace 0x\w+": "--trace 0x1020",
        r"--trace \d+\b": "--trace 1",
        r"--from 5 --to 10": "--from 0.1 --to 0.5",
        r"handle_request|Worker": "serve",
        r"--thread serve": "--thread worker",
        r"--process \d+": "--process 100",
        r"job\.html\.weave": "run1.weave",
        r"--op \d+": "--op 1",
        r"JITLOG=job(.*) job": r"JITLOG=own\1 own",
    }


@pytest.fixture(scope="module")
def files(stackweave, tmp_path_factory):
    """Those that the commands take for granted."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "job.py").write_text(JOB.format(seconds=0.15))
    (folder / "job.js").write_text("for (const end = Date.now() + 100; Date.now() < end;);")
    (folder / "profiles").mkdir()
    names = ["old", "new", "before", "after", "main", "branch", "server", "run1"]
    for name in [*names, "profiles/agent-20261225T150000Z"]:
        weave.job().save(folder / f"{name}.weave")
    for name in ("job", "run"):
        shutil.copy(ROOT / "tests/baseline/version-1.weave", folder / f"{name}.weave")
    for name in ("job.html", "run3.pb.gz"):
        subprocess.run([stackweave, "convert", "job.weave", "-o", name], cwd=folder, check=True)
    on_pypy = slots.Vmprof(mode=slots.TAGS, interpreter=b"pypy").sample(6, 0x1001, 3, 0x10, 1, 0x10)
    (folder / "job.prof").write_bytes(on_pypy.name(0x10, "py:main:1:app.py").end())
    for name in ("old.prof", "run2.prof"):
        shutil.copy(folder / "job.prof", folder / name)
    jitlogs.everything().save(folder / "job.jitlog")
    shutil.copy(ROOT / "tests/data/formats/austin.txt", folder)
    shutil.copy(binaries.macho(folder, "arm64"), folder / "libshapes.dylib")
    return folder


@pytest.mark.slow_tool
@pytest.mark.pythons(names=["3.14"])
@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(commands(page))], ids=lambda page: page.name
)
def test_the_commands_run(build, package, python, one_pypy, files, tmp_path, page):
    folder = shutil.copytree(files, tmp_path / "folder")
    path = [build, python.path.parent, one_pypy.path.parent, *os.get_exec_path()]
    environment = os.environ | {
        "PATH": os.pathsep.join(map(str, path)),
        "PYTHONPATH": f"{package.folder}:{PROGRAMS}",
        "XDG_STATE_HOME": str(tmp_path),
    }
    program = cores.small([python.path, "-B", PROGRAMS / "plain_loop.py"])
    with back_ends.Server() as server, running(program) as target:
        server.start()
        for command in commands(page):
            if "core.4711" in command:
                cores.gcore(target, folder).rename(folder / "core.4711")
            if "--engine bpf" in command:
                bpf.require()
            for pattern, text in stand_ins(target.pid, server.url).items():
                command = re.sub(pattern, text, command)
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=PATIENCE_SECONDS,
                process_group=0,
                check=False,
            )
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            assert done.stdout or done.stderr or " -o " in command or " > " in command
