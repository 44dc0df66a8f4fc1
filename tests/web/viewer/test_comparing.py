"""An archive against its originals, in headless Chromium."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from imagecodecs import png_encode
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from imgpca.support import wording
from tests.samples import GREY, PHOTO, TEXT, psnr
from tests.web.fingers import slide
from tests.web.viewer.albums import opened, server_of

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]


@pytest.fixture
def archive():
    Path("photos/trip").mkdir(parents=True)
    Path("archive/trip").mkdir(parents=True)
    turned = Image.Exif()
    turned[274] = 6
    Image.fromarray(PHOTO).save("photos/a.jpg", exif=turned, quality=95)
    Image.fromarray(PHOTO[::-1]).save("photos/b.tif", exif=turned)
    deep = GREY.astype(np.uint16) * 16
    deep[0, 0] = 4500
    Path("photos/trip/deep.png").write_bytes(png_encode(deep))
    for name in ("copied.png", "forgotten.png", "swapped.png"):
        Image.fromarray(TEXT).save(f"photos/{name}")
    shutil.copy("photos/copied.png", "archive")
    imgpca.compress("photos/a.jpg", "archive/a.jpg.pca", k=12)
    imgpca.compress("photos/b.tif", "archive/b.tif.pca", k=3)
    imgpca.compress("photos/trip/deep.png", "archive/trip/deep.png.pca", k=6)
    imgpca.compress("photos/a.jpg", "archive/swapped.png.pca", k=2)


def on_screen(page):
    clip = {name: int(each + 0.5) for name, each in page.locator("#sheet").bounding_box().items()}
    return imgpca.read(page.screenshot(clip=clip))[:, :, :3]


@pytest.mark.parametrize("is_served", [True, False])
def test_a_flip_shows_each_exactly_in_one_place(page, serving, cli, archive, is_served):
    if is_served:
        page.goto(serving(server_of("archive", originals="photos")).address)
    else:
        cli("view", "archive", "--originals", "photos", "-o", "a.html")
        page.goto(Path("a.html").resolve().as_uri())
    page.set_viewport_size({"width": 800, "height": 600})
    page.click("text=a.jpg.pca")
    opened(page, "a.jpg.pca")
    page.keyboard.press("1")
    for name in ("a.jpg", "b.tif"):
        opened(page, f"{name}.pca")
        original, kept = imgpca.read(f"photos/{name}"), imgpca.read(f"archive/{name}.pca")
        assert (page.inner_text("#zoom"), original.shape) == ("100%", (128, 96, 3))
        page.wait_for_selector(f"#change:has-text('PSNR {psnr(original, kept):.2f} dB')")
        for path in (f"photos/{name}", f"archive/{name}.pca"):
            assert wording.size(os.path.getsize(path)) in page.inner_text("#change")
        page.keyboard.press("d")
        assert_array_equal(on_screen(page)[:, :20], original[:, :20])
        assert_array_equal(on_screen(page)[:, -20:], kept[:, -20:])
        page.keyboard.press("o")
        assert_array_equal(on_screen(page), original)
        assert page.locator(".tag:visible").all_inner_texts() == ["Original"]
        page.tap("#stage")
        assert_array_equal(on_screen(page), kept)
        assert page.locator(".tag:visible").all_inner_texts() == ["Archived"]
        page.keyboard.press("PageDown")

    page.goto(page.url.partition("#")[0] + "#picture=trip/deep.png.pca")
    opened(page, "trip/deep.png.pca")
    page.keyboard.press("1")
    original = imgpca.read("photos/trip/deep.png")
    assert page.inner_text("#note") == f"{original.min()} to 4500 as black to white"
    for values in (imgpca.read("archive/trip/deep.png.pca"), original):
        wanted = ((values * 1.0 - original.min()) * 255 / np.ptp(original)).clip(0, 255)
        assert np.abs(on_screen(page)[:, :, 0] - wanted).max() < 0.51
        page.click("#flip")
    page.click("#halves")
    slide(page, [(400, 100), (300, 100), (200, 100)])
    assert page.get_attribute("#divider", "aria-valuenow") == "25"


def test_the_most_changed_come_first_after_those_that_do_not_match(page, serving, archive):
    page.goto(serving(server_of("archive", originals="photos")).address)
    assert page.inner_text(".cause") == "it is not in the archive"
    page.select_option("#order", "change")
    page.wait_for_selector("small:has-text('an identical copy')")
    results = imgpca.verify("archive", originals="photos")
    reports = sorted(
        (r.report.metrics.psnr, r.output.name) for r in results if r.report and not r.error
    )
    names = [
        "forgotten.png",
        "swapped.png.pca",
        "deep.png.pca",
        *(name for _, name in reports),
        "copied.png",
    ]
    assert page.locator(".grid bdi").all_inner_texts() == names
    page.click("text=swapped.png.pca")
    page.wait_for_selector("#change.fault:has-text('was made from another file')")
    page.click("#next")
    opened(page, "trip/deep.png.pca")


def test_originals_go_with_one_archive(cli, archive):
    cli("view", "archive", "photos", "--originals", "photos", status=2)
    assert "No such file" in cli("view", "archive", "--originals", "gone", status=1).stderr
    cli("view", "archive/a.jpg.pca", "--originals", "photos", status=1)
    cli("view", "archive/a.jpg.pca", "--originals", "photos/a.jpg", "-o", "site/")
    assert_array_equal(
        imgpca.read("site/pictures/a.jpg.pca.0.original.png"), imgpca.read("photos/a.jpg")
    )


@pytest.mark.parametrize("is_served", [True, False])
def test_it_gives_no_false_all_clear(page, serving, cli, is_served):
    def verdict():
        if is_served:
            page.goto(serving(server_of("kept", originals="in")).address)
            assert "do not delete" in page.inner_text("#verdict").lower()
        else:
            cli("view", "kept", "--originals", "in", "-o", "a.html", "-f")
            assert os.getcwd() not in Path("a.html").read_text("utf-8")
            page.goto(Path("a.html").resolve().as_uri())
        page.select_option("#order", "change")
        page.wait_for_function("!isMeasuring && !verdict.textContent.includes('yet')")
        return page.inner_text("#verdict")

    os.mkdir("in")
    losses = {"w": {"gray": True}, "x": {"size": 50}, "y": {"strip": True}}
    for name in ("a", *losses):
        Image.fromarray(PHOTO).save(f"in/{name}.jpg", comment="mine", quality=99)
    Path("in/z.mp4").write_text("a video")
    cli("archive", "in", "-o", "kept", "-q", 5)
    assert ("may be deleted" if is_served else "was in the archive") in verdict()
    os.remove("kept/z.mp4")
    for name, options in losses.items():
        imgpca.compress(f"in/{name}.jpg", f"kept/{name}.jpg.pca", **options)
    assert verdict() == "DO NOT DELETE the originals: 4 failed."
    names = ["w.jpg.pca", "x.jpg.pca", "y.jpg.pca", "z.mp4", "a.jpg.pca"]
    assert page.locator(".grid bdi").all_inner_texts() == names
    assert page.locator("small:has-text('fails')").count() == 4
    assert page.locator("#verdict").bounding_box()["y"] < 30


@pytest.mark.parametrize("name", ["a.txt", "new.txt"])
@pytest.mark.parametrize("has_measured", [False, True])
def test_the_verdict_is_of_the_folder_as_it_is_now(page, serving, cli, name, has_measured):
    os.mkdir("in")
    Image.fromarray(PHOTO).save("in/a.png")
    Path("in/a.txt").write_text("old")
    cli("archive", "in", "-o", "kept")
    page.goto(serving(server_of("kept", originals="in")).address)
    if has_measured:
        page.select_option("#order", "change")
        page.wait_for_selector("#verdict:has-text('may be deleted')")
    Path("in", name).write_text("changed")
    page.dispatch_event("body", "focus")
    page.select_option("#order", "change")
    page.wait_for_selector("#verdict.warning:has-text('DO NOT DELETE')")


def test_a_photo_that_was_stored_grey_is_measured_against_its_colours(photo):
    imgpca.compress(photo, "grey.pca", gray=True, lossless=True)
    [result] = imgpca.verify("grey.pca", originals=photo)
    grey = np.dstack([imgpca.read("grey.pca")] * 3)
    assert result.report.metrics.psnr == pytest.approx(psnr(PHOTO, grey))


def test_a_double_click_on_a_tile_only_opens_it(page, serving, archive):
    page.goto(serving(server_of("archive", originals="photos")).address)
    page.hover("[title='a.jpg.pca'] img")
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        opened(page, "a.jpg.pca")
    assert page.get_attribute("#divider", "aria-valuenow") == "50"
    assert page.evaluate("stage.isFitted")


def test_a_slow_click_opens_its_tile_while_the_pairs_are_measured(page, serving, archive):
    page.route("**/*.change", lambda _: None)
    page.goto(serving(server_of("archive", originals="photos")).address)
    page.select_option("#order", "change")
    page.click("[title='a.jpg.pca'] img", delay=900)
    assert page.inner_text("#name") == "a.jpg.pca"


def test_the_order_holds_while_a_picture_is_open(page, serving, archive):
    held = []
    page.route("**/*.change", lambda route: held.append(route))
    page.goto(serving(server_of("archive", originals="photos")).address)
    page.select_option("#order", "change")
    page.click(".grid a")
    assert page.inner_text("#place") == "1 of 6"
    page.unroute("**/*.change")
    page.wait_for_function("!isMeasuring")
    page.click("#next")
    assert page.inner_text("#place") == "2 of 6"


def test_a_pinch_that_starts_on_the_divider_zooms(page, serving, archive):
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(serving(server_of("archive", originals="photos")).address + "#picture=a.jpg.pca")
    opened(page, "a.jpg.pca")
    before = page.locator("#sheet").bounding_box()["width"]
    slide(page, [(400, 200), (350, 200), (300, 200)], [(500, 200), (550, 200), (600, 200)])
    assert page.locator("#sheet").bounding_box()["width"] > 2 * before
    assert page.get_attribute("#divider", "aria-valuenow") == "50"
