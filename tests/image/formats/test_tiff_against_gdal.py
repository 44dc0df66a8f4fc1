"""Lossless round trips over GDAL's creation options, with GDAL as the reader of both ends."""

import itertools
import struct
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from imgpca.image.formats.tiff import strips
from tests.samples import GREY, PHOTO, TEXT, psnr, through

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_600_000)}
SAMPLES = [
    *(("uint8" if bits <= 8 else "uint16", bits) for bits in range(1, 17)),
    *((name, None) for name in ("int8", "int16", "uint32", "int32", "int64", "float32", "float64")),
    ("float32", 16),
]
OPTIONS = {
    "endianness": ["little", "big"],
    "count": [1, 2, 3],
    "interleave": ["pixel", "band"],
    "tiled": [False, True],
    "compress": [None, "lzw", "deflate", "packbits", "zstd", "lzma", "lerc", "lerc_deflate"],
    "predictor": [1, 2],
    "sparse_ok": [False, True],
    "gaps": [None, "lowest", "highest", "nan"],
    "photometric": ["minisblack", "miniswhite", "rgb"],
}


def every_combination():
    return [
        dict(zip(OPTIONS, values, strict=True)) for values in itertools.product(*OPTIONS.values())
    ]


def write_with_gdal(dtype, bits, *, count=1, gaps=None, predictor=1, **options):
    is_float = np.dtype(dtype).kind == "f"
    limits = np.finfo("f2" if bits == 16 else dtype) if is_float else np.iinfo(dtype)
    highest = 2**bits - 1 if bits and not is_float else limits.max
    shares = np.moveaxis(PHOTO[:40, :37, :count], 2, 0) / 255
    samples = (shares * min(highest, 60000)).astype(dtype)
    nodata = {"lowest": limits.min, "highest": highest, "nan": np.nan if is_float else 0}.get(gaps)
    if nodata is not None and dtype == "int64":
        nodata = -9999  # rasterio passes it as a float.
    samples[:, :16] = nodata or 0  # Whole strips and tiles, which a sparse file leaves out.
    samples[0, 20:24, 3:9] = nodata or 0
    if bits not in (None, 8 * samples.itemsize):
        options["nbits"] = bits
        options["compress"] = (
            "lzw" if "lerc" in str(options.get("compress")) else options.get("compress")
        )
    elif options.get("compress") in ("lzw", "deflate", "zstd"):
        options["predictor"] = (
            3 if is_float and predictor == 2 and options.get("endianness") != "big" else predictor
        )
    if dtype == "int64" and "lerc" in str(options.get("compress")):
        options["compress"] = None
    if options.get("photometric") == "rgb" and count != 3:
        options["photometric"] = "minisblack"
    nodata = None if nodata is None else float(nodata)
    options |= PLACE | {"blockxsize": 16, "blockysize": 16, "nodata": nodata, "dtype": dtype}
    with rasterio.open("a.tif", "w", "GTiff", 37, 40, count, **options) as file:
        file.write(samples)


def assert_same_in_gdal(first, second):
    with rasterio.open(first) as one, rasterio.open(second) as other:
        assert_array_equal(other.read(), one.read(), strict=True)
        assert_array_equal(other.read_masks(), one.read_masks())
        assert (other.crs, other.transform) == (one.crs, one.transform)


@pytest.mark.parametrize(("dtype", "bits"), SAMPLES)
def test_round_trips(dtype, bits):
    """A seeded draw from the whole product of the options."""
    random = np.random.default_rng(SAMPLES.index((dtype, bits)))
    for options in random.choice(every_combination(), 12):
        write_with_gdal(dtype, bits, **options)
        assert_same_in_gdal("a.tif", through("a.tif", "b.tif"))


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("float32", {"gaps": "nan", "compress": "lerc"}),
        ("float32", {"gaps": "nan", "compress": "lerc", "count": 3, "interleave": "pixel"}),
        ("float32", {"gaps": "lowest", "sparse_ok": True, "tiled": True}),
        ("uint8", {"gaps": "lowest", "photometric": "miniswhite"}),
        ("uint16", {"gaps": "highest", "photometric": "miniswhite"}),
    ],
)
def test_gaps_stay_where_gdal_sees_them_under_a_bound(dtype, options):
    write_with_gdal(dtype, None, **options)
    with (
        rasterio.open("a.tif") as one,
        rasterio.open(through("a.tif", "b.tif", max_error=2)) as other,
    ):
        assert not one.read_masks().all()
        assert_array_equal(other.read_masks(), one.read_masks())


