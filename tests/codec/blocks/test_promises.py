import io
import re

import numpy as np
import pytest
from PIL import Image

import imgpca
from imgpca.support.threads import limit_threads
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, cube, largest_error, psnr, with_alpha

DEEP = np.random.default_rng(0).normal(PHOTO * 15.0 + 300, 8).astype(np.uint16)
IMAGES = {
    "colour": ASTRONAUT[:300, :330],
    "grey": CAMERA,
    "deep": DEEP,
    "cube": cube(96, 96),
    "float": DEEP / np.float32(7),
}


def peak(image):
    return 255 if image.dtype == np.uint8 else float(np.ptp(image))


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize("wanted", [29, 38, 47.5])
def test_psnr_is_reached_and_barely_passed(name, wanted):
    image = IMAGES[name]
    reached = psnr(image, imgpca.decode(imgpca.encode(image, psnr=wanted)), peak(image))
    assert wanted <= reached <= wanted + 0.1


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize("budget", [1200, 9000])
def test_max_bytes_is_kept_and_nearly_filled(name, budget):
    assert 0.97 * budget <= len(imgpca.encode(IMAGES[name], max_bytes=budget)) <= budget


def test_a_psnr_past_the_blocks_reach_is_still_kept():
    assert psnr(DEEP, imgpca.decode(imgpca.encode(DEEP, psnr=150)), peak(DEEP)) >= 150


def test_a_generous_budget_gives_a_lossless_file():
    assert largest_error(imgpca.decode(imgpca.encode(PHOTO, max_bytes=10**7)), PHOTO) == 0


def test_too_few_bytes_names_the_smallest_file():
    image = with_alpha(PHOTO)
    with pytest.raises(imgpca.TargetError) as refusal:
        imgpca.encode(image, max_bytes=100)
    smallest = int(re.search(r"smallest file is (\d+)", str(refusal.value))[1])
    assert len(imgpca.encode(image, max_bytes=smallest)) == smallest
    with pytest.raises(imgpca.TargetError):
        imgpca.encode(image, max_bytes=smallest - 1)


@pytest.mark.parametrize(("tune", "stride", "default"), [("psnr", 9, 39), ("eye", 9, 34)])
def test_higher_quality_is_never_worse(tune, stride, default):
    reached = [
        psnr(PHOTO, imgpca.decode(imgpca.encode(PHOTO, quality=q, tune=tune)))
        for q in range(1, 101, stride)
    ]
    assert reached == sorted(reached)
    assert reached[0] < 28
    assert reached[74 // stride] > default


def test_more_effort_makes_smaller_files():
    sizes = [len(imgpca.encode(ASTRONAUT[:256], psnr=38, effort=effort)) for effort in (1, 2, 3)]
    assert sizes[0] > sizes[1] > sizes[2]


def test_is_about_half_of_jpeg():
    jpeg = io.BytesIO()
    Image.fromarray(ASTRONAUT).save(jpeg, "JPEG", quality=50, optimize=True)
    file = imgpca.encode(ASTRONAUT, psnr=psnr(ASTRONAUT, np.asarray(Image.open(jpeg))))
    assert len(file) < 0.5 * len(jpeg.getvalue())


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_and_type_keeps_its_promise(seed):
    random = np.random.default_rng(seed)
    height, width = random.choice([1, 2, 3, 15, 16, 17, 33, 50], 2)
    channels = random.choice([0, 1, 2, 3, 4, 7])
    image = np.dstack([ASTRONAUT] * 3)[90 : 90 + height, 200 : 200 + width]
    image = image[:, :, :channels] if channels else image[:, :, 0]
    image = [image, image * np.uint16(257), image * np.int16(-90), image / np.float32(3)][seed % 4]
    target = [{"quality": 90}, {"psnr": 35}, {"max_bytes": 3000}, {"max_error": 1}, {"psnr": 70}][
        seed % 5
    ]
    file = imgpca.encode(image, effort=1 + seed % 3, **target)
    decoded = imgpca.decode(file)
    assert largest_error(decoded, image) <= target.get("max_error", np.inf)
    assert len(file) <= target.get("max_bytes", np.inf)
    assert imgpca.compare(image, decoded).psnr >= target.get("psnr", 25)
    if imgpca.info(file).has_alpha:
        assert np.array_equal(decoded[:, :, -1], image[:, :, -1])


@pytest.mark.parametrize("target", [{}, {"psnr": 40}, {"max_bytes": 100}, {"max_error": 0}])
@pytest.mark.parametrize("value", [np.uint8(0), np.uint16(65535), np.float32(0.1)])
def test_a_flat_image_is_exact(target, value):
    image = np.full((20, 30, 3), value)
    assert largest_error(imgpca.decode(imgpca.encode(image, **target)), image) == 0


def test_the_thread_count_changes_no_byte():
    files = set()
    for threads in (1, 2):
        with limit_threads(threads):
            files.add(imgpca.encode(np.tile(GREY, (1, 11))))
    assert len(files) == 1


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e200])
def test_a_promise_holds_at_any_scale(scale):
    plain = np.sqrt(GREY + 0.5)
    decoded = imgpca.decode(imgpca.encode(plain * scale, psnr=40))
    assert 40 <= psnr(plain, decoded / scale, np.ptp(plain)) <= 40.2
    assert imgpca.compare(plain * scale, decoded).psnr == pytest.approx(40.1, abs=0.1)
    decoded = imgpca.decode(imgpca.encode(plain * scale, max_error=0.1 * scale))
    assert largest_error(decoded, plain * scale) <= 0.1 * scale


def test_top_k_names_a_scale_that_it_cannot_hold():
    with pytest.raises(imgpca.SampleError, match="scale the image"):
        imgpca.encode(GREY * 1e-200, k=5)


@pytest.mark.parametrize("target", [{"psnr": 40}, {"max_error": 0}, {"max_error": 900}, {"k": 40}])
def test_float16_up_to_its_largest_value(target):
    image = (GREY / GREY.max() * 65504).astype(np.float16)
    decoded = imgpca.decode(imgpca.encode(image, **target))
    assert largest_error(decoded, image) <= target.get("max_error", np.inf)
    assert psnr(image, decoded, 65504) >= 38
