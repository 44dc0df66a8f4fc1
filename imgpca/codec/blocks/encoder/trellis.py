"""Chooses a block's indices: the path through the four quantiser states that costs least.

This is trellis-coded quantisation (Marcellin and Fischer, 1990), searched by Viterbi's algorithm.
Cost is squared error in steps plus a price for each bit. The bits come from a small table that
imitates the score network, which would be too slow to ask for every branch.
"""

import numpy as np

from imgpca.codec.blocks.common import context
from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.blocks.common.prediction import next_state, steps_of
from imgpca.codec.blocks.common.syntax import (
    BINS,
    CONTEXT_SETS,
    LAST_SIZES,
    MAGNITUDE_LIMIT,
    context_set_of,
)
from imgpca.codec.entropy.arithmetic import log_scale
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined
from imgpca.codec.jit.lanes import bit_length

# The table of bits, for each kind of block: [position, expected size, outcome].
POSITION_BINS = 16
SIZE_BINS = 44
ENDS = CONTEXT_SETS * (BINS + 1)
GOES_ON = ENDS + LAST_SIZES

_STATES = 4
_NEVER = 1e30
_HOPELESS = 2.5  # A path this far behind the best seldom catches up.

TRELLIS = np.dtype(
    [
        ("bit_price", np.float64),
        ("smallest_last", np.float64),
        # The best path into each state, before and after the current score.
        ("cost", np.float64, (2, _STATES)),
        ("fast", np.int64, (2, _STATES)),
        ("slow", np.int64, (2, _STATES)),
        # The branch that each took, for walking back.
        ("magnitude", np.int32, (ROOT * ROOT, _STATES)),
        ("origin", np.int32, (ROOT * ROOT, _STATES)),
        # The best path that has ended.
        ("end_cost", np.float64),
        ("end_count", np.int64),
        ("end_magnitude", np.int64),
        ("end_origin", np.int64),
    ]
)


@inlined
def position_bin(log_position: int) -> int:
    return min(log_position >> 2, POSITION_BINS - 1)


@inlined
def _magnitude_bits(bits: Array, context_set: int, shift: int, magnitude: int) -> float:
    first = context_set * (BINS + 1)
    if magnitude == 0:
        return float(bits[first])
    last_bin = 1 + ((magnitude - 1) >> shift)
    escape = 2 * bit_length(last_bin - BINS + 1) - 1 if last_bin >= BINS else 0
    return float(bits[first + min(last_bin, BINS)] + (shift + escape + 1))


@inlined
def _branch_out(
    trellis: Record, rates: Array, position: int, state: int, size: float, rest: float, falloff: int
) -> None:
    """Extend one path by the two indices nearest to `size`; `rest` is the error if it ends here."""
    now = position & 1
    then = ~position & 1
    expected = context.Expectation(trellis.fast[now, state], trellis.slow[now, state])
    shift, scale = context.scale_of(expected)
    bits = rates[min(scale >> 1, SIZE_BINS - 1)]
    below = min(int((size + (state >> 1)) * 0.5), MAGNITUDE_LIMIT - 1)
    for magnitude in range(0 if below == 1 and size < 2 else below, below + 2):
        steps = steps_of(magnitude, state)
        cost = trellis.cost[now, state] + (size - steps) ** 2
        cost += trellis.bit_price * _magnitude_bits(
            bits, context_set_of(state, shift), shift, magnitude
        )
        if magnitude:
            size_class = min(steps, LAST_SIZES) - 1
            end_cost = cost + rest + trellis.bit_price * bits[ENDS + size_class]
            if end_cost < trellis.end_cost:
                trellis.end_cost = end_cost
                trellis.end_count = position + 1
                trellis.end_magnitude = magnitude
                trellis.end_origin = state
            cost += trellis.bit_price * bits[GOES_ON + size_class]
        target = next_state(state, magnitude)
        if cost < trellis.cost[then, target]:
            trellis.cost[then, target] = cost
            following = context.next_expectation(expected, steps, falloff)
            trellis.fast[then, target], trellis.slow[then, target] = following
            trellis.magnitude[position, target] = magnitude
            trellis.origin[position, target] = state


@compiled
def search_indices(
    trellis: Record,
    rates: Array,
    scores: Array,
    falloff: Array,
    seed: context.Expectation,
    ceiling: float,
) -> float:
    """Find the least cost of coding `scores` with some index not zero, or `ceiling` if that is
    less.
    """
    count = len(scores)
    left_out = 0.0
    rest = 0.0
    while count > 0 and abs(scores[count - 1]) < trellis.smallest_last:
        count -= 1
        left_out += scores[count] ** 2
    for position in range(count):
        rest += float(scores[position]) ** 2

    trellis.end_cost = ceiling - left_out
    trellis.end_count = 0
    trellis.cost[0, :] = _NEVER
    trellis.cost[0, 0] = 0.0
    trellis.fast[0, 0] = seed.fast
    trellis.slow[0, 0] = seed.slow
    for position in range(count):
        costs = trellis.cost[position & 1]
        cheapest = min(costs[0], costs[1], costs[2], costs[3])
        if cheapest >= trellis.end_cost:
            break
        size = abs(float(scores[position]))
        rest = max(rest - size * size, 0.0)
        here = rates[position_bin(log_scale(position))]
        for state in range(_STATES):
            trellis.cost[~position & 1, state] = _NEVER
        for state in range(_STATES):
            if costs[state] <= cheapest + _HOPELESS:
                _branch_out(trellis, here, position, state, size, rest, falloff[position])
    return float(trellis.end_cost + left_out)


@compiled
def read_path(trellis: Record, scores: Array, indices: Array) -> None:
    """Write the indices of the path that `search_indices` found."""
    magnitude = trellis.end_magnitude
    state = trellis.end_origin
    for position in range(trellis.end_count - 1, -1, -1):
        indices[position] = magnitude if scores[position] > 0 else -magnitude
        if position > 0:
            magnitude = trellis.magnitude[position - 1, state]
            state = trellis.origin[position - 1, state]
