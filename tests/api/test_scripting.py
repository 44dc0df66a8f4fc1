"""SSIM, a cap, attrs, and what a script is told of arrays and formats."""

import gzip
import io
import json
import struct
import warnings
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from skimage.metrics import structural_similarity

import imgpca
from imgpca.codec.container.packing import deflate
from imgpca.codec.file.framing import pack, unpack
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, TEXT

ATTRS = {"units": "µm\x1b[2J<b>\udce9", "affine": [30, 0.1, 2**70], "more": {"a": None, "b": True}}


@pytest.mark.parametrize("wanted", [0.8, 0.95, 0.99])
@pytest.mark.parametrize("image", [CAMERA[:256], ASTRONAUT[:200, 100:356]], ids=["grey", "colour"])
def test_ssim_is_just_reached(image, wanted):
    found = structural_similarity(
        np.atleast_3d(image),
        np.atleast_3d(imgpca.decode(imgpca.encode(image, ssim=wanted))),
        gaussian_weights=True,
        use_sample_covariance=False,
        channel_axis=2,
    )
    assert wanted - 1e-6 <= found <= wanted + 0.003


@pytest.mark.parametrize(
    "image",
    [TEXT, GREY * np.uint16(9), np.where(np.eye(96, 128), np.nan, GREY), GREY * 0, GREY > 99],
    ids=["text", "deep", "gaps", "flat", "bool"],
)
@pytest.mark.parametrize("wanted", [0.97, 1])
def test_ssim_holds_for_any_image(image, wanted):
    assert imgpca.compress(image, "a.pca", ssim=wanted).metrics.ssim >= wanted


def test_a_cap_lowers_the_quality_only_if_it_must(cli, photo):
    plain = imgpca.encode(PHOTO, quality=70)
    assert imgpca.encode(PHOTO, quality=70, max_bytes=len(plain)) == plain
    assert imgpca.encode(PHOTO, quality=70, max_bytes=50_000) == plain
    cap = len(plain) // 2
    assert imgpca.encode(PHOTO, quality=70, max_bytes=cap) == imgpca.encode(PHOTO, max_bytes=cap)
    cli("compress", photo, "-q", "95", "--max-bytes", "1K", "-o", "a.pca")
    assert 900 < Path("a.pca").stat().st_size <= 1000


