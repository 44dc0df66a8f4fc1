import numpy as np
import pytest

import imgpca
from tests.samples import CAMERA, GREY, PHOTO, cube, largest_error, psnr, with_alpha


def test_camera_at_k_50_is_small_and_nearly_exact():
    file = imgpca.encode(CAMERA, k=50)
    assert len(file) <= 20_000
    assert psnr(CAMERA, imgpca.decode(file)) >= 28.695 - 0.25


@pytest.mark.parametrize("image", [PHOTO, GREY * np.uint16(200), GREY / np.float32(-3e5), cube()])
@pytest.mark.parametrize("k", [1, 8])
def test_storing_costs_little(image, k):
    exact, decoded = (
        imgpca.decompose(image).reconstruct(k),
        imgpca.decode(imgpca.encode(image, k=k)),
    )
    assert decoded.dtype == image.dtype
    assert psnr(image, decoded) >= psnr(image, exact) - 0.3


@pytest.mark.parametrize(
    "image",
    [
        with_alpha(PHOTO),
        GREY * np.uint16(257),
        GREY[:1],
        GREY[:, :1],
        GREY[:1, :1],
        np.full((5, 5), 9, np.int16),
    ],
)
def test_all_the_variance_gives_the_input_back(image):
    assert largest_error(imgpca.decode(imgpca.encode(image, variance=1)), image) == 0


def test_variance_picks_the_k():
    facts = imgpca.info(imgpca.encode(CAMERA, variance=0.95))
    assert facts.k == imgpca.decompose(CAMERA).k_for_variance(0.95)
    assert 0.95 <= facts.variance_kept < 0.96


def test_ten_patch_components_beat_fifty_columns():
    file = imgpca.encode(CAMERA, k=10, patch=8)
    assert (imgpca.info(file).patch, imgpca.info(file).version) == (8, 2)
    assert len(file) < 13_200
    assert psnr(CAMERA, imgpca.decode(file)) > 28.9
