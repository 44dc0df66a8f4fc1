"""A mixed folder, there and back."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
import tifffile
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, psnr
from tests.systems import link_if_possible, native, needs_links


@pytest.fixture
def tree():
    for folder in ("in/deep/empty", "in/.hidden"):
        os.makedirs(folder)
    for name in ("a.jpg", "a.png", "deep/b.WEBP", "deep/c.tiff", "deep/d.avif", ".hidden/e.png"):
        Image.fromarray(PHOTO).save(
            f"in/{name}", quality=95
        ) if "tif" not in name else tifffile.imwrite(f"in/{name}", GREY)
    Image.fromarray(GREY).save("in/no suffix", "BMP")
    Image.fromarray(GREY).save("in/film.gif", save_all=True, append_images=[Image.fromarray(~GREY)])
    Path("in/broken.png").write_text("no")
    Path("in/run.sh").write_text("true")
    os.chmod("in/run.sh", 0o755)
    os.chmod("in/a.jpg", 0o600)
    link_if_possible("deep", "in/link")
    for number, path in enumerate(sorted(Path("in").rglob("*"))):
        os.utime(path, ns=(0, 10**18 + number * 1_234_567_891))


def listing(top):
    return {
        path.relative_to(top).as_posix(): (
            path.stat().st_mtime_ns,
            stat.S_IMODE(path.stat().st_mode),
        )
        for path in Path(top).rglob("*")
    }


def by_name(run):
    return {Path(result["input"]).name: result for result in json.loads(run.stdout)["results"]}


def test_an_archive_gives_back_names_dates_and_permissions(cli, tree):
    cli("archive", "in", "-o", "out")
    cli("restore", "out", "-o", "back")
    assert listing("back") == listing("in")
    assert Image.open("back/no suffix").format == "BMP"


def test_decompress_gives_back_each_format(cli, tree):
    cli("compress", "in", "-r", "-o", "out", status=1)
    cli("decompress", "out", "-r", "-o", "back", "--format", "original")
    for name, form in (("a.jpg", "JPEG"), ("deep/b.WEBP", "WEBP"), ("no suffix", "BMP")):
        assert Image.open(f"back/{name}").format == form
        assert listing("back")[name] == listing("in")[name]


def test_update_redoes_only_what_changed(tree):
    def run():
        results = imgpca.compress_many("in", "out", k=3, update=True)
        return [result.input.name for result in results if result.status == "ok"]

    run()
    Image.fromarray(GREY).save("in/a.png")
    os.utime("in/a.png", (0, 5))  # Even an older file is a change.
    assert run() == ["a.png"]
    assert imgpca.info("out/a.png.pca").bands == 1
    assert run() == []


@pytest.mark.parametrize("other", [["-q", 90], ["-q", 60, "--strip"], ["-q", 60, "--size", 50], []])
def test_an_output_is_done_only_with_the_same_options(cli, photo, other):
    def status(*options, **more):
        return by_name(cli("compress", ".", "-o", "out/", "--json", *options, **more))["photo.png"]

    assert status("-q", 60)["status"] == "ok"
    assert status("-q", 60)["status"] == "exists"
    assert "other options" in status(*other, status=1)["error"]
    assert status(*other, "--update")["status"] == "ok"
    assert status(*other)["status"] == "exists"


def test_the_summary_counts_files_with_warnings(cli, tree):
    Image.fromarray(PHOTO).convert("CMYK").save("ink.tif")
    assert "; 1 with warnings" in cli("compress", "ink.tif", "in/a.png", "-o", "out").stdout


def test_formats_and_quality(cli, photo):
    cli("compress", photo, "--lossless")
    for quality, folder in ((20, "low/"), (90, "high/")):
        cli("decompress", "photo.png.pca", "--format", "jpeg", "-q", quality, "-o", folder)
    low, high = (imgpca.read(f"{folder}/photo.png.jpg") for folder in ("low", "high"))
    assert psnr(PHOTO, low) + 5 < psnr(PHOTO, high)
    shutil.copy("photo.png.pca", "phone.heic.pca")
    [result] = by_name(
        cli("decompress", "phone.heic.pca", "--format", "original", "--json")
    ).values()
    assert result["output"] == "phone.heic.png"
    assert "HEIF cannot be written" in result["warnings"][0]


def test_compare_and_info_take_folders(cli, tree):
    cli("compress", "in", "-r", "-o", "out", "--psnr", 40, status=1)
    cli("decompress", "out", "-r", "-o", "back")
    assert len(by_name(cli("info", "out", "-r", "--json"))) == 6
    for folder, added in (("out", ".pca"), ("back", ".png")):
        found = by_name(cli("compare", "in", folder, "-r", "--json", status=1))
        assert "no partner" in found.pop("broken.png")["error"]
        assert "no partner" in found.pop("film.gif")["error"]
        assert found[f"a.jpg{added}"]["reference"] == native("in/a.jpg")
        assert len(found) == 6
        assert all((result["psnr"] or 99) >= 40 for result in found.values())


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=needs_links), os.link, None])
def test_another_input_is_never_overwritten(cli, photo, link):
    other = Path("other.png" if link else "photo.png.pca")
    Image.fromarray(GREY).save(other, "PNG")
    if link:
        link(other, "photo.png.pca")
    before = other.read_bytes()
    assert "is the input" in cli("compress", photo, other, "-k", 2, "--force", status=1).stderr
    assert other.read_bytes() == before


def test_force_still_replaces_a_runs_own_earlier_outputs(cli, photo):
    for k in (2, 3):
        cli("compress", ".", "-k", k, "--force")
    assert imgpca.info("photo.png.pca").k == 3
