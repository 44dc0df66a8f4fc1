"""The filter that removes block edges and ringing from a decoded plane.

It measures 16 trained details around each sample. A small detail is mostly quantisation error and a
large one mostly picture, so each is clamped before it is added back. The clamp and the gain depend
on where the sample lies in its block, and on how busy that block is.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.canvas import SAMPLE_LIMIT, depth_of
from imgpca.codec.blocks.common.dictionary import CELL, DEPTHS, ROOT, Dictionary
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, compiled, inlined, kernel, unsigned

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
_BAND = 32


def _pairs() -> Array:
    """Taps that, each with its right-hand neighbour, cover all the taps once."""
    firsts: list[tuple[int, int]] = []
    for y, x in TAPS.tolist():
        if (y, x - 1) not in firsts:
            firsts.append((y, x))
    return np.array(firsts)


_PAIRS = _pairs()


class Filter(NamedTuple):
    details: Array
    """(taps, 16); each column sums to zero."""
    limits: Array
    """(situations, 16)."""
    gains: Array


@cache
def filter_for(dictionary: Dictionary, is_later: bool) -> Filter:
    """For the first plane or a later one. Its `details` are by pairs of taps, 16 bits each."""
    names = ("smoothing_details", "smoothing_limits", "smoothing_gains")
    details, limits, gains = (dictionary.tables[name][int(is_later)] for name in names)
    rows = dict(zip(map(tuple, TAPS.tolist()), details, strict=True))
    paired = [rows[y, x] & 0xFFFF | rows.get((y, x + 1), 0) << 16 for y, x in _PAIRS.tolist()]
    return Filter(np.array(paired, np.int32), limits, gains)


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


class Source(NamedTuple):
    """A plane from a root's corner on. Past the box, the filter repeats the box's edge."""

    samples: Array
    classes: Array
    activity: Array
    top: int
    left: int
    bottom: int
    right: int


@compiled
def _split(source: Source, top: int, left: int, line: Array, words: Array) -> bool:
    """Copy a band as 16-bit halves, each beside the next sample's; says if the high ones matter.

    Processors multiply such pairs twice as fast as 32-bit numbers.
    """
    first = max(source.left - left, 0)
    last = min(source.right - left, len(line))
    beyond = np.int32(0)
    for y in range(words.shape[1]):
        row = source.samples[min(max(top + y, source.top), source.bottom - 1)]
        for x in range(first, last):
            line[unsigned(x)] = row[unsigned(left + x)]
        line[:first] = line[first]
        line[last:] = line[last - 1]
        low = words[0, y]
        high = words[1, y]
        for x in range(len(low)):
            here = line[unsigned(x)]
            after = line[unsigned(x + 1)]
            low[x] = here & 0xFFFF | after << 16
            high[x] = (here + 0x8000) >> 16 & 0xFFFF | (after + 0x8000) & -0x10000
            beyond = np.int32(beyond | high[x])
    return bool(beyond)


@kernel
def _smooth(
    source: Source,
    tables: Filter,
    strength: int,
    corner: tuple[int, int],
    scratch: tuple[Array, Array],
    out: Array,
) -> None:
    line, words = scratch
    top, left = corner
    first = left - left % CELL
    is_wide = False
    for y in range(top, top + len(out)):
        in_band = (y - top) % (words.shape[1] - 2 * REACH)
        if in_band == 0:
            is_wide = _split(source, y - REACH, first - REACH, line, words)
        for x in range(first, left + out.shape[1], CELL):
            a = b = c = d = lanes.zeros(np.int32)  # A cell's four samples share each load.
            for half in range(int(is_wide), -1, -1):
                a, b, c, d = a * 0x10000, b * 0x10000, c * 0x10000, d * 0x10000
                for pair in range(len(_PAIRS)):
                    row = words[unsigned(half), unsigned(in_band + REACH + _PAIRS[pair, 0])]
                    column = x - first + REACH + _PAIRS[pair, 1]
                    weights = lanes.load(tables.details, (pair, 0), np.int32)
                    a = a + lanes.pair_products(weights, row[unsigned(column)])
                    b = b + lanes.pair_products(weights, row[unsigned(column + 1)])
                    c = c + lanes.pair_products(weights, row[unsigned(column + 2)])
                    d = d + lanes.pair_products(weights, row[unsigned(column + 3)])
            cell = (unsigned(y >> 2), unsigned(x >> 2))
            row_of, side = _first_situation(source.classes[cell], source.activity[cell], y)
            for i, details in ((0, a), (1, b), (2, c), (3, d)):
                if unsigned(x + i - left) < unsigned(out.shape[1]):
                    change = _change(tables, details, row_of + _zone(x + i, side), strength)
                    sample = source.samples[unsigned(y), unsigned(x + i)] + change
                    sample = min(max(sample, -SAMPLE_LIMIT), SAMPLE_LIMIT)
                    out[unsigned(y - top), unsigned(x + i - left)] = sample


def smooth(
    source: Source, tables: Filter, strength: int, corner: tuple[int, int], out: Array
) -> None:
    """Fill `out` with the part of the filtered plane that starts at `corner`."""
    width = out.shape[1] + 2 * (REACH + CELL)
    words = np.empty((2, min(len(out), _BAND) + 2 * REACH, width), np.int32)
    _smooth(source, tables, strength, corner, (np.empty(width + 1, np.int32), words), out)
