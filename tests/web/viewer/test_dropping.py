"""The viewer that files are dropped on, opened from disk in headless Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import imgpca
from tests.codec.damage import GOLDEN
from tests.samples import PHOTO, encoded
from tests.web.viewer.albums import make_folder, opened, serving_files

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")]


def drop(page, *paths):
    """As a file manager does it."""
    screen = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(Path(p).resolve()) for p in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        screen.send("Input.dispatchDragEvent", {"type": kind, "x": 99, "y": 99, "data": data})


def test_files_and_folders_that_are_given_to_the_empty_viewer(page):
    make_folder()
    page.goto(imgpca.album([], "viewer.html").resolve().as_uri())
    page.set_input_files("#folder", "in")
    page.wait_for_selector("#folders h2")
    assert page.locator("#folders h2").all_inner_texts() == ["in", "in/more"]
    assert "checksum is wrong" in page.inner_text(".cause")
    page.evaluate(
        """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], "new.pca"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""",
        list((GOLDEN / "invalid/version-127.pca").read_bytes()),
    )
    opened(page, "new.pca")
    assert "upgrade imgpca" in page.inner_text("#note")


@pytest.mark.parametrize("is_on_disk", [True, False])
def test_a_dropped_folder_opens_and_a_drag_does_not_empty_it(page, serving, is_on_disk):
    make_folder()
    os.mkdir("empty")
    viewer = imgpca.album([], "viewer.html")
    page.goto(viewer.resolve().as_uri() if is_on_disk else f"{serving_files(serving)}/{viewer}")
    drop(page, "in")
    page.wait_for_selector("[title='deep.pca']")
    assert page.locator("#folders h2").all_inner_texts() == ["in", "in/more"]
    page.drag_and_drop("[title='1.pca'] img", "#drop")
    drop(page, "empty")
    page.wait_for_selector("text=That held no pictures")
    assert page.locator(".grid a").count() >= 6 - is_on_disk  # One name is not a safe one.


def test_each_fault_is_named_and_a_video_is_not_read(page):
    Image.fromarray(PHOTO).save("whole.jpg")
    Image.fromarray(PHOTO).save("scan.tif")
    Path("cut.jpg").write_bytes(Path("whole.jpg").read_bytes()[:2000])
    Path("notes.txt").write_text("no picture")
    shutil.copy(GOLDEN / "invalid/cut-short.pca", "damaged.pca")
    with open("video.mp4", "wb") as video:
        video.truncate(5_000_000_000)  # More than a page can hold. On disk it is a hole.
    causes = {
        "cut.jpg": "this JPEG is cut short",
        "damaged.pca": "--salvage",
        "scan.tif": "cannot read TIFF",
    }
    page.goto(imgpca.album([], "viewer.html").resolve().as_uri())
    drop(page, *causes, "notes.txt", "video.mp4")
    page.wait_for_selector("#report:has-text('2 files were left out')")
    drop(page, "notes.txt")
    page.wait_for_selector("text=That held no pictures")
    for name, cause in causes.items():
        assert cause in page.inner_text(f"[title='{name}'] .cause")
        page.click(f"[title='{name}']")
        opened(page, name)
        assert cause in page.inner_text("#note")
        page.go_back()


def test_pictures_are_known_by_content_and_the_rest_are_counted(page):
    os.mkdir("in")
    for name in ("a.jfif", "b.mpo", "c"):
        Image.fromarray(PHOTO).save(f"in/{name}", "JPEG")
    for name in ("film.mp4", "notes"):
        Path("in", name).write_text("no picture")
    page.goto(imgpca.album([], "viewer.html").resolve().as_uri())
    drop(page, "in")
    page.wait_for_selector("#report:has-text('2 files were left out')")
    assert page.locator(".grid bdi").all_inner_texts() == ["a.jfif", "b.mpo", "c"]


def test_two_files_of_one_name_are_two_pictures_and_accents_need_not_be_typed(page):
    name = "Köln " + "very " * 30 + "long.png"
    contents = (encoded(pixels, "PNG") for pixels in (PHOTO, PHOTO[:9, :9]))
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(imgpca.album([], "viewer.html").resolve().as_uri())
    page.set_input_files(
        "#files", [{"name": name, "mimeType": "image/png", "buffer": b} for b in contents]
    )
    page.fill("#search", "koln (2)")
    page.click(".grid a")
    opened(page, name.replace(".png", " (2).png"))
    assert page.evaluate("whole.naturalWidth") == 9
    assert page.locator(".top").bounding_box()["height"] < 70
