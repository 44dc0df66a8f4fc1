import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data

import imgpca
from tests.samples import ASTRONAUT, GREY, PHOTO, cube, psnr

SCENE = ASTRONAUT[:256, 100:356]
RADIUS = np.hypot(*(np.indices((256, 256)) - 128))


def again(image, **target):
    return imgpca.decode(imgpca.encode(image, **target))


@pytest.mark.parametrize(
    ("image", "target", "tune"),
    [
        (PHOTO, {}, "eye"),
        (GREY, {"max_bytes": 1500}, "eye"),
        (PHOTO * np.uint16(257), {"quality": 50}, "eye"),
        (GREY * np.uint16(257), {"quality": 75}, "psnr"),
        (PHOTO / 255, {"quality": 75}, "psnr"),
        (PHOTO / 255, {"quality": 75, "tune": "eye"}, "eye"),
        (cube(), {"quality": 75}, "psnr"),
        (PHOTO, {"tune": "psnr"}, "psnr"),
        (PHOTO, {"psnr": 35}, "psnr"),
        (PHOTO, {"k": 30}, None),
    ],
)
def test_what_is_used(image, target, tune):
    report = imgpca.compress(image, "a.pca", **target)
    facts = imgpca.info("a.pca")
    assert (report.tune, facts.tune, facts.version) == (tune, tune, 1 + (tune == "eye"))
    assert report.metrics.psnr > 27


@pytest.mark.parametrize("target", [{"psnr": 40}, {"max_error": 1}, {"k": 3}])
def test_plain_error_cannot_be_tuned_for_the_eye(target):
    with pytest.raises(ValueError, match="plain error"):
        imgpca.encode(PHOTO, tune="eye", **target)


def test_the_eye_keeps_more_texture_in_the_same_bytes():
    def detail(image):
        return np.std(image - gaussian_filter(image * 1.0, 1))

    scene = np.hstack([data.grass()[:192, :128], data.brick()[:192, :128] // 3 + 80])
    eye, plain = (again(scene, max_bytes=5000, tune=tune)[:, 128:] for tune in ("eye", "psnr"))
    assert detail(plain) < detail(eye) < 1.05 * detail(scene[:, 128:])


@pytest.mark.parametrize("ground", [0, 255])
@pytest.mark.parametrize(
    "target", [{"quality": 40}, {"max_bytes": 1500}, {"quality": 40, "tune": "psnr"}]
)
def test_a_ground_stays_exact(ground, target):
    image = np.where(RADIUS[:, :, None] < 70, SCENE, np.uint8(ground))
    assert (again(image, **target)[RADIUS > 90] == ground).all(axis=1).mean() >= 0.99


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("quality", [5, 75])
def test_grey_stays_grey(dtype, quality):
    decoded = again(
        np.dstack([GREY] * 3).astype(dtype) * (np.iinfo(dtype).max // 255), quality=quality
    )
    assert np.ptp(decoded, axis=2).max() == 0


def test_colour_under_alpha_0_costs_nothing_and_leaves_no_fringe():
    alpha = (RADIUS < 70) * np.uint8(255)
    cut_out, flat = (
        np.dstack([np.where(alpha[:, :, None], SCENE, under), alpha]) for under in (SCENE, 0)
    )
    report = imgpca.compress(cut_out, "a.pca")
    assert report.bytes <= 1.05 * len(imgpca.encode(flat)) < 0.6 * len(imgpca.encode(SCENE))
    decoded, rim = imgpca.read("a.pca"), (RADIUS < 70) & (RADIUS > 67)
    assert_array_equal(decoded[:, :, 3], alpha)
    assert report.metrics.psnr == pytest.approx(psnr(SCENE[alpha > 0], decoded[alpha > 0, :3]))
    assert psnr(SCENE[rim], decoded[rim, :3]) > report.metrics.psnr - 1.5
    assert psnr(SCENE, again(cut_out, psnr=35)[:, :, :3]) >= 35


@pytest.mark.parametrize(
    ("image", "outlier"),
    [
        ((SCENE / np.float32(255)) ** 2.2, 5000),
        ((SCENE / np.float32(255)) ** 2.2, 1e9),
        (SCENE[:, :, 1] * np.uint16(3) + 20_000, 65535),
        (SCENE * np.uint16(16), 65535),
    ],
)
def test_an_outlier_is_kept_and_does_not_wipe_out_the_picture(image, outlier):
    spoilt, rest = image.copy(), RADIUS > 2
    spoilt[~rest] = outlier
    decoded = again(spoilt)
    assert psnr(image[rest], decoded[rest], float(np.ptp(image))) >= 35
    assert decoded[~rest] == pytest.approx(outlier, rel=0.02)


@pytest.mark.parametrize("quality", [20, 45])
def test_a_jpeg_never_grows_unasked(quality):
    Image.fromarray(SCENE).save("a.jpg", quality=quality, optimize=True)
    with pytest.warns(imgpca.ImgpcaWarning, match="quality is lowered"):
        report = imgpca.compress("a.jpg")
    assert 0.85 <= report.bytes / report.input_bytes <= 0.9
    assert psnr(SCENE, imgpca.read(report.output)) > psnr(SCENE, imgpca.read("a.jpg")) - 1


def test_a_small_avif_keeps_its_quality_and_says_so():
    file = io.BytesIO()
    Image.fromarray(SCENE).save(file, "AVIF", quality=20)
    Path("a.avif").write_bytes(file.getvalue())
    with pytest.warns(imgpca.ImgpcaWarning, match="quality is kept"):
        assert imgpca.encode("a.avif") == imgpca.encode("a.avif", quality=75)
