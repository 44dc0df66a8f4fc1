"""`archive` decides for each file, so that `verify` passes and `restore` gives the tree back."""

import json
import os
import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from imgpca.support import output
from tests.codec.test_mixed import PAGE
from tests.samples import GREY, PHOTO, TEXT, cube, psnr
from tests.systems import link_if_possible, needs_links, windows_lacks

LONG = "d" * 250 + ".png"
LOSSY = ["photo.jpg", "deep/motion.jpg"]
LOOK_LIKE_PHOTOS = ["photo.png", "clear.png", "no suffix"]
EXACT = [*LOOK_LIKE_PHOTOS, "text.bmp", "page.png", "stack.tif", "grey16.png", "map.tif"]
COPIED = {
    "table.npy": "NumPy",
    "film.gif": "GIF",
    "tail.png": "after the picture",
    "small.jpg": "gain little",
    "broken.png": "cannot be compressed",
    "q.jpg": "another file's",
    ".hidden.png": "hidden",
    LONG: "too long",
}


@pytest.fixture
def tree():
    for folder in ("in/deep/empty", "in/q.jpg.pca"):
        os.makedirs(folder)
    pictures = dict.fromkeys(["photo.png", "tail.png", ".hidden.png", LONG], PHOTO)
    pictures |= {"text.bmp": TEXT, "page.png": PAGE, "grey16.png": GREY * np.uint16(9)}
    pictures["clear.png"] = np.dstack([PHOTO, (GREY > 99) * np.uint8(255)])
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(f"in/{name}")
    for name, quality in (
        ("photo.jpg", 97),
        ("deep/motion.jpg", 99),
        ("small.jpg", 10),
        ("q.jpg", 97),
    ):
        Image.fromarray(PHOTO).save(f"in/{name}", quality=quality)
    for name in ("tail.png", "deep/motion.jpg"):
        with open(f"in/{name}", "ab") as file:
            file.write(b"Shelf 4, box 12")
    Image.fromarray(PHOTO).save("in/no suffix", "BMP")
    Image.fromarray(GREY).save("in/film.gif", save_all=True, append_images=[Image.fromarray(~GREY)])
    tifffile.imwrite("in/stack.tif", np.moveaxis(cube(bands=6), 2, 0))
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with rasterio.open("in/map.tif", "w", "GTiff", 128, 96, 3, dtype="uint8", **place) as file:
        file.write(np.moveaxis(PHOTO, 2, 0))
    np.save("in/table.npy", np.c_[1.6e9 + 60 * np.arange(200), 20 + np.sin(np.arange(200))])
    Path("in/broken.png").write_text("no")
    Path("in/notes.txt").write_text("no")
    Path("in/own.pca").write_bytes(imgpca.encode(GREY, k=2))
    for name, target in (("to-folder", "deep"), ("to-photo.png", "photo.png"), ("x.png", "gone")):
        link_if_possible(target, f"in/{name}")


def names(top):
    return {
        str(path.relative_to(top)): path.is_symlink() and os.readlink(path)
        for path in Path(top).rglob("*")
    }


def archived(**options):
    results = {
        each.input.relative_to("in").as_posix(): each
        for each in imgpca.archive_folder("in", "out", **options)
    }
    assert [each.error for each in imgpca.verify("out", originals="in") if each.error] == []
    return results


def changed(**options):
    return sorted(name for name, each in archived(**options).items() if each.status != "exists")


def test_each_file_is_kept_as_suits_it_and_comes_back(tree):
    results = archived()
    assert sorted(name for name in results if results[name].status == "ok") == sorted(LOSSY + EXACT)
    for name, reason in COPIED.items():
        assert reason in results[name].reason
    assert results["notes.txt"].reason is None
    assert {each.status for each in imgpca.restore_folder("out", "back")} == {"ok", "copied"}
    assert names("back") == names("in")
    for name in [*COPIED, "own.pca"]:
        assert Path("back", name).read_bytes() == Path("in", name).read_bytes()
    for name in EXACT:
        assert_array_equal(imgpca.read(f"back/{name}"), imgpca.read(f"in/{name}"))
    for name in LOSSY:
        assert 30 < psnr(imgpca.read(f"back/{name}"), imgpca.read(f"in/{name}")) < 50
        assert results[name].report.ratio >= 1.5
    assert Path("back/deep/motion.jpg").read_bytes().endswith(b"box 12")
    assert {each.status for each in imgpca.restore_folder("out", "back")} == {"exists"}


