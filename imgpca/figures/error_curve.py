"""Draws the error against k."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from imgpca.figures.colours import COLOURS
from imgpca.figures.study import error_span, mark_labels
from imgpca.metrics import psnr_of
from imgpca.reconstruction import Decomposition, last_saving_k, squared_errors


def draw_error_curve(
    axes: Axes, decomposition: Decomposition, measured: Mapping[int, float], peak: float
) -> None:
    """`measured` is the MSE of some ks' pictures. The decomposition must be whole."""
    curve = squared_errors(decomposition)
    bottom, top = error_span(curve, measured.values())
    right = 1.6 * max(decomposition.rank, 1)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)  # So that k = 0 has a place.
    axes.set(yscale="log", xlim=(0, right), ylim=(bottom, top))
    axes.set(xlabel="Components kept, k", ylabel="Mean squared error")
    axes.plot(curve.clip(bottom), color=COLOURS[0], label="From the dropped eigenvalues")
    heights = np.clip(list(measured.values()), bottom, None)
    label = "Measured on the rebuilt picture"
    axes.plot(list(measured), heights, "o", color=COLOURS[1], clip_on=False, label=label)
    for k, text in mark_labels(measured, bottom).items():
        is_left = k and measured[k] < bottom  # The curve falls there, just to its right.
        place, offset = (k, max(measured[k], bottom)), (-6 if is_left else 4, 5)
        axes.annotate(
            text, place, offset, textcoords="offset points", ha="right" if is_left else "left"
        )
    if (last := last_saving_k(decomposition)) < right:
        label = f"Past k = {last}, nothing is saved"
        axes.axvspan(last, right, color=COLOURS[4], alpha=0.2, linewidth=0, label=label)
    if right < 30:
        axes.set_xticks([k for k in (0, 1, 2, 3, 5, 10, 20) if k < right])
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left" if decomposition.rank > 10 else "best", frameon=False)
    _add_decibels(axes, peak)


def _add_decibels(axes: Axes, peak: float) -> None:
    """PSNR is the same error on another scale."""

    twin = axes.twinx()
    twin.set_ylabel("PSNR (dB)")

    def follow(_: Axes) -> None:
        bottom, top = (psnr_of(max(mse, 1e-300), peak) for mse in axes.get_ylim())
        twin.set_ylim(bottom, top)

    follow(axes)
    axes.callbacks.connect("ylim_changed", follow)
