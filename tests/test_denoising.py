import json

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image
from skimage.restoration import denoise_nl_means

import imgpca
from imgpca.denoising.groups import shrink
from tests.samples import ASTRONAUT, CAMERA, CROP, GREY, PHOTO, PROFILE, TEXT, psnr, with_alpha

FACE = ASTRONAUT[60:188, 160:288]


def noisy(image, sigma, seed=0):
    return np.random.default_rng(seed).normal(image, sigma)


def as_bytes(image):
    return image.round().clip(0, 255).astype(np.uint8)


def rmse(a, b):
    return np.sqrt(np.nanmean((np.asarray(a, float) - b) ** 2))


def mixed_cube(bands=40, side=48):
    """Three pictures, each with a smooth spectrum."""
    pictures = np.dstack([CAMERA[n : n + side, 200 : 200 + side] for n in (100, 160, 300)])
    return pictures @ (1.5 + np.cos(np.outer([1, 2.3, 4.1], np.linspace(0, 3, bands))))


def used_sigma(cli, *arguments):
    return json.loads(cli("denoise", *arguments, "-f", "--json").stdout)["results"][0]["sigma"]


@pytest.mark.parametrize("sigma", [10, 50])
@pytest.mark.parametrize("clean", [FACE[:, :, :1], FACE], ids=["grey", "colour"])
def test_it_beats_non_local_means(clean, sigma):
    image = noisy(clean, sigma)
    peer = max(
        psnr(
            clean,
            denoise_nl_means(image, side, 8, h * sigma, sigma=sigma, channel_axis=-1).reshape(
                clean.shape
            ),
        )
        for side, h in ((5, 0.65), (7, 0.5))
    )
    given = psnr(clean, imgpca.denoise(image, sigma=sigma))
    assert given > peer + 0.8
    assert given > psnr(clean, imgpca.denoise(image, sigma=sigma, effort=1)) > peer - 0.1
    assert psnr(clean, imgpca.denoise(image)) > given - 0.3


def test_a_groups_scores_are_scaled_by_their_share_of_signal():
    guide = noisy(np.zeros((40, 16)), np.geomspace(5, 0.1, 16))
    patches = noisy(guide, 1, seed=1)
    pca = imgpca.fit_pca(guide)
    signal = pca.explained_variance * 39 / 40
    by_hand = pca.inverse_transform(pca.transform(patches) * signal / (signal + 0.7))
    assert shrink(patches[None], guide[None], 0.7)[0][0] == pytest.approx(by_hand)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("u1", 0.5, 60),
        ("u2", 100, 9000),
        ("i2", 9, -2000),
        ("i8", 1e6, 1e12),
        ("f2", 0.01, 0),
        ("f4", 1e-20, 0),
        ("f8", 1e-3, 1e6),
    ],
)
def test_every_type_in_its_own_units(dtype, scale, offset):
    clean = GREY * float(scale) + offset
    image = noisy(clean, 15 * scale).astype(dtype)
    before = image.copy()
    result = imgpca.denoise(image)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert rmse(result, clean) < 0.55 * rmse(image, clean)
    assert np.array_equal(image, before)


@pytest.mark.parametrize(
    "image",
    [
        TEXT,
        GREY > 100,
        np.full((9, 9), 7.0),
        np.zeros((8, 8, 9), "u2"),
        np.dstack([TEXT, TEXT[::-1]]),
    ],
    ids=["text", "bool", "flat", "flat cube", "pages"],
)
def test_a_drawing_comes_back_as_it_was(image):
    assert np.array_equal(imgpca.denoise(image), image)


def test_a_clean_photo_comes_back_nearly_as_it_was():
    assert psnr(FACE, imgpca.denoise(FACE)) > 42
    assert np.array_equal(imgpca.denoise(FACE, sigma=0), FACE)


