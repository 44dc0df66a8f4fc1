"""The encoder's choices for one plane: where to split, which class, which quantiser indices."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import context, network
from imgpca.codec.blocks.common.canvas import STEP, Block, begin_plane, depth_of, first_index
from imgpca.codec.blocks.common.dictionary import (
    CELL,
    CLASS_BITS,
    DEPTHS,
    FIRST_CLASS,
    ROOT,
    Classes,
)
from imgpca.codec.blocks.common.prediction import (
    border_size,
    gather_border,
    next_state,
    rebuild_block,
    steps_of,
)
from imgpca.codec.blocks.common.syntax import HAS_SCORES, SPLIT, code_root, code_scores
from imgpca.codec.blocks.encoder import ranking
from imgpca.codec.blocks.encoder.effort import Effort
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.trellis import TRELLIS, read_path, search_indices
from imgpca.codec.entropy.arithmetic import COUNT, Coder, new_writer
from imgpca.codec.entropy.logistic import LOGIT_LIMIT
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, kernel, new_record

_NEVER = 1e30
_CLOSE_CALL = 4  # In bits.
_SILENT = 0.12  # As `ranking._QUIET`, but strict, for the classes that are really tried.


_SEARCH = np.dtype(
    [
        ("ranked", np.int64),
        ("tried", np.int64),
        ("split_from", np.int64),
        ("recounts", np.int64),
        ("candidate", np.int32, ROOT * ROOT),
        ("analysis", ranking.ANALYSIS),
        ("trellis", TRELLIS),
        ("target", np.float32, (ROOT, ROOT)),
        ("held", np.int16, (ROOT // CELL, ROOT // CELL)),  # Negative where the choice is free.
        ("bits_of_logit", np.float32, 2 * LOGIT_LIMIT + 1),
        ("node_bits", np.float64, 2 * ranking.MOST_CLASSES),
        ("likeliest", np.float64, ranking.MOST_CLASSES),
        ("estimates", np.float64, ranking.MOST_CLASSES),
        # The best unsplit block at each depth, kept while its quarters are tried.
        ("choice", np.int64, DEPTHS),
        ("count", np.int64, DEPTHS),
        ("indices", np.int32, (DEPTHS, ROOT * ROOT)),
        ("split_cost", np.float64, DEPTHS),
    ]
)


class TileWorkspace(NamedTuple):
    """All that the search reads and writes for one tile."""

    search: Record
    model: Record
    canvas: Record
    classes: tuple[Classes, ...]
    bases: tuple[ranking.Bases, ...]
    rates: Array
    counter: Coder


def new_workspace(tables: EncoderTables, canvas: Record, effort: Effort) -> TileWorkspace:
    search = new_record(_SEARCH)
    model = network.new_model(tables.dictionary)
    search.ranked = effort.ranked
    search.tried = effort.tried
    search.split_from = effort.split_from
    search.recounts = effort.recounts
    search["trellis"]["smallest_last"] = effort.smallest_last
    search["trellis"]["bit_price"] = effort.bit_price
    search.bits_of_logit = tables.bits_of_logit
    classes = tables.dictionary.classes
    counter = new_writer(0, COUNT)
    return TileWorkspace(search, model, canvas, classes, tables.bases, tables.rates, counter)


@compiled
def _bits(search: Record, model: Record, decision: int) -> tuple[float, float]:
    """Return what a 0 and a 1 would cost."""
    limit = LOGIT_LIMIT
    logit = min(max(network.logit_of(model, decision), -limit), limit)
    return search.bits_of_logit[limit - logit], search.bits_of_logit[limit + logit]


@compiled
def _take_least(values: Array, count: int) -> int:
    least = 0
    for index in range(1, count):
        if values[index] < values[least]:
            least = index
    values[least] = _NEVER
    return least


@inlined
def _held_class(search: Record, block: Block) -> int:
    return int(search.held[block.y % ROOT // CELL, block.x % ROOT // CELL])


@compiled
def _load_block(search: Record, canvas: Record, block: Block) -> None:
    """Copy the wanted block and its gathered border into the analysis, in steps."""
    side = ROOT >> block.depth
    analysis = search.analysis
    per_step = 1 / canvas.step
    for y in range(side):
        row = search.target[block.y % ROOT + y, block.x % ROOT :]
        for x in range(side):
            analysis.block[y * side + x] = (row[x] - canvas.border_mean) * per_step
    for i in range(border_size(side)):
        analysis.border[i] = canvas.term_weights[i] * per_step


@compiled
def _rank_classes(search: Record, model: Record, bases: ranking.Bases, block: Block) -> int:
    """Fill `search.estimates` for the classes worth a look; returns how many to try."""
    count = 1 << CLASS_BITS[block.depth]
    node_bits = search.node_bits
    node_bits[1] = 0
    for node in range(1, count):
        zero, one = _bits(search, model, node)
        node_bits[2 * node], node_bits[2 * node + 1] = node_bits[node] + zero, node_bits[node] + one
    for choice in range(count):
        search.likeliest[choice] = node_bits[count + choice]
        search.estimates[choice] = _NEVER

    if _held_class(search, block) >= 0:
        choice = _held_class(search, block) - FIRST_CLASS[block.depth]
        ranking.predict(search.analysis, bases, choice)
        search.estimates[choice] = 0
        return 1
    ranked = count * search.ranked // 16
    least = _NEVER
    for done in range(ranked):
        choice = _take_least(search.likeliest, count)
        if node_bits[count + choice] > least:  # Naming it costs more than the best does in all.
            return min(done, search.tried)
        bits = node_bits[count + choice] + ranking.estimate_bits(search.analysis, bases, choice)
        search.estimates[choice] = bits
        least = min(least, bits)
    return min(ranked, search.tried)


@compiled
def _recount(workspace: TileWorkspace, block: Block, choice: int, scores: Array) -> float:
    """Return the true cost of the path that the trellis has just found."""
    indices = workspace.search.candidate
    count = workspace.search.trellis.end_count
    read_path(workspace.search.trellis, scores, indices)
    error = 0.0
    state = 0
    for position in range(len(scores)):
        magnitude = abs(indices[position]) if position < count else 0
        error += (abs(scores[position]) - steps_of(magnitude, state)) ** 2
        state = next_state(state, magnitude)
    workspace.counter.state.bits = 0
    code_scores(
        workspace.counter, workspace.model, workspace.classes[block.depth], choice, indices, count
    )
    context.describe_block(
        workspace.canvas, workspace.model, block
    )  # The scores overwrote its features.
    return float(error + workspace.search.trellis.bit_price * workspace.counter.state.bits)


@compiled
def _choose_leaf(workspace: TileWorkspace, block: Block) -> float:
    """Find the best way to code a block unsplit, and return its cost."""
    search = workspace.search
    model = workspace.model
    analysis = workspace.search.analysis
    depth = block.depth
    bases = workspace.bases[depth]
    count = 1 << CLASS_BITS[depth]
    rates = workspace.rates
    price = search.trellis.bit_price
    gather_border(workspace.canvas, block)
    context.describe_block(workspace.canvas, model, block)
    whole_bits, split_bits = _bits(search, model, SPLIT) if depth < DEPTHS - 1 else (0.0, 0.0)
    search.split_cost[depth] = price * split_bits
    if _held_class(search, block) >= 0 and depth_of(_held_class(search, block)) > depth:
        return _NEVER

    _load_block(search, workspace.canvas, block)
    seed = context.first_expectation(model, depth)
    least = _NEVER
    for _ in range(_rank_classes(search, model, bases, block)):
        choice = _take_least(search.estimates, count)
        class_bits = whole_bits + search.node_bits[count + choice]
        empty_bits, scored_bits = _bits(search, model, HAS_SCORES + choice)
        cost = analysis.energy[choice] + price * (class_bits + empty_bits)
        if cost < least:
            least = cost
            search.choice[depth] = choice
            search.count[depth] = 0

        ranking.project(analysis, bases, choice, _SILENT)
        scores = analysis.scores[choice, : analysis.found[choice]]
        fixed = analysis.unexplained[choice] + price * (class_bits + scored_bits)
        falloff = workspace.classes[depth].falloff[choice]
        bits = rates[model.context[network.KIND]]
        ceiling = least - fixed + _CLOSE_CALL * price * search.recounts
        cost = search_indices(search.trellis, bits, scores, falloff, seed, ceiling)
        if search.trellis.end_count == 0:
            continue
        if search.recounts:
            cost = _recount(workspace, block, choice, scores)
        if fixed + cost < least:
            least = fixed + cost
            search.choice[depth] = choice
            search.count[depth] = search.trellis.end_count
            read_path(search.trellis, scores, search.indices[depth])
    return least


@compiled
def _keep_leaf(search: Record, canvas: Record, classes: Classes, block: Block) -> None:
    """Put a block's best unsplit coding on the canvas, where its neighbours will see it."""
    depth = block.depth
    side = ROOT >> block.depth
    start = first_index(block)
    for i in range(side * side):
        canvas.indices[start + i] = search.indices[depth, i] if i < search.count[depth] else 0
    gather_border(canvas, block)
    rebuild_block(canvas, classes, block, search.choice[depth], search.count[depth])


