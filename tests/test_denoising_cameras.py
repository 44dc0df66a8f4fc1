"""Noise as cameras and microscopes leave it: blotchy, and changing with brightness."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from skimage import data

import imgpca
from imgpca.denoising.brightness import Line
from scripts.cameras import Camera
from tests.samples import ASTRONAUT, CAMERA, psnr

SCENE = ASTRONAUT[30:222, 130:322]


def shot(camera, scene=SCENE):
    jpeg, clean = camera.shoot(scene, np.random.default_rng(0))
    return np.asarray(Image.open(io.BytesIO(jpeg))), clean


def counted(photons, gain=4, offset=100):
    dice = np.random.default_rng(0)
    return (offset + gain * dice.normal(dice.poisson(photons), 1)).round().astype(np.uint16)


def rmse(a, b):
    return np.sqrt(np.mean((np.asarray(a, float) - b) ** 2))


NIGHT, NIGHT_CLEAN = shot(Camera(photons=400))


@pytest.mark.parametrize(
    "camera",
    [
        Camera(photons=400),
        Camera(photons=200, shares_green=False, chroma_blur=0, coring=0, subsampling=0),
        Camera(photons=600, chroma_blur=3, sharpening=1, quality=85),
    ],
)
def test_a_cameras_jpeg_comes_closer_to_the_scene(camera):
    noisy, clean = shot(camera)
    assert psnr(clean, imgpca.denoise(noisy)) > psnr(clean, noisy) + 1.8


def test_faint_noise_that_jpeg_has_flattened_is_not_taken_for_a_drawing():
    wall = np.full((128, 128, 3), (120, 110, 100), np.uint8)
    noisy, clean = shot(Camera(photons=5000, quality=80), wall)
    assert rmse(imgpca.denoise(noisy), clean) < 0.8 * rmse(noisy, clean)


@pytest.mark.parametrize("name", ["grass", "gravel", "brick", "chelsea", "coffee"])
def test_clean_texture_stays(name):
    texture = getattr(data, name)()[100:292, 100:292]
    assert psnr(texture, imgpca.denoise(texture, effort=1)) > 38


@pytest.mark.parametrize(("darkest", "brightest"), [(1, 40), (3, 2000)])
def test_photon_counts_gain_at_every_level_and_stay_unbiased(darkest, brightest):
    photons = darkest + brightest * (CAMERA[60:316, 140:396] / 255) ** 3
    photons[:64, :64] = darkest
    clean, noisy = 100 + 4 * photons, counted(photons)
    result = imgpca.denoise(noisy)
    root = imgpca.denoise(2 * np.sqrt(((noisy - 100.0) / 4 + 11 / 8).clip(0)), sigma=1)
    assert rmse(result, clean) < 1.04 * rmse(100 + 4 * (root**2 / 4 - 9 / 8), clean)
    for part in np.array_split(np.argsort(clean, axis=None), 5):
        truth, before, after = (each.ravel()[part] for each in (clean, noisy, result))
        assert rmse(after, truth) < 0.9 * rmse(before, truth)
    assert abs(np.mean((result - clean)[:60, :60])) < 0.7  # A plain square is 1 too low.


@pytest.mark.parametrize("slope", [0.02, -0.004])
def test_the_way_back_from_even_noise_is_exact_where_there_is_none(slope):
    line, levels = Line(100, slope, 0.4), np.linspace(-50, 400, 200)
    assert line.uneven(line.even(levels), 0) == pytest.approx(levels)


def test_a_cube_of_counts_gains_in_its_dark_parts():
    first, second = ((CAMERA[n : n + 64, 200:264, None] / 255) ** 3 for n in (100, 160))
    photons = 2 + 1000 * first * (1.2 + np.cos(np.arange(30) / 10)) + 2 * second * np.arange(30)
    clean, noisy = 100 + 4 * photons, counted(photons)
    as_even = imgpca.denoise(noisy, sigma=(noisy - clean).std(axis=(0, 1)))
    is_dark = clean < np.percentile(clean, 30)
    assert rmse(imgpca.denoise(noisy)[is_dark], clean[is_dark]) < 0.9 * rmse(
        as_even[is_dark], clean[is_dark]
    )


def test_a_region_is_that_part_of_the_whole_result():
    wide = np.tile(NIGHT[:80], (1, 4, 1))
    whole = imgpca.denoise(wide, effort=1)
    assert np.array_equal(
        imgpca.denoise(wide, effort=1, region=(240, 10, 300, 50)), whole[10:50, 240:300]
    )
    with pytest.raises(ValueError, match="does not lie in"):
        imgpca.denoise(wide, region=(0, 0, 50, 81))


def test_strength_scales_what_is_removed():
    removed = [rmse(imgpca.denoise(NIGHT, strength=x, effort=1), NIGHT) for x in (0.5, 1, 2)]
    assert removed[0] < 0.8 * removed[1] < 0.8 * removed[2]
    assert np.array_equal(imgpca.denoise(NIGHT, strength=0), NIGHT)
    with pytest.raises(ValueError, match="strength"):
        imgpca.denoise(NIGHT, strength=-1)


@pytest.mark.parametrize("strength", [1, 4])
def test_tiles_leave_no_seam_on_a_plain_ground(strength):
    sky = np.full((96, 600, 3), (60, 90, 200), np.uint8)
    sky[:, :100] = SCENE[:96, :100]  # So that the two tiles differ.
    noisy = shot(Camera(photons=300), sky)[0].astype(np.float32)
    steps = np.abs(np.diff(imgpca.denoise(noisy, strength=strength), axis=1)).mean(axis=(0, 2))
    assert steps[280:320].max() < 1.3 * np.r_[steps[150:270], steps[330:580]].max()


def test_a_folder_is_denoised_and_each_file_gets_a_line(cli):
    Path("in/deep").mkdir(parents=True)
    Image.fromarray(NIGHT).save("in/a.jpg", quality=98)
    Image.fromarray(NIGHT).save("in/a.png")
    np.save("in/deep/b.npy", counted(3 + 500 * (CAMERA[:128, 100:228] / 255) ** 3))
    Path("in/notes.txt").write_text("no image")
    lines = cli("denoise", "in", "-r", "-o", "out", "--effort", "1").stdout.splitlines()
    assert "estimated, blotchy" in lines[0]
    assert "times as strong in the lights as in the shadows" in lines[2]
    assert lines[3].startswith("3 done, 0 already existing, 1 skipped")
    made = {path.relative_to("out").as_posix() for path in Path("out").rglob("*.*")}
    assert made == {"a-denoised.png", "a.png-denoised.png", "deep/b-denoised.npy"}


def test_results_and_trials_beside_their_inputs_are_not_denoised_again(cli):
    Path("in").mkdir()
    Image.fromarray(NIGHT).save("in/a.png")
    cli("denoise", "in", "--region", "0,0,20,10", "--effort", "1")
    for _ in range(2):
        results = json.loads(cli("denoise", "in", "--effort", "1", "--json").stdout)["results"]
    assert sorted(each["status"] for each in results) == ["exists", "skipped", "skipped"]
    assert imgpca.read("in/a-denoised-region.png").shape == (10, 20, 3)
    assert imgpca.read("in/a-denoised.png").shape == NIGHT.shape


def test_a_region_of_a_map_keeps_its_place(cli):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
    with rasterio.open(
        "a.tif", "w", width=192, height=192, count=1, dtype="uint8", **place
    ) as file:
        file.write(NIGHT[:, :, 0], 1)
    cli("denoise", "a.tif", "--region", "10,20,50,60", "-o", "b.tif")
    with rasterio.open("b.tif") as file:
        assert file.transform == rasterio.Affine(30, 0, 5e5 + 300, 0, -30, 4e6 - 600)
