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
from imgpca.figures.study import Pixels, Step, Study
from imgpca.image.display import flatten

_MARK = "#ffcc00"


def draw_grid(
    study: Study, name: str, width: float, *, errors: bool = False, crops: bool = False
) -> Figure:
    """`width` is in inches."""
    sheet = lay_out(study, drawable(name), width, errors=errors, crops=crops)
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
    for step, cell in zip([None, *study.steps], sheet.cells, strict=True):
        _draw_cell(figure, study, step, cell)
    if sheet.scale_bar:
        scale = ScalarMappable(Normalize(0, study.error_limit), ERROR_COLOURS)
        axes = _axes(figure, sheet.scale_bar)
        figure.colorbar(scale, cax=axes, orientation="horizontal", extend="max")
        axes.tick_params(labelsize=sheet.font_size * 72 / DPI)
        axes.set_xlabel("Error, in sample values", size=sheet.font_size * 72 / DPI)
    return figure


def _draw_cell(figure: Figure, study: Study, step: Step | None, cell: Cell) -> None:
    shown = step.shown if step else study.original
    whole = _picture(figure, cell.whole, _opaque(shown.preview, shown.preview_alpha))
    if cell.error:
        error = step.error if step else np.zeros((1, 1))
        _picture(figure, cell.error, error, study.error_limit, ERROR_COLOURS)
    if cell.crop:
        _picture(figure, cell.crop, _opaque(shown.crop, shown.crop_alpha))
    if cell.crop and step is None:
        scale = shown.preview.shape[1] / study.picture.samples.shape[1]
        y, x = (side.start * scale - 0.5 for side in study.crop_area)
        height, width = (side * scale for side in shown.crop.shape[:2])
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
