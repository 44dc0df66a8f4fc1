"""The probability of each decision: an online logistic model over 32 trained features.

A fixed, trained layer turns a decision's context into the features. Each kind of decision has its
own weights on them, which start from trained values and follow the image as it is coded.
This is logistic mixing (Mahoney, 2005), with learned features for its inputs.
"""

import numpy as np

from imgpca.codec.blocks.common.dictionary import CLASS_COUNT, DEPTHS, Dictionary
from imgpca.codec.entropy.arithmetic import (
    COUNT,
    PROBABILITY_BITS,
    TRACE,
    Coder,
    code_bit,
    put_byte,
)
from imgpca.codec.entropy.logistic import LOGIT_BITS, LOGIT_LIMIT, sigmoid
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Record, compiled, inlined, new_record

FEATURES = 32
BLOCK_NETWORK, SCORE_NETWORK = range(2)

# The context is a row of bytes: measures of the block, measures of the score, then labels.
# A measure multiplies its row of the layer. A label picks one row out of its own group.
BLOCK_MEASURES = 12
MEASURES = BLOCK_MEASURES + 8
KIND, ABOVE_CLASS, LEFT_CLASS, FIRST_PLANE_CLASS, OWN_CLASS = range(MEASURES, MEASURES + 5)
CONTEXT_SIZE = OWN_CLASS + 1
LABEL_VALUES = CLASS_COUNT + 1
LAYER_ROWS = MEASURES + (CONTEXT_SIZE - MEASURES) * LABEL_VALUES
MEASURE_UNIT = 16

# A block's kind is its depth, and whether it lies in the first plane or a later one.
KINDS = 2 * DEPTHS
DECISIONS_PER_KIND = 128

LAYER_BITS = 10
FEATURE_BITS = 8
FEATURE_LIMIT = 2047
WEIGHT_BITS = 18
WEIGHT_LIMIT = (1 << 21) - 1
LEARNING_SHIFT = 15
_LAYER_SHIFT = LAYER_BITS + 4 - FEATURE_BITS
_PRODUCT_SHIFT = 6  # Drops the weights' low bits so that 32 products fit in 32 bits.

_MODEL = np.dtype(
    [
        ("layer", np.int32, (2, LAYER_ROWS, FEATURES)),
        ("weights", np.int32, (KINDS, DECISIONS_PER_KIND, FEATURES)),
        ("block_sums", np.int32, FEATURES),
        ("features", np.int32, FEATURES),
        ("context", np.int32, CONTEXT_SIZE),
        ("sigmoid", np.int32, 2 * LOGIT_LIMIT + 1),
    ]
)


def new_model(dictionary: Dictionary) -> Record:
    model = new_record(_MODEL)
    for name in ("layer", "weights", "sigmoid"):
        model[name] = dictionary.tables[name]
    return model


@compiled
def begin_block(model: Record, network: int) -> None:
    """Sum the part of the layer that stays the same throughout a block."""
    for column in range(0, FEATURES, lanes.WIDTH):
        sums = lanes.zeros(np.int32)
        for label in range(MEASURES, CONTEXT_SIZE):
            row = MEASURES + (label - MEASURES) * LABEL_VALUES + model.context[label]
            sums = sums + lanes.load(model.layer, (network, row, column), np.int32)
        sums = sums * MEASURE_UNIT
        for row in range(BLOCK_MEASURES):
            sums = (
                sums
                + lanes.load(model.layer, (network, row, column), np.int32) * model.context[row]
            )
        lanes.store(model.block_sums, column, sums)
        lanes.store(model.features, column, lanes.clamp(sums >> _LAYER_SHIFT, 0, FEATURE_LIMIT))


@inlined
def begin_score(model: Record) -> None:
    for column in range(0, FEATURES, lanes.WIDTH):
        sums = lanes.load(model.block_sums, column, np.int32)
        for row in range(BLOCK_MEASURES, MEASURES):
            layer = lanes.load(model.layer, (SCORE_NETWORK, row, column), np.int32)
            sums = sums + layer * model.context[row]
        lanes.store(model.features, column, lanes.clamp(sums >> _LAYER_SHIFT, 0, FEATURE_LIMIT))


@inlined
def logit_of(model: Record, decision: int) -> int:
    sums = lanes.zeros(np.int32)
    for column in range(0, FEATURES, lanes.WIDTH):
        weights = lanes.load(model.weights, (model.context[KIND], decision, column), np.int32)
        sums = sums + (weights >> _PRODUCT_SHIFT) * lanes.load(model.features, column, np.int32)
    return int(lanes.total(sums) >> (WEIGHT_BITS - _PRODUCT_SHIFT + FEATURE_BITS - LOGIT_BITS))


@compiled
def code_decision(coder: Coder, model: Record, decision: int, bit: int) -> int:
    """Code one decision, then take a gradient step toward what it turned out to be."""
    if coder.state.mode == TRACE:
        for value in model.context:
            put_byte(coder, value)
        put_byte(coder, 2 * decision + bit)
    probability = sigmoid(model.sigmoid, logit_of(model, decision))
    bit = code_bit(coder, probability, bit)
    if coder.state.mode == COUNT:
        return bit
    error = (bit << PROBABILITY_BITS) - probability
    for column in range(0, FEATURES, lanes.WIDTH):
        place = (model.context[KIND], decision, column)
        gradient = lanes.load(model.features, column, np.int32) * error
        step = (gradient + (1 << (LEARNING_SHIFT - 1))) >> LEARNING_SHIFT
        weights = lanes.load(model.weights, place, np.int32) + step
        lanes.store(model.weights, place, lanes.clamp(weights, -WEIGHT_LIMIT, WEIGHT_LIMIT))
    return bit
