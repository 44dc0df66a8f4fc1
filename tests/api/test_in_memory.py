"""Bytes and file objects, wherever a path is taken."""

import gzip
import io
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO


class Socket:
    """It only reads and writes, and a little at a time."""

    def __init__(self, data=b""):
        self.data, self.taken = data, 0

    def read(self, size):
        block = self.data[self.taken : self.taken + min(size, 1000)]
        self.taken += len(block)
        return block

    def write(self, data):
        self.data += data[:1000]
        return len(data[:1000])


def partway(data):
    file = io.BytesIO(b"preamble" + data)
    file.seek(8)
    return file


def saved(form, image=PHOTO, **options):
    if form == "pca":
        return imgpca.encode(image, k=3)
    file = io.BytesIO()
    if form == "npy":
        np.save(file, image)
    else:
        Image.fromarray(image).save(file, form, **options)
    return file.getvalue()


def unzipping(data):
    return gzip.open(io.BytesIO(gzip.compress(data)))


FORMATS = ["png", "jpeg", "tiff", "webp", "avif", "jpeg2000", "bmp", "gif", "ppm", "npy", "pca"]
HOLDERS = [bytes, bytearray, io.BytesIO, Socket, partway, unzipping]


@pytest.mark.parametrize("form", FORMATS)
def test_the_same_file_and_warnings_as_from_a_path(form):
    data = saved(form) + (b"" if form == "pca" else b"a tail")
    path = Path("a.jp2" if form == "jpeg2000" else f"a.{form}")
    path.write_bytes(data)

    def outcome(source):
        with warnings.catch_warnings(record=True, action="always") as said:
            file = imgpca.encode(source, k=2)
        return file, [str(each.message).removeprefix(f"{path}: ") for each in said]

    assert [outcome(hold(data)) for hold in HOLDERS] == [outcome(path)] * len(HOLDERS)


@pytest.mark.parametrize("hold", [bytes, Socket])
@pytest.mark.parametrize("form", ["png", "pca"])
def test_every_call_takes_them(form, hold):
    data = saved(form, PHOTO[:24, :32])
    pixels = imgpca.read(hold(data))
    assert np.array_equal(imgpca.read(hold(data), region=(1, 2, 9, 7)), pixels[2:7, 1:9])
    assert imgpca.compare(hold(data), pixels).mse == 0
    assert imgpca.decompose(pixels).reconstruct(2, image=hold(data)).shape == pixels.shape
    assert imgpca.decompose(hold(data)).rank == imgpca.decompose(pixels).rank
    assert imgpca.decompose_bands(hold(data)).scores.shape == pixels.shape
    assert imgpca.denoise(hold(data)).shape == pixels.shape
    assert imgpca.decompose_images([hold(data), ~pixels]).transform(hold(data)).shape[0] == 1
    assert imgpca.grid(hold(data), ks=2).axes and imgpca.explain(hold(data)).axes
    assert imgpca.animate(hold(data), "a.gif", ks=(1, 2)).exists()
    imgpca.gallery(hold(data), "site", ks=2)
    assert os.listdir("site/pages") == ["1-image-1"]


def test_a_low_quality_jpeg_is_capped_at_its_own_size():
    data = saved("jpeg", np.tile(PHOTO, (2, 2, 1)), quality=30)
    with pytest.warns(imgpca.ImgpcaWarning, match="within 90% of the JPEG"):
        assert len(imgpca.encode(io.BytesIO(data))) <= 0.9 * len(data)


def test_file_objects_as_outputs():
    output = Socket()
    report = imgpca.compress(saved("png"), output, lossless=True)
    assert (report.output, report.bytes, report.input_bytes) == (
        None,
        len(output.data),
        len(saved("png")),
    )
    assert imgpca.info(Socket(output.data)).max_error == 0
    assert np.array_equal(imgpca.decode(Socket(output.data)), PHOTO)
    for form, name in (("tiff", "TIFF"), ("JPG", "JPEG"), ("original", "PNG")):
        with warnings.catch_warnings(action="ignore"):
            assert imgpca.decompress(output.data, back := io.BytesIO(), format=form) is None
        assert Image.open(back).format == name
    assert np.array_equal(imgpca.read(imgpca.decompress(output.data, "x.png")), PHOTO)
    Path("a.pca").write_bytes(output.data)
    assert imgpca.decompress("a.pca", format="npy") == Path("a.npy")


def test_a_file_object_is_left_as_it_was_and_lends_its_name():
    Path("a.png").write_bytes(saved("png")[:500])
    with open("a.png", "rb") as file:
        with pytest.raises(imgpca.DamagedFileError, match=r"^a\.png: damaged PNG"):
            imgpca.read(file)
        assert file.tell() == 0
        with pytest.raises(imgpca.OutputError, match="never overwritten"):
            imgpca.compress(file, "a.png")


@pytest.mark.parametrize("form", FORMATS)
def test_a_stream_past_the_limit_is_refused_by_its_start(form):
    stream = Socket(saved(form) + bytes(3_000_000))
    for call in (imgpca.read, imgpca.encode):
        with pytest.raises(imgpca.LimitError, match="128×96 is over the limit"):
            call(stream, max_pixels=5000)
        assert stream.taken < 500_000
        stream.taken = 0


@pytest.mark.parametrize("form", ["png", "jpeg", "webp", "avif", "jpeg2000", "gif", "ppm", "tiff"])
def test_so_is_a_real_large_file(form):
    noise = np.random.default_rng(0).integers(0, 256, (900, 900, 3), np.uint8)
    if form == "tiff":  # Its directory comes first, as GDAL's does.
        tifffile.imwrite(file := io.BytesIO(), noise)
    stream = Socket(
        file.getvalue() if form == "tiff" else saved(form, noise, quality=100, speed=10)
    )
    with pytest.raises(imgpca.LimitError):
        imgpca.encode(stream, max_pixels=5000)
    assert stream.taken < 500_000 < len(stream.data)


def test_mistakes_are_named():
    data = imgpca.encode(GREY, k=1)
    (spent := io.BytesIO()).write(data)
    for call, error, message in (
        (lambda: imgpca.read(spent), imgpca.UnreadableFileError, "rewind it"),
        (lambda: imgpca.read(b""), imgpca.UnreadableFileError, "empty"),
        (lambda: imgpca.read(b"photo.png"), imgpca.UnreadableFileError, "not an image"),
        (lambda: imgpca.read(io.StringIO("a")), TypeError, "binary"),
        (lambda: imgpca.compress(GREY, io.StringIO()), TypeError, "binary"),
        (lambda: imgpca.decompress(data, io.BytesIO()), ValueError, "give a format"),
        (lambda: imgpca.decompress(data), ValueError, "name an output"),
        (lambda: imgpca.decompress(data, "a.png", format="jpeg"), ValueError, "does not suit"),
        (lambda: imgpca.compress_many(data, "out"), TypeError, "give paths"),
    ):
        with pytest.raises(error, match=message):
            call()
    assert os.listdir() == []
