from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from tests.samples import GREY, PHOTO, PROFILE, cube, with_alpha

imgpca.register_pillow()


@pytest.mark.parametrize(
    "array",
    [PHOTO, GREY, with_alpha(PHOTO), with_alpha(GREY), GREY * np.uint16(257), GREY / np.float32(8)],
)
def test_saves_and_opens_each_mode(array):
    image = Image.fromarray(array)
    image.save("a.pca", max_error=0)
    with Image.open("a.pca") as opened:
        assert (opened.format, opened.mode) == ("PCA", image.mode)
        assert_array_equal(np.asarray(opened), array)


def test_carries_quality_profile_and_exif():
    exif = Image.Exif()
    exif[271] = "Maker"
    Image.fromarray(PHOTO).save("a.pca", quality=80, icc_profile=PROFILE, exif=exif)
    with Image.open("a.pca") as opened:
        assert (opened.info["icc_profile"], opened.getexif()[271]) == (PROFILE, "Maker")
        assert_array_equal(np.asarray(opened), imgpca.decode(imgpca.encode(PHOTO, quality=80)))


def test_errors_are_oserrors_with_their_cause():
    Path("cut.pca").write_bytes(imgpca.encode(PHOTO, k=3)[:-9])
    with pytest.raises(OSError, match="checksum"):
        Image.open("cut.pca")
    imgpca.compress(cube(), "cube.pca")
    with pytest.raises(OSError, match="40 bands"):
        Image.open("cube.pca")
