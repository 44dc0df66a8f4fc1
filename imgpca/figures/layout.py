"""Where a comparison grid's pictures and words go. Matplotlib draws it, or a gallery's page does.

Lengths are in pixels of the saved figure, from its top left, so that a crop can be exactly 1:1.
"""

import math
import textwrap
from typing import NamedTuple

from imgpca.figures.previews import Previews, Step
from imgpca.study.columns import COLUMNS
from imgpca.support import wording

DPI = 200
CAPTIONED = ("mse", "psnr", "bytes", "file_psnr")
PAGE_WIDTH = 6.5  # In inches: a letter or A4 page, less its margins.

_POINTS = 9
_LETTER = 0.6  # Its usual width, as a share of the font's size. So too the next three.
_LINE = 1.35
_GAP = 0.7
_SCALE_BAR = 4.6
_SLIDE = 16 / 10
_PAGE = 9 / 6.5  # The text of a page is this much taller than it is wide.
_TALLEST, _MOST_SLENDER = 1.6, 16

Caption = list[str]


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
    previews: Previews,
    name: str,
    inches: float = PAGE_WIDTH,
    *,
    errors: bool = False,
    crops: bool = False,
    columns: int | None = None,
) -> Sheet:
    """Lay the grid out in so many columns, or in as many as suit a slide and fit on a page."""
    width = round(inches * DPI)
    captions = [_source_caption(previews), *map(_caption, previews.steps)]
    # A wider figure is seen from further away, so its text grows too.
    font = _POINTS * DPI / 72 * max(inches / PAGE_WIDTH, 1) ** 0.5

    def sheet(count: int) -> Sheet:
        return _sheet(previews, name, captions, width, font, count, errors=errors, crops=crops)

    def misfit(count: int) -> float:
        """Measure how far it is from a slide's shape. Empty cells count too."""
        cells = math.ceil(len(captions) / count) * count
        return abs(math.log(width / sheet(count).height / _SLIDE)) + 2.5 * (
            1 - len(captions) / cells
        )

    def best_for(texts: list[Caption]) -> Sheet:
        most = min(max(int((width / font - _GAP) / _widest(texts)), 1), len(captions))
        return sheet(min(range(1, most + 1), key=misfit))

    if columns:
        return sheet(min(columns, len(captions)))
    roomy = best_for(captions)
    return roomy if roomy.height <= _PAGE * width else best_for(list(map(_narrowed, captions)))


def _sheet(
    previews: Previews,
    name: str,
    captions: list[Caption],
    width: int,
    font: float,
    columns: int,
    *,
    errors: bool,
    crops: bool,
) -> Sheet:
    labels = _heading(previews, name, width, font)
    heading = labels[-1].top + round((_LINE + _GAP) * font)
    if (columns * _widest(captions) + _GAP) * font > width:
        captions = list(map(_narrowed, captions))
    small = min(font, width / (columns * _widest(captions) + _GAP))
    gap, line = round(_GAP * small), round(_LINE * small)
    room = max((width - gap) // columns - gap, 1)
    wide, tall = _fitted(previews, room)
    crop_height, crop_width = (min(side, room) for side in previews.original.crop.shape[:2])
    words = max(map(len, captions)) * line + gap
    cell_height = tall + words + gap + errors * (tall + gap) + crops * (crop_height + gap)
    cells = []
    for index, caption in enumerate(captions):
        row, column = divmod(index, columns)
        centre = round(gap / 2 + (column + 0.5) * (width - gap) / columns)
        whole = Box(centre - wide // 2, heading + row * cell_height, wide, tall)
        top = whole.top + tall + gap // 2
        labels += [
            Label(text, centre, top + n * line, small, n == 0) for n, text in enumerate(caption)
        ]
        error = whole._replace(top=whole.top + tall + words)
        crop_top = error.top + errors * (tall + gap)
        crop = Box(centre - crop_width // 2, crop_top, crop_width, crop_height)
        cells.append(Cell(whole, error if errors and index else None, crop if crops else None))
    bottom = heading + math.ceil(len(captions) / columns) * cell_height + gap // 2
    bar = Box(width // 6, bottom, 2 * width // 3, round(_GAP * font)) if errors else None
    return Sheet(width, bottom + errors * round(_SCALE_BAR * font), font, labels, cells, bar)


def _widest(captions: list[Caption]) -> float:
    """Estimate the width of the longest line and the gap beside it, in font sizes."""
    return _LETTER * max(len(line) for caption in captions for line in caption) + _GAP


def _narrowed(caption: Caption) -> Caption:
    return [part for line in caption for part in line.replace(": ", ":, ").split(", ")]


def _fitted(previews: Previews, room: int) -> tuple[int, int]:
    """Return the width and height of a panel. A very thin picture is stretched."""
    height, width = previews.study.picture.samples.shape[:2]
    shape = min(max(width / height, 1 / _MOST_SLENDER), _MOST_SLENDER)
    wide = min(room, room * _TALLEST * shape)
    return max(round(wide), 1), max(round(wide / shape), 1)


def _heading(previews: Previews, name: str, width: int, font: float) -> list[Label]:
    large = 1.25 * font
    title = wording.shortened(name or "Principal components", int(width / large / 0.8))
    labels = [Label(title, width // 2, round(_GAP * font), large, True)]
    study = previews.study
    notes = "; ".join(
        filter(None, (study.summary, previews.view.note, wording.peak_note(study.peak)))
    )
    for line in textwrap.wrap(notes, int(width / (_LETTER * font)) - 2):
        top = labels[-1].top + round(_LINE * labels[-1].size)
        labels.append(Label(line, width // 2, top, font))
    return labels


def _source_caption(previews: Previews) -> Caption:
    picture = previews.study.picture
    if origin := picture.metadata.origin:
        return ["Original", f"Source file: {wording.size(origin.size)}"]
    return ["Original", f"Raw samples: {wording.size(picture.samples.nbytes)}"]


def _caption(step: Step) -> Caption:
    """Give the file its own PSNR, since it rounds the factors."""
    mse, psnr, size, file_psnr = (COLUMNS[name].text(step.figures[name]) for name in CAPTIONED)
    return [f"k = {step.k}", f"PSNR {psnr}, MSE {mse}", f"File {size}, at {file_psnr}"]
