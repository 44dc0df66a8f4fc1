import os

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, PROFILE, cube, largest_error, with_alpha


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


@pytest.mark.filterwarnings("ignore:.*is lossy")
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
        (PHOTO, "b.jpg", "is lossy"),
    ],
)
def test_a_loss_is_warned_of(image, name, words):
    with pytest.warns(imgpca.ImgpcaWarning, match=words):
        assert 40 < imgpca.read(restored(image, name)).mean() < 220


def test_bands_are_never_dropped():
    with pytest.raises(imgpca.OutputError, match="cannot hold 40 bands"):
        restored(cube(), "b.png")
    assert os.listdir() == ["a.pca"]
