import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text
from PIL import Image

import imgpca
from tests.figures.test_grid import words
from tests.samples import ASTRONAUT, GREY, PHOTO, TEXT, cube

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    RANDOM.normal(size=(50, 3)) * (3, 2, 1), [f"Place {n}" for n in range(50)], ["$a$", "_b", "c"]
)
IMAGES = {"grey": GREY, "colour": PHOTO, "tall": GREY[:, :9], "tiny": GREY[:1, :1]}


def test_results_have_short_reprs(photo):
    fit, [result] = imgpca.decompose(PHOTO), imgpca.compress_many(photo, "out", k=2)
    results = [fit, fit.channels[0], imgpca.fit_pca(GREY), result, result.report]
    results += [result.report.metrics, imgpca.info(result.output)]
    assert all(len(repr(each)) < 100 and "\n" not in repr(each) for each in results)


def test_a_dataframes_columns_are_matched_by_name():
    pca = imgpca.fit_pca(TABLE)
    assert pca.feature_names == ("$a$", "_b", "c")
    assert np.array_equal(pca.transform(TABLE[["c", "$a$", "_b"]]), pca.transform(TABLE))
    assert [pca.k_for_variance(share) for share in (0.3, 0.85, 1)] == [1, 2, 3]
    with pytest.raises(ValueError, match=r"lacks the columns \['c'\]"):
        pca.transform(TABLE[["$a$", "_b"]])
    with pytest.raises(ValueError, match="'town' is not numeric"):
        imgpca.fit_pca(TABLE.assign(town="Oslo"))


def test_the_scree_plot_holds_the_shares_and_their_total():
    pca, axes = imgpca.fit_pca(TABLE), Figure().add_subplot()
    assert imgpca.plot_variance(pca, ax=axes) is axes.figure
    assert [bar.get_height() for bar in axes.patches] == list(pca.explained_variance_ratio)
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(1)


def test_the_biplots_arrows_are_the_loadings_and_its_labels_can_be_read():
    pca = imgpca.fit_pca(TABLE)
    figure = imgpca.plot_scores(pca, TABLE)
    assert figure._repr_png_().startswith(b"\x89PNG")
    notes = figure.findobj(Annotation)
    tips = {note.get_text(): note.xy for note in notes}
    ratios = np.array([tips[name] for name in TABLE]) / pca.components[:2].T
    assert ratios == pytest.approx(np.full((3, 2), ratios[0, 0]))
    boxes = [Text.get_window_extent(note) for note in notes if note.get_text()]
    assert len(boxes) == 53
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_components_are_pictures_for_patches_and_shapes():
    fit = imgpca.decompose(GREY, patch=8)
    [first, *rest] = (axes.images[0].get_array() for axes in imgpca.plot_components(fit).axes)
    assert np.array_equal(first, fit.components[0, 0].reshape(8, 8))
    assert len(rest) == 7
    assert imgpca.plot_components(imgpca.fit_pca(GREY), k=2, shape=(8, 16)).axes[1].images
    assert len(imgpca.plot_components(imgpca.decompose(PHOTO), k=1).axes[0].lines) == 4
    with pytest.raises(ValueError, match="128 features"):
        imgpca.plot_components(imgpca.fit_pca(GREY), shape=(3, 3))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "patch"), [("grey", 8), ("colour", None), ("tall", None), ("tiny", 8)]
)
def test_explain_draws_every_step(name, patch):
    figure = imgpca.explain(IMAGES[name], patch=patch)
    figure._repr_png_()
    for step in ("matrix", "mean", "covariance", "spectrum", "components", "scores", "Rebuilt"):
        assert step in words(figure)


@pytest.mark.parametrize(
    ("image", "target", "said"),
    [
        (PHOTO, {}, "Their bases"),
        (cube(), {"max_error": 2}, "Exact correction"),
        (GREY, {"k": 3, "patch": 4}, "first components"),
        (TEXT, {}, "not PCA"),
    ],
)
def test_explain_accounts_for_every_byte_of_a_file(image, target, said):
    file = imgpca.encode(image, **target)
    figure = imgpca.explain(file)
    figure.draw_without_rendering()
    assert said in words(figure)
    [axes] = (axes for axes in figure.axes if axes.get_xlabel() == "Bytes")
    assert sum(bar.get_width() for bar in axes.patches) == len(file)


@pytest.mark.parametrize("suffix", ["gif", "webp", "png"])
def test_an_animation_sharpens(suffix):
    with Image.open(imgpca.animate(ASTRONAUT[:300, :300], f"a.{suffix}", ks=(1, 5, 40))) as film:
        errors = []
        for frame in range(film.n_frames):
            film.seek(frame)
            errors.append(
                imgpca.compare(ASTRONAUT[:300, :300], np.asarray(film.convert("RGB"))[:300]).mse
            )
    assert errors[0] > errors[1] > errors[2]


def test_one_k_needs_no_list():
    assert "k = 7" in words(imgpca.grid(GREY, ks=7, patch=4))


def test_the_grey_walk_through_of_a_colour_photo(cli, photo):
    figure = imgpca.explain(photo, k=7, gray=True)
    assert figure.subfigs[0].axes[0].images[0].get_array().ndim == 2
    assert figure.subfigs[7].get_suptitle().endswith("k = 7")
    cli("animate", photo, "--gray", "-k", 2, "-o", "a.png")
    assert np.ptp(np.asarray(Image.open("a.png").convert("RGB")), axis=2).max() == 0
