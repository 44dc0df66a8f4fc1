"""Pages with photos, cut-outs, and other pictures that are neither plain photos nor drawings."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from imagecodecs import png_encode
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import imgpca
from imgpca.codec.mixed.areas import find_photos
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.metadata.transfer import stated_curve
from tests.samples import ASTRONAUT, CAMERA, PHOTO, PROFILE, TEXT, psnr

FACE = ASTRONAUT[20:212, 130:322]
PLACES = (np.s_[13:109, 331:459], np.s_[131:190, 7:98])


def page(with_photos=True):
    image = np.full((200, 470, 3), 255, np.uint8)
    image[:120, :320] = TEXT[:120]
    if with_photos:
        image[PLACES[0]] = PHOTO
        image[PLACES[1]] = ASTRONAUT[300:359, 100:191]
    captioned = Image.fromarray(image)
    ImageDraw.Draw(captioned).rectangle((341, 80, 420, 99), "black")
    ImageDraw.Draw(captioned).text((345, 83), "a caption", "white", font_size=12)
    return np.asarray(captioned)


PAGE = page()
IN_PHOTOS = (page(with_photos=False) != PAGE).any(axis=2)


@pytest.mark.parametrize(
    "image", [PAGE, PAGE[:, :, 1], PAGE * np.uint16(257)], ids=["RGB", "grey", "deep"]
)
def test_photos_are_found_to_the_pixel(image):
    assert [found.area for found in find_photos(np.atleast_3d(image))] == list(PLACES)


def test_a_plain_photo_or_drawing_has_none():
    assert find_photos(TEXT) == find_photos(FACE) == find_photos(CAMERA[:, :, None]) == []


def test_the_text_and_the_caption_are_exact_for_little_more_than_the_parts():
    file = imgpca.encode(PAGE)
    parts = [imgpca.encode(page(with_photos=False)), *(imgpca.encode(PAGE[at]) for at in PLACES)]
    assert (imgpca.info(file).method, imgpca.info(file).version) == ("mixed", 3)
    assert len(file) <= 1.1 * sum(map(len, parts))
    decoded = imgpca.decode(file)
    assert np.mean((decoded != PAGE).any(axis=2) & ~IN_PHOTOS) < 1e-4  # A photo has white too.
    assert_array_equal(decoded[:, :330][:125], PAGE[:, :330][:125])
    assert_array_equal(decoded[80:100, 341:421], PAGE[80:100, 341:421])
    assert psnr(PAGE[PLACES[0]], decoded[PLACES[0]]) > 33


@pytest.mark.parametrize(
    "target", [{"max_error": 0}, {"max_error": 3}, {"psnr": 44}, {"max_bytes": 5000}], ids=str
)
def test_a_page_keeps_every_promise(target):
    file = imgpca.encode(PAGE, effort=1, **target)
    decoded = imgpca.decode(file)
    assert (imgpca.info(file).method, imgpca.info(file).max_error) == (
        "mixed",
        target.get("max_error"),
    )
    assert np.abs(decoded.astype(int) - PAGE).max() <= target.get("max_error", 255)
    assert psnr(PAGE, decoded) >= target.get("psnr", 30)
    assert len(file) <= target.get("max_bytes", np.inf)


def test_the_command_line_describes_a_page(cli):
    Image.fromarray(PAGE).save("page.png")
    assert "mixed" in cli("compress", "page.png").stdout
    assert "each photo" in cli("info", "page.png.pca").stdout
    cli("verify", "page.png.pca", "--originals", "page.png")


def test_a_white_ground_is_exact():
    is_ground = np.hypot(*(np.indices(FACE.shape[:2]) - 96)) > 70
    cut_out = np.where(is_ground[:, :, None], np.uint8(255), FACE)
    assert (imgpca.decode(imgpca.encode(cut_out))[is_ground] == 255).all()


@pytest.mark.parametrize("target", [{}, {"max_error": 0}], ids=str)
def test_repeats_cost_little_more_than_in_webp(target):
    tiled = np.tile(PHOTO[:47, :53], (6, 7, 1))
    webp = io.BytesIO()
    Image.fromarray(tiled).save(webp, "WEBP", lossless=True, quality=100)
    assert len(imgpca.encode(tiled, **target)) <= 1.5 * webp.tell()


@pytest.mark.parametrize("target", [{"tune": "psnr"}, {"max_error": 0}], ids=str)
def test_alpha_costs_no_more_than_a_grey_picture(target):
    alpha = gaussian_filter(255 * (PHOTO[:, :, 0] > 150).astype(np.uint8), 3).clip(1)
    file = imgpca.encode(np.dstack([PHOTO, alpha]), **target)
    assert_array_equal(imgpca.decode(file)[:, :, 3], alpha)
    assert len(file) <= len(imgpca.encode(PHOTO, **target)) + len(imgpca.encode(alpha, max_error=0))


def test_a_larger_budget_never_gives_a_worse_picture():
    budgets = (2000, 2200, 2500, 3000, 5000, 9000)
    found = [psnr(PHOTO, imgpca.decode(imgpca.encode(PHOTO, max_bytes=size))) for size in budgets]
    assert (np.maximum.accumulate(found) - found).max() <= 0.1


def test_saturated_edges_are_as_clean_as_by_squared_error():
    random = np.random.default_rng(0)
    colours = np.uint8([[245, 0, 0], [0, 245, 0], [0, 0, 245], [245, 245, 0], [0, 245, 245]])
    shapes = colours[(gaussian_filter(random.normal(size=(96, 96)), 8) * 30 + 3).astype(int) % 5]
    image = shapes + random.integers(4, size=shapes.shape, dtype=np.uint8)
    file = imgpca.encode(image, quality=75)
    plain = imgpca.encode(image, max_bytes=len(file), tune="psnr")
    assert psnr(image, imgpca.decode(file)) > psnr(image, imgpca.decode(plain)) - 3


def test_yellow_specks_keep_their_colour():
    image = (FACE * [0.25, 0.45, 0.2]).astype(np.uint8)
    specks = np.kron(np.random.default_rng(0).random((96, 96)) < 0.01, np.ones((2, 2), bool))
    image[specks] = (255, 225, 0)
    assert imgpca.decode(imgpca.encode(image))[specks][:, 2].mean() < 6


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    scene = light * 0.265
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


@pytest.mark.parametrize(
    ("chunk", "curve"),
    [
        ((b"gAMA", struct.pack(">I", 100_000)), lambda light: light),
        ((b"cICP", bytes([1, 16, 0, 1])), pq),
        ((b"cICP", bytes([1, 18, 0, 1])), hlg),
    ],
    ids=["linear", "PQ", "HLG"],
)
def test_a_stated_curve_looks_as_good_as_srgb_at_the_same_bytes(chunk, curve):
    table = curve((np.arange(256) / 255) ** 2.2) * 65535
    png = png_encode(np.rint(table[FACE]).astype(np.uint16))
    Path("a.png").write_bytes(png[:33] + chunks.join([chunks.Chunk(*chunk)]) + png[33:])
    file = imgpca.encode("a.png", quality=75)
    seen = np.interp(imgpca.decode(file), table, np.arange(256))
    usual = imgpca.decode(imgpca.encode(FACE, max_bytes=len(file)))
    assert psnr(FACE, seen) > psnr(FACE, usual) - 1


def test_a_profiles_curve_is_read():
    assert stated_curve(Metadata(profile=PROFILE))(np.array([0.5])) == pytest.approx(
        0.214, abs=1e-3
    )
    assert stated_curve(Metadata(profile=PROFILE[:200])) is None
