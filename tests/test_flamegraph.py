"""The flame graph in a real browser."""

import subprocess

import pytest
from playwright.sync_api import expect

from support import weave
from support.weave import Recording, own

WIDTH = 1400
GRAPH_WIDTH = WIDTH * 0.98


@pytest.fixture
def show(browser, stackweave, tmp_path):
    errors, pages = [], []

    def show(recording, script=True, old=None):
        svg = tmp_path / "out.svg"
        path = recording.save(tmp_path / "in.weave")
        words = ["diff", old.save(tmp_path / "old.weave")] if old else ["convert"]
        subprocess.run([stackweave, *words, path, "-o", svg], check=True)
        page = browser.new_page(
            viewport={"width": WIDTH, "height": 600}, java_script_enabled=script
        )
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(svg.as_uri())
        pages.append(page)
        return page

    yield show
    for page in pages:
        page.close()
    assert not errors


def frame(page, label):
    return page.locator("#frames > svg", has_text=label)


def share(page, label):
    return pytest.approx(frame(page, label).locator("rect").bounding_box()["width"], abs=3)


@pytest.mark.parametrize("script", [True, False])
def test_frames_fill_the_window_by_their_share(show, script):
    page = show(weave.job(), script)
    assert share(page, "all (1,000 samples, 100.00%)") == GRAPH_WIDTH
    assert share(page, "query (job.py:18) (500 samples, 50.00%)") == GRAPH_WIDTH / 2
    origins = [frame(page, label).get_attribute("class") for label in ("load (", "loads", "scan")]
    assert origins == ["python", "library", "native"]


def test_the_search_box_has_room_for_its_placeholder(show):
    spare = """box => {
        const context = new OffscreenCanvas(1, 1).getContext("2d");
        context.font = getComputedStyle(box).font;
        return box.clientWidth - context.measureText(box.placeholder).width;
    }"""
    assert show(weave.job()).locator("#search").evaluate(spare) > 30


def test_a_click_zooms_and_the_button_resets(show):
    page = show(weave.job())
    frame(page, "query (").locator("rect").click()
    assert share(page, "query (") == GRAPH_WIDTH
    assert share(page, "sqlite3_step") == GRAPH_WIDTH * 410 / 500
    expect(frame(page, "loads")).to_have_count(0)
    page.locator("#reset").click()
    assert share(page, "loads") == GRAPH_WIDTH / 4


def test_search_counts_each_sample_once(show):
    page = show(weave.job())
    for query, samples, frames in [
        ("^sqlite3", "410 samples, 41.00%", 3),
        ("add_up (job.py:26)", "60 samples, 6.00%", 1),
        ("load|ADD_UP", "460 samples, 46.00%", 4),
        ("[interp", "40 samples, 4.00%", 1),
    ]:
        page.locator("#search").fill(query)
        expect(page.locator("#matched")).to_have_text(f"Matched: {samples}")
        expect(page.locator(".match")).to_have_count(frames)
    page.keyboard.press("Escape")
    expect(page.locator(".match")).to_have_count(0)


def test_zoom_reveals_frames_that_were_too_narrow(show):
    recording = Recording().add(99_000, own("wide", 1)).add(990, own("narrow", 2))
    page = show(recording.add(10, own("narrow", 2), own("tiny", 3)))
    expect(frame(page, "tiny")).to_have_count(0)
    frame(page, "narrow").locator("rect").click()
    assert share(page, "tiny") == GRAPH_WIDTH / 100


def test_a_cut_label_keeps_the_name_and_markup_stays_text(show):
    markup = "</title><script>throw 1</script>"
    recording = Recording().add(92, own(markup, 1)).add(8, own("LongTable<a::b>::method(c)", 2))
    page = show(recording)
    expect(frame(page, "method").locator("text")).to_have_text("method")
    expect(frame(page, "throw").locator("text")).to_have_text(f"{markup} (job.py:1)")


@pytest.mark.parametrize("script", [True, False])
def test_a_comparison_shows_what_came_and_went(show, script):
    old = Recording().add(4000, own("load", 1)).add(4000, own("legacy", 2))
    new = Recording().add(6000, own("load", 7)).add(2000, own("check", 8))
    page = show(new.add(2000, own("rest", 9)), script, old.add(2000, own("rest", 3)))
    styles = [frame(page, name).get_attribute("class") for name in ("load", "leg", "check", "rest")]
    assert styles == ["grew", "vanished", "appeared", "same"]
    assert share(page, "legacy (job.py) (40.00% → 0.00%, -40.00 ± ") == GRAPH_WIDTH / 5
    expect(frame(page, "load").locator("text")).to_have_text("+20.0 load (job.py)")
    if script:
        page.locator("#search").fill("load|check")
        expect(page.locator("#matched")).to_have_text("Matched: 40.00% → 80.00%")
