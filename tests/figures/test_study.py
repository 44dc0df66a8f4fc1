"""`reconstruct` and its `Study`, against a student's own NumPy and scikit-image."""

import csv
import json
import os
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import uniform_filter
from skimage import color, metrics

import imgpca
from imgpca.figures.lessons import animation
from imgpca.study import rebuilt, reconstructions
from imgpca.study.columns import COLUMNS
from tests.figures.test_report import by_svd
from tests.samples import ASTRONAUT, CAMERA, GREY, PHOTO, encoded, with_alpha

pytestmark = pytest.mark.filterwarnings("ignore::imgpca.ImgpcaWarning")
IS_SEEN = np.hypot(*(np.indices(GREY.shape) - [[[48]], [[64]]])) < 40
DULL = (20 + 0.7 * GREY).round()


def cut_out(hidden):
    return np.dstack([np.where(IS_SEEN, GREY, hidden), IS_SEEN * 255]).astype("u1")


def words(figure):
    return "\n".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize(
    "image",
    [GREY, cut_out(255), DULL / 255, np.where(IS_SEEN, GREY * 3.0, np.nan)],
    ids=["grey", "cut-out", "floats", "gaps"],
)
@pytest.mark.parametrize("options", [{}, {"size": 90, "center": False, "data_range": 300}])
def test_every_call_and_command_gives_the_same_figures(cli, monkeypatch, image, options):
    np.save("a.npy", image)
    flags = ["--size", 90, "--no-center", "--data-range", 300] * bool(options)
    [row] = imgpca.reconstruct("a.npy", 7, **options).table()
    assert imgpca.error_table("a.npy", 7, **options) == [row]
    assert imgpca.plot_error("a.npy", 7, **options).axes[0].lines[1].get_ydata() == [row["mse"]]
    captions, draw = [], animation._frame
    monkeypatch.setattr(animation, "_frame", lambda *a: captions.append(a[1]) or draw(*a))
    imgpca.animate("a.npy", "a.gif", ks=7, **options)
    cli("animate", "a.npy", "-k", 7, *flags)
    imgpca.gallery("a.npy", "site", ks=7, **options)
    texts = [
        words(imgpca.grid("a.npy", ks=7, **options)),
        words(imgpca.explain("a.npy", k=7, **options)),
    ]
    texts += [*captions, Path("site/pages/1-a/index.html").read_text("utf-8")]
    texts.append(cli("reconstruct", "a.npy", "-k", 7, "-o", "report", *flags).stdout)
    for text in texts:
        assert f"{row['psnr']:.2f} dB" in text
        assert bool(re.search(r"\(peak \d|as the peak", text)) == (row["peak"] != 255)
    del row["image"]
    for command in ("grid", "gallery", "reconstruct"):
        [result] = json.loads(cli(command, "a.npy", "-k", 7, *flags, "--json").stdout)["results"]
        assert result.get("reconstructions", [result])[0].items() >= row.items()


@pytest.mark.parametrize(
    ("image", "peak"),
    [(color.rgb2gray(PHOTO), 1), (DULL / 255, 1), (DULL, 255), (DULL.astype(int), 255),
     (DULL.astype("f4") / 255, 1), (DULL.astype("u2") * 257, 65535),
     (DULL * 16, np.ptp(DULL * 16))],
)  # fmt: skip
def test_it_agrees_with_a_students_own_check(image, peak):
    study = imgpca.reconstruct(image, 9)
    [row], back, exact = study.table(), study[9], image.astype(float)
    assert_allclose(back, by_svd(exact, 9), atol=0.51 if image.dtype == "u2" else 1e-5)
    ssim = metrics.structural_similarity(
        exact, back * 1.0, data_range=peak, gaussian_weights=True, use_sample_covariance=False
    )
    wanted = {
        "peak": peak,
        "psnr": metrics.peak_signal_noise_ratio(exact, back * 1.0, data_range=peak),
        "ssim": ssim,
        "mae": np.abs(exact - back).mean(),
        "frobenius": np.linalg.norm(exact - back) / np.linalg.norm(exact),
        "ratio": 96 * 128 / (9 * (96 + 128) + 128),
    }
    assert {name: row[name] for name in wanted} == pytest.approx(wanted, rel=1e-5)
    assert imgpca.compare(image, back).psnr == pytest.approx(wanted["psnr"])


def test_what_is_hidden_changes_no_figure_and_shows_nowhere():
    one, other = cut_out(0), cut_out(GREY[::-1])
    assert imgpca.error_table(one, 5) == imgpca.error_table(other, 5)
    assert_array_equal(
        *(imgpca.explain(each).axes[1].images[0].get_array() for each in (one, other))
    )
    back = imgpca.reconstruct(one, 5)
    assert back.table("mse")[0]["mse"] == pytest.approx(
        np.mean((back[5][:, :, 0] - GREY * 1.0)[IS_SEEN] ** 2)
    )


@pytest.mark.parametrize("center", [True, False])
def test_singular_values_and_the_rank_1_approximation_of_a_typed_matrix(center):
    matrix = np.array([[4, 0, 1], [2, 3, 0], [1, 1, 5]])
    study = imgpca.reconstruct(matrix, 1, center=center)
    values = np.linalg.svd(matrix - center * matrix.mean(axis=0), compute_uv=False)
    assert_allclose(study.decomposition.singular_values, values[: 3 - center])
    for back in (
        study[1],
        imgpca.decompose(matrix, center=center).reconstruct(1),
        imgpca.decompose(matrix.astype("u1"), center=center).reconstruct(1, rounded=False),
    ):
        assert_allclose(back, by_svd(matrix, 1, center), atol=1e-12)


