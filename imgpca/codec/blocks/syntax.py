"""The order of a plane's decisions. Encoder and decoder both walk it here, so they cannot drift."""

from imgpca.codec.blocks import context, network
from imgpca.codec.blocks.arithmetic import (
    EVEN_ODDS,
    READ,
    Coder,
    code_bit,
    code_escape,
    code_raw,
    log_scale,
)
from imgpca.codec.blocks.canvas import Block, begin_plane, depth_of, first_level
from imgpca.codec.blocks.dictionary import (
    CELL,
    CLASS_BITS,
    DEPTHS,
    FALLOFF_BITS,
    FIRST_CLASS,
    ROOT,
    Classes,
)
from imgpca.codec.blocks.kernel import Array, Record, compiled, inlined, kernel
from imgpca.codec.blocks.network import code_decision
from imgpca.codec.blocks.prediction import gather_border, next_state, rebuild_block, steps_of

# The numbers of the decisions. 1 to 31 are the nodes of the binary tree of classes.
SPLIT = 0
HAS_SCORES = 32  # One for each class.
MAGNITUDE = 64  # A ladder of `RUNGS` for each quantiser, and one for large scores.
RUNGS = 16
LADDERS = 3
IS_LAST = MAGNITUDE + LADDERS * RUNGS  # One for each size of score up to `LAST_SIZES`.
LAST_SIZES = 4

MAGNITUDE_LIMIT = (1 << 24) - 1


@inlined
def ladder_of(state: int, shift: int) -> int:
    return 2 if shift else state >> 1


@inlined
def _code_magnitude(coder: Coder, model: Record, ladder: int, shift: int, magnitude: int) -> int:
    """Is it above 0? Then (magnitude - 1) >> shift in unary, and the bits shifted out."""
    first = MAGNITUDE + ladder * RUNGS
    if not code_decision(coder, model, first, int(magnitude > 0)):
        return 0
    high, wanted = 0, (magnitude - 1) >> shift
    while high < RUNGS - 1 and code_decision(coder, model, first + 1 + high, int(high < wanted)):
        high += 1
    if high == RUNGS - 1:
        high += code_escape(coder, wanted - high)
    low = code_raw(coder, shift, magnitude - 1) if shift else 0
    return min((high << shift) + low + 1, MAGNITUDE_LIMIT)


@compiled
def code_scores(
    coder: Coder, model: Record, classes: Classes, choice: int, levels: Array, count: int
) -> int:
    """Code levels up to the last that is not zero; returns how many."""
    measures, falloff = model.context, classes.falloff[choice]
    depth = measures[network.KIND] % DEPTHS
    measures[network.OWN_CLASS] = FIRST_CLASS[depth] + choice
    network.begin_block(model, network.SCORE_NETWORK)
    expected = context.first_expectation(model, depth)
    state, zero_run, spread = 0, 0, 1 << 30
    for position in range(len(falloff)):
        shift, measures[context.EXPECTED] = context.scale_of(expected)
        measures[context.FAST] = log_scale(expected.fast >> (shift + 4))
        measures[context.POSITION] = log_scale(position)
        measures[context.ZERO_RUN] = log_scale(zero_run)
        measures[context.STATE] = 16 * (state & 1)
        measures[context.DECAY] = log_scale(spread >> 14)
        network.begin_score(model)

        level = levels[position]
        magnitude = _code_magnitude(coder, model, ladder_of(state, shift), shift, abs(level))
        steps = steps_of(magnitude, state)
        levels[position] = magnitude
        if magnitude:
            if code_bit(coder, EVEN_ODDS, int(level < 0)):
                levels[position] = -magnitude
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
    side, bits = ROOT >> block.depth, CLASS_BITS[block.depth]
    levels = canvas.levels[first_level(block) : first_level(block) + side * side]
    wanted = canvas.classes[block.y // CELL, block.x // CELL] - FIRST_CLASS[block.depth]
    node = 1
    for place in range(bits - 1, -1, -1):
        node = 2 * node + code_decision(coder, model, node, wanted >> place & 1)
    choice = node - (1 << bits)

    count = 0 if coder.state.mode == READ else len(levels)
    while count > 0 and levels[count - 1] == 0:
        count -= 1
    if code_decision(coder, model, HAS_SCORES + choice, int(count > 0)):
        count = code_scores(coder, model, classes, choice, levels, count)
    rebuild_block(canvas, classes, block, choice, count)


@compiled
def code_root(
    coder: Coder, model: Record, canvas: Record, classes: tuple[Classes, ...], root: Block
) -> None:
    """Code and draw one 16×16 root. A writer has put its choices on the canvas beforehand."""
    order, depth = 0, 0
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
) -> None:
    begin_plane(canvas, plane)
    for y in range(0, canvas.height, ROOT):
        for x in range(0, canvas.width, ROOT):
            canvas.step = region_steps[y // ROOT, x // ROOT]
            code_root(coder, model, canvas, classes, Block(y, x, 0))
