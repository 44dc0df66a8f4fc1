"""A block's border, and the block rebuilt from that border and its scores, in exact integers."""

from typing import Any

import numpy as np

from imgpca.codec.blocks.common.canvas import (
    SAMPLE_LIMIT,
    Block,
    cell_order,
    first_index,
    mark_block,
)
from imgpca.codec.blocks.common.dictionary import (
    CELL,
    COMPONENT_BITS,
    FIRST_CLASS,
    PREDICTOR_BITS,
    ROOT,
    Classes,
)
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, unsigned, wide

BORDER_GAIN = 1 << (COMPONENT_BITS - PREDICTOR_BITS)
_SCORE_LIMIT = (1 << 31) - 1
_NARROW_WEIGHT = (1 << 16) - 1  # Below this, weights times 16-bit rows add up within 32 bits.


@inlined
def border_row_length(side: int) -> int:
    return 2 + side + side // 2


@inlined
def border_size(side: int) -> int:
    return 2 * border_row_length(side) + 2 * side


@inlined
def _sees_top_right(canvas: Record, block: Block) -> bool:
    right = block.x + (ROOT >> block.depth)
    if block.y % ROOT == 0:
        return bool(right < canvas.width)
    return right % ROOT != 0 and cell_order(block.y - 1, right) < cell_order(block.y, block.x)


@compiled
def gather_border(canvas: Record, block: Block) -> None:
    """Put the border, less its mean, at the start of `canvas.term_weights`.

    It is the two rows above, then the two columns to the left, the farther one first. A sample
    that is not decoded yet repeats the nearest one that is.
    """
    y = block.y
    x = block.x
    side = ROOT >> block.depth
    border = canvas.term_weights
    samples = canvas.samples
    length = border_row_length(side)
    last_column = x + length - 3 if _sees_top_right(canvas, block) else x + side - 1
    for line in range(2):
        row = border[line * length : (line + 1) * length]
        column = border[2 * length + line * side : 2 * length + (line + 1) * side]
        if x > 0:
            for i in range(side):
                column[i] = samples[unsigned(y + i), unsigned(x - 2 + line)]
        else:
            column[:] = samples[y - 1, 0] if y > 0 else 0
        if y > 0:
            above = samples[y - 2 + line]
            for i in range(length):
                row[i] = above[unsigned(min(max(x - 2 + i, 0), last_column))]
        else:
            row[:] = samples[0, x - 1] if x > 0 else 0

    size = border_size(side)
    total = 0
    for i in range(size):
        total += border[i]
    canvas.border_mean = (total + size // 2) // size
    for i in range(size):
        border[i] = (border[i] - canvas.border_mean) * BORDER_GAIN
        canvas.term_rows[i] = i


@inlined
def steps_of(magnitude: int, state: int) -> int:
    """Return how many steps a coded magnitude stands for.

    Trellis-coded quantisation: states 0 and 1 reach the even steps, 2 and 3 the odd and 0.
    """
    return 2 * magnitude - (state >> 1 if magnitude else 0)


@inlined
def next_state(state: int, magnitude: int) -> int:
    """Return the trellis's next state.

    After an even or an odd magnitude, 0 → 0 or 2; 1 → 2 or 0; 2 → 1 or 3; 3 → 3 or 1.
    """
    return state >> 1 | ((state ^ magnitude) & 1) << 1


@inlined
def _add_terms(canvas: Record, rows: Array, terms: int, dtype: Any) -> None:
    for column in range(0, rows.shape[1], lanes.WIDTH):
        sums = lanes.zeros(dtype) + (1 << (COMPONENT_BITS - 1))
        for term in range(terms):
            row = lanes.load(rows, (canvas.term_rows[term], column), dtype)
            sums = sums + row * canvas.term_weights[term]
        samples = (sums >> COMPONENT_BITS) + canvas.border_mean
        lanes.store(canvas.block, column, lanes.clamp(samples, -SAMPLE_LIMIT, SAMPLE_LIMIT))


@compiled
def rebuild_block(canvas: Record, classes: Classes, block: Block, choice: int, count: int) -> None:
    """Draw a block of class `choice` from the gathered border and its first `count` indices."""
    side = ROOT >> block.depth
    size = border_size(side)
    start = first_index(block)
    terms = size
    state = 0
    magnitude_sum = 0
    for position in range(count):
        index = canvas.indices[start + position]
        if index:
            steps = steps_of(abs(index), state)
            score = min(steps * canvas.step, _SCORE_LIMIT)
            canvas.term_weights[terms] = score if index > 0 else -score
            canvas.term_rows[terms] = size + position
            terms += 1
            magnitude_sum += steps
        state = next_state(state, abs(index))

    weight = 0
    for term in range(terms):
        weight += abs(wide(canvas.term_weights[term]))
    if weight < _NARROW_WEIGHT:
        _add_terms(canvas, classes.rows[choice], terms, np.int32)
    else:
        _add_terms(canvas, classes.rows[choice], terms, np.int64)
    for y in range(side):
        for x in range(0, side, CELL):
            source = canvas.block[y * side + x :]
            target = canvas.samples[block.y + y, block.x + x :]
            for i in range(CELL):
                target[i] = source[i]
    mark_block(canvas, block, FIRST_CLASS[block.depth] + choice, magnitude_sum)
