"""The figure of a PCA across bands: components as pictures, their loadings, and the scree plot."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from imgpca.bands import BandDecomposition, scores_in
from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, new_figure, show
from imgpca.figures.lessons.plots import draw_variance
from imgpca.image.display import flatten, to_bytes
from imgpca.image.metadata.labels import Labels
from imgpca.pca import Matrix
from imgpca.support import wording

_MOST_PICTURES = 4
_MOST_NAMED = 16
_SIDE = 512
_MOST_NUMBERS = 1 << 24


def draw_bands(
    bands: BandDecomposition, all_shares: Matrix, labels: Labels, name: str, kind: str
) -> Figure:
    """Draw the components of the bands.

    `all_shares` of the variance include those of the components that were not kept.
    """
    (height, width), count = bands._cube.whole.shape, len(bands._cube.bands)
    step = max(
        -(-max(height, width) // _SIDE), int((height * width * count / _MOST_NUMBERS) ** 0.5)
    )
    scores = scores_in(bands, (slice(None, None, step), slice(None, None, step)))
    shown = min(scores.shape[2], _MOST_PICTURES)
    is_whole = np.isfinite(scores[:, :, 0])
    stretched = np.dstack([_stretched(scores[:, :, n], is_whole) for n in range(shown)])
    cover = is_whole * np.uint8(255)

    panels = shown + 1 if shown >= 3 else shown
    tall = float(np.clip(13 / max(panels, 3) * height / width, 1.2, 4.5))
    figure = new_figure(13, tall + 4.9)
    notes = [drawable(name), f"{kind} of {count} bands, each picture stretched over its own range"]
    if not is_whole.all():
        notes.append("missing pixels as a chequerboard")
    figure.suptitle("; ".join(filter(None, notes)), size=13, **as_text())
    top, bottom = figure.subfigures(2, 1, height_ratios=(tall + 0.5, 4))  # type: ignore[misc]
    for n in range(shown):
        title = f"Component {n + 1}: {wording.share(all_shares[n])}"
        show(
            top.add_subplot(1, panels, n + 1),
            flatten(stretched[:, :, [n]], cover, checks=True),
            title,
        )
    if shown >= 3:
        colours = flatten(stretched[:, :, :3], cover, checks=True)
        show(top.add_subplot(1, panels, panels), colours, "1, 2 and 3 as red, green and blue")
    curves, scree = bottom.subplots(1, 2, width_ratios=(3, 2))
    _draw_loadings(curves, bands.pca.components[:shown], bands._cube.bands, labels)
    draw_variance(scree, all_shares)
    scree.set_title("How much of the variance each component holds", size=11)
    return figure


def _stretched(scores: Matrix, is_whole: NDArray[np.bool_]) -> NDArray[np.uint8]:
    low, high = np.percentile(scores[is_whole], (1, 99)) if is_whole.any() else (0, 0)
    return to_bytes(np.where(is_whole, scores - low, 0) / (high - low or 1))


def _draw_loadings(axes: Axes, components: Matrix, used: list[int], labels: Labels) -> None:
    places = np.array(labels.wavelengths or np.add(used, 1), float)
    is_few = len(used) <= _MOST_NAMED
    after_excluded = np.flatnonzero(np.diff(used) > 1) + 1  # The lines break there.
    axes.axhline(0, color=COLOURS[4], linewidth=0.8)
    for n, component in enumerate(components):
        line = (np.insert(each, after_excluded, np.nan) for each in (places, component))
        axes.plot(*line, color=COLOURS[n], marker="o" if is_few else "", label=f"Component {n + 1}")
    axes.set(xlabel="Band", ylabel="Loading")
    axes.xaxis.set_major_locator(MaxNLocator(integer=not labels.wavelengths))
    if labels.wavelengths:
        unit = f" ({drawable(labels.unit)})" if labels.unit else ""
        axes.set_xlabel(f"Wavelength{unit}", **as_text())
    elif labels.names:
        some = np.s_[:: -(-len(used) // _MOST_NAMED)]
        names = [
            drawable(text)[:24] or str(band + 1)
            for text, band in zip(labels.names, used, strict=True)
        ]
        axes.set_xticks(places[some], names[some], rotation=30, ha="right", **as_text())
    axes.set_title("How much each band counts in each component", size=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
