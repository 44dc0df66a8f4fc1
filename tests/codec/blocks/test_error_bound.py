import numpy as np
import pytest
from skimage import data

import imgpca
from tests.samples import CAMERA, GREY, PHOTO, cube, largest_error


def hard_cases():
    random = np.random.default_rng(0)
    hot, saturated = np.full((33, 20, 5), 100, np.uint16), cube(bands=8)
    hot[17, 3, 2] = 65535
    saturated[:, :, 1], saturated[:, :, 4], saturated[:9, :, 6] = 65535, 0, 65535
    return {
        "full-range noise": random.integers(0, 65536, (20, 21, 6)).astype(np.uint16),
        "signed noise": random.integers(-32768, 32768, (20, 21, 3)).astype(np.int16),
        "only the extremes": random.choice(np.array([0, 255], np.uint8), (30, 31)),
        "saturated and constant bands": saturated,
        "one hot pixel": hot,
        "negative": cube().astype(np.int16) - 2000,
        "one band": cube(bands=1),
        "more bands than pixels": cube(3, 2, 300),
        "photo": PHOTO[:50, :70],
    }


@pytest.mark.parametrize("name", hard_cases())
@pytest.mark.parametrize("bound", [0, 1, 7.9, 300, 1e9])
def test_no_sample_passes_the_bound(name, bound):
    image = hard_cases()[name]
    assert largest_error(imgpca.decode(imgpca.encode(image, max_error=bound)), image) <= bound


@pytest.mark.slow
def test_4096_bands():
    image = cube(6, 5, 4096)
    assert largest_error(imgpca.decode(imgpca.encode(image, max_error=2)), image) <= 2


@pytest.mark.parametrize("seed", range(24))
def test_the_bound_holds_for_floats_in_their_own_units(seed):
    random = np.random.default_rng(seed)
    scale, offset = 10 ** random.uniform(-12, 12), random.choice([0, -3, 1000])
    image = ((random.normal(size=(12, 13, 3)) + offset) * scale).astype(["f4", "f8"][seed % 2])
    bound = scale * 10 ** random.uniform(-3.5, 0.5)
    assert largest_error(imgpca.decode(imgpca.encode(image, max_error=bound)), image) <= bound


@pytest.mark.parametrize("bound", [0, 1e-12])
def test_a_bound_finer_than_any_grid_is_still_kept(bound):
    image = np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32)
    assert largest_error(imgpca.decode(imgpca.encode(image, max_error=bound)), image) <= bound


@pytest.mark.parametrize(
    "image",
    [
        GREY.astype("f4"),
        GREY / np.float32(-8),
        GREY * (1 / 255),
        GREY / 255,
        GREY / np.float32(255),
    ],
)
def test_floats_on_a_grid_are_lossless(image):
    assert largest_error(imgpca.decode(imgpca.encode(image, max_error=0)), image) == 0


def each_alone(stack, bound):
    return sum(len(imgpca.encode(band, max_error=bound)) for band in np.moveaxis(stack, 2, 0))


@pytest.mark.parametrize("bound", [0, 8])
@pytest.mark.slow
def test_unrelated_bands_cost_no_more_than_each_alone(bound):
    photos = (CAMERA, data.brick(), data.grass(), data.gravel(), data.coins())
    stack = np.dstack([photo[:160, :160] for photo in photos])
    assert len(imgpca.encode(stack, max_error=bound)) <= 1.02 * each_alone(stack, bound)


def test_related_bands_cost_far_less():
    stack = cube(48, 48, 20)
    assert len(imgpca.encode(stack, max_error=8)) < 0.4 * each_alone(stack, 8)
