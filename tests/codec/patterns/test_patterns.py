import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from imgpca.codec.patterns import tiles
from tests.samples import CAMERA, GREY, PHOTO, TEXT

KINDS = {
    "colour": TEXT,
    "grey": TEXT[:, :, 0],
    "alpha": np.dstack([TEXT, 255 - TEXT[:, :, 0]]),
    "1-bit": np.asarray(Image.fromarray(GREY).convert("1")),
    "16-bit": TEXT * np.uint16(257),
    "labels": np.dstack([np.roll(GREY // 64, n, 0) for n in range(7)]).astype(np.int16) - 2,
}


@pytest.mark.parametrize("name", KINDS)
def test_graphics_are_found_and_come_back_exactly(name):
    report = imgpca.compress(KINDS[name], "a.pca", quality=75)
    assert (report.method, imgpca.info("a.pca").method) == ("patterns", "patterns")
    assert_array_equal(imgpca.read("a.pca"), KINDS[name], strict=True)


def test_text_is_far_smaller_than_lossless_webp():
    webp = io.BytesIO()
    Image.fromarray(TEXT).save(webp, "WEBP", lossless=True)
    assert len(imgpca.encode(TEXT)) < 0.65 * webp.tell()


@pytest.mark.parametrize("target", [{"psnr": 45}, {"max_error": 1}, {"max_bytes": 50_000}])
def test_any_target_takes_the_exact_file_when_it_is_smaller(target):
    assert imgpca.info(imgpca.encode(TEXT, **target)).method == "patterns"


def test_otherwise_the_target_rules():
    budget = len(imgpca.encode(TEXT)) - 1
    assert len(file := imgpca.encode(TEXT, max_bytes=budget)) <= budget
    assert imgpca.info(file).method == "blocks"
    assert imgpca.info(imgpca.encode(TEXT, k=90)).method == "top-k"


@pytest.mark.parametrize("photo", [PHOTO, CAMERA])
def test_a_photo_is_not_tried(photo, monkeypatch):
    monkeypatch.delattr(tiles, "encode")
    assert imgpca.info(imgpca.encode(photo)).method == "blocks"


def test_a_repeated_page_is_nearly_free():
    page = np.random.default_rng(0).integers(0, 4, (60, 60, 1), np.uint8)
    assert len(imgpca.encode(page.repeat(9, axis=2), max_error=0)) < 1.6 * len(
        imgpca.encode(page, max_error=0)
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_levels_come_back(seed, monkeypatch):
    monkeypatch.setattr(tiles, "_LARGEST_SIDE", 20)
    random = np.random.default_rng(seed)
    channels, depth = 1 + seed % 4, [1, 5, 8, 16, 24][seed % 5]
    shape = (*random.choice([1, 2, 19, 45], 2), channels * (1 + seed % 3))
    levels = random.integers(2**depth, size=shape, dtype=np.uint32) * (
        random.random(shape) < seed / 25
    )
    decoded = np.zeros_like(levels)
    whole = np.s_[0 : shape[0], 0 : shape[1]]
    tiles.decode(tiles.encode(levels, channels), shape, whole, decoded.__setitem__)
    assert_array_equal(decoded, levels)
