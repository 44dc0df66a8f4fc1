import io
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

import imgpca
from imgpca.codec.blocks.common import grain
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import pack, unpack
from tests.codec.test_mixed import IN_PHOTOS, PAGE
from tests.samples import ASTRONAUT, CAMERA, PHOTO, TEXT, cube

RANDOM = np.random.default_rng(0)
ROWS, COLUMNS = np.indices((160, 700))
GLOW = np.exp(-((ROWS - 80) ** 2 + (COLUMNS - 350) ** 2) / 200**2)[:, :, None]


def noisy(clean, deviation):
    return np.rint(clean + RANDOM.normal(0, deviation, clean.shape)).clip(0, 255).astype(np.uint8)


WALL = noisy(90 + 60 * GLOW, 3).repeat(3, axis=2) + np.uint8([30, 10, 0])
"""Two tiles wide, with the same noise all over."""


def added(data):
    return imgpca.decode(data).astype(float) - imgpca.decode(data, grain=False)


def fine_detail(image):
    grey = image.reshape(*image.shape[:2], -1).mean(axis=2)
    return np.std(grey - gaussian_filter(grey, 1))


@pytest.fixture(scope="module")
def wall():
    return imgpca.encode(WALL, quality=30, grain=True)


def test_it_puts_back_about_what_was_lost(wall):
    assert fine_detail(imgpca.decode(wall, grain=False)) < 0.3 * fine_detail(WALL)
    assert fine_detail(imgpca.decode(wall)) == pytest.approx(fine_detail(WALL), rel=0.2)
    assert abs(added(wall).mean()) < 0.05


def test_it_has_no_pattern_no_patches_and_no_seams(wall):
    noise = added(wall)[:, :, 1]
    echoes = np.fft.ifft2(np.abs(np.fft.fft2(noise)) ** 2).real / np.sum(noise**2)
    assert np.abs(np.roll(echoes, (6, 6), (0, 1))[:, 13:]).max() < 0.03
    assert np.abs(echoes[7:-6]).max() < 0.03
    squares = noise[:, :672].reshape(5, 32, 21, 32).std(axis=(1, 3))
    assert squares.max() < 1.4 * squares.min()
    for lines in (noise.std(axis=0), noise.std(axis=1)):
        assert lines.max() < 2 * lines.min()


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (333, 7, 391, 150), (699, 159, 700, 160)])
def test_a_region_is_the_crop_of_the_whole(wall, box):
    left, top, right, bottom = box
    assert_array_equal(imgpca.decode(wall, region=box), imgpca.decode(wall)[top:bottom, left:right])