def test_several_shares_of_the_variance_in_one_run(cli, photo):
    ks = [imgpca.decompose(PHOTO).k_for_variance(share) for share in (0.9, 0.95, 0.99)]
    assert imgpca.reconstruct(PHOTO, variance=(0.99, 0.9, 0.95)).ks == ks
    said = cli("reconstruct", photo, "--variance", "0.9,0.99", "--variance", 0.95).stdout
    assert "k = {} for 90%, k = {} for 95%, k = {} for 99%".format(*ks) in said
    assert "one --variance" in cli("compress", photo, *["--variance", 0.9] * 2, status=2).stderr
    with pytest.raises(ValueError, match="one target"):
        imgpca.reconstruct(PHOTO, 5, variance=0.9)


def test_only_what_is_asked_for_is_computed_and_no_picture_is_kept(monkeypatch):
    monkeypatch.setattr(rebuilt, "encode_top_k", None)
    monkeypatch.setattr(rebuilt.metrics, "ssim", None)

    def peak_bytes(ks):
        study = imgpca.reconstruct(CAMERA[:256, :256], ks)
        tracemalloc.start()
        assert [list(row) for row in study.table(["psnr"])] == [["k", "psnr"]] * len(ks)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    monkeypatch.setenv("IMGPCA_THREADS", "1")
    assert peak_bytes(range(200))[0] < 1.5 * peak_bytes(range(180, 200))[0]
    with pytest.raises(ValueError, match="choose from k, mse"):
        imgpca.reconstruct(GREY, 1).table(["mes"])


def test_a_large_study_finds_the_other_components_when_they_are_asked_for(monkeypatch):
    monkeypatch.setattr(reconstructions, "_QUICK_SIDE", 10)
    image = GREY.copy()
    study = imgpca.reconstruct(image, 3)
    image[:] = 0
    assert_array_equal(study[40], imgpca.decompose(GREY).reconstruct(40))
    assert (list(study), study.decomposition.rank) == ([3], 95)
    assert_array_equal(study.original, GREY)


@pytest.mark.parametrize("metric", [name for name in COLUMNS if name not in ("k", "mse")])
def test_any_column_is_plotted(metric):
    study = imgpca.reconstruct(GREY, (2, 9))
    line = study.plot_error(metric).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[row["k"], row[metric]] for row in study.table(metric)]


def test_a_notebook_shows_the_grid_and_the_table():
    shown = imgpca.reconstruct(CAMERA, 50)._repr_html_()
    assert "data:image/png" in shown and "<td>28.70 dB</td>" in shown and "<td>5.07:1</td>" in shown


def test_a_float_picture_is_saved_on_the_scale_of_its_original(cli):
    np.save("a.npy", GREY / 255)
    cli("reconstruct", "a.npy", "-k", 3, "-o", "a.png")
    assert np.abs(imgpca.read("a.png") - by_svd(GREY, 3).clip(0, 255)).max() < 0.51


def test_file_sizes_count_the_pixels_alone_and_a_budget_names_what_fills_it():
    notes = np.random.default_rng(0).bytes(4000).hex()
    plain, laden = (encoded(PHOTO, "JPEG", comment=text) for text in ("", notes))
    assert imgpca.error_table(plain, 5) == imgpca.error_table(laden, 5)
    with pytest.raises(imgpca.TargetError, match="metadata, which strip=True drops"):
        imgpca.encode(laden, max_bytes=3000)
    with pytest.raises(imgpca.TargetError, match="its alpha"):
        imgpca.encode(with_alpha(PHOTO), max_bytes=3000)


def test_a_new_report_removes_the_old_ones_pictures_and_nothing_else(cli, photo):
    imgpca.reconstruct(GREY / 7, (2, 4)).save("out")
    for name in ("k7.png", "k2.jpg"):
        Path("out", name).write_text("mine")
    cli("reconstruct", photo, "-k", "5,5,5", "-o", "out", "-f")
    pictures = sorted(name for name in os.listdir("out") if name[0] in "ko")
    assert pictures == ["k2.jpg", "k5.png", "k7.png", "original.png"]
    with open("out/metrics.csv", newline="") as file:
        assert next(csv.reader(file))[10:] == ["numbers", "ratio", "mae", "frobenius", "peak"]


def test_a_huge_image_may_be_shrunk_first(cli):
    huge = np.broadcast_to(np.arange(8200, dtype="u1"), (8200, 8200))
    assert imgpca.reconstruct(huge, 1, size=50).original.shape == (50, 50)
    assert imgpca.info(imgpca.encode(huge, k=1, size=50)).shape == (50, 50)


def test_a_gif_has_no_bands_in_smooth_shading():
    imgpca.animate(ASTRONAUT[:256, 128:384], "a.gif", ks=200)
    error = np.asarray(Image.open("a.gif").convert("RGB"))[:256] - ASTRONAUT[:256, 128:384] * 1.0
    assert np.abs(uniform_filter(error, (5, 5, 1))).mean() < 0.9
