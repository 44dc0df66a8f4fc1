import errno
import os
import pickle
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, cube, psnr
from tests.systems import needs_links


@pytest.mark.parametrize("target", [{}, {"k": 8}])
def test_a_report_is_of_the_real_file(photo, target):
    report = imgpca.compress(photo, **target)
    assert report.output == Path("photo.png.pca")
    assert report.bytes == report.output.stat().st_size == imgpca.info(report.output).bytes
    assert report.ratio == photo.stat().st_size / report.bytes
    assert report.bits_per_pixel == 8 * report.bytes / GREY.size
    assert report.method == ("top-k" if target else "blocks")
    restored = np.asarray(Image.open(imgpca.decompress(report.output, "back.png")))
    assert report.metrics.psnr == pytest.approx(psnr(PHOTO, restored))


def test_info_gives_the_bands_and_their_components():
    facts = imgpca.info(imgpca.encode(cube(), max_error=8))
    assert (facts.shape, facts.bands, facts.dtype, facts.max_error) == (
        (24, 28, 40),
        40,
        "uint16",
        8,
    )
    assert 1 <= facts.components < 10
    assert 0.99 < facts.variance_kept < 1


def test_says_when_the_file_grows():
    Image.fromarray(PHOTO).save("a.jpg", quality=10)
    with pytest.warns(imgpca.ImgpcaWarning, match="larger than its input"):
        assert imgpca.compress("a.jpg", k=90).ratio < 1


@pytest.mark.parametrize(
    ("name", "image", "restored"),
    [
        ("a.png.pca", PHOTO, "a.png"),
        ("a.jpg.pca", PHOTO, "a.jpg.png"),
        ("a.pca", GREY / 255, "a.tif"),
    ],
)
def test_default_names(name, image, restored):
    imgpca.compress(image, name, k=3)
    assert imgpca.decompress(name) == Path(restored)


def test_nothing_is_replaced_unasked(photo):
    imgpca.compress(photo, k=3)
    with pytest.raises(imgpca.OutputExistsError):
        imgpca.compress(photo, k=3)
    with pytest.raises(imgpca.OutputExistsError):
        imgpca.decompress("photo.png.pca")


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=needs_links), os.link])
def test_the_input_is_not_overwritten_through_a_link(photo, link):
    before = photo.read_bytes()
    link(photo, "link.pca")
    with pytest.raises(imgpca.OutputError, match="is the input"):
        imgpca.compress(photo, "link.pca", k=3, force=True)
    assert photo.read_bytes() == before


def test_a_full_disk_harms_nothing(photo, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("a.pca").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(imgpca.OutputError, match=r"a\.pca: cannot be written: No space"):
        imgpca.compress(photo, "a.pca", k=3)
    assert Path("a.pca").read_bytes() == b"earlier"
    assert sorted(os.listdir()) == ["a.pca", "photo.png"]


def test_outputs_have_ordinary_permissions(photo):
    output = imgpca.compress(photo, k=3).output
    assert stat.S_IMODE(output.stat().st_mode) == stat.S_IMODE(photo.stat().st_mode)


@pytest.mark.parametrize(
    ("target", "error", "words"),
    [
        ({"k": 5, "psnr": 30}, ValueError, "one target at a time, not k=5 and psnr=30"),
        ({"k": 0}, ValueError, "at least 1"),
        ({"variance": 95}, ValueError, "like 0.95"),
        ({"quality": 101}, ValueError, "1 to 100"),
        ({"psnr": float("nan")}, ValueError, "finite"),
        ({"max_error": -1}, ValueError, "from 0 up"),
        ({"max_bytes": "40K"}, TypeError, "whole number"),
        ({"effort": 4}, ValueError, "1, 2 or 3"),
    ],
)
def test_refuses_wrong_targets(target, error, words):
    with pytest.raises(error, match=words):
        imgpca.compress(PHOTO, "a.pca", **target)
    assert os.listdir() == []


def test_an_error_has_its_path_and_its_cause_apart(photo):
    with pytest.raises(imgpca.LimitError) as refusal:
        imgpca.read(photo, max_pixels=9)
    for error in (refusal.value, pickle.loads(pickle.dumps(refusal.value))):
        assert (error.path, error.cause[:6]) == (photo, "128×96")
        assert str(error) == f"photo.png: {error.cause}"


def test_the_library_names_the_keyword_and_the_command_line_the_flag(cli, photo):
    assert cli("compress", photo, "--max-pixels", 9, status=1).stderr.endswith(
        "with --max-pixels\n"
    )
    assert "--max-bytes must be" in cli("compress", photo, "--max-bytes", 0, status=2).stderr
    with pytest.raises(imgpca.LimitError, match=r"with max_pixels$"):
        imgpca.encode(photo, max_pixels=9)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_pca_file_never_gets_another_formats_name(cli, photo):
    cli("compress", photo, "-o", "x.avif", status=1)
    with pytest.raises(imgpca.OutputError, match="AVIF"):
        imgpca.compress(photo, "x.AVIF")
    assert not list(Path().glob("x.*"))


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_an_original_is_replaced_by_its_copy_only_by_force(photo):
    before = Path(photo).read_bytes()
    file = imgpca.compress(photo, k=3).output
    with pytest.raises(imgpca.OutputExistsError, match="made from"):
        imgpca.decompress(file, photo)
    assert Path(photo).read_bytes() == before
    for force in (True, None):
        imgpca.decompress(file, photo, force=force)
