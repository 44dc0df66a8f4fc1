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
from imgpca.codec.jit.kernel import (
    Array,
    Record,
    compiled,
    inlined,
    kernel,
    new_record,
    unsigned,
    wide,
)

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


def _pairs() -> Array:
    """List the taps that, each with its right-hand neighbour, cover all the taps once."""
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


_TABLES = np.dtype(
    [
        ("details", np.int32, (len(_PAIRS), lanes.WIDTH)),
        ("limits", np.int32, (SITUATIONS, lanes.WIDTH)),
        ("gains", np.int32, (SITUATIONS, lanes.WIDTH)),
    ]
)


@cache
def filter_for(dictionary: Dictionary, is_later: bool) -> Record:
    """Pick the filter for the first plane or a later one.

    Its `details` are by pairs of taps, 16 bits each.
    """
    names = ("smoothing_details", "smoothing_limits", "smoothing_gains")
    details, limits, gains = (dictionary.tables[name][int(is_later)] for name in names)
    rows = dict(zip(map(tuple, TAPS.tolist()), details, strict=True))
    paired = [rows[y, x] & 0xFFFF | rows.get((y, x + 1), 0) << 16 for y, x in _PAIRS.tolist()]
    tables = new_record(_TABLES)
    tables.details, tables.limits, tables.gains = paired, limits, gains
    return tables


def _zones(side: int) -> Array:
    """Number the places across a root: 0, 1, 2 from a block's near edge; 6, 5, 4 from its far
    edge; 3 between.
    """
    places = np.arange(ROOT) % side
    return np.where(2 * places < side, np.minimum(places, 3), np.maximum(ZONES - side + places, 3))


_ZONE_AT = np.array([_zones(ROOT >> depth) for depth in range(DEPTHS)])


@inlined
def situation(class_number: int, activity: int, y: int, x: int) -> int:
    depth = depth_of(class_number)
    band = int(activity > 0) + int(activity >= 40) + int(activity >= 60)
    down = _ZONE_AT[unsigned(depth), unsigned(y % ROOT)]
    across = _ZONE_AT[unsigned(depth), unsigned(x % ROOT)]
    return int(((depth * ACTIVITY_BANDS + band) * ZONES + down) * ZONES + across)


class Source(NamedTuple):
    """A plane from a root's corner on. Past `height` and `width`, the filter repeats the edge."""

    samples: Array
    classes: Array
    activity: Array
    height: int
    width: int


# The filter works on a patch at a time. Fixed shapes make the place of every tap a constant.
_ROWS, _COLUMNS = 32, 128
_PATCH = np.dtype(
    [
        ("line", np.int32, _COLUMNS + 2 * REACH + 1),
        ("words", np.int32, (2, _ROWS + 2 * REACH, _COLUMNS + 2 * REACH)),
        ("quarters", np.int32, (_ROWS, 4 * _COLUMNS)),  # Four of them add up to a sample's change.
    ]
)


@compiled
def _split(source: Source, top: int, left: int, rows: int, patch: Record) -> int:
    """Copy a patch as 16-bit halves, each beside the next sample's; returns how many it needs.

    Processors multiply such pairs twice as fast as 32-bit numbers.
    """
    line = patch.line
    first = max(-left, 0)
    last = min(source.width - left, len(line))
    for half in range(2):
        beyond = np.int32(0)
        for y in range(rows):
            row = source.samples[min(max(top + y, 0), source.height - 1)]
            for x in range(first, last):
                sample = row[unsigned(left + x)]
                high = np.int32(sample + 0x8000) >> 16
                line[unsigned(x)] = high if half else sample
                beyond = np.int32(beyond | high)
            line[:first] = line[first]
            line[last:] = line[last - 1]
            for x in range(len(line) - 1):
                patch.words[half, y, x] = line[x] & 0xFFFF | line[x + 1] << 16
        if not beyond:
            return 1
    return 2


