import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import imgpca
from tests.samples import CAMERA, GREY, PHOTO, largest_error, psnr, with_alpha


@pytest.fixture(scope="module")
def camera():
    return imgpca.decompose(CAMERA)


@pytest.mark.parametrize(("k", "known"), [(10, 22.355), (30, 26.417), (50, 28.695), (100, 32.838)])
def test_camera_has_its_known_psnr(camera, k, known):
    assert psnr(CAMERA, camera.reconstruct(k)) == pytest.approx(known, abs=5e-4)


def test_squared_error_is_the_discarded_eigenvalues(camera):
    error = ((CAMERA - camera.channels[0].rebuild(30)) ** 2).sum()
    assert error == pytest.approx(camera.explained_variance[30:].sum() * 511, rel=1e-9)


@pytest.mark.parametrize(
    "image",
    [
        CAMERA,
        CAMERA.astype(np.uint16) * 256 + CAMERA.T,
        with_alpha(PHOTO),
        GREY.astype(np.int16) - 200,
        GREY > 100,
        np.full((9, 9), 7, np.uint8),
        GREY[:1],
        GREY[:, :1],
        GREY[:1, :1],
        np.tile(GREY[:5], 300),
        np.tile(GREY[:5], 300).T,
    ],
    ids=lambda image: f"{image.shape}-{image.dtype}",
)
def test_all_components_give_the_input_back(image):
    assert largest_error(imgpca.decompose(image).reconstruct(10_000), image) == 0


def test_k_is_lowered_to_the_rank():
    image = np.outer(np.arange(10), np.arange(12)).astype(np.uint8)
    assert imgpca.decompose(image).k_used(50) == 1
    with pytest.warns(imgpca.ImgpcaWarning, match="lowered to 1:"):
        assert imgpca.compress(image, "a.pca", k=50).k == 1


def test_k_for_variance_is_the_smallest_that_keeps_it(camera):
    values = np.linalg.svd(CAMERA - CAMERA.mean(axis=0), compute_uv=False) ** 2
    for share in (0.5, 0.95, 0.999):
        assert camera.k_for_variance(share) == 1 + np.argmax(
            values.cumsum() / values.sum() >= share
        )


def test_colour_is_one_pca_a_channel():
    channels = [imgpca.decompose(PHOTO[:, :, c]).reconstruct(5) for c in range(3)]
    assert_array_equal(imgpca.decompose(PHOTO).reconstruct(5), np.dstack(channels))


def test_gray_converts_as_pillow_does():
    grey = np.asarray(Image.fromarray(PHOTO).convert("L"))
    assert_array_equal(imgpca.decompose(PHOTO, gray=True).reconstruct(500), grey)


def test_max_k_changes_nothing_below_it_and_refuses_above(camera):
    short = imgpca.decompose(CAMERA, max_k=20)
    assert_array_equal(short.reconstruct(20), camera.reconstruct(20))
    assert short.variance_kept(20) == pytest.approx(camera.variance_kept(20))
    with pytest.raises(ValueError, match="max_k=20"):
        short.reconstruct(21)


def test_single_precision_on_a_large_image_matches_double():
    image = np.asarray(Image.fromarray(CAMERA).resize((1500, 1500)))
    single = imgpca.decompose(image, max_k=100).reconstruct(100)
    double = imgpca.decompose(image.astype(np.uint16), max_k=100).reconstruct(100).clip(0, 255)
    assert psnr(image, single) == pytest.approx(psnr(image, double), abs=0.01)


@pytest.mark.parametrize("ramp", [0, 240])
@pytest.mark.slow
def test_many_components_of_a_large_image_match_an_svd(ramp):
    """Under a strong ramp, the later components are too faint for single precision."""
    noise = np.random.default_rng(0).normal(7, 1.5, (1500, 1500))
    image = (np.linspace(0, ramp, 1500)[:, None] + noise).astype(np.uint8)
    expected = np.linalg.svd(image - image.mean(axis=0), compute_uv=False)[:400] ** 2 / 1499
    [found] = imgpca.decompose(image, max_k=400).channels
    np.testing.assert_allclose(found.explained_variance, expected, rtol=1e-4)
    np.testing.assert_allclose(found.scores.var(axis=0, ddof=1), expected, rtol=1e-4)


@pytest.mark.parametrize(("k", "error"), [(-3, ValueError), (2.5, TypeError)])
def test_refuses_a_wrong_k(camera, k, error):
    with pytest.raises(error, match=str(k)):
        camera.reconstruct(k)


def test_no_components_give_the_mean(camera):
    assert_array_equal(camera.reconstruct(0), np.tile(np.rint(CAMERA.mean(axis=0)), (512, 1)))


def test_patches_agree_with_scikit_learn():
    from skimage.util import view_as_blocks
    from sklearn.decomposition import PCA

    rows = view_as_blocks(CAMERA, (8, 8)).reshape(-1, 64)
    theirs, ours = PCA(10, svd_solver="full").fit(rows), imgpca.decompose(CAMERA, patch=8)
    assert ours.components[0, :10] == pytest.approx(theirs.components_, abs=1e-8)
    assert ours.explained_variance_ratio[:10] == pytest.approx(theirs.explained_variance_ratio_)
    rebuilt = np.rint(theirs.inverse_transform(theirs.transform(rows))).clip(0, 255)
    assert_array_equal(view_as_blocks(ours.reconstruct(10), (8, 8)).reshape(-1, 64), rebuilt)


@pytest.mark.parametrize("image", [PHOTO[:45, :67], GREY[:3], GREY[:1, :1], GREY * np.uint16(200)])
def test_patches_of_any_image_give_it_back(image):
    assert largest_error(imgpca.decompose(image, patch=8).reconstruct(64), image) == 0
    assert largest_error(imgpca.decode(imgpca.encode(image, variance=1, patch=8)), image) == 0
