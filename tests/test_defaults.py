"""Someone who takes the defaults, and reads no warning, gets right results."""

import io
import struct
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

import imgpca
from imgpca.image.metadata import chunks, profiles
from tests.samples import ASTRONAUT, encoded

SMALL = ASTRONAUT[100:164, 180:276]
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SQUARING = b"curv" + struct.pack(">4xIH", 1, 256)  # A gamma of 1.
LINEAR = profiles.with_tags(
    SRGB, profiles.tags_of(SRGB) | dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), SQUARING)
)
pytestmark = pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")


def raster(path, bands, mask=None, *, is_inside=True):
    count, height, width = bands.shape
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside),
        rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **PLACE) as file,
    ):
        file.write(bands)
        if mask is not None:
            file.write_mask(mask)
    return path


@pytest.mark.parametrize(
    "array",
    [
        SMALL[:, :, 0] // 4,
        SMALL[:, :, 0] * np.uint16(9),
        SMALL * np.uint16(257),
        np.c_[100_000 + np.arange(50), np.random.default_rng(0).random((50, 6))],
        np.dstack([SMALL, SMALL]),
        np.stack([SMALL, SMALL[::-1]]),
    ],
    ids=["classes", "deep", "deep colour", "table", "bands", "frames"],
)
def test_measurements_are_exact_unless_a_quality_is_given(array):
    assert_array_equal(imgpca.decode(imgpca.encode(array)), array, strict=True)
    assert imgpca.info(imgpca.encode(array, quality=20)).max_error is None


def test_pictures_stay_lossy():
    deep_photo = bytes(imagecodecs.avif_encode(SMALL * np.uint16(4), 95, bitspersample=10))
    for image in (SMALL, SMALL[:, :, 0], np.moveaxis(SMALL, 2, 0), deep_photo):
        with warnings.catch_warnings(action="ignore"):
            assert imgpca.info(imgpca.encode(image)).method == "blocks"


def test_a_map_is_exact_and_comes_back_in_its_place():
    imgpca.compress(raster("map.tif", np.moveaxis(SMALL, 2, 0)), "kept.pca")
    with rasterio.open(imgpca.decompress("kept.pca")) as back:
        assert (back.driver, back.transform) == ("GTiff", PLACE["transform"])
        assert_array_equal(back.read(), np.moveaxis(SMALL, 2, 0))
    Image.fromarray(SMALL).save("aerial.png")
    Path("aerial.pgw").write_text("1\n0\n0\n-1\n5\n4\n")
    assert imgpca.compress("aerial.png").metrics.max_error == 0


@pytest.mark.parametrize("is_inside", [True, False])
@pytest.mark.parametrize("hides_values", [False, True])
def test_a_mask_becomes_gaps_and_is_written_back(cli, is_inside, hides_values):
    valid = np.indices(SMALL.shape[:2])[1] >= 30
    bands = (1000 + np.uint16(10) * SMALL[None, :, :, 0]) * (valid | hides_values)
    raster("masked.tif", bands, valid, is_inside=is_inside)
    assert_array_equal(imgpca.read("masked.tif").mask, ~valid)
    cli("compress", "masked.tif", "-o", "kept.pca")
    cli("decompress", "kept.pca")
    cli("denoise", "masked.tif", "--effort", 1)
    cli("reconstruct", "masked.tif", "-k", 5)
    for name in ("kept.tif", "masked-denoised.tif", "masked-k5.tif"):
        with rasterio.open(name) as back:
            assert_array_equal(back.dataset_mask() > 0, valid)
            assert back.read(1)[valid].min() > 300
    assert_array_equal(tifffile.imread("kept.tif", key=0), bands[0])


