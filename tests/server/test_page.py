"""The page, in real Chromium."""

import base64
import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from server import chromium
from server.chromium import card, teach_by_box
from server.uploads import encoded

RED, BLUE = encoded("red", size=(400, 300), format="TIFF"), encoded("blue")
NAME = "<b>Zoë</b> & Co."

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if chromium.PATH is None:
        pytest.skip("no Chromium on the PATH")
    with chromium.launched() as launched:
        yield launched


@pytest.fixture
def visit(browser, serve):
    """Opens a server's page. A script error, or an attempt to load from elsewhere, fails the test."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))

        def open_page(client, path="/"):
            page, own = context.new_page(), (str(client.base_url), "blob:", "data:")
            page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
            page.goto(str(client.base_url.join(path)))
            return page

        yield open_page
    assert not faults


def upload(page, photos):
    files = [{"name": name, "mimeType": "", "buffer": photo} for name, photo in photos.items()]
    page.locator("#files").set_input_files(files)
    expect(page.get_by_role("article")).to_have_count(len(photos))
    expect(page.locator(".working")).to_have_count(0)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text(encoding="utf-8")


def test_upload_teach_correct_and_forget(visit, client, captioner):
    page = visit(client)
    upload(page, {"red.tiff": RED, "<i>.jpg": b"not a photo"})
    red, text = card(page, "red.tiff"), page.get_by_label("Caption of red.tiff")
    expect(text).to_have_value(captioner.caption(RED).text)
    expect(card(page, "<i>.jpg")).to_contain_text("not a photo, or a damaged one")

    teach_by_box(page, "red.tiff", NAME, (0.25, 0.2, 0.75, 0.8))
    expect(text).to_have_value(re.compile(re.escape(NAME)))
    expect(red.locator(".box")).to_have_text(NAME)
    assert captioner.caption(RED).names[0].box == pytest.approx((100, 60, 200, 180), abs=3)
    frame, box = red.locator(".frame").bounding_box(), red.locator(".box").bounding_box()
    assert (box["x"] - frame["x"]) / frame["width"] == pytest.approx(0.25, abs=0.01)
    assert box["height"] / frame["height"] == pytest.approx(0.6, abs=0.01)

    press(red, f"Not {NAME}")
    expect(red.locator(".box")).to_have_count(0)
    assert "Zoë" not in text.input_value()

    teach_by_box(page, "red.tiff", NAME, (0.9, 0.9, 0.1, 0.1))
    expect(red.locator(".box")).to_have_text(NAME)
    captioner.teach(NAME, [BLUE])
    go(page, "Memory")
    page.get_by_role("button", name="Remove photo").last.click()
    press(page.get_by_role("dialog"), "Remove")
    expect(card(page, NAME)).to_contain_text("1 photo")
    press(page, "Rename")
    page.get_by_label("New name").fill("Biscuit")
    page.keyboard.press("Enter")
    expect(text).to_have_value(re.compile("Biscuit"))
    press(card(page, "Biscuit"), "Forget")
    press(page.get_by_role("dialog"), "Forget")
    expect(page.get_by_text("No names yet")).to_be_visible()
    expect(text).not_to_have_value(re.compile("Biscuit"))
    assert captioner.memory.entries() == []


def test_edits_and_ratings_survive_teaching_by_keyboard_and_a_reload(visit, client, captioner):
    page = visit(client)
    upload(page, {"red.tiff": RED})
    text = page.get_by_label("Caption of red.tiff")
    text.fill("Chloé’s own words.")
    go(page, "Rate")
    expect(page.locator("#place")).to_contain_text("0 rated")
    page.keyboard.press("3")
    expect(page.locator("#mean")).to_have_text("3.00")

    go(page, "Captions")
    page.get_by_role("button", name="Teach a name").press("Enter")
    page.keyboard.type("Rex")
    for key in ("Shift+Tab", "ArrowLeft", "ArrowLeft", "Shift+ArrowDown", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".original")).to_contain_text("Rex")
    assert captioner.caption(RED).names[0].box == (90, 75, 200, 158)

    page.reload()
    expect(text).to_have_value("Chloé’s own words.")
    line = json.loads(downloaded(page, "Download all"))
    assert (line["file"], line["caption"]) == ("red.tiff", "Chloé’s own words.")
    assert downloaded(page, "Download") == "Chloé’s own words.\n"
    press(page, "Copy")
    expect(page.locator("#toast")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "Chloé’s own words."
    press(page, "Use that")
    expect(text).to_have_value(captioner.caption(RED).text)
    go(page, "Rate")
    assert downloaded(page, "Export CSV").endswith("mean,,3.0,\n")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 320)])
def test_every_view_is_accessible_and_fits(visit, client, captioner, scheme, width):
    captioner.teach("Rex", [RED])
    captioner.teach("A" * 120, [BLUE])
    page = visit(client)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    upload(page, {"red.tiff": RED, "blue.png": BLUE})

    def check(ready):
        expect(page.locator(ready).first).to_be_visible()
        audit = Axe().run(page)
        assert not audit.violations_count, audit.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    for view, ready in {
        "Memory": ".thumbnails img",
        "Map": "#chart text",
        "Rate": "#ballot",
        "Captions": ".box",
    }.items():
        go(page, view)
        check(ready)
    press(card(page, "red.tiff"), "Teach a name")
    check("#teach")


def test_a_token_is_asked_for_and_a_model_without_memory_hides_teaching(visit, serve, echo):
    page = visit(serve(echo, token="sixteen-letters!"))
    page.get_by_label("Token", exact=True).fill("sixteen-letters!")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Model: tiny")).to_be_visible()
    page.evaluate(
        """(photo) => {
            const carrying = (name) => {
                const data = new DataTransfer();
                data.items.add(new File([Uint8Array.from(atob(photo), (c) => c.charCodeAt(0))], name));
                return data;
            };
            document.dispatchEvent(new ClipboardEvent("paste", { clipboardData: carrying("pasted.png") }));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer: carrying("dropped.png") }));
        }""",
        base64.b64encode(BLUE).decode(),
    )
    for file in ("pasted.png", "dropped.png"):
        expect(page.get_by_label(f"Caption of {file}")).to_have_value(re.compile("PNG"))
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Captions", "Rate"])
    expect(page.get_by_role("button", name="Teach a name")).to_have_count(0)


def test_the_api_docs_load_nothing_from_outside(visit, serve, echo):
    page = visit(serve(echo), "/docs")
    expect(page.get_by_text("It does not chat.")).to_be_visible()
    expect(page.locator("[data-path='/api/caption']")).to_be_visible()
