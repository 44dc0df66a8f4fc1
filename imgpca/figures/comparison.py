"""Draws the comparison grid."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from imgpca.figures.colours import ERROR_COLOURS
from imgpca.figures.drawing import InlineFigure, as_text, drawable
from imgpca.figures.layout import DPI, Box, Cell, lay_out
from imgpca.figures.previews import Pixels, Previews, Step
from imgpca.image.display import flatten

_MARK = "#ffcc00"
_FAINTEST = 0.03
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}


def draw_grid(
    previews: Previews,
    width: float,
    *,
    errors: bool = False,
    crops: bool = False,
    columns: int | None = None,
) -> Figure:
    """Draw the original beside each reconstruction. `width` is in inches."""
    name = drawable(previews.study.name)
    sheet = lay_out(previews, name, width, errors=errors, crops=crops, columns=columns)
    figure = InlineFigure((sheet.width / DPI, sheet.height / DPI), dpi=DPI, facecolor="white")
    for label in sheet.labels:
        figure.text(
            label.centre / sheet.width,
            1 - (label.top + label.size) / sheet.height,
            label.text,
            size=label.size * 72 / DPI,
            weight="bold" if label.is_bold else "normal",
            color="black",
            ha="center",
            va="baseline",
            **as_text(),
        )
    for step, cell in zip([None, *previews.steps], sheet.cells, strict=True):
        _draw_cell(figure, previews, step, cell)
    if sheet.scale_bar:
        scale = ScalarMappable(Normalize(0, previews.error_limit), ERROR_COLOURS)
        axes = _axes(figure, sheet.scale_bar)
        figure.colorbar(scale, cax=axes, orientation="horizontal", extend="max")
        axes.tick_params(labelsize=sheet.font_size * 72 / DPI)
        axes.set_xlabel("Error, in sample values", size=sheet.font_size * 72 / DPI)
    return figure


def _draw_cell(figure: Figure, previews: Previews, step: Step | None, cell: Cell) -> None:
    shown = step.shown if step else previews.original
    whole = _picture(figure, cell.whole, _opaque(shown.preview, shown.preview_alpha))
    if cell.error and step:
        axes = _picture(figure, cell.error, step.error, previews.error_limit, ERROR_COLOURS)
        if step.error.max() < _FAINTEST * previews.error_limit:  # The panel is black.
            words = "Too small\nto see" if step.error.any() else "No error"
            axes.text(0.5, 0.5, words, color="white", size=8, **_CENTRED, transform=axes.transAxes)
    if not cell.crop:
        return
    # A narrow cell shows the middle of the detail, so that it stays at 1:1.
    size = np.array([cell.crop.height, cell.crop.width])
    top, left = margin = (shown.crop.shape[:2] - size) // 2
    detail = _opaque(shown.crop, shown.crop_alpha)[top : top + size[0], left : left + size[1]]
    _picture(figure, cell.crop, detail)
    if step is None:
        scale = shown.preview.shape[1] / previews.study.picture.samples.shape[1]
        y, x = (margin + [side.start for side in previews.crop_area]) * scale - 0.5
        height, width = size * scale
        whole.add_patch(Rectangle((x, y), width, height, fill=False, color=_MARK, linewidth=0.8))


def _axes(figure: Figure, box: Box) -> Axes:
    width, height = figure.bbox.size
    bottom = 1 - (box.top + box.height) / height
    return figure.add_axes((box.left / width, bottom, box.width / width, box.height / height))


def _picture(
    figure: Figure, box: Box, pixels: NDArray[Any], limit: float = 255, colours: str = "gray"
) -> Axes:
    axes = _axes(figure, box)
    is_sharp = pixels.shape[1] * 2 <= box.width or pixels.shape[1] == box.width
    how = "nearest" if is_sharp else "lanczos"
    axes.imshow(
        pixels, colours, vmin=0, vmax=limit, aspect="auto", interpolation=how, origin="upper"
    )
    axes.set_axis_off()
    return axes


def _opaque(pixels: Pixels, alpha: Pixels | None) -> Pixels:
    flat = flatten(pixels, alpha, checks=True)
    return flat if flat.shape[2] == 3 else flat[:, :, 0]
