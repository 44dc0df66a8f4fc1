import numpy as np
import pytest
from imagecodecs import jpegxl_encode
from numpy.testing import assert_array_equal

import imgpca
from tests.codec.compression import DEEP
from tests.samples import ASTRONAUT, GREY, PHOTO

NOISE = np.random.default_rng(0).integers(1 << 16, size=(9, 37, 2)).astype(np.uint16)


@pytest.mark.parametrize(
    "image",
    [ASTRONAUT[:128, 100:300], GREY, DEEP],
    ids=["colour", "grey", "deep"],
)
def test_a_photo_is_exact_and_smaller_than_jpeg_xl(image):
    file = imgpca.encode(image, max_error=0)
    assert imgpca.info(file).method == "prediction"
    assert_array_equal(imgpca.decode(file), image, strict=True)
    assert len(file) < len(jpegxl_encode(np.ascontiguousarray(image), lossless=True, effort=7))


@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (9, 1), (2, 17), (9, 37)])
@pytest.mark.parametrize("scale", [np.uint16(1), np.int32(255), np.float32(0.25)])
def test_noise_of_any_shape_and_depth_is_exact(shape, scale):
    image = NOISE[: shape[0], : shape[1]] * scale
    assert_array_equal(imgpca.decode(imgpca.encode(image, max_error=0)), image, strict=True)


def test_a_sparse_histogram_costs_only_its_table():
    coarse = PHOTO // 8
    assert (
        len(imgpca.encode(coarse * 8, max_error=0)) < len(imgpca.encode(coarse, max_error=0)) + 30
    )


def test_a_budget_with_room_for_it_gets_the_exact_picture():
    budget = len(imgpca.encode(PHOTO, max_error=0))
    assert_array_equal(imgpca.decode(imgpca.encode(PHOTO, max_bytes=budget)), PHOTO)