@pytest.mark.slow
@needs_links
def test_running_it_again_brings_it_up_to_date(tree):
    archived()
    assert changed() == []
    assert changed(quality=50) == sorted(LOSSY)
    for options in ({"quality": 60, "all_photos": True}, {"lossless": True}):
        assert changed(**options) == sorted(LOSSY + LOOK_LIKE_PHOTOS)
        assert changed(**options) == changed() == []
    assert (imgpca.info("out/photo.png.pca").max_error, Path("out/photo.jpg").exists()) == (0, True)
    shutil.copy("in/photo.png", "in/tail.png")
    shutil.copy("in/film.gif", "in/text.bmp")
    for name in ("to-folder", "x.png", "page.png", "notes.txt", "to-photo.png"):
        os.remove(f"in/{name}")
    os.symlink("q.jpg.pca", "in/to-folder")
    os.symlink("q.jpg", "in/notes.txt")
    shutil.copy("in/small.jpg", "in/to-photo.png")
    for name in ("x.png", "page.png"):
        os.mkdir(f"in/{name}")
        Path("in", name, "a.txt").write_text("new")
    archived()
    list(imgpca.restore_folder("out", "back"))
    shutil.rmtree("back/earlier versions")
    assert names("back") == names("in")
    assert not {"tail.png", "text.bmp.pca", "page.png.pca"} & set(os.listdir("out"))


@pytest.mark.slow
@windows_lacks("named pipes among its files")
def test_the_commands(cli, tree):
    [guess] = json.loads(cli("archive", "in", "-o", "out", "--dry-run", "--json").stdout)["results"]
    assert not Path("out").exists()
    said = cli("archive", "in", "-o", "out").stdout
    assert "10 compressed, 13 copied" in said
    assert "since it would gain little; such as in/small.jpg" in said
    assert "imgpca view out --originals in" in said
    real = sum(path.lstat().st_size for path in Path("out").rglob("*") if path.is_file())
    assert guess["bytes"] == pytest.approx(real, rel=0.2)  # It cannot foresee a clash of names.
    assert "10 restored" in cli("restore", "out", "-o", "back").stdout
    assert "apart" in cli("archive", "in", "-o", "in/deep/out", status=1).stderr
    os.mkfifo("in/pipe")
    assert "DO NOT DELETE" in cli("archive", "in", "-o", "out", status=1).stdout
    Path("out/photo.png.pca").write_bytes(b"\x89PCA and no more")
    assert "damaged" in cli("restore", "out", "-o", "again", status=1).stderr


@pytest.mark.slow
def test_verify_fails_lossy_measurements_until_they_are_archived_again(cli, tree):
    cli("compress", "in", "-r", "-o", "out", "-q", 75, status=1)
    listed = cli("verify", "out", "--originals", "in", status=1).stderr
    failed = {line.split(": ")[2] for line in listed.splitlines() if "with no bound" in line}
    assert failed == {f"in/{name}" for name in ("table.npy", "stack.tif", "grey16.png", "map.tif")}
    results = archived()
    assert results["photo.png"].status == "exists"
    assert results["stack.tif"].report.metrics.max_error == 0


@pytest.mark.slow
def test_extended_attributes_are_copied_or_named(tree):
    try:
        for name in ("photo.png", "notes.txt", "deep"):
            os.setxattr(f"in/{name}", "user.rating", b"5")
    except (OSError, AttributeError):
        pytest.skip("this disk has no extended attributes")
    archived()
    list(imgpca.restore_folder("out", "back"))
    assert {
        os.getxattr(f"back/{name}", "user.rating") for name in ("photo.png", "notes.txt", "deep")
    } == {b"5"}
    os.setxattr("in/notes.txt", "user.rating", b"1")
    [error] = [each.error for each in imgpca.verify("out", originals="in") if each.error]
    assert "user.rating" in error
    archived()


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_of_two_runs_that_want_one_name_one_fails(photo, monkeypatch, has_hard_links):
    def refuse(*_, **__):
        raise PermissionError

    def fsync_as_another_run_finishes(_):
        Path("photo.png.pca").write_text("the other's")

    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse)
    monkeypatch.setattr(output.os, "fsync", fsync_as_another_run_finishes)
    [result] = imgpca.compress_many(photo, None, k=2)
    assert result.status == "failed"
    Path("photo.png.pca").unlink()
    with pytest.raises(imgpca.OutputExistsError):
        imgpca.compress(photo, k=2)
    assert Path("photo.png.pca").read_text() == "the other's"


@pytest.mark.slow
def test_1100_nested_folders():
    os.mkdir("in")
    deepest = Path("in", *"d" * 1100)
    output.make_folder(deepest)
    Image.fromarray(PHOTO).save(deepest / "a.png")
    try:
        assert [each.status for each in archived().values()] == ["ok"]
    finally:  # pytest's own tidying would recurse.
        os.system("rm -rf in out")


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_files(monkeypatch):
    monkeypatch.setattr(sys, "intern", str)  # pathlib's, whose table is copied now and then.

    def peak(name, folders):
        for folder in range(folders):
            os.makedirs(f"{name}/{folder}")
            for number in range(100):
                Path(f"{name}/{folder}/{number}").touch()
        tracemalloc.start()
        with ThreadPoolExecutor(1) as pool:
            assert (
                sum(1 for _ in imgpca.archive_folder(name, f"{name}-out", executor=pool))
                == 100 * folders
            )
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak("warm", 1)
    assert peak("many", 50)[0] < 1.5 * peak("few", 10)[0]
