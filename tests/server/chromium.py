"""A headless Chromium that makes no connections of its own, and gestures on the page."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def launched():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=PATH, args=FLAGS) as browser,
    ):
        yield browser


def card(page, file):
    return page.get_by_role("article", name=file, exact=True)


def teach_by_box(page, file, name, edges, kind=""):
    """`edges` are left, top, right and bottom, as fractions of the photo."""
    frame = card(page, file).locator(".frame")
    frame.scroll_into_view_if_needed()
    place = frame.bounding_box()
    for (x, y), then in ((edges[:2], page.mouse.down), (edges[2:], page.mouse.up)):
        page.mouse.move(place["x"] + x * place["width"], place["y"] + y * place["height"], steps=2)
        then()
    page.get_by_label("Kind").fill(kind)
    page.get_by_label("Name", exact=True).fill(name)
    page.keyboard.press("Enter")
