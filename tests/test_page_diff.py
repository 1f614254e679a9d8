"""The page of `diff -o`, in Chromium, against `diff --json`."""

import json

import pytest

from support import weave
from support.commands import run
from support.page_user import column, press
from support.weave import own

pytestmark = pytest.mark.slow_tool

HOSTILE = '</script><img src=x onerror="alert(1)">'


def side(path, **counts):
    recording = weave.Recording()
    for _ in range(20):
        for line, (name, count) in enumerate(counts.items()):
            name = HOSTILE if name == "hostile" else name
            recording.add(count, own("main", 2), own(name, 10 * line + 11, 10 * line + 10))
            recording.add(1, own("main", 3), weave.native("memcpy", "libc.so.6"))
    return recording.save(path)


@pytest.fixture(scope="module")
def compared(stackweave, tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    old = side(folder / "<b>old.weave", load=20, steady=20, legacy=20, parse=37)
    new = side(folder / "new.weave", load=45, steady=20, hostile=12, parse=20)
    done = run(stackweave, "diff", old, new, "--json", "-o", folder / "diff.html")
    return folder / "diff.html", json.loads(done.stdout)


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").strip("%±"))


@pytest.mark.parametrize(("choice", "measure"), [("With callees", "total"), ("Own time", "self")])
def test_the_table_has_the_numbers_of_the_json(open_page, compared, choice, measure):
    path, report = compared
    page = open_page(path)
    page.get_by_role("radio", name=choice).check()
    columns = [map(number, column(page, name)) for name in ("old", "new", "points", "noise")]
    shown = dict(zip(column(page, "function"), zip(*columns, strict=True), strict=True))
    changes = {f"{each['name']} {each['file']}": each[measure] for each in report["functions"]}
    assert shown == {
        name: pytest.approx(
            (each["old"]["percent"], each["new"]["percent"], each["points"], each["noise"]),
            abs=0.051,
        )
        for name, each in changes.items()
        if each["old"]["samples"] or each["new"]["samples"]
    }


def test_the_answer_comes_first_and_names_stay_text(open_page, compared):
    page = open_page(compared[0])
    assert "Grew most: load, +24.8 points, +500 ms" in page.inner_text(".diff-summary")
    assert "Old: <b>old.weave" in page.inner_text(".diff-summary")
    verdicts = dict(zip(column(page, "function"), column(page, "verdict"), strict=True))
    assert list(verdicts.items())[:4] == [
        ("load job.py", "grew"),
        ("legacy job.py", "vanished"),
        ("parse job.py", "shrank"),
        (f"{HOSTILE} job.py", "appeared"),
    ]
    assert verdicts["steady job.py"] == "within noise"
    assert not page.locator("img").count()


def test_search_sorting_and_the_switch_narrow_the_table(open_page, compared):
    page = open_page(compared[0])
    page.get_by_label("Only my code").check()
    page.get_by_role("button", name="Points").click()
    points = [number(text) for text in column(page, "points")]
    assert points == sorted(points, reverse=True)
    assert len(points) == 6
    page.get_by_role("searchbox").fill("^l")
    assert column(page, "function") == ["load job.py", "legacy job.py"]
    assert page.inner_text(".matched") == "2 functions"


def test_the_graph_tells_of_a_stack_and_zooms(open_page, compared):
    page = open_page(compared[0])
    page.locator(".flame").focus()
    press(page, "ArrowDown", "ArrowDown")
    words = page.inner_text(".tooltip").split()
    assert " ".join(words).startswith("load job.py old new change share 19.8% 44.6% +24.8 time")
    page.keyboard.press("Enter")
    assert "zoom=" in page.url


def test_a_row_finds_its_function_in_the_graph(open_page, compared):
    page = open_page(compared[0])
    before = page.locator(".flame canvas").evaluate("canvas => canvas.toDataURL()")
    page.locator(".table-row", has_text="legacy").click()
    assert page.locator(".flame canvas").evaluate("canvas => canvas.toDataURL()") != before
    assert "legacy" in page.url


def test_no_change_is_said_and_the_page_is_no_recording(stackweave, open_page, reader, tmp_path):
    (tmp_path / "a.folded").write_text("main (a.py:1);work (a.py:5) 300\n")
    run(stackweave, "diff", "a.folded", "a.folded", "-o", "same.html", cwd=tmp_path)
    page = open_page(tmp_path / "same.html", width=420)
    assert "No function grew or shrank" in page.inner_text(".diff-summary")
    assert not page.locator("[data-column=time]").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 420
    assert "holds no recording: it shows a diff" in reader.refusal(tmp_path / "same.html")
