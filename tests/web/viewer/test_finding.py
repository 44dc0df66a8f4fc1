"""Finding a picture and moving between them, in headless Chromium."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import PHOTO, TEXT
from tests.web.fingers import slide
from tests.web.viewer.albums import opened, server_of

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]


def make_many(count):
    imgpca.compress(np.tile(PHOTO, (8, 8, 1)), "one.pca", k=2)
    for number in range(count):
        path = Path("in", "odd" if number % 2 else "even", f"{number}.pca")
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link("one.pca", path)


def focused(page):
    return page.evaluate("document.activeElement.title")


def test_search_folders_and_arrow_keys(page, serving):
    make_many(40)
    page.set_viewport_size({"width": 620, "height": 700})
    page.goto(serving(server_of("in")).address)
    page.focus("#save-files")
    for key, name in (
        ("Tab", 0),
        ("ArrowRight", 2),
        ("ArrowDown", 8),
        ("End", 39),
        ("ArrowUp", 33),
    ):
        page.keyboard.press(key)
        assert focused(page) == f"{name}.pca"
    assert page.locator(".grid a[tabindex='0']").count() == 1
    page.select_option("#only", "odd/")
    page.fill("#search", "3.P")
    assert page.locator(".grid bdi").all_inner_texts() == ["3.pca", "13.pca", "23.pca", "33.pca"]
    assert page.inner_text("#summary").startswith("4 of 40 pictures")
    page.click("text=13.pca")
    opened(page, "odd/13.pca")
    page.keyboard.press("1")
    page.keyboard.press("ArrowDown")
    place = page.locator("#sheet").bounding_box()
    for name in (23, 33):
        page.keyboard.press("PageDown")
        opened(page, f"odd/{name}.pca")
        assert (page.locator("#sheet").bounding_box(), page.inner_text("#zoom")) == (place, "100%")
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    assert focused(page) == "33.pca"


@pytest.mark.parametrize("has_thumbnail", [True, False])
def test_a_preview_has_no_zoom_and_a_zoom_waits_for_the_pixels(page, serving, has_thumbnail):
    make_many(1)
    address, held = serving(server_of("in")).address, []
    if has_thumbnail:
        page.goto(address)
        page.wait_for_selector(".frame img")
    page.route("**/pictures/0", lambda route: held.append(route))
    page.goto(f"{address}#picture=even/0.pca")
    page.wait_for_selector("dialog")
    page.keyboard.press("1")
    assert page.inner_text("#zoom") == "…"
    assert page.is_visible("#preview-tag") == has_thumbnail
    assert has_thumbnail or page.is_visible(".frame[aria-busy]")
    page.unroute("**/pictures/0")
    opened(page, "even/0.pca")
    assert (page.inner_text("#zoom"), page.is_visible("#preview-tag")) == ("100%", False)
    assert page.locator("#whole").bounding_box()["width"] == 1024


def test_the_album_follows_its_folder_and_tries_a_tile_again(page, serving):
    make_many(2)
    page.route("**/pictures/0", lambda route: route.abort(), times=1)
    page.goto(serving(server_of("in")).address + "#picture=<b>gone.pca")
    assert page.inner_text("#report") == "This album has no picture called “<b>gone.pca”."
    assert page.inner_text(".cause") == "the server does not answer"
    page.wait_for_selector("[title='0.pca'] img")
    os.rename("in/even/0.pca", "in/new.pca")
    page.reload()
    assert page.locator(".grid bdi").all_inner_texts() == ["new.pca", "1.pca"]
    page.faults.clear()


@pytest.mark.parametrize(("width", "height", "least"), [(320, 568, 250), (667, 320, 320)])
def test_on_a_phone(page, serving, width, height, least):
    os.mkdir("in")
    os.mkdir("archive")
    for name in "ab":
        Image.fromarray(PHOTO).save(f"in/{name}.png")
        imgpca.compress(f"in/{name}.png", f"archive/{name}.png.pca", k=3)
    page.set_viewport_size({"width": width, "height": height})
    page.goto(serving(server_of("archive", originals="in")).address)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.tap("text=a.png.pca")
    opened(page, "a.png.pca")
    assert page.locator("#stage").bounding_box()["height"] >= least
    for button in page.locator("dialog button:visible").all():
        box = button.bounding_box()
        assert 0 <= box["x"] <= width - box["width"] and 0 <= box["y"] <= height - box["height"]
    page.tap("#actual")
    slide(page, [(120, 100), (70, 100), (20, 100)])
    opened(page, "b.png.pca")


def test_an_album_says_what_it_is_and_when_it_is_cut_short(page, cli):
    imgpca.compress(TEXT, "text.pca")
    cli("view", "text.pca", "-o", "a.html", "--title", "<i>Ann & Bo</i>")
    page.goto(Path("a.html").resolve().as_uri())
    assert page.title() == page.inner_text("h1") == "<i>Ann & Bo</i>"
    assert "save" in page.inner_text(".lead")
    whole = Path("a.html").read_bytes()
    for length in (len(whole) // 3, len(whole) - 200):
        Path("cut.html").write_bytes(whole[:length])
        page.goto(Path("cut.html").resolve().as_uri())
        assert "cut short" in page.inner_text("#summary")


def is_in_view(page, name):
    return 0 <= page.locator(f"a[title='{name}']").bounding_box()["y"] < 700


def test_a_search_leads_to_a_picture_among_its_neighbours(page, serving):
    make_many(80)
    os.link("one.pca", "in/odd/60 Ko\u0308ln.pca")
    page.set_viewport_size({"width": 620, "height": 700})
    page.goto(serving(server_of("in")).address)
    for steps in (0, 1):
        page.fill("#search", "K\u00f6ln")
        page.click(".grid a")
        assert page.inner_text("#place") == "71 of 81"
        for _ in range(steps):
            page.click("#next")
            opened(page, "odd/61.pca")
        page.keyboard.press("Escape")
        page.wait_for_function("!history.state")
        if not steps:
            page.fill("#search", "")
            page.evaluate("new Promise(requestAnimationFrame)")
        assert (page.input_value("#search"), is_in_view(page, "61.pca")) == ("", True)


def test_escape_returns_to_the_last_picture(page, serving):
    make_many(80)
    page.set_viewport_size({"width": 620, "height": 700})
    page.goto(serving(server_of("in")).address)
    page.click(".grid a")
    for _ in range(20):
        page.keyboard.press("PageDown")
    page.keyboard.press("Escape")
    page.wait_for_function("!history.state")
    page.wait_for_timeout(100)
    assert is_in_view(page, "40.pca")
