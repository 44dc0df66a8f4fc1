import math

import numpy as np
import pytest
from PIL import Image

import imgpca
from tests.samples import PHOTO


def random_image(dice):
    dtype = np.dtype(dice.choice(["u1", "u2", "i2", "i8", "u8", "f4", "f8"]))
    shape = (*dice.integers(5, 16, 2), dice.integers(1, 6))
    if dtype.kind != "f":
        return dice.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    image = dice.random(shape).astype(dtype) * dice.choice([1, 1, 1e-30, 500]).astype(dtype)
    image[dice.random(shape) < dice.choice([0, 0.2])] = np.nan
    return image


@pytest.mark.parametrize("seed", range(3))
def test_only_equal_images_are_exact(seed):
    dice = np.random.default_rng(seed)
    for _ in range(60):
        first = random_image(dice)
        assert imgpca.compare(first, first.copy()).psnr == math.inf
        second = np.ma.MaskedArray(first.copy())
        place = tuple(dice.integers(0, first.shape))
        if first.dtype.kind == "f" and np.isnan(first[place]):
            second[place] = dice.choice([0.5, np.inf])
        elif dice.random() < 0.3:
            second[place] = np.ma.masked
        elif first.dtype.kind == "f":
            second[place] = dice.choice([np.nan, np.nextafter(first[place], -first.dtype.type(1))])
        else:
            second[place] = first[place] ^ first.dtype.type(1)
        for pair in ((first, second), (second, first)):
            metrics = imgpca.compare(*pair)
            assert metrics.psnr < math.inf
            assert metrics.max_error > 0


def test_alpha_counts_as_a_channel_where_it_differs():
    opaque, clear = (np.dstack([PHOTO, np.full(PHOTO.shape[:2], n, "u1")]) for n in (255, 0))
    for reference in (opaque, PHOTO):
        metrics = imgpca.compare(reference, Image.fromarray(clear))
        assert (metrics.mse, metrics.max_error) == (pytest.approx(255**2 / 4), 255)
    assert imgpca.compare(PHOTO, opaque).psnr == math.inf
    changed = np.dstack([PHOTO ^ 4, opaque[:, :, 3]])
    assert imgpca.compare(opaque, changed).mse == 16


@pytest.mark.parametrize(
    ("first", "second"),
    [(PHOTO, PHOTO * np.uint16(257)), (PHOTO, PHOTO / 255), (PHOTO / 255, PHOTO / 1)],
)
def test_two_scales_are_refused(first, second):
    with pytest.raises(ValueError, match=r"different scales, .* 0 to \d+ and .* 0 to \d+"):
        imgpca.compare(first, second)


@pytest.mark.parametrize("test", [PHOTO + 2.0, PHOTO.astype("u2") + 2, PHOTO.astype("i4") - 2])
def test_one_scale_in_two_types_is_welcome(test):
    assert imgpca.compare(PHOTO, test).mse == 4