@inlined
def _gained(tables: Record, details: lanes.Lanes, row: int) -> lanes.Lanes:
    limits = lanes.load(tables.limits, (row, 0), np.int32)
    small = lanes.clamp(details >> DETAIL_BITS, limits * -1, limits)
    return small * lanes.load(tables.gains, (row, 0), np.int32)


@compiled
def _filter_cell(
    patch: Record, tables: Record, block: tuple[int, int], top: int, x: int, halves: int
) -> None:
    """Smooth one cell.

    `block` is the cell's class and activity. A row's four samples share each load.
    """
    for y in range(top, top + CELL):
        a = b = c = d = lanes.zeros(np.int32)
        for half in range(halves - 1, -1, -1):
            a, b, c, d = a * 0x10000, b * 0x10000, c * 0x10000, d * 0x10000
            for pair in range(len(_PAIRS)):
                row = patch.words[unsigned(half), unsigned(y + REACH + _PAIRS[pair, 0])]
                column = x + REACH + _PAIRS[pair, 1]
                weights = lanes.load(tables.details, (pair, 0), np.int32)
                a = a + lanes.pair_products(weights, row[unsigned(column)])
                b = b + lanes.pair_products(weights, row[unsigned(column + 1)])
                c = c + lanes.pair_products(weights, row[unsigned(column + 2)])
                d = d + lanes.pair_products(weights, row[unsigned(column + 3)])
        a = _gained(tables, a, situation(*block, y, x))
        b = _gained(tables, b, situation(*block, y, x + 1))
        c = _gained(tables, c, situation(*block, y, x + 2))
        d = _gained(tables, d, situation(*block, y, x + 3))
        lanes.store(patch.quarters, (y, 4 * x), lanes.fold(lanes.fold(a, b), lanes.fold(c, d)))


@compiled
def _add_changes(samples: Array, quarters: Array, strength: int, out: Array) -> None:
    for x in range(len(samples)):
        gained = 0
        for part in range(4):
            gained += quarters[unsigned(4 * x + part)]
        change = (np.int32(gained) * strength + (1 << (_CHANGE_BITS - 1))) >> _CHANGE_BITS
        out[x] = min(max(np.int32(samples[x] + change), -SAMPLE_LIMIT), SAMPLE_LIMIT)


@kernel
def _smooth(
    source: Source,
    tables: Record,
    strength: int,
    corner: tuple[int, int],
    patch: Record,
    out: Array,
) -> None:
    bottom = corner[0] + out.shape[0]
    right = corner[1] + out.shape[1]
    for top in range(corner[0] // ROOT * ROOT, bottom, _ROWS):
        rows = min(bottom - top + -bottom % CELL, _ROWS)
        for left in range(corner[1] // ROOT * ROOT, right, _COLUMNS):
            halves = _split(source, top - REACH, left - REACH, rows + 2 * REACH, patch)
            first = max(corner[1] - left, 0)
            last = min(right - left, _COLUMNS)
            for y in range(max(corner[0] - top, 0) // CELL * CELL, rows, CELL):
                for x in range(first // CELL * CELL, last, CELL):
                    cell = (unsigned((top + y) // CELL), unsigned((left + x) // CELL))
                    block = (wide(source.classes[cell]), wide(source.activity[cell]))
                    _filter_cell(patch, tables, block, y, x, halves)
            for y in range(max(corner[0], top), min(bottom, top + rows)):
                result = out[y - corner[0], left + first - corner[1] :]
                samples = source.samples[y, left + first : left + last]
                _add_changes(samples, patch.quarters[y - top, 4 * first :], strength, result)


def smooth(
    source: Source, tables: Record, strength: int, corner: tuple[int, int], out: Array
) -> None:
    """Fill `out` with the part of the filtered plane that starts at `corner`."""
    _smooth(source, tables, strength, corner, new_record(_PATCH), out)
