import io
import os

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

import imgpca
from imgpca.image.metadata import profiles
from tests.samples import (
    CROP,
    GREY,
    LINEAR_CURVE,
    PHOTO,
    PROFILE,
    SRGB,
    cube,
    encoded,
    largest_error,
    raster,
    with_alpha,
)


def restored(image, name):
    imgpca.compress(image, "a.pca", variance=1)
    return imgpca.decompress("a.pca", name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("image", "suffixes"),
    [
        (PHOTO, "png tif npy webp jp2 bmp ppm"),
        (with_alpha(PHOTO), "png tif npy webp jp2"),
        (with_alpha(GREY), "png tif npy"),
        (GREY * np.uint16(257), "png tif npy pgm jp2"),
        (PHOTO * np.uint16(250), "png tif npy ppm jp2"),
        (cube(), "tif npy"),
        (GREY - np.int16(100), "tif npy"),
    ],
)
def test_formats_that_hold_it_lose_nothing(image, suffixes):
    for suffix in suffixes.split():
        assert largest_error(imgpca.read(restored(image, f"b.{suffix}")), image) == 0


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp", ".avif"])
def test_the_profile_and_exif_go_through(suffix):
    exif = Image.Exif()
    exif[271] = "Maker"
    Image.fromarray(PHOTO).save("a.png", icc_profile=PROFILE, exif=exif)
    with open("a.pca", "wb") as file:
        file.write(imgpca.encode("a.png"))
    with Image.open(imgpca.decompress("a.pca", f"b{suffix}")) as image:
        assert (image.info["icc_profile"], image.getexif()[271]) == (PROFILE, "Maker")


@pytest.mark.parametrize(
    ("image", "name", "words"),
    [
        (with_alpha(PHOTO), "b.bmp", "alpha is lost"),
        (GREY * np.uint16(257), "b.bmp", "depth is lost"),
        (GREY / 255, "b.png", "depth is lost"),
    ],
)
def test_a_loss_is_warned_of(image, name, words):
    with pytest.warns(imgpca.ImgpcaWarning, match=words):
        assert 40 < imgpca.read(restored(image, name)).mean() < 220


@pytest.mark.filterwarnings("error")
def test_only_a_lossy_format_that_was_not_named_is_warned_of():
    Image.fromarray(PHOTO).save("a.jpg", quality=95)
    imgpca.compress("a.jpg", "a.pca", quality=50)
    imgpca.decompress("a.pca", "b.jpg")
    with pytest.warns(imgpca.ImgpcaWarning, match="JPEG is lossy"):
        imgpca.decompress("a.pca", "c.jpg", format="original")


def test_bands_are_never_dropped():
    with pytest.raises(imgpca.OutputError, match="cannot hold 40 bands"):
        restored(cube(), "b.png")
    assert os.listdir() == ["a.pca"]


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
@pytest.mark.parametrize("is_inside", [True, False])
@pytest.mark.parametrize("hides_values", [False, True])
def test_a_mask_becomes_gaps_and_is_written_back(cli, is_inside, hides_values):
    valid = np.indices(CROP.shape[:2])[1] >= 30
    bands = (1000 + np.uint16(10) * CROP[None, :, :, 0]) * (valid | hides_values)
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


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_each_band_of_a_masked_array_keeps_its_own_mask_in_a_tiff():
    array = np.ma.masked_less(np.dstack([CROP, CROP // 2]), 50)
    imgpca.decompress(imgpca.encode(array), "back.tif")
    assert imgpca.compare(array, "back.tif").max_error == 0
    assert_array_equal(imgpca.read("back.tif").mask, array.mask)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_frames_come_back_as_colour_pages():
    frames = np.stack([np.roll(CROP, n, 1) for n in range(6)])
    imgpca.decompress(imgpca.encode(frames, effort=1), "back.tif")
    with Image.open("back.tif") as pages:
        assert (pages.n_frames, pages.mode, pages.size) == (6, "RGB", (96, 64))
    assert_array_equal(tifffile.imread("back.tif"), frames)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
@pytest.mark.parametrize("name", ["back.webp", "back.avif"])
def test_grey_that_becomes_rgb_gets_a_profile_for_rgb(name):
    tags = {b"wtpt": profiles.tags_of(SRGB)[b"wtpt"], b"kTRC": LINEAR_CURVE}
    grey = profiles.with_tags(SRGB[:16] + b"GRAY" + SRGB[20:], tags)
    source = encoded(np.full((16, 16), 55, "u1"), "PNG", icc_profile=grey)
    imgpca.decompress(imgpca.encode(source), name)
    back = Image.open(name)
    profile = io.BytesIO(back.info["icc_profile"])
    shown = ImageCms.profileToProfile(back.convert("RGB"), profile, io.BytesIO(SRGB))
    assert_allclose(np.asarray(shown), 128, atol=2)  # 55/255 of the light is 128 in sRGB.
