"""What a lecturer asks of the gallery, in headless Chromium."""

import base64
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import imgpca
from imgpca.support import wording
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, TEXT, psnr
from tests.web.gallery.test_browser import canvas_at, open_page, shown_psnr, wait

pytestmark = pytest.mark.browser


def framed(page, colour):
    """The width and height of the factor that is outlined in this colour."""
    address = page.locator("#factors canvas").evaluate("canvas => canvas.toDataURL()")
    drawn = imgpca.read(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))
    is_coloured = (np.abs(drawn[:, :, :3] - np.array(colour)) < 12).all(axis=2)
    shapes = ndimage.find_objects(ndimage.label(is_coloured)[0])
    return max(((wide.stop - wide.start, tall.stop - tall.start) for tall, wide in shapes), key=sum)


def test_the_slider_counts_what_k_stores_and_draws_it(page):
    page.goto(imgpca.gallery(CAMERA, "site", ks=(50, 500)).resolve().as_uri())
    assert page.inner_text("tbody:visible td:last-child") == "255"
    page.click(".cards a")
    canvas_at(page, 50)
    assert page.inner_text("#numbers") == "51,712 (20%)"
    assert page.inner_text("#sum") == "50 × (512 + 512) + 512, against the picture’s 262,144"
    assert page.inner_text("#saving") == "Past k = 255, nothing is saved"
    assert page.inner_text("#psnr") == page.inner_text("tbody td >> nth=1") == "28.70 dB"
    for k, is_too_many in ((255, False), (256, True), (500, True)):
        canvas_at(page, k)
        assert page.is_visible("#numbers.too-many") == is_too_many
        width, height = framed(page, (0x2F, 0x7F, 0xE0))
        assert width / height == pytest.approx(k / 512, abs=0.03)
    assert page.inner_text("#numbers") == "512,512 (196%)"
    assert page.inner_text("tbody .too-many") == "512,512 196%"


def test_your_own_picture_is_counted_and_an_error_is_seen_then_goes(page):
    page.set_viewport_size({"width": 900, "height": 500})
    page.goto(imgpca.gallery(GREY[:9, :9], "site", ks=1).resolve().with_name("try.html").as_uri())
    Image.fromarray(PHOTO[:45, :67]).save("mine.png")
    page.set_input_files("#file", "mine.png")
    wait(page)
    assert page.inner_text("#numbers").startswith(f"{3 * (10 * (45 + 67) + 67):,} ")
    page.check("input[name=patch][value='8']")
    wait(page)
    assert page.inner_text("#numbers").startswith(f"{3 * (10 * (6 * 9 + 64) + 64):,} ")
    page.evaluate("scrollTo(0, 1e5)")
    page.evaluate("dispatchEvent(new DragEvent('drop', { dataTransfer: new DataTransfer() }))")
    assert page.evaluate("scrollY") > 500
    assert 0 <= page.locator("#problem").bounding_box()["y"] < 400
    page.fill("#k-number", "3")
    assert not page.is_visible("#problem")


