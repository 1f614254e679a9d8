"""Reads and works a page as a user does."""

from urllib.parse import parse_qsl

from support.commands import run

FLAME_ROW = 20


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
    run(stackweave, "convert", path, "-o", folder / "page.html", *flags)
    return folder / "page.html"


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


def column(page, name):
    """The text of its cells that are in sight."""
    return page.locator(f".table-row [data-column={name}]").all_text_contents()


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
