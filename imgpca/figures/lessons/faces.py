"""The figures of a PCA of whole images: the eigenimages, and images rebuilt from them."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from imgpca import metrics
from imgpca.api.eigenimages import ImageBasis
from imgpca.api.holdout import Result, Trial
from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, new_figure, show, show_signed
from imgpca.image.display import View, view_of
from imgpca.image.picture import from_bands
from imgpca.support import wording

_COLUMNS = 6
_EXAMPLES = 3
_LONGEST_NAME = 20


def _view_for(images: NDArray[Any]) -> View:
    """Choose one scale of brightness for all the images."""
    return view_of(from_bands(np.atleast_3d(np.concatenate(images))))


def _panel_height(shape: tuple[int, ...]) -> float:
    return float(np.clip(1.7 * shape[0] / shape[1], 0.6, 3)) + 0.3


def draw_eigenimages(basis: ImageBasis, k: int) -> Figure:
    components = basis.components[:k]
    columns = min(len(components) + 1, _COLUMNS)
    rows = -(-(len(components) + 1) // columns)
    figure = new_figure(max(1.8 * columns, 6), _panel_height(basis.mean.shape) * rows + 0.4)
    figure.suptitle(
        "The mean, and the first eigenimages with their shares of the variance", size=11
    )
    mean = from_bands(basis.mean)
    typical = basis.mean.astype(basis._dtype)[None]
    view = _view_for(typical)
    show(figure.add_subplot(rows, columns, 1), view.show(mean.samples), "Mean")
    shares = basis.pca.explained_variance_ratio
    for n, component in enumerate(components):
        axes = figure.add_subplot(rows, columns, n + 2)
        title = f"{n + 1}: {wording.share(shares[n])}"
        show_signed(axes, np.atleast_3d(component)[:, :, list(view.channels)], title)
    return figure


def draw_rebuilt(trial: Trial, results: list[Result], names: list[str]) -> Figure:
    """Draw some images beside their reconstructions. `names` are in the collection's order."""
    parts = {held_out: trial.part(held_out) for held_out in (False, True)}
    chosen = {held: list(part[:: -(-len(part) // _EXAMPLES)]) for held, part in parts.items()}
    view = _view_for(trial.images[chosen[False] + chosen[True]])
    columns = len(trial.ks) + 1
    heights = [len(rows) * _panel_height(trial.images.shape[1:]) + 1.3 for rows in chosen.values()]
    figure = new_figure(max(1.9 * columns, 7), sum(heights))
    halves = figure.subfigures(2, 1, height_ratios=heights)
    size = trial.images[0].size
    for half, (held_out, rows) in zip(halves, chosen.items(), strict=True):  # type: ignore[arg-type]
        count = len(parts[held_out])
        title = f"Held out of the fit: {count:,}" if held_out else f"In the fit: {count:,}"
        title += (" images" if count > 1 else " image") + f", {count * size:,} pixel values\n"
        title += "Stored: k scores for each" + ("" if held_out else ", and the basis")
        half.suptitle(title, size=11, weight="bold", color=COLOURS[held_out])
        cells = half.subplots(len(rows), columns, squeeze=False)
        for line, row in zip(cells, rows, strict=True):
            image = np.atleast_3d(trial.images[row])
            show(line[0], view.show(image))
            line[0].set_xlabel(
                drawable(wording.shortened(names[trial.places[row]], _LONGEST_NAME)),
                size=9,
                **as_text(),
            )
            for axes, k in zip(line[1:], trial.ks, strict=True):
                again = np.atleast_3d(trial.rebuild(slice(row, row + 1), k)[0])
                show(axes, view.show(again))
                axes.set_xlabel(wording.decibels(metrics.psnr(image, again, trial.peak)), size=9)
        cells[0, 0].set_title("Original", size=9)
        own = (result for result in results if result.held_out == held_out)
        for axes, result in zip(cells[0, 1:], own, strict=True):
            share = result.numbers_stored / result.pixel_values
            stored = f"stores {result.numbers_stored:,} ({share:.1%})"
            axes.set_title(
                f"k = {result.k}\n{stored}\n{wording.decibels(result.psnr)} over all", size=9
            )
    return figure
