"""What must hold for any picture, tried on a seeded crop of every public one."""

from pathlib import Path

import numpy as np
import pytest
from imagecodecs import png_encode
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from imgpca.image.pillow import saved
from tests.samples import ASTRONAUT, GREY, PHOTO, psnr

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
SIDE = 128
FOLDERS = ["bands", "formats", "kodak", "large", "screenshots", "training"]


def crops_in(folder):
    """Those that PNG can hold, each once. Of a stack, it takes the first band."""
    random = np.random.default_rng(0)
    seen = set()
    for path in sorted(folder.rglob("*.*")):
        if path.name == "multipage.tiff" or path.suffix in (".md", ".txt"):
            continue
        pixels = np.asarray(imgpca.read(path))
        while pixels.ndim > 3 or (pixels.ndim == 3 and pixels.shape[2] > 4):
            pixels = pixels.take(0, axis=0 if pixels.ndim > 3 else 2)
        top, left = (random.integers(max(side - SIDE, 0) + 1) for side in pixels.shape[:2])
        crop = np.ascontiguousarray(pixels[top : top + SIDE, left : left + SIDE])
        if crop.dtype in ("u1", "u2") and crop.tobytes() not in seen:
            seen.add(crop.tobytes())
            yield path.name, crop
    assert seen


def exact_size(pixels):
    file = imgpca.encode(pixels, max_error=0)
    assert_array_equal(imgpca.decode(file), pixels, strict=True)
    return len(file)


def no_larger_than_png(pixels):
    sizes = [len(png_encode(pixels, level=9))]
    if pixels.dtype == np.uint8:
        sizes.append(len(saved(Image.fromarray(pixels), "PNG", optimize=True)))
    return exact_size(pixels) <= min(sizes)


def repeats_cost_little_more_than_in_webp(pixels):
    if pixels.dtype != np.uint8:
        return True
    # As an array, a crop whose alpha is nowhere opaque would be four separate bands.
    tiled = Image.fromarray(np.tile(pixels[:37, :43], (4, 5, 1)[: pixels.ndim]))
    webp = len(saved(tiled, "WEBP", lossless=True, quality=100, exact=True))
    return exact_size(tiled) <= 1.5 * webp


def as_alpha_it_costs_no_more_than_alone(pixels):
    alpha = np.atleast_3d(pixels)[:48, :48, -1].clip(1)
    colour = PHOTO[: len(alpha), : alpha.shape[1]].astype(alpha.dtype)
    sizes = []
    for each in (np.dstack([colour, alpha]), colour):  # As arrays, deep ones would be bands.
        Path("a.png").write_bytes(png_encode(each))
        sizes.append(len(imgpca.encode("a.png", max_error=0)))
    return sizes[0] - sizes[1] <= exact_size(alpha)


def a_larger_budget_is_no_worse(pixels):
    pixels = np.atleast_3d(pixels)[:, :, : 3 if pixels.shape[-1] > 2 else 1]
    budget = int(np.random.default_rng(int(pixels.sum())).integers(2000, 4000))
    files = (imgpca.encode(pixels, max_bytes=size) for size in (budget, budget * 21 // 20))
    smaller, larger = (psnr(pixels, imgpca.decode(file)) for file in files)
    return larger >= smaller - 0.1


PROPERTIES = [
    no_larger_than_png,
    repeats_cost_little_more_than_in_webp,
    as_alpha_it_costs_no_more_than_alone,
    a_larger_budget_is_no_worse,
]
# As docs/size.md says: a dithered picture, two colour ramps, and a crop that is one flat colour.
MAY_LOSE_TO_WEBP = ["hopper.gif", "basi2c08.png", "pp0n6a08.png", "gui.png"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_public_picture(public_data, folder):
    crops = crops_in(public_data / folder)
    broken = [
        (name, each.__name__) for name, crop in crops for each in PROPERTIES if not each(crop)
    ]
    repeats = repeats_cost_little_more_than_in_webp.__name__
    assert set(broken) <= {(name, repeats) for name in MAY_LOSE_TO_WEBP}


def test_a_gradient_and_a_copied_channel_are_no_larger_than_png():
    assert no_larger_than_png(np.add.outer(np.arange(32) * 512, np.arange(32) * 1300).astype("u2"))
    assert no_larger_than_png(np.dstack([GREY, GREY]))


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_a_thin_picture_is_never_larger_than_its_exact_file():
    row = np.resize(ASTRONAUT[200, :, 0], (1, 5000))
    assert len(imgpca.encode(row)) <= len(imgpca.encode(row, lossless=True))
