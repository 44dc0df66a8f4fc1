"""Which files an archive codes again, and that other programs see the same in what it restores."""

import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from imagecodecs import jpeg8_encode
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin

import imgpca
from imgpca.image.formats import png
from imgpca.image.metadata.boxes import box
from tests.codec.damage import GOLDEN
from tests.samples import GREY, PHOTO, TEXT, encoded, psnr
from tests.systems import native

JPEG = encoded(PHOTO, "JPEG", quality=97, subsampling=0)
MANIFEST = b"JP\0\1\0\0\0\1" + box(b"jumb", box(b"jumd", b"c2pa" + bytes(12) + b"\3c2pa\0"))


def exif(**tags):
    found = Image.Exif()
    found.update({getattr(Image.ExifTags.Base, name): value for name, value in tags.items()})
    return found


def kept_as(files, **options):
    """How the first of them is kept."""
    os.makedirs("in", exist_ok=True)
    for name, data in files.items():
        Path("in", name).write_bytes(data)
    results = {each.input.name: each for each in imgpca.archive_folder("in", "out", **options)}
    assert [each.error for each in imgpca.verify("out", originals="in") if each.error] == []
    list(imgpca.restore_folder("out", "back"))
    result = results[next(iter(files))]
    return result.reason or ("lossy" if imgpca.info(result.output).max_error is None else "exact")


def tiff(pixels, **options):
    tifffile.imwrite("made.tif", pixels, **options)
    return Path("made.tif").read_bytes()


def zeroed_header(jpeg):
    scan = jpeg.index(b"\xff\xda")
    end = scan + 2 + int.from_bytes(jpeg[scan + 2 : scan + 4])
    return jpeg[: end - 3] + bytes(3) + jpeg[end:]


FILES = {
    "a.jpg": (lambda: JPEG, "lossy", "lossy"),
    "camera.png": (lambda: encoded(PHOTO, "PNG", exif=exif(Model="X1")), "exact", "lossy"),
    "camera.tif": (lambda: encoded(PHOTO, "TIFF", exif=exif(Make="X")), "exact", "lossy"),
    "a.png": (lambda: encoded(PHOTO, "PNG"), "exact", "lossy"),
    "a.ppm": (lambda: encoded(PHOTO, "PPM"), "exact", "lossy"),
    "text.png": (lambda: encoded(TEXT, "PNG"), "exact", "exact"),
    "scan.png": (
        lambda: encoded(np.tile(TEXT[..., 0] > 99, (2, 2)), "PNG", compress_level=1),
        "exact",
        "exact",
    ),
    "counts.tif": (lambda: tiff(PHOTO * np.uint16(3), photometric="rgb"), "exact", "exact"),
    "a.webp": (lambda: encoded(PHOTO, "WEBP", quality=100), "WebP", "WebP"),
    "a.avif": (lambda: encoded(PHOTO, "AVIF", quality=100), "AVIF", "AVIF"),
    "a.jp2": (lambda: encoded(PHOTO, "JPEG2000"), "JPEG 2000", "JPEG 2000"),
    "jpeg.tif": (lambda: tiff(PHOTO, compression="jpeg"), "lossy coding", "lossy coding"),
    "corrupt.jpg": (lambda: JPEG[:-2] + b"never decoded" * 99 + JPEG[-2:], "damaged", "damaged"),
    "zeroed-end.jpg": (lambda: JPEG[:-900] + bytes(898) + JPEG[-2:], "damaged", "damaged"),
    "quirk-and-damage.jpg": (lambda: zeroed_header(JPEG[:-900] + JPEG[-2:]), "damaged", "damaged"),
    "zeroed-header.jpg": (lambda: zeroed_header(JPEG), "lossy", "lossy"),
    "padded.jpg": (lambda: JPEG[:-2] + bytes(99) + JPEG[-2:], "lossy", "lossy"),
    "odd-version.jpg": (lambda: JPEG.replace(b"JFIF\0\1\1", b"JFIF\0\7\0"), "lossy", "lossy"),
    "tall-sampling.jpg": (
        lambda: jpeg8_encode(PHOTO, 98, subsampling="411").replace(b"\3\1\x41\0", b"\3\1\x14\0", 1),
        "lossy",
        "lossy",
    ),
    "lossless.jpg": (lambda: jpeg8_encode(GREY, lossless=True), "exact samples", "lossy"),
    "unsigned.jpg": (lambda: JPEG[:2] + b"\xff\xeb\0\x0aQUJDc2pa" + JPEG[2:], "lossy", "lossy"),
    "signed.jpg": (
        lambda: JPEG[:2] + struct.pack(">HH", 0xFFEB, len(MANIFEST) + 2) + MANIFEST + JPEG[2:],
        "signed",
        "signed",
    ),
    "keyed.png": (lambda: encoded(PHOTO, "PNG", transparency=(0, 0, 0)), "its mode", "its mode"),
}


