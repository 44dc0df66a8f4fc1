"""The gallery in headless Chromium, opened from disk."""

import base64
import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from imgpca.study.options import StudyOptions
from imgpca.web.gallery.index import Outcome, site_texts
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, PROFILE, psnr, with_alpha
from tests.web.fingers import slide

pytestmark = pytest.mark.browser
STEP = {"numbers": 90, "ssim": 0.5, "variance_kept": 0.5, "bytes": 100, "file_psnr": 20}


def wait(page):
    page.wait_for_selector("#live[aria-busy=false]")


def shown_psnr(page):
    return float(page.inner_text("#psnr").split()[0].replace("∞", "inf"))


def open_page(page, image, **options):
    page.goto(imgpca.gallery(image, "site", ks=(3, 10), **options).resolve().as_uri())
    page.click(".cards a")
    wait(page)


def canvas_at(page, k, number=0):
    wait(page)  # As it starts, the page fills the box too.
    page.fill("#k-number", str(k))
    wait(page)
    address = (
        page.locator(".stage canvas:not(.original)")
        .nth(number)
        .evaluate("canvas => canvas.toDataURL()")
    )
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))[:, :, :3]


@pytest.mark.parametrize("image", [CAMERA, ASTRONAUT[:300]], ids=["grey", "colour"])
def test_the_slider_rebuilds_the_picture(page, image):
    open_page(page, image)
    decomposition = imgpca.decompose(image)
    for k in (1, 50, decomposition.rank, 137, 7):
        exact = np.atleast_3d(decomposition.reconstruct(k))
        assert psnr(canvas_at(page, k), np.broadcast_to(exact, (*image.shape[:2], 3))) >= 60
        assert shown_psnr(page) == pytest.approx(psnr(np.atleast_3d(image), exact), abs=0.0101)
    assert page.inner_text("#variance") == f"{decomposition.variance_kept(7):.2%}"


def test_a_large_image_has_a_live_crop(page):
    image = np.tile(ASTRONAUT[:200], (1, 3, 1))
    open_page(page, image)
    assert canvas_at(page, 10).shape[1] == 1024
    assert psnr(canvas_at(page, 10, 1), imgpca.read("site/pages/1-image-1/k10-crop.webp")) >= 45


def test_keyboard_divider_alt_text_and_a_phones_width(page):
    page.set_viewport_size({"width": 360, "height": 740})
    open_page(page, PHOTO[:, :50], codecs=True)
    page.press("#k", "ArrowRight")
    assert page.input_value("#k-number") == "4"
    slider = page.locator("#k").bounding_box()
    assert page.evaluate("scrollY") + slider["y"] + slider["height"] < 740
    stage = page.locator(".stage")
    box = stage.bounding_box()
    slide(page, [(box["x"] + 0.9 * box["width"], box["y"] + down) for down in (200, 150, 60)])
    assert (page.input_value("#divider"), page.evaluate("scrollY") > 50) == ("35", True)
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


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (PHOTO[:45, :67], {"patch": 8}),
        (GREY * np.uint16(16), {}),
        (GREY / np.float32(-7e5), {}),
        (with_alpha(PHOTO), {}),
    ],
)
def test_the_sliders_psnr_is_the_tables(page, image, options):
    open_page(page, image, **options)
    for row in page.locator("tbody tr").all():
        canvas_at(page, row.locator("th").inner_text())
        assert page.inner_text("#psnr") == row.locator("td").nth(1).inner_text()


