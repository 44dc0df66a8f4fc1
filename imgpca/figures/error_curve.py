"""Draws a study's error, or its singular values, against k."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from imgpca.figures.colours import COLOURS
from imgpca.figures.previews import error_span, mark_labels
from imgpca.metrics import psnr_of
from imgpca.reconstruction import squared_errors
from imgpca.study.columns import COLUMNS
from imgpca.study.reconstructions import Reconstructions

_MOST_DOTS = 40


def draw_error_curve(axes: Axes, study: Reconstructions, metric: str = "mse") -> None:
    measured = {row["k"]: row[metric] for row in study.rows(("k", metric))}
    if metric == "mse":
        last_k = study.whole_fit().rank
        _draw_squared_errors(axes, study, measured)
    else:
        last_k = study.ks[-1]
        # Matplotlib leaves out what has no value, as the PSNR of an exact picture has none.
        values = np.array(list(measured.values()), float)
        dots = "o" * (len(values) <= _MOST_DOTS)
        axes.plot(study.ks, values, f"{dots}-", color=COLOURS[1], label="Measured")
        axes.set_ylabel(_axis_label(metric, study.peak))
    right = 1.6 * max(last_k, 1)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)  # So that k = 0 has a place.
    axes.set(xlim=(0 if metric == "mse" else study.ks[0] / 1.6, right), xlabel="Components kept, k")
    if (last := study.last_saving_k) < right:
        label = f"Past k = {last}, nothing is saved"
        axes.axvspan(last, right, color=COLOURS[4], alpha=0.2, linewidth=0, label=label)
    if right < 30:
        axes.set_xticks([k for k in (0, 1, 2, 3, 5, 10, 20) if k < right])
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left" if metric == "mse" and last_k > 10 else "best", frameon=False)


def draw_spectrum(axes: Axes, study: Reconstructions) -> None:
    values = study.whole_fit().singular_values
    dots = "o" * (len(values) <= _MOST_DOTS)
    axes.plot(np.arange(1, len(values) + 1), values, f"{dots}-", color=COLOURS[0])
    marked = [k for k in study.ks if k] if len(study.ks) <= _MOST_DOTS else []
    axes.plot(marked, [values[k - 1] for k in marked], "o", color=COLOURS[1], label="The ks used")
    matrix = "the centred matrix" if study.options.center else "the matrix"
    axes.set(xlabel="Component", ylabel=f"Singular value of {matrix}")
    if len(values):
        axes.set_yscale("log")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)


def _axis_label(metric: str, peak: float) -> str:
    units = ["dB"] * metric.endswith("psnr") + ["bytes"] * (metric == "bytes")
    units += [f"peak {peak:.5g}"] * (metric.endswith(("psnr", "ssim")) and peak != 255)
    return COLUMNS[metric].heading + (f" ({', '.join(units)})" if units else "")


def _draw_squared_errors(axes: Axes, study: Reconstructions, measured: dict[int, float]) -> None:
    """Draw the MSE of every k from the eigenvalues, with a mark for each that was measured."""
    curve = squared_errors(study.whole_fit())
    bottom, top = error_span(curve, measured.values())
    axes.set(yscale="log", ylim=(bottom, top), ylabel="Mean squared error")
    axes.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.plot(curve.clip(bottom), color=COLOURS[0], label="From the dropped eigenvalues")
    heights = np.clip(list(measured.values()), bottom, None)
    label = "Measured on the rebuilt picture"
    dots = "o" if len(measured) <= _MOST_DOTS else "--"
    axes.plot(list(measured), heights, dots, color=COLOURS[1], clip_on=False, label=label)
    for k, text in mark_labels(measured, bottom).items():
        is_left = k and measured[k] < bottom  # The curve falls there, just to its right.
        place, offset = (k, max(measured[k], bottom)), (-6 if is_left else 4, 5)
        axes.annotate(
            text, place, offset, textcoords="offset points", ha="right" if is_left else "left"
        )
    _add_decibels(axes, study.peak)


def _add_decibels(axes: Axes, peak: float) -> None:
    """Add an axis for the PSNR, which is the same error on another scale."""
    twin = axes.twinx()
    twin.set_ylabel(_axis_label("psnr", peak))

    def follow(_: Axes) -> None:
        bottom, top = (psnr_of(max(mse, 1e-300), peak) for mse in axes.get_ylim())
        twin.set_ylim(bottom, top)

    follow(axes)
    axes.callbacks.connect("ylim_changed", follow)