def test_a_noisy_page_of_text(cli):
    np.save("a.npy", as_bytes(noisy(TEXT, 10)))
    assert used_sigma(cli, "a.npy") == pytest.approx([10] * 3, rel=0.3)
    assert psnr(TEXT, np.load("a-denoised.npy")) > psnr(TEXT, np.load("a.npy")) + 5


def test_each_channel_has_its_own_noise(cli):
    image = noisy(FACE, (5, 10, 30))
    np.save("a.npy", image)
    assert used_sigma(cli, "a.npy") == pytest.approx([5, 10, 30], abs=1.5)
    assert "σ = 0, 10, 30, as given" in cli("denoise", "a.npy", "--sigma", "0,10,30", "-f").stdout
    result = np.load("a-denoised.npy")
    assert np.array_equal(result[:, :, 0], image[:, :, 0])
    assert rmse(result[:, :, 2], FACE[:, :, 2]) < 9


def test_grey_that_is_saved_as_rgb():
    image = as_bytes(noisy(GREY, 20))
    result = imgpca.denoise(np.dstack([image] * 3))
    assert np.ptp(result, axis=2).max() == 0
    assert psnr(GREY, result[:, :, 0]) > psnr(GREY, imgpca.denoise(image)) - 0.5


def test_a_border_or_a_hot_pixel_does_not_mislead_it():
    image = np.pad(noisy(GREY, 12), ((150, 0), (0, 0)))
    image[160, 5] = 1e12
    result = imgpca.denoise(image)
    assert rmse(result[180:], GREY[30:]) < 7
    assert result[160, 5] == pytest.approx(1e12) and np.abs(result[:120]).max() < 2


def test_clipped_noise_leaves_the_shadows_dark_and_a_page_unchanged():
    clean = np.repeat([[8, 128, 245]], 48, axis=1).repeat(48, axis=0)
    result = imgpca.denoise(as_bytes(noisy(clean, 30)), sigma=30)
    assert result.reshape(48, 3, 48).mean(axis=(0, 2)) == pytest.approx([8, 128, 245], abs=2.5)
    page = np.full((64, 64), 255, np.uint8)
    page[:32] = 240
    assert imgpca.denoise(page, sigma=30)[:20].mean() == pytest.approx(240, abs=1)


def test_tiles_leave_no_seam_and_threads_change_nothing(monkeypatch):
    result = imgpca.denoise(image := noisy(np.zeros((48, 600)), 20), sigma=20)
    steps = np.abs(np.diff(result, axis=1)).mean(axis=0)
    assert steps[299] < 2 * np.median(steps)
    monkeypatch.setenv("IMGPCA_THREADS", "1")
    assert np.array_equal(imgpca.denoise(image, sigma=20), result)


@pytest.mark.parametrize("shape", [(8, 8), (8, 97, 3), (33, 9, 2), (8, 8, 300), (2, 3, 12, 12)])
def test_small_and_odd_shapes(shape):
    result = imgpca.denoise(noisy(np.zeros(shape), 1), sigma=1)
    assert result.shape == shape and result.std() < 1.2


def test_alpha_and_gaps_stay():
    image = with_alpha(as_bytes(noisy(PHOTO, 15)))
    image[:20, :, 3] = 0
    result = imgpca.denoise(image)
    assert np.array_equal(result[:, :, 3], image[:, :, 3]) and np.array_equal(
        result[:20], image[:20]
    )
    assert psnr(PHOTO[20:], result[20:, :, :3]) > 30
    holed = noisy(GREY, 15)
    holed[10:50, 20:70], holed[70, 3], holed[80:] = np.nan, np.inf, -9999
    result, is_gap = imgpca.denoise(holed, nodata=-9999), ~(np.abs(holed) < 999)
    assert np.array_equal(result[is_gap], holed[is_gap], equal_nan=True)
    assert rmse(result[~is_gap], GREY[~is_gap]) < 8
    masked = imgpca.denoise(np.ma.MaskedArray(holed, is_gap))
    assert np.array_equal(masked.mask, is_gap) and rmse(masked[~is_gap], GREY[~is_gap]) < 8


