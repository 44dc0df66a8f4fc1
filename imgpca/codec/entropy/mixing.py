"""Logistic mixing of hashed counters (Mahoney, 2005): a model that needs no training.

Each input is a context, which picks a counter of how decisions went there before. Their logits are
added with weights that learn how far to trust each input, given how often its counter was used.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.entropy.arithmetic import PROBABILITY_BITS, Coder, code_bit
from imgpca.codec.entropy.logistic import LOGIT_LIMIT, SIGMOID, sigmoid
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, new_record, unsigned
from imgpca.codec.jit.lanes import bit_length

INPUTS = 13
SETS = 64
_AGES = 6
_COUNT_BITS = 8
_MOST_COUNTED = 30
_CHANCE_BITS = 22
_WEIGHT_BITS = 16
_WEIGHT_LIMIT = 1 << 20
_FIRST_WEIGHT = 14_000
_LEARNING_SHIFT = 14
_MULTIPLIER = 0x2545F4914F6CDD1D

_STATE = np.dtype(
    [
        ("inputs", np.int64),
        ("set", np.int64),
        ("index_shift", np.int64),
        ("contexts", np.int64, INPUTS),
        ("places", np.int64, INPUTS),
        ("logits", np.int64, INPUTS),
        ("ages", np.int64, INPUTS),
        ("weights", np.int32, (SETS, INPUTS, _AGES)),
        ("sigmoid", np.int32, len(SIGMOID)),
        ("logit", np.int16, 1 << PROBABILITY_BITS),
    ]
)
_LOGIT = (
    np.searchsorted(SIGMOID, np.arange(1 << PROBABILITY_BITS)).clip(0, 2 * LOGIT_LIMIT)
    - LOGIT_LIMIT
)


class Mixer(NamedTuple):
    state: Record
    counters: Array
    """A chance of 1, less a half, above a count of uses. So 0 is a counter that knows nothing."""


def new_mixer(table_bits: int) -> Mixer:
    state = new_record(_STATE)
    state.weights = _FIRST_WEIGHT
    state.sigmoid = SIGMOID
    state.logit = _LOGIT
    state.index_shift = 64 - table_bits
    return Mixer(state, np.zeros(1 << table_bits, np.int32))


@inlined
def hashed(seed: int, value: int) -> int:
    """Mix a value into a hash.

    Integers wrap around at 64 bits. The high bits of the result are the well-mixed ones.
    """
    return (seed + (seed >> 29) + value + 1) * _MULTIPLIER


@inlined
def top_bits(value: int, shift: int) -> int:
    return int(np.int64(unsigned(value) >> unsigned(shift)))


@compiled
def code_mixed(coder: Coder, mixer: Mixer, decision: int, bit: int) -> int:
    """Code one decision under the first `inputs` contexts, with the weights of `set`."""
    state = mixer.state
    counters = mixer.counters
    weights = state.weights[state.set]
    total = 0
    for i in range(state.inputs):
        # A context's decisions are neighbours in the table, so they share a cache line or two.
        place = top_bits(state.contexts[i], state.index_shift) ^ decision
        counter = counters[unsigned(place)]
        chance = (counter >> (_COUNT_BITS + _CHANCE_BITS - PROBABILITY_BITS)) + (1 << 15)
        logit = state.logit[unsigned(chance)]
        age = bit_length(counter & 0xFF)
        state.places[i] = place
        state.logits[i] = logit
        state.ages[i] = age
        total += weights[i, unsigned(age)] * logit
    probability = sigmoid(state.sigmoid, total >> _WEIGHT_BITS)
    bit = code_bit(coder, probability, bit)
    error = (bit << PROBABILITY_BITS) - probability
    goal = (1 << (_CHANCE_BITS - 1)) - 1 if bit else -(1 << (_CHANCE_BITS - 1))
    for i in range(state.inputs):
        place = unsigned(state.places[i])
        age = unsigned(state.ages[i])
        change = (error * state.logits[i] + (1 << (_LEARNING_SHIFT - 1))) >> _LEARNING_SHIFT
        weights[i, age] = min(max(weights[i, age] + change, -_WEIGHT_LIMIT), _WEIGHT_LIMIT)
        chance = counters[place] >> _COUNT_BITS
        count = counters[place] & 0xFF
        chance += (goal - chance) >> bit_length(count + 1)
        counters[place] = chance << _COUNT_BITS | min(count + 1, _MOST_COUNTED)
    return bit