def test_each_band_of_a_masked_array_keeps_its_own_mask_in_a_tiff():
    array = np.ma.masked_less(np.dstack([SMALL, SMALL // 2]), 50)
    imgpca.decompress(imgpca.encode(array), "back.tif")
    assert imgpca.compare(array, "back.tif").max_error == 0
    assert_array_equal(imgpca.read("back.tif").mask, array.mask)


def test_a_fourth_band_is_a_band():
    four = np.dstack([SMALL, ASTRONAUT[:64, :96, 1]])
    for image in (four, raster("infrared.tif", np.moveaxis(four, 2, 0))):
        assert imgpca.decompose_bands(image).pca.mean.size == 4
    four[:, :, 3] = 255 * (four[:, :, 3] > 99)
    assert imgpca.decompose_bands(raster("cut.tif", np.moveaxis(four, 2, 0))).pca.mean.size == 3


@pytest.mark.parametrize("form", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_is_refused(cli, form):
    first, second = map(Image.fromarray, (SMALL, SMALL[::-1]))
    first.save("moving", form, save_all=True, append_images=[second])
    assert "2 frames" in cli("compress", "moving", "-q", 50, status=1).stderr
    assert not Path("moving.pca").exists()
    (image := Image.open("moving")).seek(1)
    assert imgpca.decode(imgpca.encode(image, lossless=True)).shape[:2] == SMALL.shape[:2]


def test_frames_come_back_as_colour_pages():
    frames = np.stack([np.roll(SMALL, n, 1) for n in range(6)])
    imgpca.decompress(imgpca.encode(frames, effort=1), "back.tif")
    with Image.open("back.tif") as pages:
        assert (pages.n_frames, pages.mode, pages.size) == (6, "RGB", (96, 64))
    assert_array_equal(tifffile.imread("back.tif"), frames)


def test_channels_may_come_first():
    data = imgpca.encode(np.moveaxis(SMALL, 2, 0))
    assert len(data) < 1.02 * len(imgpca.encode(SMALL))
    assert imgpca.decode(data, size=48).shape == (3, 32, 48)
    imgpca.decompress(data, "back.tif")
    assert_array_equal(tifffile.imread("back.tif"), imgpca.decode(data))
    tifffile.imwrite("thin.tif", np.zeros((9, 3, 20), "u1"), photometric="minisblack")
    assert imgpca.read("thin.tif").shape == (3, 20, 9)


def test_floats_from_matplotlib_are_a_picture_with_alpha():
    Image.fromarray(SMALL).convert("RGBA").save("opaque.png")
    floats = imread("opaque.png")
    assert len(imgpca.decompose(floats).channels) == 3
    assert len(imgpca.decompose(floats * 2).channels) == 4
    shown = imgpca.grid(floats, ks=3).axes[0].images[0].get_array()
    assert_array_equal(shown, SMALL)


def test_jpeg_2000_colour_spaces_are_converted_or_refused():
    ink = Image.fromarray(SMALL).convert("CMYK")
    ink.save(buffer := io.BytesIO(), "JPEG2000")
    data = bytearray(buffer.getvalue())
    data[(colr := data.index(b"colr")) + 6] = 1
    with pytest.warns(imgpca.ImgpcaWarning, match="CMYK"):
        assert_array_equal(imgpca.read(bytes(data)), SMALL)
    data[colr + 10] = 21
    with pytest.raises(imgpca.UnsupportedFileError, match="colour space"):
        imgpca.read(bytes(data))


@pytest.mark.parametrize("name", ["back.webp", "back.avif"])
def test_grey_that_becomes_rgb_gets_a_profile_for_rgb(name):
    tags = {b"wtpt": profiles.tags_of(SRGB)[b"wtpt"], b"kTRC": SQUARING}
    grey = profiles.with_tags(SRGB[:16] + b"GRAY" + SRGB[20:], tags)
    source = encoded(np.full((16, 16), 55, "u1"), "PNG", icc_profile=grey)
    with warnings.catch_warnings(action="ignore"):  # AVIF is lossy.
        imgpca.decompress(imgpca.encode(source), name)
    back = Image.open(name)
    profile = io.BytesIO(back.info["icc_profile"])
    shown = ImageCms.profileToProfile(back.convert("RGB"), profile, io.BytesIO(SRGB))
    assert_allclose(np.asarray(shown), 128, atol=2)  # 55/255 of the light is 128 in sRGB.


def test_a_grid_shows_true_colours_and_measures_stored_ones():
    stored = np.dstack([np.full((64, 96), 55, "u1"), SMALL[:, :, 1:]])
    figure = imgpca.grid(encoded(stored, "PNG", icc_profile=LINEAR), ks=3)
    assert_allclose(figure.axes[0].images[0].get_array()[:, :, 0], 128, atol=1)
    psnr = imgpca.compare(stored, imgpca.decompose(stored).reconstruct(3)).psnr
    assert f"{psnr:.2f} dB" in "".join(text.get_text() for text in figure.texts)


def test_a_pca_file_never_gets_another_formats_name(cli, photo):
    cli("compress", photo, "-o", "x.avif", status=1)
    with pytest.raises(imgpca.OutputError, match="AVIF"):
        imgpca.compress(photo, "x.AVIF")
    assert not list(Path().glob("x.*"))


def test_an_original_is_replaced_by_its_copy_only_by_force(photo):
    before = Path(photo).read_bytes()
    file = imgpca.compress(photo, k=3).output
    with pytest.raises(imgpca.OutputExistsError, match="made from"):
        imgpca.decompress(file, photo)
    assert Path(photo).read_bytes() == before
    for force in (True, None):
        imgpca.decompress(file, photo, force=force)


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_a_mended_band_hides_no_noise(dtype):
    spectra = 0.33 + 0.2 * np.sin(np.outer([0.05, 0.11, 0.23], 3 * np.arange(24)))
    cube = np.random.default_rng(0).normal(ASTRONAUT[:192:2, :192:2] @ spectra, 10).astype(dtype)
    cube[:, :, 5] = (cube[:, :, 4] + cube[:, :, 6]) / 2
    noise = imgpca.decompose_bands(cube, mnf=True).pca.scale
    assert_allclose(noise[3:8], [10, 10, 7.1, 10, 10], rtol=0.15)


def test_grey_saved_as_rgb_is_denoised_as_well_as_grey():
    clean = SMALL[:, :, 1]
    noisy = np.random.default_rng(0).normal(clean, 15).clip(0, 255).astype("u1")
    as_grey = imgpca.compare(clean, imgpca.denoise(noisy, sigma=15)).psnr
    as_rgb = imgpca.compare(clean, imgpca.denoise(np.dstack([noisy] * 3), sigma=15)[:, :, 0]).psnr
    assert as_rgb > as_grey - 0.3


def test_a_tie_does_not_let_rounding_choose_a_sign():
    for seed in range(50):
        table = np.random.default_rng(seed).normal(size=(30, 2))
        first, second = (imgpca.fit_pca(each, standardize=True) for each in (table, table[::-1]))
        assert_allclose(first.components, second.components)


def test_a_valid_file_that_cannot_be_read_is_not_called_damaged():
    data = encoded(SMALL, "AVIF")
    matrix = data.index(b"colrnclx") + 12
    with pytest.raises(imgpca.UnsupportedFileError, match="not supported"):
        imgpca.read(data[:matrix] + (14).to_bytes(2) + data[matrix + 2 :])


def test_a_thin_picture_is_never_larger_than_its_exact_file():
    row = np.resize(ASTRONAUT[200, :, 0], (1, 5000))
    assert len(imgpca.encode(row)) <= len(imgpca.encode(row, lossless=True))


def test_too_many_attrs_are_refused_before_they_are_looked_at():
    with pytest.raises(ValueError, match="more items"):
        imgpca.encode(SMALL, attrs={"all": np.broadcast_to(0, 10**10)})


def test_many_unknown_chunks_make_few_warnings():
    data = encoded(SMALL, "PNG")
    names = (bytes([97 + n % 26, 97 + n // 26]) + b"XX" for n in range(600))
    odd = chunks.join(chunks.Chunk(name, b"odd") for name in names)
    with pytest.warns(imgpca.ImgpcaWarning) as caught:
        imgpca.encode(data[:-12] + odd + data[-12:], k=1)
    assert len(caught) == 9
    assert {each.filename for each in caught} == {__file__}