def test_every_link_back_keeps_the_place(page):
    images = [np.roll(GREY[:40], 9 * number) // (number + 1) for number in range(9)]
    page.goto(imgpca.gallery(images, "site", ks=(2, 9)).resolve().as_uri())
    page.select_option("#table-k", "9")
    for _ in range(2):
        page.click("button:text-is('PSNR')")

    def index_state():
        return page.locator("tbody:visible th").all_inner_texts(), page.input_value("#table-k")

    link = page.locator("tbody:visible a >> nth=4")
    link.scroll_into_view_if_needed()
    before, index_y = index_state(), page.evaluate("scrollY")
    link.click()
    canvas_at(page, 5)
    page.locator("text=Its error >> nth=1").scroll_into_view_if_needed()
    page_y = page.evaluate("scrollY")
    page.click("text=Its error >> nth=1")
    page.click("a[data-back]")
    wait(page)
    page.wait_for_function(f"Math.abs(scrollY - {page_y}) < 2")
    assert page.input_value("#k-number") == "5"
    page.click("a[rel=next]")
    page.click("text=← All images")
    page.wait_for_function(f"Math.abs(scrollY - {index_y}) < 2")
    assert (index_state(), min(index_y, page_y) > 100) == (before, True)


def test_a_cut_out_is_measured_by_what_can_be_seen_and_sized_as_a_png(page):
    alpha = np.zeros(PHOTO.shape[:2], np.uint8)
    alpha[20:60, 30:90] = 255
    Image.fromarray(np.dstack([PHOTO, alpha])).save("cut.png")
    page.set_viewport_size({"width": 1100, "height": 700})
    page.goto(imgpca.gallery("cut.png", "site", ks=(3, 10)).resolve().as_uri())
    Image.fromarray(np.dstack([PHOTO * (alpha[:, :, None] > 0), alpha])).save("bare.png")
    saved = Path("bare.png").stat().st_size
    shown = page.locator("tbody:visible td:nth-last-child(3)")
    assert int(shown.get_attribute("data-value")) == pytest.approx(saved, rel=0.1)
    assert page.evaluate("(box => box.scrollWidth <= box.clientWidth)(all.parentNode)")
    page.click(".cards a")
    for k in (3, 7):
        seen = np.s_[20:60, 30:90]
        rebuilt = canvas_at(page, k)
        assert shown_psnr(page) == pytest.approx(psnr(PHOTO[seen], rebuilt[seen]), abs=0.011)


def test_a_peer_may_be_exact_too(page):
    flat = np.ascontiguousarray(
        np.broadcast_to(np.atleast_3d(TEXT)[:, :, :3], (*TEXT.shape[:2], 3))
    )
    exact = io.BytesIO()
    Image.fromarray(flat).save(exact, "WEBP", lossless=True, method=6, quality=100)
    open_page(page, flat, codecs=True)
    assert f"An exact file of it takes {wording.size(exact.tell())} as WebP" in page.inner_text(
        "main"
    )


@pytest.mark.parametrize("across", [1, 3], ids=["held whole", "large"])
def test_a_click_on_the_error_map_moves_the_detail(page, across):
    image = np.tile(CAMERA, across)
    spot = image.shape[1] - 70
    image[420:460, spot : spot + 40] = np.random.default_rng(0).integers(0, 2, (40, 40)) * 255
    open_page(page, image)

    def marked():
        whole = page.locator(".error-map img >> nth=0").bounding_box()
        mark = page.locator(".error-map .crop-mark >> nth=0").bounding_box()
        scale = image.shape[1] / whole["width"]
        return [(mark[axis] - whole[axis]) * scale for axis in "xy"], mark["width"] * scale

    def is_marked(x, y):
        (left, top), side = marked()
        return left <= x <= left + side and top <= y <= top + side

    def assert_shows_the_marked_place():
        detail = page.locator("[data-picture=original] >> nth=0")
        detail.evaluate("frame => frame.firstElementChild.decode()")
        shown = np.asarray(Image.open(io.BytesIO(detail.screenshot())).convert("L"))[8:-8, 8:-8]
        (left, top), side = marked()
        left, top = max(int(left) - 8, 0), max(int(top) - 8, 0)
        around = image[top : top + int(side) + 16, left : left + int(side) + 16]
        windows = np.lib.stride_tricks.sliding_window_view(around, shown.shape)
        assert (windows[:, :, ::16, ::16] == shown[::16, ::16]).all(axis=(2, 3)).any()

    page.click(".error-map >> nth=0", position={"x": 6, "y": 6})
    assert not is_marked(spot + 20, 440) and max(marked()[0]) < 200
    assert_shows_the_marked_place()
    page.click(".worst >> nth=1")
    assert is_marked(spot + 20, 440)
    assert_shows_the_marked_place()


def test_the_index_explains_itself_in_its_own_words(page):
    os.mkdir("in")
    Image.fromarray(GREY * np.uint16(16)).save(os.fsdecode(b"in/caf\xe9.png"))
    Image.fromarray(ASTRONAUT).save("in/cut.png")
    os.truncate("in/cut.png", 9000)
    with pytest.warns(imgpca.ImgpcaWarning):
        page.goto(imgpca.gallery("in", "site", ks=2).resolve().as_uri())
    text = page.inner_text("body")
    assert f"take {16 * int(np.ptp(GREY))} as the peak." in text
    assert "caf\\xe9.png" in text and "udce9" not in text
    assert (
        page.inner_text("#failures li") == "cut.png: damaged PNG file: it is cut short or corrupt"
    )
    assert {"Variance", "Rank", "Top-k"} <= set(page.locator(".terms dt").all_inner_texts())
