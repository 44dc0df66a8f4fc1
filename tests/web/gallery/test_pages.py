"""A page's grid, details, colours and estimates, and the index on a phone."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

import imgpca
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, psnr
from tests.web.gallery.test_browser import canvas_at, open_page, shown_psnr, wait
from tests.web.viewer.albums import SWAPPED

pytestmark = pytest.mark.browser
PHONE = {"width": 360, "height": 740}


def seen(locator):
    return imgpca.read(locator.screenshot())[:, :, :3]


@pytest.mark.parametrize(
    ("image", "patch"),
    [(ASTRONAUT[:300], None), (np.tile(ASTRONAUT, (1, 3, 1)), None), (np.tile(CAMERA, 3), 8)],
    ids=["whole", "large", "large by patches"],
)
def test_the_grid_is_drawn_when_it_is_asked_for(page, image, patch):
    open_page(page, image, patch=patch)
    before = canvas_at(page, 5)
    with page.expect_download() as download:
        page.click("#grid")
    drawn = imgpca.read(download.value.path())[:, :, :3]
    figure, file = imgpca.grid(image, ks=(3, 10), patch=patch), io.BytesIO()
    figure.savefig(file, format="png", dpi="figure")
    wanted = imgpca.read(file.getvalue())[:, :, :3]
    assert (download.value.suggested_filename, drawn.shape) == ("image 1-grid.png", wanted.shape)
    for axes in figure.axes:
        left, bottom, right, top = np.rint(axes.bbox.extents).astype(int)
        assert psnr(*(each[::-1][bottom:top, left:right] for each in (drawn, wanted))) > 27
    assert np.array_equal(canvas_at(page, 5), before)


def test_a_detail_shows_its_whole_frame_on_a_phone_that_is_turned(page):
    image = np.full((300, 400, 3), 90, np.uint8) + np.tile(PHOTO // 8, (4, 4, 1))[:300, :400]
    image[:12, :12] = (255, 0, 0)
    page.set_viewport_size(PHONE)
    open_page(page, image)
    page.click(".error-map >> nth=0", position={"x": 3, "y": 3})
    for size in (PHONE, {"width": 740, "height": 360}, {"width": 1300, "height": 700}):
        page.set_viewport_size(size)
        detail = seen(page.locator("[data-picture=original] >> nth=0"))[2:-2, 2:-2]
        assert detail[0, 0].tolist() == [255, 0, 0]
        assert detail[:, :, 1].max() < 130  # No checks.


def test_a_large_picture_shows_where_its_details_are(page):
    open_page(page, np.tile(CAMERA, (2, 3)))
    held = page.locator(".error-map >> nth=0").locator(".held")
    mark = page.locator(".error-map .crop-mark >> nth=0")
    assert held.count() >= 8
    for number in range(held.count()):
        for choose in (lambda each: each.click(force=True), lambda each: each.press("Enter")):
            choose(held.nth(number))
            assert mark.bounding_box() == pytest.approx(held.nth(number).bounding_box(), abs=1.5)
    page.wait_for_function("[...document.images].every((image) => image.complete)")


def test_the_slider_shows_a_profile_s_true_colours(page):
    Image.fromarray(PHOTO).save("odd.png", icc_profile=SWAPPED)
    open_page(page, "odd.png")
    rebuilt = Image.fromarray(imgpca.decompose(PHOTO).reconstruct(7))
    true = ImageCms.profileToProfile(rebuilt, io.BytesIO(SWAPPED), ImageCms.createProfile("sRGB"))
    assert (
        psnr(canvas_at(page, 7), np.asarray(true))
        > 45
        > psnr(np.asarray(rebuilt), np.asarray(true)) + 15
    )


def test_an_estimate_is_explained_and_holds_near_the_rank(page):
    image = np.asarray(Image.fromarray(ASTRONAUT).resize((1100, 512)))
    open_page(page, image)
    assert "estimate" in page.inner_text("#estimated")
    exact = imgpca.decompose(image)
    for k in (0, 250, 300, 340, 380, 420, 480, 510):
        canvas_at(page, k)
        sign, figure, _ = page.inner_text("#psnr").split()
        true = psnr(image, exact.reconstruct(k))
        assert true > float(figure) - 0.2 and (sign == ">" or true < float(figure) + 0.2), k


def test_your_own_cut_out_gets_the_figures_of_its_page(page):
    rows, columns = np.ogrid[:95, :127]
    alpha = np.uint8(255) * (np.hypot(rows - 50, columns - 60) < 40)
    Image.fromarray(np.dstack([PHOTO[:95, :127], alpha])).save("cut.png")
    open_page(page, "cut.png")
    canvas_at(page, 10)
    on_its_page = shown_psnr(page)
    page.goto(Path("site/try.html").resolve().as_uri())
    page.set_input_files("#file", "cut.png")
    canvas_at(page, 10)
    assert shown_psnr(page) == pytest.approx(on_its_page, abs=0.02)


def test_a_rank_is_the_textbook_s(page):
    tricolour = np.broadcast_to(np.uint8([30, 255, 90]).repeat(10), (20, 30))
    Image.fromarray(tricolour.copy()).save("flag.png")
    open_page(page, "flag.png")
    assert "rank 1" in page.inner_text(".lead")
    page.goto(Path("site/try.html").resolve().as_uri())
    page.set_input_files("#file", "flag.png")
    wait(page)
    assert "rank 1" in page.inner_text("#status")


@pytest.fixture
def index(page):
    page.set_viewport_size(PHONE)
    page.goto(imgpca.gallery([GREY[:30, :30], PHOTO, GREY], "site", ks=(2, 9)).resolve().as_uri())
    return page


def test_a_phone_s_table_says_that_it_scrolls_and_shows_no_half_number(index):
    assert "Scroll sideways" in index.inner_text(".scroll-hint")
    cut = """() => {
        const [name, ...cells] = all.tBodies[0].rows[0].cells;
        const edge = name.getBoundingClientRect().right;
        return cells.filter((cell) => {
            const text = new Range();
            text.selectNodeContents(cell);
            return getComputedStyle(cell).opacity > 0 && text.getBoundingClientRect().left < edge;
        }).length;
    }"""
    for left in range(20, 700, 45):
        index.evaluate(f"all.parentNode.scrollLeft = {left}")
        index.wait_for_function(f"({cut})() === 0")
    assert index.locator("tbody:visible td:last-child.covered").count() == 0
    index.set_viewport_size({"width": 1300, "height": 700})
    index.wait_for_selector(".scroll-hint", state="hidden")


def test_cards_follow_k_and_numbers_sort_by_their_count(index):
    index.select_option("#table-k", "9")
    assert (
        index.locator(".cards dt:visible:text('Rebuilt')").all_inner_texts()
        == ["Rebuilt at k = 9"] * 3
    )
    index.click("button:text-is('Numbers stored')")
    cells = index.locator("tbody:visible td:nth-child(8)").all_inner_texts()
    counts = [int(cell.split()[0].replace(",", "")) for cell in cells]
    assert counts == sorted(counts)
    index.click(".cards a")
    wait(index)
    assert index.input_value("#k-number") == "9"


def test_back_after_a_link_within_the_index_returns_to_the_link(index):
    index.click("text=What the words mean")
    assert index.evaluate("scrollY") > 500
    index.go_back()
    index.wait_for_function("scrollY < 200")
    assert "index.html" in index.url