def test_a_large_pictures_slider_has_the_whole_pictures_psnr(page):
    image = np.tile(ASTRONAUT[:200], (1, 3, 1))
    open_page(page, image)
    exact = imgpca.decompose(image)
    canvas_at(page, 10)
    assert page.inner_text("#psnr") == f"{psnr(image, exact.reconstruct(10)):.2f} dB"
    for k in (1, 40, 150):
        canvas_at(page, k)
        sign, estimate, _ = page.inner_text("#psnr").split()
        assert sign == "≈"
        assert float(estimate) == pytest.approx(psnr(image, exact.reconstruct(k)), abs=0.1)
    assert "1024×133 preview" in page.inner_text("#download")
    page.evaluate("document.getElementById('k-number').value = 999")
    with page.expect_download() as download:  # Before the picture has caught up.
        page.evaluate("""() => {
            document.getElementById("k-number").dispatchEvent(new Event("input"));
            document.getElementById("download").click();
        }""")
    assert download.value.suggested_filename == "image 1-k199-preview.png"
    assert (page.inner_text("#psnr"), page.inner_text("#variance")) == ("∞ (exact)", "100%")


def test_slider_touch_download_and_back(page):
    open_page(page, PHOTO)
    page.click("#k")
    assert page.input_value("#k-number") == "10"  # Half way to 95, on a logarithmic scale.
    box = page.locator(".stage").bounding_box()
    slide(page, [(box["x"] + share * box["width"], box["y"] + 60) for share in (0.35, 0.5, 0.7)])
    page.wait_for_function("Math.abs(divider.value - 70) < 1")
    shown = canvas_at(page, 4)
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "image 1-k4.png"
    assert np.array_equal(imgpca.read(download.value.path())[:, :, :3], shown)
    page.click("a[href='k3.webp']")
    page.go_back()
    wait(page)
    assert page.input_value("#k-number") == "4"
    assert float(page.input_value("#divider")) == pytest.approx(70, abs=1)
    exact = imgpca.decompose(PHOTO).reconstruct(4)
    assert shown_psnr(page) == pytest.approx(psnr(PHOTO, exact), abs=0.01)


def test_the_index_is_in_natural_order_and_its_table_sorts(page):
    os.makedirs("in/sub")
    for name, image in (("10", GREY[:30]), ("2", PHOTO[:30]), ("sub/1", GREY[30:60])):
        Image.fromarray(image).save(
            f"in/{name}.png", save_all=name == "2", append_images=[Image.fromarray(~image)]
        )
    with pytest.warns(imgpca.ImgpcaWarning):
        page.goto(imgpca.gallery("in", "site", ks=(2, 9), recursive=True).resolve().as_uri())
    assert page.locator(".cards h2").all_inner_texts() == ["2.png", "10.png", "sub/1.png"]
    page.select_option("#table-k", "9")
    for is_descending in (False, True):
        page.click("button:text-is('PSNR')")
        found = page.locator("tbody:visible td:nth-child(3)").all_inner_texts()
        assert (len(found), found) == (3, sorted(found, reverse=is_descending))
    page.click("tbody:visible a >> nth=0")
    wait(page)
    assert page.input_value("#k-number") == "9"
    for come_back in (page.go_back, page.reload):
        come_back()
        assert page.locator("tbody:visible td:nth-child(3)").all_inner_texts() == found
    for name in ("metrics.json", "metrics.csv"):
        with page.expect_download() as download:
            page.click(f"text={name}")
        assert Path(download.value.path()).read_bytes() == Path("site", name).read_bytes()
    page.click(".cards a:has(.warning)")
    assert "first of its 2 frames" in page.inner_text(".warning")
    page.click("a[rel=next]")
    assert page.inner_text("h1") == "10.png"


@pytest.fixture
def try_page(page):
    page.goto(imgpca.gallery(GREY[:9, :9], "site", ks=1).resolve().as_uri())
    page.click("text=Try your own picture")
    wait(page)
    return page