@pytest.mark.parametrize("name", FILES)
def test_the_table(name):
    make, by_default, with_all_photos = FILES[name]
    assert by_default in kept_as({name: make()})
    assert by_default in kept_as({name: make()}, quality=75)
    assert with_all_photos in kept_as({name: make()}, all_photos=True)


def test_a_lossy_png_that_was_asked_for_stays_until_another_quality_is():
    files = {"a.png": encoded(PHOTO, "PNG")}
    assert kept_as(files, all_photos=True, quality=60) == "lossy"
    assert kept_as(files) == kept_as(files, quality=60) == "lossy"
    assert not Path("out/earlier versions").exists()
    assert kept_as(files, quality=90) == "exact"


def test_a_png_that_compress_made_lossy_was_asked_for(cli, photo):
    cli("compress", photo, "-o", "a.pca", "-q", 75)
    cli("verify", "a.pca", "--originals", photo)


@pytest.mark.parametrize(
    "sidecar", ["a.JGW", "a.jpgw", "a.Wld", "a.tab", "a.JPG.aux.xml", "a.JPG.sig"]
)
def test_a_sidecar_keeps_a_file_from_changing_even_if_it_comes_later(sidecar):
    assert kept_as({"a.JPG": JPEG}) == "lossy"
    kept_as({"a.JPG": JPEG, sidecar: b"1"})
    assert Path("out/a.JPG").read_bytes() == JPEG


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_a_file_is_restored_as_it_was_stored(name, orientation):
    if name == "a.tif":
        tags = {"extratags": [(274, "H", 1, orientation)], "resolution": (2, 3)}
        assert kept_as({name: tiff(GREY * np.uint16(200), **tags)}) == "exact"
        with tifffile.TiffFile("back/a.tif") as back:
            assert_array_equal(back.asarray(), GREY * np.uint16(200))
            assert (back.pages[0].tags[274].value, back.pages[0].resolution) == (
                orientation,
                (2, 3),
            )
    else:
        form = {"a.jpg": "JPEG", "a.png": "PNG"}[name]
        data = encoded(PHOTO, form, quality=97, exif=exif(Orientation=orientation))
        assert kept_as({name: data}) in ("lossy", "exact")
        back = Image.open(f"back/{name}")
        assert back.getexif()[274] == orientation
        assert psnr(np.asarray(back), PHOTO) > 30
    assert imgpca.compare(f"out/{name}.pca", f"in/{name}").psnr > 30


def test_what_our_reader_drops_from_both_files_is_seen_from_outside(monkeypatch):
    notes = PngImagePlugin.PngInfo()
    notes.add(b"prVt", b"the only copy")
    monkeypatch.setattr(png, "_carry", lambda *_: True)
    assert "chunk prVt" in kept_as({"a.png": encoded(PHOTO, "PNG", pnginfo=notes)})


@pytest.mark.parametrize("name", ["archive-1.3", "mirror-1.3"])
def test_a_released_archive_restores_and_is_mended_by_archiving_again(cli, name):
    shutil.copytree(GOLDEN / "archives" / name, "out")
    shutil.copytree(GOLDEN / "archives/originals", "in")
    cli("restore", "out", "-o", "back")
    names = {path.relative_to("in") for path in Path("in").rglob("*")}
    assert {path.relative_to("back") for path in Path("back").rglob("*")} == names
    for each in names - {Path("deep")}:
        if Path("out", each).exists():
            assert Path("back", each).read_bytes() == Path("in", each).read_bytes()
        else:
            assert imgpca.compare(f"out/{each}.pca", f"back/{each}").psnr > 35
            assert imgpca.compare(f"in/{each}", f"back/{each}").psnr > 28
    assert native("in/counts.tif") in cli("verify", "out", "--originals", "in", status=1).stderr
    cli("archive", "in", "-o", "out")
    assert_array_equal(imgpca.read("out/counts.tif.pca"), tifffile.imread("in/counts.tif"))
    if name.startswith("archive"):
        assert_array_equal(imgpca.read("out/deep/photo.png.pca"), imgpca.read("in/deep/photo.png"))
    photo = "sideways.jpg.pca"
    assert Path("out", photo).read_bytes() == (GOLDEN / "archives" / name / photo).read_bytes()


def test_a_scan_that_was_made_lossy_unasked_fails_until_it_is_archived_again(cli):
    shutil.copytree(GOLDEN / "archives/scans-2.0", "out")
    shutil.copytree(GOLDEN / "archives/scans", "in")
    said = cli("verify", "out", "--originals", "in", status=1).stderr
    assert said.count("archive it again") == 1 and "scan.tif" in said
    assert "1 compressed, 0 copied, 1 up to date" in cli("archive", "in", "-o", "out").stdout
    assert_array_equal(imgpca.read("out/scan.tif.pca"), tifffile.imread("in/scan.tif"))
