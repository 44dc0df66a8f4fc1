"""One figure of the steps from an image to its reconstruction."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, new_figure, show, show_signed
from imgpca.figures.lessons.plots import components_of, draw_components, draw_variance
from imgpca.figures.previews import displayed, resize
from imgpca.image.arrays.patches import to_matrix
from imgpca.image.display import view_of
from imgpca.image.picture import Picture
from imgpca.pca import covariance_of
from imgpca.reconstruction import storage_of
from imgpca.study.options import StudyOptions
from imgpca.study.reconstructions import Reconstructions, prepared
from imgpca.support import wording

_LARGEST_COVARIANCE = 1024
_SHARE = 0.99


def draw_steps(loaded: Picture, name: str, options: StudyOptions) -> Figure:
    options = options if options.given_ks else replace(options, shares=[_SHARE])
    study = Reconstructions(loaded.to_gray(), options, needs_all=True)
    picture, fit, patch, [k] = study.picture, study.fit, options.patch, study.ks
    original = picture if loaded.samples.shape[2] == 1 else prepared(loaded, options)
    view = view_of(picture)
    factors = fit.channels[0]
    matrix = to_matrix(picture.samples[:, :, 0], patch)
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
        f"2. Its mean, for each {feature}" if options.center else "2. No mean is subtracted",
        "3. The covariance of the features" if options.center else "3. The features’ products",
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
    at = study.at(k)
    kept, psnr = study.row(at, ("variance_kept", "psnr")).values()
    caption = f"{wording.share(kept)} of the variance, {wording.decibels(psnr, study.peak)}"
    caption += f"\n{storage_of(fit, k)}"
    show(cells[7].add_subplot(xlabel=caption), displayed(at.picture, view))
    return figure
