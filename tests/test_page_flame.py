"""The page's flame graph."""

import pytest
from playwright.sync_api import expect

from support import page_user as user
from support.page_user import click_box, point_at, press, write_page
from support.thoroughness import thorough
from support.weave import PYTHON, Recording, native, own

pytestmark = pytest.mark.slow_tool

COLOURS = ["python", "library", "native", "jit", "kernel", "marker", "match", "dim"]

LABELS = """flame => {
    const texts = [];
    flame.querySelector("canvas").getContext("2d").fillText = text => texts.push(text);
    flame.dispatchEvent(new Event("scroll"));
    return texts;
}"""


def colour(page, row, share):
    return user.colour_at(
        user.flame(page).locator("canvas"), share, row * user.FLAME_ROW + 1, COLOURS
    )


def test_each_box_is_where_the_reports_tree_puts_it(open_page, service_page, reporter):
    page = open_page(service_page, "tab=flame")
    report = reporter.json(service_page, "tree")
    next_start = {None: 0}
    for index, node in enumerate(report["nodes"]):
        start = next_start[index] = next_start[node["parent"]]
        next_start[node["parent"]] += node["total"]
        words = point_at(page, node["depth"] + 1, (start + node["total"] - 3) / report["samples"])
        assert words.startswith(f"{node['name']} ")
        share = node["total"] / report["samples"]
        assert f"Total {share + 1e-9:.1%} {node['total']} ms {node['total']} samples" in words
        assert ("Self" in words) == (node["self"] > 0)


def test_kinds_of_code_have_their_own_colours(open_page, service_page):
    page = open_page(service_page, "tab=flame")
    found = {}
    for row, share in [(1, 0.1), (3, 0.3), (3, 0.5), (1, 0.66), (2, 0.66), (1, 0.8), (2, 0.8)]:
        found[point_at(page, row, share).split()[0]] = colour(page, row, share)
    assert found == {
        "<module>": "python",
        "cursor_next": "native",
        "loads": "library",
        "handle": "python",
        "crunch": "python",
        "spin": "jit",
        "clear_page": "kernel",
    }
    expect(page.locator(".flame-panel .legend")).to_have_text("Your codeLibrariesCJIT codeKernel")


@pytest.mark.parametrize(("runtime", "kind"), [("JIT", "jit"), ("toy VM", "python")])
def test_what_a_perf_map_names_is_jit_code(open_page, stackweave, tmp_path, runtime, kind):
    recording = Recording()
    recording.process(0, 100, 1, "vm job.x", runtime=runtime)
    recording.add(10, own("main", 2), (PYTHON, 0, "TRACE_3", "", "", "", 0, 0))
    page = open_page(write_page(stackweave, recording, tmp_path), "tab=flame")
    assert [colour(page, row, 0.5) for row in (1, 2)] == ["python", kind]


def test_a_click_zooms_and_a_zoom_outlives_a_change_of_mode(open_page, service_page):
    page = open_page(service_page, "tab=flame")
    click_box(page, 2, 0.3)
    assert point_at(page, 4, 0.99).startswith("sqlite3_step")
    page.get_by_label("Wall").click()
    assert point_at(page, 4, 0.01).startswith("sqlite3_step")
    page.get_by_text("Reset zoom").click()
    assert point_at(page, 4, 0.01) == ""


def test_search_marks_boxes_and_counts_each_sample_once(open_page, service_page):
    page = open_page(service_page, "tab=flame")
    for query, matched in [
        ("CRUNCH", "50.0% matched · 800 samples"),
        ("^load|decode", "12.5% matched · 200 samples"),
        ("query (job.py:15)", "18.8% matched · 300 samples"),
        ("[kernel]", "7.5% matched · 120 samples"),
        ("nothing(", "No match"),
        ("sqlite3_step", "18.8% matched · 300 samples"),
    ]:
        page.get_by_label("Search").fill(query)
        expect(page.locator(".matched")).to_have_text(matched)
    assert [colour(page, 4, 0.3), colour(page, 2, 0.1)] == ["match", "dim"]
    press(page, "Escape")
    assert [colour(page, 4, 0.3), colour(page, 2, 0.1)] == ["native", "python"]


def test_inverted_it_joins_a_functions_callers_beneath_it(open_page, service_page):
    page = open_page(service_page, "tab=flame")
    page.get_by_label("Inverted").click()
    assert point_at(page, 1, 0.49) == "crunch job.py:22 · Your code Total 50.0% 800 ms 800 samples"
    assert [point_at(page, 2, share).split()[0] for share in (0.1, 0.3)] == ["<module>", "handle"]


def test_keys_move_zoom_and_lead_to_the_source(open_page, service_page):
    page = open_page(service_page)
    press(page, "2", "ArrowDown", "ArrowDown", "ArrowRight")
    assert user.tooltip(page).startswith("query ")
    press(page, "Enter", "End")
    expect(page.locator(".zoomed:visible b")).to_have_text("query")
    assert user.tooltip(page).startswith("sqlite3_step ")
    press(page, "Backspace")
    expect(page.locator(".zoomed:visible b")).to_have_text("<module>")
    press(page, "Escape", "Home", "ArrowDown", "ArrowDown", "s")
    expect(user.table(page, "Source")).to_be_focused()
    expect(page.locator(".source-line[aria-selected=true]")).to_contain_text("total += n * n")


def test_a_cut_label_keeps_the_functions_name(open_page, stackweave, tmp_path):
    recording = Recording().add(80, own("wide", 1))
    recording.add(10, own("ConnectionPoolManager.connect.<locals>.retry", 2))
    recording.add(9, native("boost::numeric::ublas::solve<matrix<double>>(int, char*)", "x.so"))
    page = open_page(write_page(stackweave, recording, tmp_path), "tab=flame")
    assert user.flame(page).evaluate(LABELS) == ["all", "wide", "job.py:1", "…retry", "…solve"]


@thorough
def test_the_bottom_of_a_very_deep_stack_can_be_reached(open_page, stackweave, tmp_path):
    recording = Recording().add(10, *[own("recurse", 2)] * 5000, own("bottom", 9, 8))
    page = open_page(write_page(stackweave, recording, tmp_path))
    press(page, "2", "End", "Enter")
    assert len(user.state(page)["zoom"]) < 20
    assert "bottom" in user.flame(page).evaluate(LABELS)
