"""Draws the comparison grid."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from imgpca.figures.drawing import InlineFigure, as_text, drawable
from imgpca.figures.study import Pixels, Step, Study
from imgpca.image.display import flatten
from imgpca.reconstruction import storage_of
from imgpca.support import wording

ERROR_COLOURS = "magma"

# Lengths are in pixels of the saved figure, so that a crop can be exactly 1:1.
_DPI = 128
_PANEL = 420
_NARROWEST = 400
_GAP = 20
_HEADING = 84
_TITLE = 38
_CAPTION = 134
_SCALE_BAR = 80
_SLIDE = 16 / 10
_INK, _FAINT, _MARK = "#16181d", "#555b66", "#ffcc00"


class _Layout(NamedTuple):
    image: tuple[int, int]
    """Width and height."""
    cell: tuple[int, int]
    columns: int
    rows: int


def _plan(study: Study, *, errors: bool, crops: bool) -> _Layout:
    """The number of columns that comes nearest to a slide's shape, with few empty cells."""
    height, width = study.picture.samples.shape[:2]
    root = math.sqrt(min(max(width / height, 1 / 16), 16))
    side = _PANEL * min(1, 2.4 / root, 1.8 * root)  # Equal areas, but none too wide or tall.
    image = (round(side * root), round(side / root))
    tall = _TITLE + image[1] + _CAPTION + errors * (image[1] + _GAP)
    tall += crops * (len(study.original.crop) + _GAP)
    cell = (max(image[0], _NARROWEST) + _GAP, tall)
    count = len(study.steps) + 1

    def misfit(columns: int) -> float:
        rows = math.ceil(count / columns)
        shape = columns * cell[0] / (rows * cell[1] + _HEADING)
        return abs(math.log(shape / _SLIDE)) + 2.5 * (1 - count / (rows * columns))

    columns = min(range(1, count + 1), key=misfit)
    return _Layout(image, cell, columns, math.ceil(count / columns))


class _Sheet:
    """A figure addressed in pixels from its top left corner."""

    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self.height = height
        self.figure = InlineFigure((width / _DPI, height / _DPI), dpi=_DPI, facecolor="white")

    def axes(self, centre: int, top: int, width: int, height: int) -> Axes:
        left = centre - width // 2
        bottom = self.height - top - height
        return self.figure.add_axes(
            (left / self.width, bottom / self.height, width / self.width, height / self.height)
        )

    def picture(
        self, pixels: NDArray[Any], *place: int, limit: float = 255, colours: str = "gray"
    ) -> Axes:
        axes = self.axes(*place)
        how = (
            "nearest"
            if pixels.shape[1] * 2 <= place[2] or pixels.shape[1] == place[2]
            else "lanczos"
        )
        axes.imshow(
            pixels, colours, vmin=0, vmax=limit, aspect="auto", interpolation=how, origin="upper"
        )
        axes.set(xticks=[], yticks=[])
        for spine in axes.spines.values():
            spine.set_visible(False)
        return axes

    def text(self, centre: int, top: int, words: str, size: float, **style: Any) -> None:
        place = (centre / self.width, 1 - top / self.height)
        self.figure.text(*place, words, size=size, ha="center", va="top", parse_math=False, **style)


def draw_grid(study: Study, name: str, *, errors: bool = False, crops: bool = False) -> Figure:
    layout = _plan(study, errors=errors, crops=crops)
    cell_width, cell_height = layout.cell
    columns = layout.columns
    sheet = _Sheet(
        columns * cell_width + _GAP, _HEADING + layout.rows * cell_height + errors * _SCALE_BAR
    )
    middle = sheet.width // 2
    title = drawable(name) or "Principal components"
    room = sheet.width // 18
    title = title if len(title) <= room else f"{title[: room // 2]}…{title[-room // 2 :]}"
    sheet.text(middle, 14, title, 16, color=_INK, family=as_text()["family"])
    notes = "; ".join(filter(None, (study.summary, study.view.note)))
    sheet.text(middle, 50, notes, min(11, sheet.width / len(notes)), color=_FAINT)

    for index, step in enumerate([None, *study.steps]):
        row, column = divmod(index, columns)
        centre = _GAP // 2 + column * cell_width + cell_width // 2
        _draw_cell(
            sheet, study, step, layout, (centre, _HEADING + row * cell_height), errors, crops
        )
    if errors:
        bar = sheet.axes(middle, sheet.height - _SCALE_BAR + 4, min(600, sheet.width - 80), 14)
        scale = ScalarMappable(Normalize(0, study.error_limit), ERROR_COLOURS)
        label = "Error in sample values, one scale for all maps"
        sheet.figure.colorbar(scale, cax=bar, orientation="horizontal", extend="max", label=label)
    return sheet.figure


def _draw_cell(
    sheet: _Sheet,
    study: Study,
    step: Step | None,
    layout: _Layout,
    corner: tuple[int, int],
    errors: bool,
    crops: bool,
) -> None:
    centre = corner[0]
    top = corner[1] + _TITLE
    shown = step.shown if step else study.original
    whole = sheet.picture(_opaque(shown.preview, shown.preview_alpha), centre, top, *layout.image)
    title = f"k = {step.k}" if step else "Original"
    if step and step.k > study.last_saving_k:
        title += ": saves nothing"
    whole.set_title(title, size=14, weight="bold", color=_INK)
    top += layout.image[1]
    whole.annotate(
        _caption(study, step),
        (0.5, 0),
        (0, -5),
        "axes fraction",
        "offset points",
        ha="center",
        va="top",
        size=10.5,
        color=_INK,
        linespacing=1.35,
    )
    top += _CAPTION - _GAP // 2
    if errors:
        error = step.error if step else np.zeros((1, 1))
        sheet.picture(
            error, centre, top, *layout.image, limit=study.error_limit, colours=ERROR_COLOURS
        )
        top += layout.image[1] + _GAP
    if crops:
        sheet.picture(
            _opaque(shown.crop, shown.crop_alpha), centre, top, shown.crop.shape[1], len(shown.crop)
        )
        if step is None:
            scale = shown.preview.shape[1] / study.picture.samples.shape[1]
            y, x = (side.start * scale - 0.5 for side in study.crop_area)
            height, width = (side * scale for side in shown.crop.shape[:2])
            whole.add_patch(
                Rectangle((x, y), width, height, fill=False, color=_MARK, linewidth=1.2)
            )


def _opaque(pixels: Pixels, alpha: Pixels | None) -> Pixels:
    flat = flatten(pixels, alpha, checks=True)
    return flat if flat.shape[2] == 3 else flat[:, :, 0]


def _caption(study: Study, step: Step | None) -> str:
    if step is None:
        samples = study.picture.samples
        return (
            f"{samples.size:,} numbers, {wording.size(samples.nbytes)} raw\n"
            f"Past k = {study.last_saving_k}, nothing is saved"
        )
    return (
        f"PSNR {wording.decibels(step.metrics.psnr)}, "
        f"SSIM {wording.similarity(step.metrics.ssim)}\n"
        f"{wording.share(step.variance_kept)} of the variance\n"
        f"{storage_of(study.decomposition, step.k)}\n"
        f".pca file: {wording.size(step.file_bytes)}, {wording.decibels(step.file_psnr)}"
    )
