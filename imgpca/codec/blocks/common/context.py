"""What is known before a block or a score is coded, written as the networks' context."""

from typing import NamedTuple

from imgpca.codec.blocks.common import network
from imgpca.codec.blocks.common.canvas import NO_CLASS, Block
from imgpca.codec.blocks.common.dictionary import CELL, DEPTHS, FALLOFF_BITS, ROOT
from imgpca.codec.blocks.common.prediction import BORDER_GAIN, border_row_length
from imgpca.codec.entropy.arithmetic import log_scale
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined
from imgpca.codec.jit.lanes import bit_length

ABOVE_ACTIVITY, LEFT_ACTIVITY, FIRST_ACTIVITY, PREVIOUS_ACTIVITY = range(4)
ABOVE_ROUGHNESS, LEFT_ROUGHNESS = 4, 8
EXPECTED, FAST, POSITION, LAST, SECOND_LAST, ZERO_RUN, STATE, DECAY = range(
    network.BLOCK_MEASURES, network.MEASURES
)

EXPECTED_BITS = 12
_LARGEST_COUNTED = 1 << 20
_LONGEST_SHIFT = 18


class Expectation(NamedTuple):
    """The size of the next score in 4096ths of a step, by a short and a long memory."""

    fast: int
    slow: int


@compiled
def _mean_activity(activity: Array, row: int, column: int, rows: int, columns: int) -> int:
    total = 0
    for y in range(row, row + rows):
        for x in range(column, column + columns):
            total += activity[y, x]
    return total >> bit_length(rows * columns - 1)


@compiled
def _describe_edge(
    canvas: Record, context: Array, slot: int, far: int, near: int, side: int
) -> None:
    """Measure how much two lines of the border change along, across and on both diagonals."""
    border = canvas.term_weights
    along = across = falling = rising = 0
    for i in range(side - 1):
        along += abs(border[near + i + 1] - border[near + i])
        across += abs(border[near + i] - border[far + i])
        falling += abs(border[near + i + 1] - border[far + i])
        rising += abs(border[near + i] - border[far + i + 1])
    unit = BORDER_GAIN * canvas.step * side // 64
    context[slot] = log_scale(along // unit)
    context[slot + 1] = log_scale(across // unit)
    context[slot + 2] = log_scale(falling // unit)
    context[slot + 3] = log_scale(rising // unit)


@compiled
def describe_block(canvas: Record, model: Record, block: Block) -> None:
    """Ready the block network for a block whose border is gathered."""
    context = model.context
    side = ROOT >> block.depth
    row = block.y // CELL
    column = block.x // CELL
    cells = side // CELL
    context[:] = 0
    context[network.ABOVE_CLASS :] = NO_CLASS
    context[network.KIND] = block.depth
    if row > 0:
        context[ABOVE_ACTIVITY] = _mean_activity(canvas.activity, row - 1, column, 1, cells)
        context[network.ABOVE_CLASS] = canvas.classes[row - 1, column + cells // 2]
    if column > 0:
        context[LEFT_ACTIVITY] = _mean_activity(canvas.activity, row, column - 1, cells, 1)
        context[network.LEFT_CLASS] = canvas.classes[row + cells // 2, column - 1]
    if canvas.plane > 0:
        area = (row, column, cells, cells)
        context[network.KIND] += DEPTHS
        context[FIRST_ACTIVITY] = _mean_activity(canvas.first_activity, *area)
        context[PREVIOUS_ACTIVITY] = _mean_activity(canvas.previous_activity, *area)
        context[network.FIRST_PLANE_CLASS] = canvas.first_classes[row, column]
    length = border_row_length(side)
    _describe_edge(canvas, context, ABOVE_ROUGHNESS, 2, length + 2, side)
    _describe_edge(canvas, context, LEFT_ROUGHNESS, 2 * length, 2 * length + side, side)
    network.begin_block(model, network.BLOCK_NETWORK)


@inlined
def first_expectation(model: Record, depth: int) -> Expectation:
    """Seed both memories from the neighbours' activity, undoing its logarithm."""
    activity = max(model.context[ABOVE_ACTIVITY], model.context[LEFT_ACTIVITY])
    mean_magnitude = (8 + (activity & 7)) << (activity >> 3) << 1
    seed = (1 << EXPECTED_BITS) + (mean_magnitude << (DEPTHS - depth))
    return Expectation(seed, seed)


@inlined
def next_expectation(expected: Expectation, steps: int, falloff: int) -> Expectation:
    """Move toward the score just coded, then shrink as the eigenvalues do."""
    seen = min(steps, _LARGEST_COUNTED) << EXPECTED_BITS
    fast = expected.fast + ((seen - expected.fast) >> 2)
    slow = expected.slow + ((seen - expected.slow) >> 4)
    return Expectation(fast * falloff >> FALLOFF_BITS, slow * falloff >> FALLOFF_BITS)


@inlined
def scale_of(expected: Expectation) -> tuple[int, int]:
    """Return how many low bits of a large magnitude go uncoded, and the logarithm of what is
    left.
    """
    mean = (expected.fast + expected.slow) >> 1
    shift = min(bit_length(mean >> (EXPECTED_BITS + 3)), _LONGEST_SHIFT)
    return shift, log_scale(mean >> (shift + 4))
