"""The page's lanes, and the range and threads that they choose for every view."""

import pytest
from playwright.sync_api import expect

from support import page_user as user
from support import weave
from support.page_user import press, write_page
from support.thoroughness import thorough
from support.weave import Recording, own

pytestmark = pytest.mark.slow_tool

COLUMNS = {
    f"state-{key.replace('_', '-')}": key for key in ("gil", "no_gil", "gil_wait", "blocked")
}


def lane(page, title):
    return user.table(page, "Threads").locator(".table-row", has_text=title)


def range_flags(page):
    state = user.state(page)
    return [f"--{key}={state[key]}" for key in ("from", "to") if key in state]


def test_lanes_have_the_states_and_times_of_the_report(open_page, service_page, reporter):
    page = open_page(service_page, "tab=timeline&from=0.2&to=0.95")
    rows = {row["thread"]: row for row in user.rows(page, "Threads")}
    assert list(rows) == [
        "Process 100",
        "MainThread (100)",
        "server (101)",
        "Process 200",
        "child (200)",
    ]
    for thread in reporter.json(service_page, "threads", *range_flags(page))["threads"]:
        row = rows[f"{thread['name']} ({thread['tid']})"]
        shown = {
            key: int(row[column].removesuffix(" ms") or 0) / 1e3 for column, key in COLUMNS.items()
        }
        assert shown == pytest.approx(thread["seconds"])
    for title, share, state in [
        ("MainThread", 0.2, "state-gil"),
        ("MainThread", 0.5, "state-no-gil"),
        ("server", 0.2, "state-gil-wait"),
        ("server", 0.9, "state-blocked"),
        ("child (", 0.9, None),
    ]:
        assert user.colour_at(lane(page, title).locator("canvas"), share, 9, list(COLUMNS)) == state
    box = lane(page, "server").locator("canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 9)
    assert user.tooltip(page).endswith("Runs with the GIL crunch job.py:25 handle job.py:52")


def test_a_busy_thread_fills_the_strip_though_its_samples_are_uneven(
    open_page, stackweave, tmp_path
):
    recording = Recording().add(1, own("work", 2)).add(1, own("work", 3), at_ms=1)
    for turn, step_ns in enumerate([1_600_000, 400_000] * 4):
        recording.put(7, 0, weave.GIL, 1, 1 + turn % 2, weave.zigzag(step_ns), 1_000_000)
    recording.counters(0.01, 10)
    canvas = open_page(write_page(stackweave, recording, tmp_path)).locator(".strip canvas").first
    colours = {user.colour_at(canvas, share, 2, ["state-gil"]) for share in (0.1, 0.23, 0.33)}
    assert colours == {"state-gil"}


def test_dragging_over_the_lanes_filters_every_view(open_page, service_page, reporter):
    page = open_page(service_page, "tab=timeline")
    user.drag(page, page.locator(".lanes .brush"), 0.85, 0.45)
    state = user.state(page)
    assert [float(state["from"]), float(state["to"])] == pytest.approx([0.45, 0.85], abs=0.003)
    report = reporter.json(service_page, "flat", *range_flags(page))
    assert user.point_at(page, 0, 0.5).endswith(f" {report['samples']} samples")
    user.go_to(page, "Functions")
    assert user.functions(page) == user.reported_functions(report)
    user.go_to(page, "Source")
    assert [row["name"] for row in user.rows(page, "Files")] == [
        "job.py",
        "json/decoder.py",
        "json/__init__.py",
    ]
    user.go_to(page, "Overview")
    expect(page.locator(".hot-lines")).not_to_contain_text("spin")
    page.locator(".chip").click()
    expect(page.locator(".hot-lines")).to_contain_text("spin")


def test_the_strip_takes_drags_grips_clicks_and_keys(open_page, service_page, reporter):
    page = open_page(service_page)
    strip = page.locator(".strip .brush")

    def chosen():
        state = user.state(page)
        return pytest.approx([float(state.get("from", 0)), float(state.get("to", 1))], abs=0.003)

    user.drag(page, strip, 0.25, 0.5)
    assert chosen() == [0.25, 0.5]
    user.drag(page, strip, 0.5, 1.005)
    assert chosen() == [0.25, 1]
    page.go_back()
    expect(page.locator(".chip")).to_contain_text("to 0.500 s")
    strip.click(position={"x": 20, "y": 20})
    assert user.state(page) == {}
    press(page, "+", "+", "ArrowRight", "Shift+ArrowLeft")
    assert chosen() == [0.4375, 0.625]
    assert user.counted(page) == reporter.json(service_page, "flat", *range_flags(page))["samples"]
    press(page, "Escape")
    assert user.counted(page) == 1600


@thorough
def test_zoomed_lanes_take_a_finer_range(open_page, service_page):
    page = open_page(service_page, "tab=timeline&from=0.4&to=0.5")
    page.get_by_text("Zoom to the range").click()
    user.drag(page, page.locator(".lanes .brush"), 0.2, 0.3)
    assert user.counted(page) == 20
    expect(page.locator(".lanes .axis span").first).to_have_text("0.40 s")


def test_clicks_and_keys_choose_threads_and_processes(open_page, service_page, reporter):
    page = open_page(service_page, "tab=timeline")

    def reported(*flags):
        return reporter.json(service_page, "flat", *flags)["samples"]

    page.get_by_text("server (101)").click()
    assert user.counted(page) == reported("--thread", "server")
    press(page, "End", "Shift+Enter")
    assert user.counted(page) == reported("--thread", "server|child")
    page.get_by_text("Process 100").click()
    assert user.counted(page) == reported("--thread", "server|Main")
    press(page, "Enter")
    assert user.counted(page) == reported()


@thorough
def test_a_thousand_threads_can_be_searched_sorted_and_linked_to(open_page, stackweave, tmp_path):
    recording = Recording()
    for index in range(1000):
        recording.thread(index, 0, 100 + index, f"worker-{index}")
        recording.add(1 + index % 900, own("work", 2), thread=index, at_ms=0)
    page = open_page(write_page(stackweave, recording, tmp_path), "tab=timeline&threads=500")
    expect(lane(page, "worker-500 ")).to_be_in_viewport()
    assert page.locator(".lanes canvas").count() < 50
    page.get_by_label("Search").fill("worker-9[05]0")
    expect(page.locator(".matched")).to_have_text("2 threads")
    assert user.rows(page, "Threads")[1]["thread"] == "worker-950 (1050)"
    page.get_by_role("button", name="Thread").click()
    assert user.rows(page, "Threads")[1]["thread"] == "worker-900 (1000)"


def test_memory_has_a_lane_and_weighs_the_flame_graph(open_page, stackweave, reporter, tmp_path):
    recording = Recording().grow([10, 40, 10, 20, 60], [own("scratch", 3)], [own("leak", 7, 6)])
    recording.counters(0.005, 5)
    path = write_page(stackweave, recording, tmp_path)
    page = open_page(path, "tab=timeline")
    expect(lane(page, "Memory")).to_contain_text("peak 60.0 MiB")
    box = lane(page, "Memory").locator("canvas").bounding_box()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 9)
    assert user.tooltip(page).endswith("40.0 MiB resident")
    hottest = reporter.json(path, "memory")["lines"][0]
    for label, key in [("Peak memory", "peak_bytes"), ("Growth", "growth_bytes")]:
        page.get_by_label(label).click()
        words = user.point_at(page, 1, 0.1)
        assert words.startswith(hottest["name"])
        assert words.endswith(f" {hottest['self'][key] / 2**20:.1f} MiB")
