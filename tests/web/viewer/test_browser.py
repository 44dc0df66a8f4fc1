"""The viewer in headless Chromium."""

import io
import os
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from tests.codec.damage import GOLDEN
from tests.samples import PHOTO, TEXT, cube, psnr
from tests.web.fingers import slide
from tests.web.viewer.albums import ODD_NAME, make_folder, opened, saved, server_of

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]


def test_one_file_from_disk(page):
    make_folder()
    page.goto(
        imgpca.album("in", "album.html", recursive=True, keep_metadata=True).resolve().as_uri()
    )
    names = page.locator(".grid bdi").all_inner_texts()
    assert names == [
        ODD_NAME,
        "1.pca",
        "2.jpg",
        "10-profile.pca",
        "cube.pca",
        "deep.pca",
        "heights.npy",
    ]
    assert "checksum" in page.inner_text(".cause") and not page.is_visible("#drop")
    page.wait_for_function("document.querySelectorAll('.frame img').length === 6")

    page.click("text=1.pca")
    opened(page, "1.pca")
    assert not page.is_visible("#facts")
    page.keyboard.press("i")
    facts = page.locator("dd").all_inner_texts()
    assert {"128 × 96", "PCA of blocks", "2024-05-17 10:15:32", "Acme <b>One</b>"} < set(facts)
    assert_array_equal(imgpca.read(saved(page, "#png")), imgpca.read("in/1.pca"))
    assert Image.open("1.png").getexif()[271] == "Acme"
    assert psnr(imgpca.read(saved(page, "#jpeg")), imgpca.read("in/1.pca")) > 33
    page.keyboard.press("ArrowRight")
    opened(page, "2.jpg")
    assert "Acme <b>One</b>" in page.inner_text("#facts")
    page.click("#next")
    opened(page, "10-profile.pca")
    red, _, blue = Image.open(io.BytesIO(page.locator("#whole").screenshot())).getpixel((9, 9))[:3]
    assert (red < 9, blue > 190) == (True, True)

    page.click("#next")
    opened(page, "more/cube.pca")
    assert "bands 34, 21 and 7 of 40" in page.inner_text("#note")
    page.select_option("#band", "4")
    opened(page, "more/cube.pca")
    band = cube()[:, :, 4]
    assert (
        page.inner_text("#note") == f"band 5 of 40; {band.min()} to {band.max()} as black to white"
    )
    assert_array_equal(
        imgpca.read(saved(page, "#png")), np.rint((band - band.min()) * (255 / np.ptp(band)))
    )
    page.click("#next")
    opened(page, "more/deep.pca")
    assert_array_equal(
        imgpca.read(saved(page, "#png")), imgpca.read("in/more/deep.pca"), strict=True
    )
    page.click("#next")
    page.reload()
    opened(page, "more/heights.npy")
    assert page.inner_text("#note") == "-5 to 5 as black to white"
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    page.click("text=deep.pca")
    opened(page, "more/deep.pca")
    page.keyboard.press("Escape")
    page.wait_for_function("!location.hash")
    assert page.evaluate("document.activeElement.title") == "deep.pca"
    page.go_back()
    assert page.url == "about:blank"


def test_zoom_and_pan_by_mouse_keys_and_touch_and_sharpening(page, serving):
    shutil.copy(GOLDEN / "valid/checks-preview-shrunk.pca", "a.pca")
    imgpca.compress(np.tile(TEXT, (6, 5, 1)), "b.pca", k=1)
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto(serving(server_of(".")).address)
    page.evaluate("""new MutationObserver((changes) => (window.added ??= []).push(
        ...changes.flatMap((change) => [...change.addedNodes])
            .map((node) => node.id || node.className || "preview")
    )).observe(document.getElementById("sheet"), { childList: true })""")
    page.tap("text=a.pca")
    opened(page, "a.pca")
    assert list(dict.fromkeys(page.evaluate("added"))) == ["preview", "tile", "whole"]
    slide(page, [(300, 300), (200, 300), (100, 310)])
    opened(page, "b.pca")
    box = page.locator("#sheet").bounding_box
    assert (box()["width"], page.evaluate("document.documentElement.scrollWidth")) == (400, 400)
    slide(page, [(150, 300), (100, 300)], [(250, 300), (300, 300)])
    assert box()["width"] == pytest.approx(800)
    page.keyboard.press("1")
    before = box()
    assert (before["width"], page.inner_text("#zoom")) == (1600, "100%")
    page.keyboard.press("ArrowRight")
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(170, 300)
    page.mouse.up()
    assert box()["x"] == before["x"] - 150
    page.mouse.wheel(0, -300)
    page.wait_for_function("document.getElementById('zoom').value === '200%'")
    page.click("#fit")
    assert box()["width"] == 400


def test_a_large_album_loads_only_what_is_in_view(page, serving):
    imgpca.compress(PHOTO, "0.pca", k=2)
    for number in range(1, 2000):
        os.link("0.pca", f"{number}.pca")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(serving(server_of(".")).address)
    page.wait_for_selector("[title='0.pca'] img")
    page.keyboard.press("End")
    page.wait_for_selector("[title='1999.pca'] img")
    assert sum("/pictures/" in url for url in asked) < 150
    assert not any("dictionary" in url for url in asked)
