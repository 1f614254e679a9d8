"""Corners of the pages: tables that are sorted again, scrolled or narrow; marks; searches."""

import pytest
from playwright.sync_api import expect

from support import jitlogs
from support import page_user as user
from support.reports import run
from support.weave import Recording, marker, own

pytestmark = pytest.mark.slow_tool


def test_lanes_sort_by_a_state_in_both_directions(open_page, stackweave, tmp_path):
    recording = Recording()
    for index, samples in enumerate([20, 30, 10]):
        recording.thread(index, 0, 100 + index, f"ran-{samples}")
        recording.add(samples, own("work", 2), thread=index, at_ms=0)
    page = open_page(user.write_page(stackweave, recording, tmp_path), "tab=timeline")
    for order in (["ran-30", "ran-20", "ran-10"], ["ran-10", "ran-20", "ran-30"]):
        page.get_by_role("button", name="GIL", exact=False).first.click()
        assert [row["thread"].split()[0] for row in user.rows(page, "Threads")[1:]] == order


def test_a_table_that_scrolls_or_grows_shows_and_picks_the_right_rows(
    open_page, stackweave, tmp_path
):
    recording = Recording()
    for index in range(200):
        recording.add(200 - index, own(f"f{index}", index + 1, index + 1))
    page = open_page(user.write_page(stackweave, recording, tmp_path), "tab=functions")
    table = user.table(page, "Functions")
    table.evaluate("table => table.scrollTop = 100 * 24")
    table.get_by_text("f105", exact=True).click()
    expect(page.locator("aside .chosen .name")).to_have_text("f105")
    expect(table.locator("[aria-selected=true] [data-column=self-samples]")).to_have_text("95")
    page.set_viewport_size({"width": 1280, "height": 1600})
    expect(table.get_by_text("f150", exact=True)).to_be_in_viewport()


@pytest.mark.parametrize("width", [761, 1051])
def test_functions_have_room_for_their_names(open_page, service_page, width):
    page = open_page(service_page, "tab=functions", width=width)
    names = user.table(page, "Functions").locator("[data-column=name]")
    assert names.first.bounding_box()["width"] > 140


def test_a_callee_counts_once_under_a_function_that_recurs(open_page, stackweave, tmp_path):
    walk, visit, leaf = own("walk", 2, 1), own("visit", 12, 11), own("leaf", 22, 21)
    recording = Recording().add(10, walk, visit, walk, leaf).add(20, walk, leaf)
    recording.add(30, walk, leaf, walk, leaf).add(40, walk, visit, walk, visit)
    path = user.write_page(stackweave, recording, tmp_path)
    page = open_page(path, "tab=functions&fn=walk+(job.py:1)")
    assert user.rows(page, "Callees") == [
        {"name": "leaf job.py:21", "share": "60.0%"},
        {"name": "visit job.py:11", "share": "50.0%"},
    ]


def test_a_trace_is_marked_again_after_one_that_cannot_be_shown(open_page, stackweave, tmp_path):
    log = jitlogs.Log().trace(0x1000, jitlogs.guarded_loop()).trace(0x2000, jitlogs.guarded_loop())
    jitlogs.run(stackweave, log.save(tmp_path / "a.jitlog"), "-o", tmp_path / "a.html")
    listing = b'id="stackweave-jit-0-1">'
    damaged = (tmp_path / "a.html").read_bytes().replace(listing, listing + b"AAAA")
    (tmp_path / "damaged.html").write_bytes(damaged)
    page = open_page(tmp_path / "damaged.html", "trace=1&op=1")
    marked = page.locator(".jit-row.marked")
    expect(marked).to_have_attribute("data-op", "1")
    page.evaluate("location.hash = 'trace=2'")
    expect(page.get_by_text("This part of the page is damaged")).to_be_visible()
    page.go_back()
    expect(marked).to_have_attribute("data-op", "1")


def test_a_markers_name_finds_only_itself_in_an_svg(visitor, stackweave, tmp_path):
    recording = Recording().add(75, own("main", 2)).add(25, own("main", 2), marker("[frames cut]"))
    run(stackweave, "convert", recording.save(tmp_path / "a.weave"), "-o", tmp_path / "a.svg")
    visitor.address = (tmp_path / "a.svg").as_uri()
    visitor.page.goto(visitor.address)
    visitor.page.locator("#search").fill("[frames cut]")
    expect(visitor.page.locator("#matched")).to_have_text("Matched: 25 samples, 25.00%")
    assert not visitor.take_faults()