@compiled
def _may_split(search: Record, block: Block) -> bool:
    if _held_class(search, block) >= 0:
        return depth_of(_held_class(search, block)) > block.depth
    coded = 0
    for position in range(search.count[block.depth]):
        coded += search.indices[block.depth, position] != 0
    return bool(coded >= search.split_from)


@inlined
def _quarter(block: Block, index: int) -> Block:
    half = ROOT >> (block.depth + 1)
    return Block(block.y + half * (index >> 1), block.x + half * (index & 1), block.depth + 1)


@compiled
def _choose_root(workspace: TileWorkspace, root: Block) -> None:
    """Compare each block with its four quarters. Numba cannot cache recursion, hence the loops."""
    search = workspace.search
    root_cost = _choose_leaf(workspace, root)
    root_split = search.split_cost[0] if _may_split(search, root) else _NEVER
    for index in range(4):
        if root_split >= root_cost:
            break
        block = _quarter(root, index)
        block_cost = _choose_leaf(workspace, block)
        block_split = search.split_cost[1] if _may_split(search, block) else _NEVER
        for cell in range(4):
            if block_split >= block_cost:
                break
            block_split += _choose_leaf(workspace, _quarter(block, cell))
            _keep_leaf(search, workspace.canvas, workspace.classes[2], _quarter(block, cell))
        if block_cost <= block_split:
            _keep_leaf(search, workspace.canvas, workspace.classes[1], block)
        root_split += min(block_cost, block_split)
    if root_cost <= root_split:
        _keep_leaf(search, workspace.canvas, workspace.classes[0], root)


@kernel
def encode_plane(
    coder: Coder,
    workspace: TileWorkspace,
    plane: int,
    target: Array,
    held: Array,
    region_steps: Array,
) -> None:
    """Choose and code every root of `target`, which is in steps and padded to whole roots."""
    search = workspace.search
    canvas = workspace.canvas
    begin_plane(canvas, plane)
    for top in range(0, canvas.height, ROOT):
        for left in range(0, canvas.width, ROOT):
            canvas.step = region_steps[top // ROOT, left // ROOT]
            for y in range(ROOT):
                for x in range(ROOT):
                    search.target[y, x] = target[top + y, left + x] * STEP
            for y in range(ROOT // CELL):
                for x in range(ROOT // CELL):
                    search.held[y, x] = held[top // CELL + y, left // CELL + x]
            _choose_root(workspace, Block(top, left, 0))
            code_root(coder, workspace.model, canvas, workspace.classes, Block(top, left, 0))
