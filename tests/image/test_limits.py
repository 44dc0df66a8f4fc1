import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgpca
from tests.samples import CROP, PHOTO


def png_that_claims(width, height):
    Image.fromarray(PHOTO).save("a.png")
    data = bytearray(Path("a.png").read_bytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("a.png").write_bytes(data)
    return "a.png"


def sparse_tiff(*shape):
    tifffile.imwrite("a.tif", shape=shape, dtype="u1", photometric="minisblack")
    return "a.tif"


def sparse_npy(*shape):
    np.lib.format.open_memmap("a.npy", "w+", "u1", shape)
    return "a.npy"


@pytest.mark.parametrize(
    ("make", "size", "target", "words"),
    [
        (png_that_claims, (14_000, 14_000), {}, "178,956,970 pixels; raise it with max_pixels"),
        (png_that_claims, (9000, 9000), {"k": 5}, "8,192 pixels on the shorter side; shrink"),
        (sparse_tiff, (11, 10_000, 10_000), {}, "1,000,000,000 samples; raise it"),
        (sparse_npy, (14_000, 14_000), {}, "178,956,970 pixels"),
        (sparse_npy, (5, 5, 20_000), {}, "16,384; split the stack"),
    ],
)
def test_refuses_from_the_header_alone(make, size, target, words):
    path = make(*size)
    tracemalloc.start()
    try:
        with pytest.raises(imgpca.LimitError, match=words):
            imgpca.encode(path, **target)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".gif", ".webp", ".tif", ".bmp"])
def test_max_pixels_rules_and_pillows_own_limit_does_not(suffix, monkeypatch):
    Image.fromarray(PHOTO).save(f"a{suffix}")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert imgpca.read(f"a{suffix}", max_pixels=96 * 128).shape == PHOTO.shape
    with pytest.raises(imgpca.LimitError):
        imgpca.read(f"a{suffix}", max_pixels=96 * 128 - 1)
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_too_many_attrs_are_refused_before_they_are_looked_at():
    with pytest.raises(ValueError, match="more items"):
        imgpca.encode(CROP, attrs={"all": np.broadcast_to(0, 10**10)})