@pytest.mark.parametrize(
    "image", [PHOTO[:45, :67], PHOTO[:, :33], GREY[:1, :5]], ids=["wide", "tall", "tiny"]
)
def test_your_own_picture_agrees_with_python(try_page, image):
    Image.fromarray(image).save("mine.png")
    try_page.set_input_files("#file", "mine.png")
    for channels, patch in (("colour", 0), ("colour", 8), ("grey", 8), ("grey", 0)):
        try_page.check(f"input[value='{channels}']")
        try_page.check(f"input[name=patch][value='{patch}']")
        wait(try_page)
        original = imgpca.read(image, gray=channels == "grey")
        for k in (1, 7, 25):
            canvas_at(try_page, k)
            exact = imgpca.decompose(original, patch=patch or None).reconstruct(k)
            assert shown_psnr(try_page) == pytest.approx(psnr(original, exact), abs=0.01)


def test_a_phone_photo_is_shrunk_and_upright_and_text_is_no_picture(try_page):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.tile(PHOTO, (1, 12, 1))).save("phone.jpg", exif=exif)
    try_page.set_input_files("#file", "phone.jpg")
    wait(try_page)
    assert "96×1536, shrunk to 48×768" in try_page.inner_text("#status")
    try_page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["words"], "<b>.png"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    assert "<b>.png is not a picture" in try_page.wait_for_selector("#problem").inner_text()
    wait(try_page)
    assert try_page.is_visible("#psnr") and "phone.jpg" in try_page.inner_text("#status")


def test_the_latest_choice_wins_and_k_comes_back(try_page):
    Image.fromarray(PHOTO).save("a.png", icc_profile=PROFILE)
    Image.fromarray(np.zeros((9, 9), np.uint8)).save("flat.png")
    try_page.set_input_files("#file", "a.png")
    wait(try_page)
    canvas_at(try_page, 30)
    assert (try_page.input_value("#file"), "sRGB" in try_page.inner_text("#status")) == ("", True)
    try_page.evaluate(
        """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], "flat.png"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
        document.querySelector("[value=grey]").click();  // While that is being read.
    }""",
        list(Path("flat.png").read_bytes()),
    )
    wait(try_page)
    assert try_page.inner_text("#status") == "flat.png: 9×9, grey; rank 0."
    assert try_page.is_visible("#flat") and not try_page.is_visible("#spectrum")
    try_page.set_input_files("#file", "a.png")
    wait(try_page)
    assert try_page.input_value("#k-number") == "30"


def test_a_line_is_named_by_pointing_or_by_focus(page):
    names = [f"Screenshot 2024-05-17 at 10.15.3{number}.png" for number in range(9)]
    steps = [
        [{**STEP, "peak": 255, "k": k, "psnr": 10 + 3 * i + k} for k in (2, 9)] for i in range(9)
    ]
    outcomes = [
        Outcome(name, Path(name), "p", figures=s) for name, s in zip(names, steps, strict=True)
    ]
    os.makedirs("site/p")
    Image.fromarray(GREY).save("site/p/thumbnail.webp")
    for name, text in site_texts(outcomes, StudyOptions.of([2, 9])).items():
        Path("site", name).write_text(text, "utf-8")
    page.goto(Path("site/index.html").resolve().as_uri())
    page.hover("[data-line='6'] circle >> nth=1", force=True)
    assert page.inner_text("#picked") == names[6]
    swatches = page.locator(".legend .swatch").evaluate_all(
        "all => all.map(s => s.style.background)"
    )
    assert len(set(swatches)) == 9
    page.focus(".legend button >> nth=2")
    assert page.get_attribute(".chosen", "data-line") == "2"
    assert page.evaluate(
        "[...document.querySelectorAll('th')].every(h => h.scrollWidth <= h.clientWidth)"
    )


def test_a_missing_script_is_reported_and_a_detail_is_at_its_own_size(page):
    open_page(page, np.tile(CAMERA[:300], (1, 3)), patch=8)
    assert page.locator(".detail canvas >> nth=0").bounding_box()["width"] == 256
    assert "1:1" not in page.inner_text("#psnr + small")
    assert "8×8 patches have in common" in Path("site/index.html").read_text("utf-8")
    os.remove("site/pages/1-image-1/factors.js")
    page.reload()
    assert "factors.js could not be loaded" in page.inner_text("#failure")
    page.faults.clear()
