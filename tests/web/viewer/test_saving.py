"""What the viewer saves, in headless Chromium."""

import os
import re
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from tests.codec.damage import GOLDEN
from tests.samples import GREY, PHOTO, PROFILE, cube, psnr
from tests.web.viewer.albums import make_folder, opened, saved, server_of

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]

XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/">Beach</x:xmpmeta>'


@pytest.fixture
def folder():
    Path("in/Überall").mkdir(parents=True)
    exif = Image.Exif()
    exif.update({272: "One", 306: "2024:05:17 10:15:32"})
    exif.get_ifd(34853).update({1: "N", 2: (51.0, 30.0, 0.0)})
    Image.fromarray(PHOTO).save("in/a.jpg", exif=exif, xmp=XMP, icc_profile=PROFILE, dpi=(300, 150))
    imgpca.compress("in/a.jpg", "in/a.jpg.pca", k=30)
    imgpca.compress("in/a.jpg", "in/holiday.2019.pca", k=30, attrs={"day": 3})
    imgpca.compress(GREY.astype(np.uint16) * 16, "in/Überall/12-bit.pca", k=9)
    imgpca.compress(cube(), "in/Überall/cube.pca", k=2)
    Image.fromarray(PHOTO).save("in/scan.tif")


def show(page, name):
    page.goto(f"{page.url.partition('#')[0]}#picture={name}")
    opened(page, name)


def test_the_served_album_saves_what_decompress_writes(page, serving, folder):
    page.goto(serving(server_of("in")).address)
    for name, button, form in (
        ("a.jpg.pca", "#png", None),
        ("holiday.2019.pca", "#jpeg", "jpeg"),
        ("Überall/12-bit.pca", "#png", None),
        ("Überall/cube.pca", "#png", None),
    ):
        show(page, name)
        wanted = imgpca.decompress(f"in/{name}", format=form)
        assert saved(page, button) == wanted.name
        assert Path(wanted.name).read_bytes() == wanted.read_bytes()
        assert ("attrs" in page.inner_text("#saved-note")) == name.startswith("holiday")
        assert Path(saved(page, "#file")).read_bytes() == Path("in", name).read_bytes()
    assert page.inner_text("#png") == "TIFF"
    for name in ("a.jpg", "scan.tif"):
        show(page, name)
        assert page.locator("#saving button:visible").all_inner_texts() == ["File"]
        assert Path(saved(page, "#file")).read_bytes() == Path("in", name).read_bytes()


def test_an_album_from_disk_keeps_the_metadata_and_names_what_it_lacks(page, folder):
    page.goto(imgpca.album("in", "a.html", recursive=True, keep_metadata=True).resolve().as_uri())
    show(page, "a.jpg.pca")
    for button, name, least in (("#png", "a.jpg.png", np.inf), ("#jpeg", "a.jpg", 33)):
        assert saved(page, button) == name
        with Image.open(name) as image:
            assert psnr(np.asarray(image), imgpca.read("in/a.jpg.pca")) >= least
            assert (image.getexif()[272], image.getexif().get_ifd(34853)[1]) == ("One", "N")
            assert (image.info["xmp"], image.info["icc_profile"]) == (XMP, PROFILE)
            assert image.info["dpi"] == pytest.approx((300, 150), abs=0.02)
        assert page.inner_text("#saved-note") == ""
    show(page, "holiday.2019.pca")
    assert saved(page, "#jpeg") == "holiday.2019.jpg"
    assert "not kept: the attrs" in page.inner_text("#saved-note")
    show(page, "Überall/12-bit.pca")
    wanted = imgpca.read("in/Überall/12-bit.pca")
    assert_array_equal(imgpca.read(saved(page, "#png")), wanted, strict=True)
    show(page, "Überall/cube.pca")
    assert saved(page, "#png") == "cube-shown.png"
    assert "not kept: its values" in page.inner_text("#saved-note")
    show(page, "a.jpg")
    assert Path(saved(page, "#file")).read_bytes() == Path("in/a.jpg").read_bytes()
    show(page, "scan.tif")
    assert saved(page, "#file") == "scan.tif.png"
    assert "only a copy" in page.inner_text("#saved-note")


@pytest.mark.parametrize("is_served", [True, False])
def test_save_all_keeps_the_folders(page, serving, folder, is_served):
    shutil.copy(GOLDEN / "invalid/cut-short.pca", "in")
    if is_served:
        page.goto(serving(server_of("in", title="Summer")).address)
    else:
        page.goto(
            imgpca.album("in", "a.html", recursive=True, keep_metadata=True, title="Summer")
            .resolve()
            .as_uri()
        )
    assert saved(page, "#save-all") == "Summer.zip"
    with zipfile.ZipFile("Summer.zip") as pictures:
        assert pictures.testzip() is None
        last = ["holiday.2019.jpg", "scan.tif", "Überall/12-bit.png", "Überall/cube.tif"]
        if not is_served:
            last = ["holiday.2019.png", "scan.tif.png", last[2], "Überall/cube-shown.png"]
        assert pictures.namelist() == ["a.jpg", "a (2).jpg", *last]
        assert pictures.read("a.jpg") == Path("in/a.jpg").read_bytes()
        assert Image.open(pictures.open("a (2).jpg")).getexif()[272] == "One"
    report = page.inner_text("#report")
    assert "Saved 6 of 7" in report and "cut-short.pca: not saved" in report
    assert "holiday.2019.pca: not kept" in report

    page.select_option("#only", "Überall/")
    with zipfile.ZipFile(saved(page, "#save-files")) as files:
        assert {name: files.read(name) for name in files.namelist()} == {
            path.relative_to("in").as_posix(): path.read_bytes() for path in Path("in").glob("*/*")
        }


def test_a_zip_has_the_names_and_the_dates_of_its_files(page):
    imgpca.compress(PHOTO, "Köln.pca", k=2)
    os.utime("Köln.pca", (0, time.mktime((2019, 5, 4, 3, 2, 10, 0, 0, -1))))
    page.goto(imgpca.album("Köln.pca", "a.html").resolve().as_uri())
    [entry] = zipfile.ZipFile(saved(page, "#save-files")).infolist()
    assert (entry.filename, entry.date_time) == ("Köln.pca", (2019, 5, 4, 3, 2, 10))
    assert (entry.create_system, entry.external_attr >> 16) == (3, 0o100644)


def test_saving_shows_its_work_and_stops_at_once(page, serving):
    make_folder()
    page.goto(serving(server_of("in")).address)
    page.route(re.compile(r"\.(file|as-png)$"), lambda _: None)
    page.dblclick("#save-files")
    assert page.inner_text("#saved-count").startswith("0 of")
    page.click("#stop")
    page.wait_for_selector("#report:has-text('Stopped')")
    page.click("text=cube.pca")
    opened(page, "more/cube.pca")
    assert page.locator("#saving button:visible").all_inner_texts() == ["TIFF", ".pca"]
    page.goto(page.url.replace("more%2Fcube", "1"))
    opened(page, "1.pca")
    page.click("#png")
    assert page.inner_text("#saved-note") == "Saving…"
