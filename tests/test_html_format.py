"""A page as a file: it is a recording, it gives nothing away that was left out, and it is small."""

import base64
import gzip
import hashlib
import json
import random
import re
import sys

import pytest

from support import weave
from support.commands import run
from support.pages import contents
from support.reading import AWKWARD_NAMES, random_recording
from support.targets import attempts

SECRET = "password = 'hunter2'"


@pytest.fixture
def job(tmp_path):
    return weave.job().source(18, SECRET).save(tmp_path / "job.weave")


def test_a_page_gives_back_the_recording_byte_for_byte(reader, tmp_path):
    recording = random_recording(1, AWKWARD_NAMES).grow([9, 12, 10], [weave.own("load", 8)])
    for time_ms in (5000, 70, 2**33):
        recording.add(2**32 - 1, weave.own("late", 3), at_ms=time_ms)
        recording.put(10, 1, 0, 4, recording.stack_count, 0, 2**40)
    original = reader.convert(recording.save(tmp_path / "in"), "a.weave")
    again = reader.convert(reader.convert(original, "a.html"), "b.weave")
    assert again.read_bytes() == original.read_bytes()


@pytest.mark.parametrize(
    "travel",
    [
        lambda page: page.replace(b"\n", b"\r\n"),
        lambda page: page.decode().encode("utf-16"),
        lambda page: b"\xef\xbb\xbf<!-- saved from url=(0014)about:internet -->\n" + page,
        gzip.compress,
    ],
    ids=["crlf", "utf-16", "saved", "gzip"],
)
def test_a_page_is_told_by_its_content_however_it_travelled(reader, job, travel):
    page = reader.convert(job, "job.html").read_bytes()
    assert reader.flat(travel(page)) == reader.flat(job)
    assert reader.said == ""


def test_a_page_that_a_browser_saved_is_still_a_recording(reader, job, open_page):
    saved = open_page(reader.convert(job, "job.html")).content().encode()
    assert reader.flat(saved) == reader.flat(job)


def test_a_name_cannot_pass_for_the_recording(reader, tmp_path):
    lure = '</title><script id="stackweave-recording">AAAA</script>'
    recording = weave.Recording(lure).add(9, weave.own(lure, 3)).save(tmp_path / "in")
    page = reader.convert(recording, "a.html")
    assert reader.flat(page) == reader.flat(recording)
    assert page.read_text().count("<script") == 3


def test_a_page_that_is_cut_off_or_damaged_says_so(reader, job):
    page = reader.convert(job, "job.html").read_bytes()
    start = page.index(b'id="stackweave-recording">') + 27
    assert "holds no recording" in reader.refusal(page[: start - 20])
    assert "cut off or damaged where its recording begins" in reader.refusal(page[: start + 5])
    assert "cut off" in reader.refusal(page[: start + 100])
    assert "damaged" in reader.refusal(page[: start + 100] + b"AAAA" + page[start + 100 :])
    assert reader.flat(page[: page.index(b"</script>", start) - 9])["samples"] == 1000
    assert "warning" in reader.said


@pytest.mark.parametrize(
    "columns",
    [
        [b"\1\7", b"\1\0", b"\1\1", b"\1\0", b"\1\0", b"\1\0"],
        [b"\1\0", b"\1\0", b"\1\1", b"\1\7", b"\1\0", b"\1\0"],
        [b"\0"] * 6,
        [b"\1\0", b"\1\0", b"\5\1\1\1\1\1", b"\1\0", b"\1\0", b"\1\0"],
        [b"\1\0"] * 5,
    ],
    ids=["thread", "stack", "no width", "too wide", "short"],
)
def test_columns_that_make_no_sense_are_damage(reader, tmp_path, columns):
    recording = weave.Recording()
    recording.put(22, 1, text=b"".join(columns))
    assert "damaged" in reader.refusal(recording.save(tmp_path / "in"))


def test_the_policy_names_the_script_and_the_styles_and_allows_nothing_else(reader, job):
    page = reader.convert(job, "job.html").read_text()
    (policy,) = re.findall(r'"Content-Security-Policy" content="([^"]*)"', page)
    rules = dict(rule.split(" ", 1) for rule in policy.split("; "))
    for rule, start in (("script-src", '<script type="module">'), ("style-src", "<style>")):
        text = page.partition(start)[2].partition(f"</{rule.removesuffix('-src')}>")[0]
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        assert rules.pop(rule) == f"'sha256-{digest}'"
    assert rules["default-src"] == "'none'"
    assert set(rules.values()) == {"'none'", "data:", "'script'"}


def test_no_source_leaves_none_in_the_recording_or_the_findings(reader, job):
    whole = reader.convert(job, "whole.html")
    assert contents(whole).count(b"hunter2") == 2  # the recording's, and the hot line's
    public = reader.convert(whole, "public.html", "--no-source")
    assert b"hunter2" not in contents(public)
    assert reader.flat(public)["functions"] == reader.flat(job)["functions"]
    recording = reader.convert(job, "public.weave", "--no-source").read_bytes()
    assert b"query" in weave.payload(recording)
    assert b"hunter2" not in weave.payload(recording)


def test_what_a_filter_drops_is_not_in_the_page(reader, job):
    held = contents(reader.convert(job, "part.html", "--ignore", "query"))
    assert b"add_up" in held
    assert b"hunter2" not in held
    assert b"sqlite3VdbeExec" not in held


def test_another_tools_profile_gets_its_source_from_disk(reader, tmp_path):
    (tmp_path / "a.py").write_text(f"def run():\n    {SECRET}\n    pass\n")
    folded = f"run ({tmp_path}/a.py:2) 5\nrun ({tmp_path}/a.py:3) 5\n".encode()
    assert b"hunter2" in contents(reader.convert(folded, "a.html"))
    assert b"hunter2" not in contents(reader.convert(folded, "b.html", "--no-source"))


@pytest.mark.parametrize("flags", [[], ["--no-source"]], ids=["source", "no source"])
def test_record_writes_a_page_with_sleeping_threads_too(stackweave, reader, tmp_path, flags):
    (tmp_path / "nap.py").write_text("import time\ntime.sleep(0.25)  # hunter2\n")
    for _ in attempts("a sample of the nap"):
        run(stackweave, "record", "-o", "a.html", *flags, sys.executable, "nap.py", cwd=tmp_path)
        lines = json.loads(reader.run("report", tmp_path / "a.html", "lines", "--json", "--idle"))
        if any((row["file"], row["line"]) == ("nap.py", 2) for row in lines["lines"]):
            break
    assert (b"hunter2" in contents(tmp_path / "a.html")) == (not flags)


def test_a_sample_takes_under_seven_bytes(reader, tmp_path):
    count, choice = 70_000, random.Random(1)  # more than one record of columns holds
    recording = weave.Recording()
    for line in range(1, 1000):
        recording.add(1, weave.own("run", line))
    empty = reader.convert(recording.save(tmp_path / "in"), "a.html").stat().st_size
    step_ns = 0
    for _ in range(count):
        duration_ns = choice.randrange(500_000, 1_500_000)
        recording.put(7, 0, weave.GIL, 1, choice.randrange(1, 1000), 2 * step_ns, duration_ns)
        step_ns = duration_ns
    page = reader.convert(recording.save(tmp_path / "in"), "a.html")
    assert page.stat().st_size - empty < 7 * count
    assert reader.flat(page, "--from=66") == reader.flat(tmp_path / "in", "--from=66")
