"""The page's frame: modes, the address, keys, themes, narrow windows and hostile names."""

import itertools
import math

import pytest
from playwright.sync_api import expect

from support import page_user as user
from support import weave
from support.page_user import press, write_page
from support.thoroughness import thorough
from support.weave import Recording, own

pytestmark = pytest.mark.slow_tool

NAME_IN_FOCUS = """() => {
    const element = document.activeElement;
    return element.ariaLabel || (element.closest("label") ?? element).textContent;
}"""

THEME = """() => Object.fromEntries([...document.documentElement.computedStyleMap()].map(
    ([key, value]) => [key.slice(2), String(value)]))"""


def test_every_mode_and_switch_counts_what_the_report_does(open_page, service_page, reporter):
    page = open_page(service_page, "tab=functions")
    seen = []
    for control, flags in [
        ("Wall", "--mode wall"),
        ("Interpreter", "--mode wall --internals"),
        ("Interpreter", "--mode wall"),
        ("GIL", "--mode gil"),
        ("CPU", "--mode cpu"),
        ("Fold libraries", "--fold-libraries"),
        ("C frames", "--fold-libraries --no-native"),
    ]:
        page.get_by_label(control, exact=True).click()
        report = reporter.json(service_page, "flat", *flags.split())
        assert user.counted(page) == report["samples"]
        assert user.functions(page) == user.reported_functions(report)
        assert report not in seen[-1:]
        seen.append(report)


def test_the_address_keeps_the_view_and_the_back_button_undoes_it(open_page, service_page):
    page = open_page(service_page)
    press(page, "2", "w", "t")
    user.click_box(page, 1, 0.1)
    page.get_by_label("Search").fill("crunch")
    before = page.locator("body").inner_text()
    assert set(user.state(page)) == {"tab", "mode", "theme", "zoom", "q"}
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    assert page.locator("body").inner_text() == before
    page.go_back()
    expect(page.get_by_text("Reset zoom")).to_be_hidden()
    expect(page.get_by_label("Wall")).to_be_checked()


@thorough
def test_nonsense_in_the_address_shows_the_whole_recording(open_page, service_page):
    keys = [
        "mode",
        "from",
        "to",
        "threads",
        "zoom",
        "sort",
        "order",
        "fn",
        "file",
        "line",
        "span",
        "theme",
    ]
    page = open_page(service_page, "tab=nowhere")
    for value in ("__proto__", "-1e999", "99999999999-999999999999999*99999999999%ff"):
        fragment = "&".join(f"{key}={value}" for key in keys)
        page.goto(f"{page.url.partition('#')[0]}#{fragment}")
        press(page, *"54321")
        assert user.counted(page) == 1600