def test_the_command_keeps_metadata_and_says_its_level(cli):
    exif = Image.Exif()
    exif[271] = "Maker"
    Image.fromarray(as_bytes(noisy(GREY, 10))).save("a.png", exif=exif, dpi=(300, 300))
    assert "a.png → a-denoised.png: σ = 9.9" in cli("denoise", "a.png", "--effort", "1").stdout
    result = Image.open("a-denoised.png")
    assert (result.getexif()[271], round(result.info["dpi"][0])) == ("Maker", 300)
    Image.fromarray(PHOTO).save("b.jpg", icc_profile=PROFILE)
    cli("denoise", "b.jpg")
    assert Image.open("b-denoised.png").info["icc_profile"] == PROFILE
    place = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6),
        "nodata": 0,
    }
    cube = noisy(mixed_cube(6), 9).astype(np.uint16).transpose(2, 0, 1)
    cube[:, :9] = 0
    with rasterio.open("c.tif", "w", width=48, height=48, count=6, dtype="uint16", **place) as file:
        file.write(cube)
    cli("denoise", "c.tif")
    with rasterio.open("c-denoised.tif") as file:
        assert {key: getattr(file, key) for key in place} == place
        assert np.array_equal(file.read() == 0, cube == 0)


@pytest.mark.parametrize("bands", [6, 40])
def test_a_cube_finds_each_bands_noise(cli, bands):
    clean, sigma = mixed_cube(bands), np.where(np.arange(bands) % 5, 10, 100)
    np.save("a.npy", np.moveaxis(noisy(clean, sigma), 2, 0))
    ratios = used_sigma(cli, "a.npy", "--channel-axis", "0") / sigma
    # With few bands, the texture of so small a picture counts as noise.
    assert 0.9 < min(ratios) <= max(ratios) < (1.8 if bands == 6 else 1.25)
    assert rmse(np.moveaxis(np.load("a-denoised.npy"), 0, 2), clean) < (12 if bands == 6 else 4)


@pytest.mark.parametrize("share", [0.002, 0.1])
def test_a_cubes_gaps_do_not_spread(share):
    clean = mixed_cube()
    image = noisy(clean, 20)
    image[np.random.default_rng(1).random(image.shape) < share] = np.nan
    image[:, :, 7], image[:, :, 8], clean[:, :, 8] = np.nan, 5, 5
    result = imgpca.denoise(image)
    assert np.array_equal(np.isnan(result), np.isnan(image))
    assert rmse(result, clean) < 6


def test_jasper_ridge(public_data):
    clean = np.moveaxis(tifffile.imread(public_data / "bands/jasper_198x100x100_u16.tif"), 0, 2)
    assert rmse(imgpca.denoise(noisy(clean, np.where(np.arange(198) % 10, 40, 400))), clean) < 27


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (GREY, {"sigma": -1}, "sigma must be a finite number from 0 up, got -1"),
        (PHOTO, {"sigma": [1, np.nan, 1]}, "sigma must be a finite number"),
        (PHOTO, {"sigma": [1, 2]}, "sigma has 2 values, but the image has 3 bands"),
        (GREY, {"effort": 3}, "effort must be 1 or 2"),
        (GREY[:7], {}, "128×7, it is smaller than a patch of 8×8"),
    ],
)
def test_bad_input(image, options, message):
    with pytest.raises(ValueError, match=message):
        imgpca.denoise(image, **options)


@pytest.mark.filterwarnings("error::imgpca.ImgpcaWarning")
def test_grey_saved_as_rgb_is_denoised_as_well_as_grey():
    clean = CROP[:, :, 1]
    noisy = np.random.default_rng(0).normal(clean, 15).clip(0, 255).astype("u1")
    as_grey = imgpca.compare(clean, imgpca.denoise(noisy, sigma=15)).psnr
    as_rgb = imgpca.compare(clean, imgpca.denoise(np.dstack([noisy] * 3), sigma=15)[:, :, 0]).psnr
    assert as_rgb > as_grey - 0.3
