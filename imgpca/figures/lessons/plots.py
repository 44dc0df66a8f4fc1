"""The variance and the components of any fit."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullFormatter, PercentFormatter

from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, show_signed
from imgpca.pca import PCA, Matrix
from imgpca.reconstruction import Decomposition

_MOST_BARS = 20
_FAINTEST = 1e-14  # A smaller share is only rounding.
_CHANNEL_COLOURS = ("#d64545", "#17a27b", "#2f7fe0")


def draw_variance(axes: Axes, shares: Matrix) -> None:
    ks = np.arange(1, len(shares) + 1)
    kept = np.cumsum(shares)
    is_few = len(shares) <= _MOST_BARS or not kept.any()
    axes.plot(ks, kept, color=COLOURS[1], marker="o" if is_few else "", label="Running total")
    if kept.max(initial=0) >= 0.95:
        k = int(np.argmax(kept >= 0.95)) + 1
        axes.axhline(0.95, color=COLOURS[4], linestyle=":", label=f"95% at k = {k}")
    elif not kept.any():
        axes.text(0.5, 0.8, "Nothing varies", ha="center", transform=axes.transAxes)
    axes.set(xlabel="Component", ylabel="Share of the variance", ylim=(0, 1.1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    if is_few:
        bars = axes.bar(ks, shares, color=COLOURS[0], label="Each component")
        if len(shares) <= 8:
            axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=4)
        axes.set_xticks(ks[:: len(ks) // (_MOST_BARS + 1) + 1])
        axes.legend(loc="center right" if len(shares) > 3 else "best", frameon=False)
        return
    # All but the first few shares would look like 0 on the scale of the total.
    each = axes.twinx()
    each.plot(ks, np.where(shares > _FAINTEST, shares, np.nan), color=COLOURS[0])
    each.set(xscale="log", yscale="log")
    each.set_ylabel("Each component’s share", color=COLOURS[0])
    each.spines["top"].set_visible(False)
    axes.set_ylabel("Running total", color=COLOURS[1])
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.legend(loc="lower left", frameon=False)


class Components(NamedTuple):
    vectors: Matrix
    """Shape (channels, k, features), of three channels at most."""
    shares: Matrix
    shape: tuple[int, ...] | None
    """The shape of each vector as a picture."""
    names: tuple[str, ...] | None
    channels: list[str]
    feature: str = ""
    """What the curves run over, counted from 1, if that is known."""

    @property
    def cells(self) -> tuple[int, int]:
        """Return the rows and columns of the panels.

        As pictures, each channel has rows of its own.
        """
        count = max(self.vectors.shape[1], 1)
        columns = min(
            count, 8 if self.shape and len(self.vectors) > 1 else max(4, math.isqrt(count))
        )
        return -(-count // columns) * (len(self.vectors) if self.shape else 1), columns


def components_of(fit: PCA | Decomposition, k: int, shape: tuple[int, ...] | None) -> Components:
    if isinstance(fit, PCA):
        vectors = fit.components[None, :k]
        names = fit.feature_names
        channels = [""]
    else:
        vectors = fit.components[:3, :k]
        names = None
        shape = shape or ((fit.patch, fit.patch) if fit.patch else None)
        channels = (
            ["red", "green", "blue"]
            if fit._picture.is_rgb
            else [f"band {n + 1}" for n in range(len(vectors))]
        )
    if shape and (len(shape) != 2 or math.prod(shape) != vectors.shape[2]):
        raise ValueError(
            f"shape={shape} is not the height and width of {vectors.shape[2]} features"
        )
    return Components(vectors, fit.explained_variance_ratio[:k], shape, names, channels)


def draw_components(figure: Figure | SubFigure, components: Components, columns: int = 0) -> None:
    vectors, shares, shape, names, channels, feature = components
    rows, columns = (-(-len(shares) // columns), columns) if columns else components.cells
    if vectors.shape[1] == 0:
        figure.text(0.5, 0.5, "Nothing varies, so there are no components", ha="center")
    for index, share in enumerate(shares):
        title = f"{index + 1}: {share:.{1 if share > 0.001 else 2}%}"
        row, column = divmod(index, columns)
        if shape:
            for channel, vector in enumerate(vectors[:, index]):
                axes = figure.add_subplot(
                    rows, columns, (row * len(vectors) + channel) * columns + column + 1
                )
                show_signed(axes, vector.reshape(shape), title * (channel == 0))
                axes.set_ylabel(channels[channel] * (column == 0 and len(vectors) > 1))
            continue
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(title, size=11)
        axes.spines[["top", "right"]].set_visible(False)
        if names and len(names) <= 2 * _MOST_BARS:
            axes.barh(range(len(names)), vectors[0, index], color=COLOURS[0])
            axes.set_yticks(
                range(len(names)), [drawable(name) * (column == 0) for name in names], **as_text()
            )
            axes.set(xlim=(-1, 1), ylim=(len(names) - 0.5, -0.5))
            axes.axvline(0, color=COLOURS[4], linewidth=0.8)
            continue
        axes.axhline(0, color=COLOURS[4], linewidth=0.8)
        for channel, vector in enumerate(vectors[:, index]):
            colour = _CHANNEL_COLOURS[channel] if len(vectors) > 1 else COLOURS[0]
            axes.plot(
                np.arange(len(vector)) + bool(feature),
                vector,
                color=colour,
                linewidth=1,
                marker="o" if len(vector) < 20 else "",
                label=channels[channel],
            )
        axes.tick_params(labelsize=8)
        axes.set_xlabel(feature, size=9)
        if index == 0 and len(vectors) > 1:
            axes.legend(fontsize=8, frameon=False)