def test_the_tab_key_reaches_every_control_and_the_keys_are_listed(open_page, service_page):
    page = open_page(service_page, "tab=timeline")
    reached = []
    while not reached or not reached[-1].startswith("Flame graph."):
        press(page, "Tab")
        reached.append(page.evaluate(NAME_IN_FOCUS))
        assert len(reached) < 40
    wanted = {
        "Light or dark",
        "Source",
        "Search",
        "CPU",
        "C frames",
        "Threads",
        "Blocked",
        "Top down",
    }
    assert wanted <= set(reached)
    assert any(name.startswith("Strip of time") for name in reached)
    press(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Fold libraries")
    press(page, "w", "Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    press(page, "/", "w", "1")
    assert user.state(page) == {"tab": "timeline", "q": "w1"}


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
VISIONS = {
    "usual": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "protan": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deutan": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritan": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}
TO_XYZ = [(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)]  # white is 1, 1, 1


def as_seen(colour, vision):
    """In CIE XYZ."""
    parts = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    parts = [part / 12.92 if part < 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    for matrix in (VISIONS[vision], TO_XYZ):
        parts = [
            min(max(sum(a * b for a, b in zip(row, parts, strict=True)), 0), 1) for row in matrix
        ]
    return parts


def lab(colour, vision):
    x, y, z = (
        t ** (1 / 3) if t > 0.008856 else 7.787 * t + 4 / 29 for t in as_seen(colour, vision)
    )
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_differ_for_the_colour_blind_and_text_can_be_read(open_page, service_page, scheme):
    page = open_page(service_page, color_scheme=scheme)
    expect(page.locator("html")).to_have_attribute("data-theme", scheme)
    colours = page.evaluate(THEME)
    kinds = ["python", "library", "native", "jit", "kernel", "marker"]
    states = [f"state-{name}" for name in ["gil", "no-gil", "gil-wait", "blocked", "blocked-gil"]]
    alike = [
        (vision, one, other)
        for vision, group in itertools.product(VISIONS, (kinds, states, ["match", "dim"]))
        for one, other in itertools.combinations(group, 2)
        if math.dist(lab(colours[one], vision), lab(colours[other], vision)) < 15
    ]
    assert not alike
    texts = itertools.product(["text", "muted", "accent"], ["bg", "panel", "accent-soft"])
    for pair in [*texts, *((kind, "box-ink") for kind in kinds), ("match", "match-ink")]:
        dark, light = sorted(as_seen(colours[name], "usual")[1] + 0.05 for name in pair)
        assert light / dark >= 4.5, pair


def test_the_heading_names_the_script_without_its_folders(open_page, stackweave, tmp_path):
    command = "/home/a/.venv/bin/python3.12 /srv/app/job.py /data/in.csv"
    recording = Recording(command=command).add(9, own("work", 3))
    heading = open_page(write_page(stackweave, recording, tmp_path)).locator("h1")
    expect(heading).to_have_text("python3.12 job.py /data/in.csv")
    expect(heading).to_have_attribute("title", command)


def test_a_narrow_window_needs_no_sideways_scrolling(open_page, service_page):
    page = open_page(service_page, "from=0.1&to=0.9&threads=0", width=340)
    for key in "12345":
        press(page, key)
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert page.locator("main .panel:visible").bounding_box()["height"] > 400
    press(page, "3")
    page.set_viewport_size({"width": 900, "height": 700})
    expect(page.locator(".strip canvas").first).to_have_attribute("width", "876")
    expect(user.flame(page).locator("canvas")).to_have_attribute("width", "876")


def test_an_empty_recording_and_an_empty_mode_explain_themselves(open_page, stackweave, tmp_path):
    page = open_page(write_page(stackweave, Recording(), tmp_path))
    expect(page.locator("main")).to_contain_text("This recording is empty")
    expect(page.locator("main")).to_contain_text("raise --rate")
    asleep = Recording().add(900, own("wait", 3), state=weave.BLOCKED)
    page = open_page(write_page(stackweave, asleep, tmp_path))
    expect(page.locator("main")).to_contain_text("No thread was running in this recording")
    page.get_by_text("Count wall time").click()
    expect(page.locator(".hot-lines")).to_have_text("100.0%job.py:3 wait")


@thorough
def test_what_was_not_recorded_is_not_offered(open_page, stackweave, tmp_path):
    running = Recording(mode=weave.CPU_MODE).add(9, own("work", 3))
    page = open_page(write_page(stackweave, running, tmp_path), "mode=wall")
    expect(page.get_by_label("Wall")).to_be_disabled()
    expect(page.get_by_label("CPU")).to_be_checked()
    (tmp_path / "in.folded").write_text("main (a.py:3);work (a.py:9) 7\n")
    page = open_page(write_page(stackweave, tmp_path / "in.folded", tmp_path))
    assert page.locator("nav a").all_inner_texts() == [
        "Overview",
        "Flame graph",
        "Functions",
        "Source",
    ]
    expect(page.locator(".strip, [aria-label=Count]:visible")).to_have_count(0)
    expect(page.locator(".amount")).to_have_text("7 samples")


def test_names_that_look_like_markup_stay_text(open_page, stackweave, tmp_path):
    def hostile(what):
        return f"{what}</script><!--\"'><img src=x onerror=alert(1)>&amp;#&tab=${{1}}"

    frames = own(hostile("f"), 3, 2, hostile("file")), weave.native(hostile("c"), hostile("so"))
    recording = Recording(command=hostile("command")).source(3, hostile("line"), hostile("file"))
    recording.thread(0, 0, 100, hostile("thread"))
    recording.add(1000, *frames)
    recording.add_tasks(1000, weave.marker(f"[task {hostile('task')}]"), frames[0])
    page = open_page(write_page(stackweave, recording, tmp_path), "threads=0")
    for key, names in [
        ("1", "command thread f file line c"),
        ("3", "command thread"),
        ("4", "f file c so"),
        ("5", "f file line c so"),
        ("6", "task f file line"),
    ]:
        press(page, key)
        text = page.locator("body" if key == "1" else "main").inner_text()
        assert [name for name in names.split() if hostile(name) not in text] == []
    press(page, "2")
    assert user.point_at(page, 2, 0.5).startswith(f"{hostile('c')} {hostile('so')}")
    page.get_by_label("Search").fill(hostile("f"))
    expect(page.locator(".matched")).to_contain_text("100.0% matched")
    user.click_box(page, 1, 0.5)
    page.locator(".zoomed:visible").get_by_text("Source").click()
    assert user.state(page)["file"] == f"/app/{hostile('file')}"
    expect(page.locator("img")).to_have_count(0)
