"""Maker notes, thumbnails, Photoshop's notes, comments and densities."""

import struct
from pathlib import Path

import pytest
import tifffile
from PIL import Image

import imgpca
from imgpca.image.metadata import exif, ifd, photoshop
from imgpca.image.pillow import saved
from tests.samples import PHOTO, through

LENS = b"A lens of 35 mm\0"
ROW = struct.Struct("<HHII").pack


def camera_exif(orientation=1, thumbnail=b""):
    """The note's one value is found by an offset from the start of the block, as Canon's are."""
    first = b"\2\0" + ROW(274, 3, 1, orientation) + ROW(34665, 4, 1, 38) + struct.pack("<I", 90)
    details = b"\1\0" + ROW(37500, 7, 18 + len(LENS), 56) + bytes(4)
    note = b"\1\0" + ROW(0x95, 2, len(LENS), 74) + bytes(4) + LENS
    second = b"\2\0" + ROW(513, 4, 1, 120) + ROW(514, 4, 1, len(thumbnail)) + bytes(4)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + details + note + second + thumbnail


def lens_in(image):
    note = image.getexif().get_ifd(ifd.EXIF)[37500]
    length, start = struct.unpack_from("<II", note, 6)
    return image.info["exif"].removeprefix(exif.PREFIX)[start : start + length]


@pytest.mark.filterwarnings("ignore:.*is lossy")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif"])
def test_a_maker_note_still_reads(suffix):
    Image.fromarray(PHOTO).save("a.jpg", exif=camera_exif(), dpi=(300, 300))
    restored = through("a.jpg", f"b.{suffix}")
    assert lens_in(Image.open(restored)) == LENS
    assert lens_in(Image.open(through(restored, "c.png"))) == LENS
    assert Image.open("c.png").info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_a_maker_note_that_would_break_is_dropped_with_a_warning():
    Image.fromarray(PHOTO).save("a.jpg", exif=camera_exif())
    with pytest.warns(imgpca.ImgpcaWarning, match="maker note"):
        assert 37500 not in Image.open(through("a.jpg", "b.tif")).getexif().get_ifd(ifd.EXIF)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_thumbnail_goes_when_the_picture_is_turned(orientation):
    thumbnail = saved(Image.fromarray(PHOTO[::8, ::8]), "JPEG")
    Image.fromarray(PHOTO).save("a.jpg", exif=camera_exif(orientation, thumbnail))
    restored = Image.open(through("a.jpg", "b.png"))
    assert (thumbnail in restored.info["exif"]) == (orientation == 1)
    assert bool(restored.getexif().get_ifd(-1)) == (orientation == 1)
    assert lens_in(restored) == LENS


def test_a_tag_that_points_into_its_file_is_not_carried():
    tifffile.imwrite("a.tif", PHOTO, extratags=[(33560, "I", 1, 8, True)])
    with pytest.warns(imgpca.ImgpcaWarning, match="Olympus SIS"):
        assert 33560 not in Image.open(through("a.tif", "b.tif")).tag_v2


@pytest.mark.filterwarnings("ignore:.*is lossy")
def test_photoshops_copyright_flag_and_url():
    notes = {0x040A: b"\1", 0x040B: b"https://example.org/rights"}
    body = photoshop.PREFIX + b"".join(photoshop.resource(*note) for note in notes.items())
    segment = struct.pack(">HH", 0xFFED, len(body) + 2) + body
    Image.fromarray(PHOTO).save("a.jpg", extra=segment)
    for source in ("a.jpg", through("a.jpg", "b.png")):
        assert Image.open(through(source, "c.jpg")).info["photoshop"] == notes
    assert (
        Image.open(through("a.jpg", "b.tif")).get_photoshop_blocks()[0x040B]["data"]
        == notes[0x040B]
    )
    with pytest.warns(imgpca.ImgpcaWarning, match="Photoshop's notes"):
        through("a.jpg", "b.webp")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_comment_keeps_its_letters(encoding):
    Image.fromarray(PHOTO).save("a.jpg", comment="Café à Zürich".encode(encoding))
    assert Image.open(through("a.jpg", "b.png")).text["Comment"] == "Café à Zürich"


def test_exifs_density_overrules_jfifs():
    tags = Image.Exif()
    tags.update({282: 300, 283: 300, 296: 2})
    Image.fromarray(PHOTO).save("a.jpg", dpi=(72, 72), exif=tags)
    assert Image.open(through("a.jpg", "b.tif")).info["dpi"] == (300, 300)


@pytest.mark.parametrize("form", ["TGA", "PCX", "SGI", "DICOM"])
def test_other_formats_are_refused_by_name(form):
    is_dicom = form == "DICOM"
    data = b"II*\0".ljust(128, b"\0") + b"DICM" if is_dicom else saved(Image.fromarray(PHOTO), form)
    Path("picture").write_bytes(data)
    with pytest.raises(imgpca.UnsupportedFileError, match=form):
        imgpca.read("picture")
    [result] = imgpca.compress_many(".", "out")
    assert (result.status, result.unsupported_format) == ("skipped", form)


def test_a_file_that_grows_is_shown_the_way_out():
    Image.fromarray(PHOTO).save("a.jpg")
    with pytest.warns(imgpca.ImgpcaWarning, match="`archive` keeps"):
        imgpca.compress("a.jpg", max_error=0, effort=1)
