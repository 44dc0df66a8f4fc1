"""One plane of one tile while it is coded: its samples so far, and what its blocks were."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.dictionary import CELL, CLASS_COUNT, FIRST_CLASS, ROOT
from imgpca.codec.entropy.arithmetic import log_scale
from imgpca.codec.jit.kernel import Record, compiled, inlined, new_record

LARGEST_TILE = 1024
STEP = 128
"""Planes are scaled so that a quantiser step is this many units, unless a region says otherwise."""
SAMPLE_LIMIT = (1 << 26) - 1
NO_CLASS = CLASS_COUNT
LONGEST_BORDER = 5 * ROOT + 4

_CELLS = (LARGEST_TILE // CELL, LARGEST_TILE // CELL)
_CANVAS = np.dtype(
    [
        ("height", np.int64),  # Both are whole numbers of roots.
        ("width", np.int64),
        ("plane", np.int64),
        ("step", np.int64),
        ("border_mean", np.int64),
        # The extra columns keep the rows from sharing cache sets.
        ("samples", np.int32, (LARGEST_TILE, LARGEST_TILE + ROOT)),
        ("classes", np.int16, _CELLS),
        ("activity", np.int16, _CELLS),
        ("first_classes", np.int16, _CELLS),
        ("first_activity", np.int16, _CELLS),
        ("previous_activity", np.int16, _CELLS),
        # The current root's quantiser indices: each block's begin at 16 × the order of its first
        # cell.
        ("indices", np.int32, ROOT * ROOT),
        # The current block as a weighted sum of its class's rows, the border's first.
        ("term_weights", np.int32, LONGEST_BORDER + ROOT * ROOT),
        ("term_rows", np.int32, LONGEST_BORDER + ROOT * ROOT),
        ("block", np.int32, ROOT * ROOT),
    ]
)


class Block(NamedTuple):
    y: int
    x: int
    depth: int


def new_canvas(height: int, width: int) -> Record:
    canvas = new_record(_CANVAS)
    canvas.height = height + -height % ROOT
    canvas.width = width + -width % ROOT
    return canvas


@compiled
def begin_plane(canvas: Record, plane: int) -> None:
    """Keep what later planes take as context. Planes are coded in order, from 0."""
    canvas.plane = plane
    for row in range(canvas.height // CELL):
        for column in range(canvas.width // CELL):
            canvas.previous_activity[row, column] = canvas.activity[row, column]
            if plane == 1:
                canvas.first_activity[row, column] = canvas.activity[row, column]
                canvas.first_classes[row, column] = canvas.classes[row, column]


@inlined
def cell_order(y: int, x: int) -> int:
    """Return when the cell at (y, x) is coded within its root: 0 to 15, quadrant by quadrant."""
    return (y & 8) | (x & 8) >> 1 | (y & 4) >> 1 | (x & 4) >> 2


@inlined
def first_index(block: Block) -> int:
    return CELL * CELL * cell_order(block.y, block.x)


@inlined
def depth_of(class_number: int) -> int:
    return int(class_number >= FIRST_CLASS[1]) + int(class_number >= FIRST_CLASS[2])


@compiled
def mark_block(canvas: Record, block: Block, class_number: int, magnitude_sum: int) -> None:
    """Note a block's class and activity: the logarithm of its mean score, in 256ths of a step."""
    side = ROOT >> block.depth
    activity = log_scale(magnitude_sum << 2 * block.depth)
    for row in range(block.y // CELL, (block.y + side) // CELL):
        for column in range(block.x // CELL, (block.x + side) // CELL):
            canvas.classes[row, column] = class_number
            canvas.activity[row, column] = activity
