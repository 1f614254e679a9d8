"""Our HTML pages in Chromium."""

import base64
import contextlib
import re
import zlib

from support import consumers, weave

PATIENCE_MS = 90_000
DATA = re.compile(rb'(?<=<script type="application/octet-stream" id=")([^"]*">)([^<]*)')


def unpacked(text):
    data = base64.b64decode(text)
    return weave.uncompressed(data) if data.startswith(weave.HEADER) else zlib.decompress(data)


def contents(path):
    """All that a page holds but our script, with nothing left encoded or compressed."""
    page = re.sub(rb'(?s)<script type="module">.*?</script>', b"", path.read_bytes())
    return DATA.sub(lambda data: data[1] + unpacked(data[2]), page)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = consumers.on_path("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


class Visitor:
    """Opens pages, and notes what none may do: log, throw, raise a dialog or make a request.

    They share one tab, as a new one costs more than most tests do."""

    def __init__(self, browser):
        self.page = browser.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.faults = []
        self.address = ""
        self.page.on("console", lambda message: self.faults.append(f"console: {message.text}"))
        self.page.on("pageerror", lambda error: self.faults.append(f"error: {error.stack}"))
        self.page.on("dialog", self.on_dialog)
        self.page.on("request", self.on_request)

    def on_dialog(self, dialog):
        self.faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def on_request(self, request):
        if request.url.partition("#")[0] != self.address:
            self.faults.append(f"request: {request.url}")

    def open(self, path, fragment="", width=1280, height=800, color_scheme="light"):
        """Returns Playwright's page, once it is drawn."""
        page = self.page
        # With the same address as before, only the fragment would change.
        self.address = path.as_uri() + ("?again" if self.address == path.as_uri() else "")
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=color_scheme)
        page.mouse.move(0, 0)
        page.goto(f"{self.address}#{fragment}" if fragment else self.address)
        page.wait_for_selector("body[data-ready]", state="attached")
        return page

    def take_faults(self):
        self.page.evaluate("0")  # what the page has said arrives before this answer
        faults, self.faults = self.faults, []
        return faults
