import math

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import imgpca
from tests.samples import ASTRONAUT, GREY, PHOTO


def test_agrees_with_scikit_image_across_strips():
    first = np.tile(ASTRONAUT[:, :, :3], (3, 1, 1))
    second = first // 16 * 16
    found = imgpca.compare(first, second)
    wang = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    assert found.ssim == pytest.approx(
        structural_similarity(first, second, channel_axis=2, data_range=255, **wang)
    )
    assert found.psnr == pytest.approx(peak_signal_noise_ratio(first, second))


def test_a_small_case_by_hand():
    found = imgpca.compare(np.array([[0, 10]], np.uint8), np.array([[4, 8]], np.uint8))
    assert (found.mse, found.rmse, found.max_error, found.ssim) == (10, math.sqrt(10), 4, None)


def test_deep_images_are_judged_on_their_real_range():
    first = np.array([[100, 1100]], np.uint16)
    assert imgpca.compare(first, first + 1).psnr == pytest.approx(60)
    assert imgpca.compare(first, first + 1, data_range=100).psnr == pytest.approx(40)


def test_refuses_different_shapes():
    with pytest.raises(ValueError, match=r"\(96, 128, 3\) and \(96, 128\)"):
        imgpca.compare(PHOTO, GREY)