def test_alpha_that_lerc_keeps_as_a_mask():
    samples = np.moveaxis(np.dstack([PHOTO, (GREY > 90) * np.uint8(255)]), 2, 0)
    options = {"dtype": "uint8", "compress": "lerc", "photometric": "rgb", "alpha": "yes", **PLACE}
    with rasterio.open("a.tif", "w", "GTiff", 128, 96, 4, **options) as file:
        file.write(samples)
    assert_same_in_gdal("a.tif", through("a.tif", "b.tif"))


def test_a_scan_is_restored_as_small_as_it_was():
    Image.fromarray(TEXT).convert("1", dither=0).save("a.tif", compression="group4")
    restored = through("a.tif", "b.tif")
    assert_array_equal(Image.open(restored), Image.open("a.tif"))
    assert restored.stat().st_size <= 1.2 * Path("a.tif").stat().st_size


def test_a_tiff_that_reads_back_wrongly_never_gets_its_name(monkeypatch):
    write_with_gdal("uint16", 12)
    packed = strips._packed
    monkeypatch.setattr(strips, "_packed", lambda samples, bits: packed(samples // 2, bits))
    with pytest.raises(imgpca.OutputError, match="read back"):
        through("a.tif", "b.tif")
    assert not Path("b.tif").exists()


def test_an_orientation_of_one_byte():
    tifffile.imwrite("a.tif", GREY, extratags=[(274, "B", 1, 6, True)])
    assert_array_equal(imgpca.read("a.tif"), np.rot90(GREY, -1))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({259: 6}, "old-style JPEG"), ({262: 6, 257: 192, 278: 192}, "subsampled")],
)
def test_rare_kinds_are_refused_with_their_cause(changes, cause):
    """The second holds half the samples that its size implies, as a subsampled file does."""
    tifffile.imwrite("a.tif", PHOTO, compression="lzw", metadata=None, byteorder="<")
    data = bytearray(Path("a.tif").read_bytes())
    with tifffile.TiffFile("a.tif") as tiff:
        for tag, value in changes.items():
            struct.pack_into("<H", data, tiff.pages[0].tags[tag].valueoffset, value)
    Path("a.tif").write_bytes(data)
    with pytest.raises(imgpca.UnsupportedFileError, match=cause):
        imgpca.read("a.tif")


def test_a_palette_and_its_nodata():
    Image.fromarray(PHOTO).quantize(16).save("classes.png")
    with rasterio.open(through("classes.png", "b.tif", max_error=0, nodata=0)) as file:
        assert_array_equal(file.read(1), Image.open("classes.png"))
        assert file.nodata == 0
    with pytest.warns(imgpca.ImgpcaWarning, match="palette"):
        imgpca.encode("classes.png", quality=50, nodata=int(imgpca.read("classes.png")[0, 0, 0]))


def scene(bands, **tags):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with rasterio.open("a.tif", "w", "GTiff", 128, 96, len(bands), dtype="uint8", **place) as file:
        file.write(bands)
        file.update_tags(1, **tags)


def test_a_crop_moves_the_map_position_and_drops_the_statistics():
    scene(GREY[None], STATISTICS_MEAN="99", units="metres")
    imgpca.compress("a.tif", "a.pca", max_error=0)
    with tifffile.TiffFile(imgpca.decompress("a.pca", "b.tif", region=(20, 10, 60, 50))) as file:
        assert file.pages[0].tags[33922].value == (0, 0, 0, 500_200, 3_999_900, 0)
    with rasterio.open("b.tif") as file:
        assert file.tags(1) == {"units": "metres"}


def test_a_fourth_band_that_gdal_calls_alpha_erases_no_colour():
    infrared = (GREY * 1.5 - 110).clip(0, 255).astype(np.uint8)
    scene(np.array([*np.moveaxis(PHOTO, 2, 0), infrared]))
    back = imgpca.decode(imgpca.encode("a.tif", quality=75))
    assert psnr(PHOTO[infrared == 0], back[infrared == 0, :3]) > 35
