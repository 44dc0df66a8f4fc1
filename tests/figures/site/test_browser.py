"""The gallery in headless Chromium, opened from disk."""

import base64
import csv
import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import imgpca
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, psnr


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "requestfailed", lambda request: "ABORTED" in request.failure or faults.append(request.url)
    )
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
    )
    yield page
    page.close()
    assert faults == []


def wait(page):
    page.wait_for_selector("#live[aria-busy=false]")


def open_page(page, image, **options):
    page.goto(imgpca.gallery(image, "site", ks=(3, 10), **options).resolve().as_uri())
    page.click(".cards a")
    wait(page)


def canvas_at(page, k, number=0):
    page.fill("#k", str(k))
    wait(page)
    address = page.locator("canvas").nth(number).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))[:, :, :3]


@pytest.mark.parametrize("image", [CAMERA, ASTRONAUT[:300]], ids=["grey", "colour"])
def test_the_slider_rebuilds_the_picture(page, image):
    open_page(page, image)
    decomposition = imgpca.decompose(image)
    for k in (1, 50, decomposition.rank, 137, 7):
        exact = np.atleast_3d(decomposition.reconstruct(k))
        assert psnr(canvas_at(page, k), np.broadcast_to(exact, (*image.shape[:2], 3))) >= 45
    assert page.inner_text("#variance") == f"{decomposition.variance_kept(7):.2%}"


def test_a_large_image_has_a_live_crop(page):
    image = np.tile(ASTRONAUT[:200], (1, 3, 1))
    open_page(page, image)
    assert canvas_at(page, 10).shape[1] == 1024
    assert psnr(canvas_at(page, 10, 1), imgpca.read("site/pages/1-image-1/k10-crop.png")) >= 45


def test_keyboard_divider_alt_text_and_a_phones_width(page):
    page.set_viewport_size({"width": 360, "height": 740})
    open_page(page, PHOTO, codecs=True)
    page.press("#k", "ArrowRight")
    assert page.input_value("#k-number") == "11"
    stage = page.locator(".stage")
    stage.click(position={"x": stage.bounding_box()["width"] * 0.8, "y": 20})
    assert float(page.input_value("#divider")) == pytest.approx(80, abs=1)
    assert page.evaluate("[...document.images].every(i => i.alt && i.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_odd_names_stay_text_and_link_to_their_own_pages(page):
    names = [
        'a<b>&"c".png',
        "cost_$5_$6.png",
        "=1+1.png",
        "50% #1?.png",
        "写真.png",
        "x/a.png",
        "y/a.png",
    ]
    os.makedirs("in/x")
    os.makedirs("in/y")
    for index, name in enumerate(names):
        Image.fromarray(GREY[:16, : 20 + index]).save(f"in/{name}")
    index_page = imgpca.gallery("in", "site", ks=(2,), recursive=True).resolve().as_uri()
    for index, name in enumerate(names):
        page.goto(index_page)
        page.get_by_role("heading", name=name, exact=True).click()
        wait(page)
        assert page.inner_text("h1") == name
        assert page.inner_text(".lead").startswith(f"{20 + index}×16")
    with open("site/metrics.csv", newline="", encoding="utf-8") as file:
        cells = {row["image"] for row in csv.DictReader(file)}
    assert cells == set(names) - {"=1+1.png"} | {"'=1+1.png"}
