"""The order of a plane's decisions. Encoder and decoder both walk it here, so they cannot drift."""

from imgpca.codec.blocks.common import context, network
from imgpca.codec.blocks.common.canvas import Block, begin_plane, depth_of, first_index
from imgpca.codec.blocks.common.dictionary import (
    CELL,
    CLASS_BITS,
    DEPTHS,
    FALLOFF_BITS,
    FIRST_CLASS,
    ROOT,
    Classes,
)
from imgpca.codec.blocks.common.network import code_decision
from imgpca.codec.blocks.common.prediction import gather_border, next_state, rebuild_block, steps_of
from imgpca.codec.entropy.arithmetic import EVEN_ODDS, READ, Coder, code_bit, has_run_out, log_scale
from imgpca.codec.entropy.magnitudes import magnitude_coder
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, kernel

# The numbers of the decisions. 1 to 31 are the nodes of the binary tree of classes.
SPLIT = 0
HAS_SCORES = 32  # One for each class.
MAGNITUDE = 64  # A set of `BINS` for each quantiser, and one for large scores.
BINS = 16
CONTEXT_SETS = 3
IS_LAST = MAGNITUDE + CONTEXT_SETS * BINS  # One for each size of score up to `LAST_SIZES`.
LAST_SIZES = 4

MAGNITUDE_LIMIT = (1 << 24) - 1


@inlined
def context_set_of(state: int, shift: int) -> int:
    return 2 if shift else state >> 1


_code_magnitude = magnitude_coder(code_decision, BINS)


@compiled
def code_scores(
    coder: Coder, model: Record, classes: Classes, choice: int, indices: Array, count: int
) -> int:
    """Code indices up to the last that is not zero; returns how many."""
    measures = model.context
    falloff = classes.falloff[choice]
    depth = measures[network.KIND] % DEPTHS
    measures[network.OWN_CLASS] = FIRST_CLASS[depth] + choice
    network.begin_block(model, network.SCORE_NETWORK)
    expected = context.first_expectation(model, depth)
    state = 0
    zero_run = 0
    spread = 1 << 30
    for position in range(len(falloff)):
        shift, measures[context.EXPECTED] = context.scale_of(expected)
        measures[context.FAST] = log_scale(expected.fast >> (shift + 4))
        measures[context.POSITION] = log_scale(position)
        measures[context.ZERO_RUN] = log_scale(zero_run)
        measures[context.STATE] = 16 * (state & 1)
        measures[context.DECAY] = log_scale(spread >> 14)
        network.begin_score(model)

        index = indices[position]
        first = MAGNITUDE + context_set_of(state, shift) * BINS
        magnitude = min(_code_magnitude(coder, model, first, shift, abs(index)), MAGNITUDE_LIMIT)
        steps = steps_of(magnitude, state)
        indices[position] = magnitude
        if magnitude:
            if code_bit(coder, EVEN_ODDS, int(index < 0)):
                indices[position] = -magnitude
            is_last = IS_LAST + min(steps, LAST_SIZES) - 1
            if code_decision(coder, model, is_last, int(position == count - 1)):
                return position + 1

        measures[context.SECOND_LAST] = measures[context.LAST]
        measures[context.LAST] = log_scale(steps >> shift)
        zero_run = 0 if magnitude else zero_run + 1
        state = next_state(state, magnitude)
        expected = context.next_expectation(expected, steps, falloff[position])
        spread = spread * falloff[position] >> FALLOFF_BITS
    return len(falloff)


@compiled
def _code_leaf(coder: Coder, model: Record, canvas: Record, classes: Classes, block: Block) -> None:
    side = ROOT >> block.depth
    bits = CLASS_BITS[block.depth]
    indices = canvas.indices[first_index(block) : first_index(block) + side * side]
    wanted = canvas.classes[block.y // CELL, block.x // CELL] - FIRST_CLASS[block.depth]
    node = 1
    for place in range(bits - 1, -1, -1):
        node = 2 * node + code_decision(coder, model, node, wanted >> place & 1)
    choice = node - (1 << bits)

    count = 0 if coder.state.mode == READ else len(indices)
    while count > 0 and indices[count - 1] == 0:
        count -= 1
    if code_decision(coder, model, HAS_SCORES + choice, int(count > 0)):
        count = code_scores(coder, model, classes, choice, indices, count)
    rebuild_block(canvas, classes, block, choice, count)


@compiled
def code_root(
    coder: Coder, model: Record, canvas: Record, classes: tuple[Classes, ...], root: Block
) -> None:
    """Code and draw one 16×16 root. A writer has put its choices on the canvas beforehand."""
    order = 0
    depth = 0
    while order < 16:
        y = root.y + (order & 8) + (order & 2) * 2
        x = root.x + (order & 4) * 2 + (order & 1) * 4
        block = Block(y, x, depth)
        gather_border(canvas, block)
        context.describe_block(canvas, model, block)
        splits = int(depth_of(canvas.classes[y // CELL, x // CELL]) > depth)
        if depth < DEPTHS - 1 and code_decision(coder, model, SPLIT, splits):
            depth += 1
            continue
        _code_leaf(coder, model, canvas, classes[depth], block)
        order += 16 >> 2 * depth
        depth = 2 if order % 4 else 1


@kernel
def decode_plane(
    coder: Coder,
    model: Record,
    canvas: Record,
    classes: tuple[Classes, ...],
    plane: int,
    region_steps: Array,
) -> int:
    """Decode one plane, and return how many rows are right.

    That is all of them, unless the stream is cut.
    """
    begin_plane(canvas, plane)
    for y in range(0, canvas.height, ROOT):
        for x in range(0, canvas.width, ROOT):
            canvas.step = region_steps[y // ROOT, x // ROOT]
            code_root(coder, model, canvas, classes, Block(y, x, 0))
            if has_run_out(coder):
                return y
    return int(canvas.height)