def test_the_kernel_follows_the_specification():
    def hashed(value):
        value = (value ^ value >> 16) * 0x7FEB352D % 2**32
        return (value ^ value >> 15) * 0x846CA68B % 2**32

    def noise(y, x):
        bits = hashed((hashed(y + 1) + x) % 2**32)
        return (bits >> 24) + (bits >> 16 & 255) - 255

    def level(y, x):
        shaped = sum(
            tap * (noise(y + i // 5, x + i % 5) + noise(y + 4 - i // 5, x + 4 - i % 5))
            for i, tap in enumerate(taps.tolist())
        )
        corners = strengths[y // 16 :, x // 16 :][:2, :2]
        strength = np.array([16 - y % 16, y % 16]) @ corners @ [16 - x % 16, x % 16]
        return np.clip(30_000 + ((shaped >> 4) * strength + 2048 >> 12), 0, 65535)

    random = np.random.default_rng(1)
    taps = random.integers(-1023, 1024, 13, np.int32)
    strengths = random.integers(0, 8, (4, 5), np.int32)
    found = np.full((9, 30), 30_000, np.uint16)
    grain.Grain(taps, strengths).add_to(found, np.s_[27:36, 11:41])
    assert found.tolist() == [[level(y, x) for x in range(11, 41)] for y in range(27, 36)]


def test_a_reader_that_skips_it_gets_the_smooth_picture(wall):
    sections = unpack(wall)
    assert sections.version == 2
    del sections[Tag.GRAIN]
    assert_array_equal(imgpca.decode(pack(sections)), imgpca.decode(wall, grain=False))


def test_a_picture_of_nothing_but_noise_keeps_its_grain():
    fog = noisy(np.full((96, 96), 128), 1.5)
    data = imgpca.encode(fog, quality=5, grain=True)
    assert fine_detail(imgpca.decode(data)) == pytest.approx(fine_detail(fog), rel=0.2)


def test_a_night_sky_has_no_bands():
    clean = [6, 7, 12] + GLOW * [10, 13, 22]
    data = imgpca.encode(noisy(clean, 0.7), quality=75, grain=True)

    def equal_neighbours(image):
        return (image[:, 1:] == image[:, :-1]).all(axis=2).mean()

    assert equal_neighbours(imgpca.decode(data, grain=False)) > 0.7
    assert equal_neighbours(imgpca.decode(data)) < 0.35


@pytest.mark.parametrize("white", [255, 65535])
def test_a_clean_render_gets_none(white):
    y, x = np.indices((600, 900)) / 600
    height = np.sqrt((1 - ((x - 0.7) ** 2 + (y - 0.5) ** 2) / 0.1).clip(0))[:, :, None]
    sky = np.dstack([0.2 + 0.5 * y, 0.4 + 0.3 * y, 0.9 - 0.2 * x * y])
    scene = np.where(height > 0, (0.2 + 0.8 * height) * [0.8, 0.5, 0.3], sky)
    render = np.rint(white * scene.reshape(200, 3, 300, 3, 3).mean(axis=(1, 3)))
    facts = imgpca.info(
        imgpca.encode(render.astype(np.min_scalar_type(white)), quality=20, grain=True)
    )
    assert (facts.tune, facts.has_grain) == ("eye", False)


def test_text_a_flat_ground_and_clear_pixels_get_none():
    image = np.dstack([WALL, np.full(WALL.shape[:2], 255, np.uint8)])
    text, ground, clear = np.s_[:60, :100], np.s_[37:, 251:333], np.s_[61:99, 503:541]
    image[text][:, :, :3] = TEXT[:60, :100]
    image[ground][:, :, :3] = (120, 140, 90)
    image[clear] = 0
    data = imgpca.encode(image, max_bytes=3000, grain=True)
    noise = added(data)
    assert imgpca.info(data).method == "blocks"
    # Its last letters are cut through, so no ground lies around them.
    assert not any(noise[area].any() for area in (np.s_[:60, :96], ground, clear))
    assert not noise[:, :, 3].any()
    assert noise[:, 600:, :3].std() > 2


@pytest.mark.parametrize(
    "image",
    [CAMERA[300:, 200:], CAMERA[300:, 200:] * np.uint16(257), np.dstack([CAMERA[300:, 200:]] * 3)],
    ids=["8 bits", "16 bits", "as RGB"],
)
def test_grey_stays_grey(image):
    data = imgpca.encode(image, quality=40, grain=True)
    assert added(data).any()
    assert not np.ptp(np.atleast_3d(imgpca.decode(data)), axis=2).any()


def test_on_a_page_only_the_photos_get_it():
    data = imgpca.encode(PAGE, quality=30, grain=True)
    facts = imgpca.info(data)
    assert (facts.method, facts.has_grain) == ("mixed", True)
    assert added(data)[IN_PHOTOS].any()
    assert_array_equal(imgpca.decode(data)[~IN_PHOTOS], PAGE[~IN_PHOTOS])


def test_it_is_off_by_default_and_bands_get_none():
    assert not imgpca.info(imgpca.encode(WALL, quality=30)).has_grain
    assert imgpca.encode(cube(), grain=True) == imgpca.encode(cube())


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (9, 17), (16, 16), (33, 24)])
def test_any_size_will_do(shape):
    image = WALL[: shape[0], : shape[1]]
    assert imgpca.decode(imgpca.encode(image, quality=20, grain=True)).shape == image.shape


@pytest.mark.parametrize("budget", [150, 1500, 9000])
def test_a_budget_holds(budget):
    data = imgpca.encode(ASTRONAUT[:256, 100:356], max_bytes=budget, grain=True)
    assert 0.9 * budget <= len(data) <= budget
    assert imgpca.info(data).has_grain == (budget > 150)


@pytest.mark.parametrize(
    "other",
    [
        {"psnr": 35},
        {"ssim": 0.9},
        {"max_error": 2},
        {"relative_error": 0.1},
        {"lossless": True},
        {"k": 5},
        {"variance": 0.9},
        {"tune": "psnr"},
    ],
    ids=str,
)
def test_it_is_refused_where_the_error_is_promised(other):
    with pytest.raises(ValueError, match="grain=True adds noise, so it does not go with"):
        imgpca.encode(PHOTO, grain=True, **other)


def test_a_report_measures_the_grain_and_says_so(cli):
    Image.fromarray(WALL).save("wall.png")
    assert "dB with its grain" in cli("compress", "wall.png", "-q", "30", "--grain").stdout
    report = imgpca.compress("wall.png", "again.pca", quality=30, grain=True)
    assert report.has_grain
    assert report.metrics.psnr == imgpca.compare(WALL, imgpca.read("again.pca")).psnr
    assert report.metrics.psnr < imgpca.compare(WALL, imgpca.read("again.pca", grain=False)).psnr
    assert "grain" in cli("info", "wall.png.pca").stdout
    assert json.loads(cli("info", "wall.png.pca", "--json").stdout)["results"][0]["has_grain"]

    cli("decompress", "wall.png.pca", "-o", "smooth.png", "--no-grain")
    output = io.BytesIO()
    imgpca.decompress("again.pca", output, format="png", grain=False)
    for smooth in ("smooth.png", output.getvalue()):
        assert_array_equal(imgpca.read(smooth), imgpca.read("again.pca", grain=False))


def test_an_archive_has_it_unless_it_is_told_not_to(cli, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(ASTRONAUT[:256, 100:356]).save("photos/a.png")
    cli("archive", "photos", "-o", "kept", "--all-photos", "-q", 75)
    assert imgpca.info("kept/a.png.pca").has_grain
    cli("archive", "photos", "-o", "kept", "--all-photos", "-q", 75, "--no-grain")
    assert not imgpca.info("kept/a.png.pca").has_grain


def test_salvage_leaves_out_grain_that_is_damaged(wall):
    at = wall.index(unpack(wall)[Tag.GRAIN])
    damaged = wall[:at] + b"\x7f" * 8 + wall[at + 8 :]
    with pytest.warns(imgpca.ImgpcaWarning, match="its grain is left out"):
        found = imgpca.decode(damaged, salvage=True)
    assert_array_equal(found, imgpca.decode(wall, grain=False))
