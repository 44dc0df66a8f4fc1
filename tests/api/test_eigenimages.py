import csv
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.data import lfw_subset
from sklearn.decomposition import PCA

import imgpca
from tests.samples import PHOTO, ROOT, psnr

FACES = np.rint(lfw_subset()[:40] * 255).astype(np.uint8)
TILES = np.array([PHOTO[y : y + 6, x : x + 5] for y in range(0, 90, 6) for x in range(0, 125, 5)])


@pytest.fixture
def folder():
    os.mkdir("faces")
    for number, face in enumerate(FACES):
        Image.fromarray(face).save(f"faces/{number:02}.png")
    return Path("faces")


@pytest.mark.parametrize("images", [FACES, TILES], ids=["fewer than pixels", "more"])
def test_agrees_with_scikit_learn(images):
    rows = images.reshape(len(images), -1)
    theirs = PCA(8, svd_solver="full").fit(rows[1:])
    ours = imgpca.decompose_images(images[1:], k=8)
    assert_allclose(ours.components, theirs.components_.reshape(8, *images.shape[1:]), atol=1e-8)
    assert_allclose(ours.mean, images[1:].mean(axis=0))
    assert_allclose(ours.transform(images), theirs.transform(rows), atol=1e-6)
    unseen = theirs.inverse_transform(theirs.transform(rows[:1])).round().clip(0, 255)
    assert_array_equal(ours.reconstruct(images[0], 8), unseen.reshape(images.shape[1:]))
    assert len(imgpca.plot_components(ours, k=3).axes) == 4


def test_single_precision_is_close_enough_for_8_bits(monkeypatch):
    exact = imgpca.decompose_images(FACES, k=20).reconstruct(FACES[0], 20)
    monkeypatch.setattr("imgpca.api.eigenimages._LARGEST_IN_DOUBLE", 10)
    assert psnr(exact, imgpca.decompose_images(FACES, k=20).reconstruct(FACES[0], 20)) > 70


def test_a_folder_with_an_unreadable_file_and_a_colour_one(folder):
    Path("faces/broken.png").write_text("no")
    Image.fromarray(FACES[3]).convert("RGB").save("faces/03.png")
    with pytest.warns(imgpca.ImgpcaWarning, match=r"broken\.png.*left out"):
        basis = imgpca.decompose_images(folder, k=3)
    assert_allclose(basis.mean, np.dstack([FACES.mean(axis=0)] * 3))
    assert basis.paths[-1] == Path("faces/39.png")
    with pytest.raises(imgpca.UnreadableFileError):
        basis.transform(["faces/00.png", "faces/broken.png"])


def test_another_size_is_named_and_size_mends_it(folder):
    Image.fromarray(PHOTO).save("faces/00.png")
    with pytest.raises(imgpca.SampleError, match=r"00\.png: it is 128×96.*25×25.*option size"):
        imgpca.decompose_images(folder)
    basis = imgpca.decompose_images(folder, k=2, size=(10, 12), gray=True)
    for each in (basis, imgpca.load_pca(basis.save("a.npz"))):
        assert each.reconstruct("faces/00.png", 2).shape == (10, 12)


def test_the_command_holds_some_out_and_says_which(cli, folder):
    os.rename("faces/05.png", "faces/=1+$x$.png")
    Path("faces/broken.png").write_text("no")
    run = cli("eigenimages", folder, "-k", "5,500", "-o", "out", "--json", status=1)
    broken, result = json.loads(run.stdout)["results"]
    assert (broken["status"], result["images"]) == ("failed", 40)
    scores = pd.read_csv("out/scores.csv")
    basis = imgpca.load_pca("out/basis.npz")
    images = np.array([imgpca.read(name) for name in scores.image])
    assert_allclose(basis.mean, images[~scores.held_out].mean(axis=0))
    assert_allclose(scores.iloc[:, 2:], basis.transform(images), atol=1e-3)
    with open("out/metrics.csv") as file:
        rows = {(row["k"], row["held_out"]): row for row in csv.DictReader(file)}
    unseen = images[scores.held_out]
    again = np.array([basis.reconstruct(image, 5) for image in unseen])
    assert float(rows["5", "True"]["psnr"]) == pytest.approx(psnr(unseen, again))
    assert int(rows["5", "False"]["numbers_stored"]) == 36 * 5 + 6 * 625
    assert (rows["35", "False"]["psnr"], rows["35", "True"]["images"]) == ("inf", "4")


def test_a_saved_basis_is_small_and_gives_the_same_scores():
    table = pd.DataFrame(FACES.reshape(40, -1), columns=[f"pixel {n}" for n in range(625)])
    pca = imgpca.fit_pca(table, k=30, standardize=True, whiten=True)
    again = imgpca.load_pca(pca.save("basis"))
    assert_array_equal(again.transform(table.iloc[:, ::-1]), pca.transform(table))
    assert Path("basis").stat().st_size < 1.3 * 30 * 625 * 8


def test_the_golden_bases_open():
    pca = imgpca.load_pca(ROOT / "tests/golden/bases/table-1.npz")
    assert (pca.feature_names, pca.whiten) == (("x", "y"), True)
    assert_allclose(pca.transform([[6, 8]]), [[1]])
    basis = imgpca.load_pca(ROOT / "tests/golden/bases/images-1.npz")
    assert_allclose(basis.mean, [[3, 4]])
    assert basis.reconstruct(np.uint8([[6, 8]]), 1).tolist() == [[6, 8]]


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"format": "other"}, imgpca.UnreadableFileError, "not a basis"),
        ({"version": 2}, imgpca.UnsupportedFileError, "upgrade"),
        ({"mean": np.zeros(3)}, imgpca.DamagedFileError, "'mean'"),
        ({"scale": np.full(625, np.nan)}, imgpca.DamagedFileError, "not finite"),
        ({"image_shape": [5, 5]}, imgpca.DamagedFileError, "shape"),
        ({"components": np.array([None])}, imgpca.DamagedFileError, "pickle"),
    ],
)
def test_a_foreign_or_damaged_basis_gets_one_clear_error(changes, error, words):
    with np.load(imgpca.decompose_images(FACES, k=2).save("a.npz")) as saved:
        np.savez("b.npz", **dict(saved) | changes)
    with pytest.raises(error, match=f"b.npz: .*{words}"):
        imgpca.load_pca("b.npz")


def test_a_basis_that_is_cut_or_altered_is_refused():
    data = imgpca.decompose_images(FACES, k=2).save("a.npz").read_bytes()
    for spoilt in (data[:-30], data[:3000] + b"?" + data[3001:], b""):
        Path("b.npz").write_bytes(spoilt)
        with pytest.raises(imgpca.UnreadableFileError):
            imgpca.load_pca("b.npz")
