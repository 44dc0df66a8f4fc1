"""One figure of the steps from an image to its reconstruction."""

import numpy as np
from matplotlib.figure import Figure

from imgpca import metrics
from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, new_figure, show, show_signed
from imgpca.figures.lessons.plots import components_of, draw_components, draw_variance
from imgpca.figures.study import displayed, resize
from imgpca.image.arrays.patches import to_matrix
from imgpca.image.display import view_of
from imgpca.image.picture import Picture
from imgpca.pca import covariance_of
from imgpca.reconstruction import decompose_picture, rebuild_picture, storage_of
from imgpca.support import wording
from imgpca.support.checks import check_count

_LARGEST_COVARIANCE = 1024
_SHARE = 0.99
_MOST_COMPONENTS = 512


def draw_steps(original: Picture, name: str, patch: int | None, k: int | None) -> Figure:
    picture = original.to_gray()
    fit = decompose_picture(
        picture, max(_MOST_COMPONENTS, 1 if k is None else check_count(k, "k")), patch
    )
    view = view_of(picture)
    factors = fit.channels[0]
    matrix = to_matrix(picture.samples[:, :, 0], patch)
    k = min(k or int(np.searchsorted(fit.cumulative_variance, _SHARE)), fit.rank)
    sample, feature = ("patch", "pixel of a patch") if patch else ("row", "column")

    figure = new_figure(15, 8.2)
    notes = [
        "" if original is picture else "shown in grey: PCA treats each channel alike",
        view.note,
    ]
    figure.suptitle(
        "; ".join(filter(None, [drawable(name) or "PCA, step by step", *notes])),
        size=14,
        **as_text(),
    )
    cells = figure.subfigures(2, 4).ravel()  # type: ignore[union-attr]
    titles = (
        "The image",
        f"1. The matrix: {len(matrix):,} × {matrix.shape[1]:,}",
        f"2. Its mean, for each {feature}",
        "3. The covariance of the features",
        "4. Its eigenvalues: the spectrum",
        "5. Its eigenvectors: the first components",
        f"6. The scores of each {sample}",
        f"7. Rebuilt from k = {k}",
    )
    for cell, title in zip(cells, titles, strict=True):
        cell.suptitle(title, size=12, weight="bold")
    show(cells[0].add_subplot(), displayed(original, view_of(original)))
    axes = cells[1].add_subplot(xlabel=f"Feature: a {feature}", ylabel=f"Sample: a {sample}")
    show(
        axes,
        view.show(matrix[:: len(matrix) // 2048 + 1, :: matrix.shape[1] // 2048 + 1, None]),
        aspect="auto",
    )
    if patch:
        show(
            cells[2].add_subplot(xlabel="Nearly flat, in any photo"),
            view.show(factors.mean.reshape(patch, patch, 1)),
        )
    else:
        cells[2].add_subplot(xlabel="Column").plot(
            factors.mean, color=COLOURS[0], marker="o" if factors.mean.size < 20 else ""
        )
    centred = ((matrix - factors.mean) / (view.white - view.black)).astype(np.float32)
    centred = resize(centred, len(centred), min(centred.shape[1], _LARGEST_COVARIANCE))
    show_signed(
        cells[3].add_subplot(xlabel="Red: the two rise together. Blue: one falls"),
        covariance_of(centred),
        cmap="RdBu_r",
    )
    draw_variance(cells[4].add_subplot(), fit.explained_variance_ratio)
    draw_components(
        cells[5], components_of(fit, 16 if patch else 4, None), columns=4 if patch else 1
    )
    axes = cells[6].add_subplot(xlabel=f"Component, 1 to {k}", ylabel=sample.capitalize())
    scores = factors.scores[:: len(matrix) // 2048 + 1, :k] if k else np.zeros((1, 1))
    # The first scores dwarf the rest, so their square roots are shown.
    show_signed(
        axes,
        np.sign(scores) * np.sqrt(np.abs(scores)),
        cmap="RdBu_r",
        aspect="auto",
        interpolation="nearest",
    )
    rebuilt = rebuild_picture(fit, k)
    psnr = metrics.psnr(
        picture.samples, rebuilt.samples, metrics.peak_of(picture.samples), picture.valid
    )
    caption = f"{wording.share(fit.variance_kept(k))} of the variance, {wording.decibels(psnr)}"
    caption += f"\n{storage_of(fit, k)}"
    show(cells[7].add_subplot(xlabel=caption), displayed(rebuilt, view))
    return figure
