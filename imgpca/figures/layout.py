"""Where a comparison grid's pictures and words go. Matplotlib draws it, or a gallery's page does.

Lengths are in pixels of the saved figure, from its top left, so that a crop can be exactly 1:1.
"""

import math
import textwrap
from typing import NamedTuple

from imgpca.figures.study import Step, Study
from imgpca.support import wording

DPI = 200
PAGE_WIDTH = 6.5  # In inches: a letter or A4 page, less its margins.

_POINTS = 9
_LETTER = 0.6  # Its usual width, as a share of the font's size. So too the next three.
_LINE = 1.35
_GAP = 0.7
_SCALE_BAR = 4.6
_SLIDE = 16 / 10
_TALLEST, _MOST_SLENDER = 1.6, 16


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int


class Label(NamedTuple):
    text: str
    centre: int
    top: int
    size: float
    is_bold: bool = False


class Cell(NamedTuple):
    """The places of the original's pictures, or of one k's."""

    whole: Box
    error: Box | None
    crop: Box | None


class Sheet(NamedTuple):
    width: int
    height: int
    font_size: float
    labels: list[Label]
    cells: list[Cell]
    scale_bar: Box | None


def lay_out(
    study: Study,
    name: str,
    inches: float = PAGE_WIDTH,
    *,
    errors: bool = False,
    crops: bool = False,
) -> Sheet:
    width = round(inches * DPI)
    captions = [_source_caption(study), *map(_caption, study.steps)]
    longest = _LETTER * max(len(line) for caption in captions for line in caption) + _GAP
    # A wider figure is seen from further away, so its text grows too.
    font = _POINTS * DPI / 72 * max(inches / PAGE_WIDTH, 1) ** 0.5
    font = min(font, width / (longest + _GAP))
    gap, line = round(_GAP * font), round(_LINE * font)
    labels = _heading(study, name, width, font)
    heading = labels[-1].top + line + gap
    crop_height, crop_width = study.original.crop.shape[:2]

    def cell_for(columns: int) -> tuple[int, int, int]:
        """A picture's width and height, and the height of its whole cell."""
        wide, tall = _fitted(study, (width - gap) // columns - gap)
        return (
            wide,
            tall,
            tall + 2 * (line + gap) + errors * (tall + gap) + crops * (crop_height + gap),
        )

    def misfit(columns: int) -> float:
        """Measure how far it is from a slide's shape. Empty cells count too."""
        rows = math.ceil(len(captions) / columns)
        shape = width / (heading + rows * cell_for(columns)[2])
        return abs(math.log(shape / _SLIDE)) + 2.5 * (1 - len(captions) / (rows * columns))

    most = min(max(int((width - gap) / (longest * font)), 1), len(captions))
    columns = min(range(1, most + 1), key=misfit)
    wide, tall, cell_height = cell_for(columns)
    cells = []
    for index, (first, second) in enumerate(captions):
        row, column = divmod(index, columns)
        centre = round(gap / 2 + (column + 0.5) * (width - gap) / columns)
        whole = Box(centre - wide // 2, heading + row * cell_height, wide, tall)
        top = whole.top + tall + gap // 2
        labels += [Label(first, centre, top, font, True), Label(second, centre, top + line, font)]
        error = whole._replace(top=top + 2 * line + gap // 2)
        crop = Box(
            centre - crop_width // 2, error.top + errors * (tall + gap), crop_width, crop_height
        )
        cells.append(Cell(whole, error if errors else None, crop if crops else None))
    bottom = heading + math.ceil(len(captions) / columns) * cell_height + gap // 2
    bar = Box(width // 6, bottom, 2 * width // 3, gap) if errors else None
    return Sheet(width, bottom + errors * round(_SCALE_BAR * font), font, labels, cells, bar)


def _fitted(study: Study, room: int) -> tuple[int, int]:
    """The width and height of a panel. A very thin picture is stretched."""
    height, width = study.picture.samples.shape[:2]
    shape = min(max(width / height, 1 / _MOST_SLENDER), _MOST_SLENDER)
    wide = min(room, room * _TALLEST * shape)
    return round(wide), round(wide / shape)


def _heading(study: Study, name: str, width: int, font: float) -> list[Label]:
    large = 1.25 * font
    title = wording.shortened(name or "Principal components", int(width / large / 0.8))
    labels = [Label(title, width // 2, round(_GAP * font), large, True)]
    notes = "; ".join(filter(None, (study.summary, study.view.note)))
    for line in textwrap.wrap(notes, int(width / (_LETTER * font)) - 2):
        top = labels[-1].top + round(_LINE * labels[-1].size)
        labels.append(Label(line, width // 2, top, font))
    return labels


def _source_caption(study: Study) -> tuple[str, str]:
    if origin := study.picture.metadata.origin:
        return "Original", f"Source file: {wording.size(origin.size)}"
    return "Original", f"Raw samples: {wording.size(study.picture.samples.nbytes)}"


def _caption(step: Step) -> tuple[str, str]:
    quality = f"PSNR {wording.decibels(step.metrics.psnr)}, MSE {wording.error(step.metrics.mse)}"
    return f"k = {step.k}, file {wording.size(step.file_bytes)}", quality
