import json

import numpy as np
import pytest
from PIL import Image
from scipy import fft

import imgpca
from imgpca.figures.lessons.bases import curves_of, dct_basis
from tests.figures.test_grid import words
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, psnr

# The first ten places of the zigzag in the JPEG standard's figure 5, as (down, across).
ZIGZAG = [(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 2), (0, 3), (1, 2), (2, 1), (3, 0)]


@pytest.mark.parametrize(
    ("image", "patch", "k", "by_hand"),
    [
        (CAMERA, None, 50, 51_712),
        (CAMERA, None, 0, 512),
        (CAMERA, None, 9999, 511 * 1024 + 512),
        (CAMERA, 8, 10, 10 * (4096 + 64) + 64),
        (PHOTO[:45, :67], None, 7, 3 * (7 * (45 + 67) + 67)),
        (PHOTO[:45, :67], 8, 7, 3 * (7 * (6 * 9 + 64) + 64)),
    ],
    ids=lambda value: str(getattr(value, "shape", value)),
)
def test_numbers_stored(image, patch, k, by_hand):
    assert imgpca.decompose(image, patch=patch).numbers_stored(k) == by_hand


def test_the_count_is_wherever_a_k_is(cli):
    Image.fromarray(GREY[:40, :60]).save("a.png")
    [one] = json.loads(cli("reconstruct", "a.png", "-k", "5", "--json").stdout)["results"]
    [grid] = json.loads(cli("grid", "a.png", "-k", "5,30", "--json").stdout)["results"]
    assert [each["numbers"] for each in (one, *grid["reconstructions"])] == [560, 560, 3060]
    printed = cli("grid", "a.png", "-k", "5,30", "--force").stdout
    assert "3,060" in printed and "0.78:1" in printed and "k = 23" in printed
    assert [row["numbers"] for row in imgpca.error_table("a.png", (5, 30))] == [560, 3060]


def test_the_dct_is_scipys_in_jpegs_order():
    patch = CAMERA[200:208, 300:308].astype(float)
    terms = fft.dctn(patch, norm="ortho")
    assert dct_basis(8)[:10] @ patch.ravel() == pytest.approx([terms[place] for place in ZIGZAG])
    assert dct_basis(8) @ dct_basis(8).T == pytest.approx(np.eye(64), abs=1e-12)


def test_ten_dct_terms_are_nearly_ten_components():
    numbers, sizes, _ = curves_of(CAMERA)
    _, patches, dct = ({point.k: point for point in curve} for curve in numbers.values())
    kept = np.zeros((8, 1, 8))
    kept[[down for down, _ in ZIGZAG], 0, [across for _, across in ZIGZAG]] = 1
    terms = fft.dctn(CAMERA.reshape(64, 8, 64, 8).astype(float), axes=(1, 3), norm="ortho")
    rebuilt = fft.idctn(terms * kept, axes=(1, 3), norm="ortho").round().clip(0, 255)
    assert dct[10].psnr == pytest.approx(psnr(CAMERA, rebuilt.reshape(512, 512)), abs=1e-3)
    assert (round(patches[10].psnr, 1), round(dct[10].psnr, 1)) == (29.2, 29.0)
    assert (patches[10].cost, dct[10].cost) == (41_664, 40_960)
    [point] = (point for point in sizes["Top-k of the patches"] if point.k == 10)
    file = imgpca.encode(CAMERA, k=10, patch=8)
    assert point[1:] == (len(file), pytest.approx(psnr(CAMERA, imgpca.decode(file))))


@pytest.mark.parametrize(
    "image",
    [PHOTO, GREY[:1, :1], np.zeros((20, 20)), GREY[:13] * np.uint16(200)],
    ids=["colour", "tiny", "flat", "deep"],
)
@pytest.mark.slow
def test_any_picture_has_a_chart_of_bases(image):
    figure = imgpca.plot_bases(image)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert "DCT of the same patches" in words(figure)


def test_the_command_draws_the_bases(cli, photo):
    cli("explain", photo, "--bases", "-o", "bases.png")
    assert imgpca.read("bases.png").shape[1] > 1000


def test_patches_carry_over_and_columns_do_not():
    other = imgpca.read(ASTRONAUT, gray=True)

    def loss(k, **options):
        own = imgpca.decompose(other, **options).reconstruct(k)
        borrowed = imgpca.decompose(CAMERA, **options).reconstruct(k, image=other)
        return psnr(other, own) - psnr(other, borrowed)

    assert 0 < loss(10, patch=8) < 1 and loss(50) > 5


def test_another_image_is_projected_as_by_hand():
    basis = imgpca.decompose(CAMERA / 1)
    mean, top = basis.channels[0].mean, basis.components[0, :20]
    other = CAMERA.T[:77] / 1
    assert basis.reconstruct(20, image=other) == pytest.approx((other - mean) @ top.T @ top + mean)
    with pytest.raises(imgpca.SampleError, match="512 wide, not 30"):
        basis.reconstruct(20, image=other[:, :30])
    odd = PHOTO[:45, :67]
    assert np.array_equal(imgpca.decompose(CAMERA, patch=8).reconstruct(64, image=odd), odd)
    with pytest.raises(imgpca.SampleError, match="3 channels, not 1"):
        imgpca.decompose(PHOTO, patch=8).reconstruct(3, image=GREY)


@pytest.mark.parametrize("image", [GREY, PHOTO], ids=["grey", "colour"])
def test_scores_become_images_again(image):
    images = np.array([image[row : row + 9, :11] for row in range(0, 60, 10)])
    basis = imgpca.decompose_images(list(images))
    assert basis.inverse_transform(basis.transform(list(images))) == pytest.approx(images, abs=1e-6)
    assert basis.inverse_transform(np.zeros((1, 2)))[0] == pytest.approx(
        images.mean(axis=0), abs=0.5
    )
