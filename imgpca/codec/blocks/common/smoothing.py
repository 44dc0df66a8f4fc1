"""The filter that removes block edges and ringing from a decoded plane.

It measures 16 trained details around each sample. A small detail is mostly quantisation error and a
large one mostly picture, so each is clamped before it is added back. The clamp and the gain depend
on where the sample lies in its block, and on how busy that block is.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.canvas import SAMPLE_LIMIT, depth_of
from imgpca.codec.blocks.common.dictionary import CELL, DEPTHS, ROOT, Dictionary
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, inlined, kernel, unsigned

REACH = 5
TAPS = np.array(
    [(y, x) for y in range(-2, 3) for x in range(-2, 3) if abs(y) + abs(x) < 4]
    + [(-REACH, 0), (0, -REACH), (0, REACH), (REACH, 0)]
)
ZONES = 7
ACTIVITY_BANDS = 4
SITUATIONS = DEPTHS * ACTIVITY_BANDS * ZONES * ZONES

DETAIL_BITS = 10
GAIN_BITS = 10
FULL_STRENGTH = 8
LARGEST_STRENGTH = 15
_CHANGE_BITS = GAIN_BITS + 3


class Filter(NamedTuple):
    details: Array
    """(taps, 16); each column sums to zero."""
    limits: Array
    """(situations, 16)."""
    gains: Array


def filter_for(dictionary: Dictionary, plane: int) -> Filter:
    names = ("smoothing_details", "smoothing_limits", "smoothing_gains")
    return Filter(*(dictionary.tables[name][min(plane, 1)] for name in names))


@inlined
def _zone(coordinate: int, side: int) -> int:
    """0, 1, 2 from a block's near edge; 6, 5, 4 from its far edge; 3 between."""
    place = coordinate & (side - 1)
    return min(place, 3) if 2 * place < side else max(ZONES - (side - place), 3)


@inlined
def _first_situation(class_number: int, activity: int, y: int) -> tuple[int, int]:
    """The situation at a block's left edge in row `y`, and the block's side."""
    depth = depth_of(class_number)
    band = int(activity > 0) + int(activity >= 40) + int(activity >= 60)
    side = ROOT >> depth
    return ((depth * ACTIVITY_BANDS + band) * ZONES + _zone(y, side)) * ZONES, side


@inlined
def situation(class_number: int, activity: int, y: int, x: int) -> int:
    first, side = _first_situation(class_number, activity, y)
    return first + _zone(x, side)


@inlined
def _change(tables: Filter, details: lanes.Lanes, row: int, strength: int) -> int:
    limits = lanes.load(tables.limits, (row, 0), np.int32)
    small = lanes.clamp(details >> DETAIL_BITS, limits * -1, limits)
    change = lanes.total(small * lanes.load(tables.gains, (row, 0), np.int32)) * strength
    return int((change + (1 << (_CHANGE_BITS - 1))) >> _CHANGE_BITS)


@kernel
def smooth(
    padded: Array,
    classes: Array,
    activity: Array,
    tables: Filter,
    strength: int,
    corner: tuple[int, int],
    out: Array,
) -> None:
    """Filter whole cells, from this `corner` in a root; `padded` has `REACH` more all round."""
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], CELL):
            a = b = c = d = lanes.zeros(np.int32)  # A cell's four samples share each load.
            for tap in range(len(TAPS)):
                row = unsigned(y + REACH + TAPS[tap, 0])
                column = x + REACH + TAPS[tap, 1]
                weights = lanes.load(tables.details, (tap, 0), np.int32)
                a = a + weights * padded[row, unsigned(column)]
                b = b + weights * padded[row, unsigned(column + 1)]
                c = c + weights * padded[row, unsigned(column + 2)]
                d = d + weights * padded[row, unsigned(column + 3)]
            cell = (y // CELL, x // CELL)
            first, side = _first_situation(classes[cell], activity[cell], corner[0] + y)
            for i, details in ((0, a), (1, b), (2, c), (3, d)):
                change = _change(tables, details, first + _zone(corner[1] + x + i, side), strength)
                sample = padded[unsigned(y + REACH), unsigned(x + i + REACH)] + change
                out[y, unsigned(x + i)] = min(max(sample, -SAMPLE_LIMIT), SAMPLE_LIMIT)
