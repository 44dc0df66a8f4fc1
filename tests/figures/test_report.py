"""The textbook's exercise in one command, against NumPy's SVD and scikit-image's metrics."""

import csv
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import metrics
from sklearn.decomposition import TruncatedSVD

import imgpca
from imgpca import reconstruction
from tests.samples import GREY, PHOTO
from tests.systems import mode_of

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")


def by_svd(matrix, k, center=True):
    mean = matrix.mean(axis=0) * center
    u, s, vt = np.linalg.svd(matrix - mean, full_matrices=False)
    return u[:, :k] * s[:k] @ vt[:k] + mean


@pytest.mark.parametrize("center", [True, False])
def test_one_command_writes_it_all_from_one_decomposition(cli, photo, monkeypatch, center):
    fits, fit = [], reconstruction.fit_leading
    monkeypatch.setattr(
        reconstruction, "fit_leading", lambda *a, **k: fits.append(1) or fit(*a, **k)
    )
    run = cli("reconstruct", photo, "--gray", *["--no-center"] * (not center))
    last = 96 - center
    assert (
        len(fits) == 1 and f"k=100, 500 is lowered to {last}: the image has rank 96" in run.stderr
    )
    assert set(os.listdir("photo-pca")) == {
        *(f"{name}.png" for name in ("original", "k10", "k30", "k50", f"k{last}", "grid", "error")),
        "spectrum.png",
        "metrics.csv",
        "metrics.tex",
    }
    grey = np.asarray(Image.open(photo).convert("L"))
    assert_array_equal(Image.open("photo-pca/original.png"), grey)
    with open("photo-pca/metrics.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    for row, k in zip(rows, (10, 30, 50), strict=False):
        wanted = by_svd(grey, k, center).round().clip(0, 255).astype(np.uint8)
        assert_array_equal(Image.open(f"photo-pca/k{k}.png"), wanted)
        ssim = metrics.structural_similarity(
            grey, wanted, gaussian_weights=True, use_sample_covariance=False
        )
        outside = (
            metrics.mean_squared_error(grey, wanted),
            metrics.peak_signal_noise_ratio(grey, wanted),
            ssim,
        )
        assert [float(row[key]) for key in ("mse", "psnr", "ssim")] == pytest.approx(
            outside, abs=1e-5
        )
        assert int(row["numbers"]) == k * (96 + 128) + 128 * center
    table = imgpca.error_table(photo, gray=True, center=center)
    assert [{key: str(value) for key, value in row.items()} for row in table] == rows
    assert Image.open("photo-pca/grid.png").info["dpi"][0] * 6.5 == pytest.approx(1300, abs=1)


def test_repeated_ks_are_gathered_and_0_is_the_mean(cli, photo):
    cli("reconstruct", photo, "-k", 0, "-k", "3,7", "--size", 64, "-o", "out")
    small = imgpca.read("out/original.png")
    assert (small.shape, len(list(Path("out").glob("k*.png")))) == ((48, 64, 3), 3)
    assert np.abs(imgpca.read("out/k0.png") - small.mean(axis=0)).max() <= 0.5
    cli("reconstruct", photo, "-k", 0)
    assert np.abs(imgpca.read("photo-k0.png") - PHOTO.mean(axis=0)).max() <= 0.5
    assert "takes one -k" in cli("compress", photo, "-k", 3, "-k", 9, status=2).stderr


def test_a_folder_replaces_nothing_unasked_and_never_its_input(cli, photo):
    assert "several ks make a folder" in cli("reconstruct", photo, "-o", "a.png", status=2).stderr
    os.mkdir("out")
    shutil.copy(photo, "out/original.png")
    assert "already exists" in cli("reconstruct", photo, "-o", "out", status=1).stderr
    assert (
        "is the input" in cli("reconstruct", "out/original.png", "-o", "out", "-f", status=1).stderr
    )
    assert os.listdir("out") == ["original.png"]
    photo.chmod(0o600)
    cli("reconstruct", photo, "-k", "2,3", "-o", "out", "-f")
    assert set(map(mode_of, Path("out").iterdir())) == {mode_of(photo)}


def test_a_map_of_floats_becomes_tiffs_in_its_place(cli):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    with rasterio.open("map.tif", "w", "GTiff", 128, 96, 1, dtype="float32", **place) as file:
        file.write(GREY[None] / np.float32(7e4))
    cli("reconstruct", "map.tif", "-k", "2,3", "--size", 64)
    with rasterio.open("map-pca/k2.tif") as small:
        assert (small.res, small.dtypes) == ((20, 20), ("float32",))
    assert r"\times 10^{-" in Path("map-pca/metrics.tex").read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_takes_the_table(cli):
    np.save("tiny.npy", GREY / 7e4)
    cli("reconstruct", "tiny.npy")
    table = Path("tiny-pca/metrics.tex").read_text()
    Path("a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], check=True, capture_output=True)


@pytest.mark.parametrize("center", [True, False])
def test_the_curve_has_every_k_and_the_marks_are_measured(center):
    axes = Figure().add_subplot()
    assert imgpca.plot_error(GREY, (0, 5, 40), center=center, ax=axes) is axes.figure
    curve, marks = axes.lines
    wanted = [np.mean((by_svd(GREY, k, center) - GREY) ** 2) for k in range(80)]
    assert_allclose(curve.get_ydata()[:80], wanted, rtol=1e-6)
    table = imgpca.error_table(GREY, (0, 5, 40), center=center)
    assert marks.get_xydata().tolist() == [[row["k"], row["mse"]] for row in table]
    assert "Past k = 54, nothing is saved" in axes.get_legend_handles_labels()[1]


@pytest.mark.parametrize("matrix", [GREY, GREY.T], ids=["wide", "tall"])
def test_without_centring_it_is_the_truncated_svd(matrix):
    theirs = TruncatedSVD(9, algorithm="arpack", random_state=0).fit(matrix * 1.0)
    ours = imgpca.load_pca(imgpca.fit_pca(matrix, k=9, center=False).save("basis.npz"))
    assert_allclose(ours.transform(matrix), theirs.transform(matrix), atol=1e-6)
    assert_allclose(ours.explained_variance * (len(matrix) - 1), theirs.singular_values_**2)
    decomposition = imgpca.decompose(matrix, center=False)
    assert (decomposition.rank, decomposition.numbers_stored(9)) == (96, 9 * (96 + 128))


def test_a_rank_is_the_textbook_s():
    random = np.random.default_rng(0)
    for rank in (0, 1, 2, 3, 8):
        for shape in ((8, 30), (30, 8)):
            for is_repeated in (False, True):
                left = random.integers(1, 6, (shape[0], rank))
                left[:, :1] = 1 if is_repeated else left[:, :1]
                image = (left @ random.integers(0, 6, (rank, shape[1]))).astype(np.uint8)
                said = f"has rank {np.linalg.matrix_rank(image)},"
                with pytest.warns(imgpca.ImgpcaWarning, match=said):
                    imgpca.error_table(image, 99)