def test_lossless_is_a_keyword(photo):
    assert imgpca.encode(PHOTO, lossless=True) == imgpca.encode(PHOTO, max_error=0)
    [result] = imgpca.compress_many(photo, "out", lossless=True)
    assert result.report.metrics.max_error == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lossless": True, "quality": 5}, "not lossless=True and quality"),
        ({"lossless": True, "max_error": [0, 1, 0]}, "not lossless=True and max_error"),
        ({"ssim": 0.9, "max_bytes": 900}, "one target at a time"),
        ({"ssim": 95}, "ssim must be above 0 and up to 1"),
        ({"ssim": 0.9, "size": 10}, "no SSIM, which needs 11×11"),
        ({"attrs": [1]}, "must be a dict"),
        ({"attrs": {1: 2}}, "keys must be text"),
        ({"attrs": {"a": float("nan")}}, "cannot be stored as JSON"),
        ({"attrs": {"a": {2j}}}, "cannot be stored as JSON"),
        ({"attrs": {"a": "x" * 10**6}}, "over the limit of 1,000,000"),
        ({"attrs": {"a": json.loads("[" * 32 + "]" * 32)}}, "deeper than the limit of 32"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        imgpca.encode(PHOTO, **options)


def test_attrs_come_back_and_stay_text(cli):
    imgpca.compress(GREY, "a.pca", attrs=ATTRS | {"nm": np.float32([400, 410.5])}, max_bytes=900)
    wanted = ATTRS | {"nm": [400, 410.5]}
    facts = imgpca.info("a.pca")
    assert (facts.attrs, facts.bytes <= 900, len({facts, imgpca.info("a.pca")})) == (
        wanted,
        True,
        1,
    )
    assert json.loads(cli("info", "a.pca", "--json").stdout)["results"][0]["attrs"] == wanted
    assert "µm" in (printed := cli("info", "a.pca").stdout) and "\x1b" not in printed
    assert imgpca.info(imgpca.encode("a.pca", k=1)).attrs == wanted
    cli("compress", "a.pca", "--strip", "-o", "b.pca")
    assert imgpca.info("b.pca").attrs is None
    for suffix in ("png", "jpg", "tif", "npy"):
        assert "the attrs" in cli("decompress", "a.pca", "-o", f"a.{suffix}").stderr


@pytest.mark.parametrize(
    "text", [b"[1]", b"null", b"{", b"\xff", b"[" * 99_999, b'{"a":NaN}'], ids=range(6)
)
def test_damaged_attrs_cost_no_samples(text):
    data = pack(unpack(imgpca.encode(GREY, lossless=True)) | {ord("a"): deflate(text)})
    assert np.array_equal(imgpca.decode(data), GREY)
    with pytest.warns(imgpca.ImgpcaWarning, match="attrs are damaged"):
        assert imgpca.info(data).attrs is None


def test_channel_axis_overrules_the_guess():
    tensor = PHOTO[:20, :30].transpose(2, 0, 1)
    assert imgpca.info(imgpca.encode(tensor, k=1)).bands == 3
    assert imgpca.info(imgpca.encode(tensor, channel_axis=2, k=1)).bands == 30


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_scientific_formats_are_refused_by_name(cli):
    Path("in").mkdir()
    with rasterio.open("in/a.img", "w", "ENVI", 128, 96, 1, dtype="uint8") as file:
        file.write(GREY[None])
    nifti = struct.pack("<i340x4s", 348, b"n+1") + bytes(99)
    others = {
        "b.nii": nifti,
        "b.nii.gz": gzip.compress(nifti),
        "c.nii": struct.pack(">i8s", 540, b"n+2\0\r\n\x1a\n"),
        "d.fits.gz": gzip.compress(b"SIMPLE  =                    T"),
        "e.nc": b"CDF\x05" + bytes(40),
        "f.h5": b"\x89HDF\r\n\x1a\n",
    }
    for name, data in others.items():
        Path("in", name).write_bytes(data)
    kinds = ["ENVI", "ENVI", "NIfTI", "NIfTI", "NIfTI", "FITS", "NetCDF", "HDF5 or NetCDF"]
    printed = cli("compress", "in", "-o", "out").stdout
    for name, kind in zip(["a.img", "a.hdr", *others], kinds, strict=True):
        said = f'{name}: {kind} files are not supported; see "Other formats" in docs/science.md'
        assert said in printed
        with pytest.raises(imgpca.UnsupportedFileError, match=said):
            imgpca.encode(f"in/{name}")
        with pytest.raises(imgpca.UnsupportedFileError, match=said):
            imgpca.explain(f"in/{name}")
        with open(f"in/{name}", "rb") as file, pytest.raises(imgpca.ImgpcaError, match=said):
            imgpca.encode(file)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"psnr": 40},
        {"ssim": 0.9},
        {"max_bytes": 9000},
        {"max_error": 1},
        {"relative_error": 0.01},
        {"k": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i8", "u8"])
def test_extreme_values_leak_no_warning_of_numpys(dtype, options):
    ends = (np.finfo if dtype[0] == "f" else np.iinfo)(dtype)
    choices = np.array([ends.min, ends.max, 0, 1], dtype)
    for count in (2, 4):
        image = np.random.default_rng(0).choice(choices[:count], (16, 16, 2))
        for each in (
            image,
            np.where(np.eye(16, dtype=bool)[:, :, None], image, GREY[:16, :16, None]),
        ):
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                try:
                    assert imgpca.compress(each, io.BytesIO(), **options).bytes > 0
                except imgpca.SampleError as error:
                    assert "scale" in str(error)


def png_with(*chunks):
    from PIL.PngImagePlugin import PngInfo

    info = PngInfo()
    for chunk in chunks:
        info.add(*chunk)
    Image.fromarray(PHOTO).save(file := io.BytesIO(), "PNG", pnginfo=info)
    return file.getvalue()


def test_srgb_outranks_gamma():
    linear, srgb = (b"gAMA", (100_000).to_bytes(4)), (b"sRGB", b"\0")
    plain, both, alone = (
        imgpca.decode(imgpca.encode(png_with(*each))) for each in ([], [srgb, linear], [linear])
    )
    assert np.array_equal(both, plain) and not np.array_equal(alone, plain)


def test_a_narrow_range_is_not_lost_unsaid():
    data = imgpca.encode(png_with((b"cICP", bytes([9, 16, 0, 0]))))
    with pytest.warns(imgpca.ImgpcaWarning) as said:
        imgpca.decompress(data, "a.avif")
    assert any("range is narrow" in str(each.message) for each in said)
    with warnings.catch_warnings(action="error"):
        assert bytes([9, 16, 0, 0]) in imgpca.decompress(data, "a.png").read_bytes()
