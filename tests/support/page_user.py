"""Reads and works a page as a user does, and makes the recordings that its tests use."""

import os
from urllib.parse import parse_qsl

import pytest

from support import reports, weave
from support.weave import BLOCKED, GIL_WAIT, NO_GIL, library, marker, native, own

COMPILED, KERNEL = 32, 128
FLAME_ROW = 20

thorough = pytest.mark.skipif(not os.environ.get("SW_THOROUGH"), reason="needs SW_THOROUGH=1")

CELLS = """rows => rows.map(row => Object.fromEntries(
    [...row.children].map(cell => [cell.dataset.column, cell.textContent.trim()])))"""

COLOUR_NAME = """(canvas, [share, y, names]) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const [r, g, b] = copy.getImageData(share * canvas.width, y, 1, 1).data;
    const hex = "#" + ((r << 16) | (g << 8) | b).toString(16).padStart(6, "0");
    return names.find(name => getComputedStyle(canvas).getPropertyValue("--" + name) === hex);
}"""


def write_page(stackweave, recording, folder, *flags):
    path = recording.save(folder / "in.weave") if hasattr(recording, "save") else recording
    reports.run(stackweave, "convert", path, "-o", folder / "page.html", *flags)
    return folder / "page.html"


def add_task_span(recording, state, at_ms, milliseconds, *frames):
    for depth, frame in enumerate(frames):
        recording.stack_count += 1
        recording.put(3, 1 if depth else recording.stack_count, recording.frame(frame))
    step_ns = (at_ms - recording.time_ms) * 10**6
    recording.time_ms = at_ms
    fields = milliseconds, recording.stack_count, weave.zigzag(step_ns), milliseconds * 10**6
    recording.put(10, 0, state, *fields)


def service():
    """A second of three threads in two processes; 1,600 samples are running, half in `crunch`."""
    main = [weave.internal("main"), own("<module>", 40)]
    query = [*main, own("query", 18, 15), native("cursor_next", "_sqlite3.so")]
    load = [*main, own("load", 8, 5), library("loads", "json/__init__.py", 346)]
    handle = [own("handle", 52, 50)]
    recording = weave.Recording()
    recording.thread(1, 0, 101, "server")
    recording.process(1, 200, 100, "python child.py")
    recording.thread(2, 1, 200, "child")
    recording.add(400, *main, own("crunch", 25, 22), at_ms=0)
    recording.add(300, *query, native("sqlite3_step", "libsqlite3.so.0"), state=NO_GIL, at_ms=400)
    recording.add(200, *load, library("decode", "json/decoder.py", 337), at_ms=700)
    recording.add(100, *main, own("wait", 33, 32), state=BLOCKED, at_ms=900)
    recording.add(400, *handle, thread=1, state=GIL_WAIT, at_ms=0)
    recording.add(300, *handle, own("crunch", 25, 22), thread=1, at_ms=400)
    recording.add(300, *handle, thread=1, state=BLOCKED, at_ms=700)
    spin = (weave.PYTHON, COMPILED, *own("spin", 3, 2, "child.py")[2:])
    recording.add(180, spin, thread=2, at_ms=0)
    recording.add(120, spin, native("clear_page", "[kernel]", KERNEL), thread=2, at_ms=180)
    recording.add(100, own("crunch", 26, 22), thread=2, at_ms=300)
    recording.source(25, "    total += n * n  # hot").source(26, "    return total")
    recording.source(18, "    return cursor.fetchall()").source(8, "    rows = json.loads(text)")
    return recording


def event_loop():
    """Ten workers that wait under their parent, and a step that sleeps from 0.3 to 0.5 s."""
    main = [marker("[task]"), own("main", 23, 20)]
    sleep = [own("handler", 17, 15), native("time_sleep", "python3")]
    recording = weave.Recording().source(9, "    await queue.get()")
    recording.add(300, own("idle", 2), state=BLOCKED, at_ms=0)
    recording.add(200, *sleep, state=BLOCKED, at_ms=300)
    recording.add(500, own("idle", 2), at_ms=500)
    add_task_span(recording, 0, 0, 1000, *main)
    add_task_span(recording, 0, 0, 10_000, *main, marker("[task worker-*]"), own("worker", 9, 7))
    add_task_span(recording, 1, 300, 200, *sleep)
    return recording


def state(page):
    """What the address says."""
    return dict(parse_qsl(page.evaluate("location.hash.slice(1)")))


def go_to(page, tab):
    page.locator("nav").get_by_text(tab, exact=True).click()


def counted(page):
    """The number of samples in the filters' bar."""
    return int(page.locator(".amount").inner_text().split()[-2].replace(",", ""))


def table(page, label):
    return page.locator(f"[role=grid][aria-label='{label}']")


def rows(page, label):
    """The text of the rows in sight, by column."""
    return table(page, label).locator(".table-row").evaluate_all(CELLS)


def functions(page):
    """(self, total) by name, as the Functions tab has them."""
    return {
        row["name"]: tuple(
            int(row[f"{key}-samples"].replace(",", "") or 0) for key in ("self", "total")
        )
        for row in rows(page, "Functions")
    }


def reported_functions(report):
    def name(function):
        line = f":{function['line']}" if function["line"] else ""
        return f"{function['name']} {function['file']}{line}".strip()

    return {name(each): (each["self"], each["total"]) for each in report["functions"]}


def flame(page):
    return page.locator(".flame:visible")


def point_at(page, row, share):
    """At a box of the flame graph. Returns the words of its tooltip."""
    box = flame(page).locator("canvas").bounding_box()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + (row + 0.5) * FLAME_ROW)
    return tooltip(page)


def click_box(page, row, share):
    point_at(page, row, share)
    page.mouse.down()
    page.mouse.up()


def tooltip(page):
    tip = page.locator(".tooltip:visible")
    return " ".join(" ".join(tip.all_inner_texts()).split())


def colour_at(canvas, share, y, names):
    """Which of these colours of the style sheet a pixel has."""
    return canvas.evaluate(COLOUR_NAME, [share, y, names])


def drag(page, element, first, last):
    """From one share of the element's width to another."""
    box = element.bounding_box()
    y = box["y"] + box["height"] - 4
    page.mouse.move(box["x"] + first * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] + last * box["width"], y, steps=3)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
