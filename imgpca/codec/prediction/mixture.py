"""A sample's distribution around its guess: three logistics, shaped by a small network.

The network starts untrained, and takes a gradient step after every sample.
"""

import numpy as np

from imgpca.codec.entropy.arithmetic import PROBABILITY_BITS, Coder, code_bit
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Record, compiled, inlined, new_record
from imgpca.codec.prediction.numbers import (
    held,
    no_vector,
    rough_exp,
    rough_sigmoid,
    vector,
)

INPUTS = 64
_HIDDEN = lanes.WIDTH
_FEATURES = INPUTS + _HIDDEN  # The outputs see the inputs too.
_PARTS = 3
_SHARE, _WIDTH, _OFFSET = range(3)
_FIRST_SHARPNESS = (0.8, 0.0, 1.6)
_FLOOR = 1e-4  # Of the probability, spread over all levels.
_LAST_RATE, _EARLY_GAIN, _HALF_LIFE = 0.002, 40.0, 8000
_INPUT_RATE, _HIDDEN_RATE = 0.2, 4
_STEEPEST = 8.0
_LIMITS = (6.0, 5.0, 64.0)
_USUAL_ENERGY = 64.0
_MODEL = np.dtype(
    [
        ("features", np.float32, _FEATURES),
        ("first_layer", np.float32, (INPUTS, _HIDDEN)),
        ("last_layer", np.float32, (3 * _PARTS, _FEATURES)),
        ("blame", np.float32, _HIDDEN),
        ("outputs", np.float64, 3 * _PARTS),
        ("slopes", np.float64, 3 * _PARTS),
        ("shares", np.float64, _PARTS),
        ("means", np.float64, _PARTS),
        ("sharpness", np.float64, _PARTS),
        ("guess", np.float64),
        ("base", np.float64),  # The size of the misses nearby, which is the unit of all others.
        ("span", np.int64),
        ("seen", np.int64),
    ]
)


def new_model(span: int) -> Record:
    model = new_record(_MODEL)
    model.span = span
    places = np.arange(INPUTS * _HIDDEN).reshape(INPUTS, _HIDDEN)
    model.first_layer = ((places * places * 40503 >> 7 & 255) - 128) / 1024  # Any scatter will do.
    return model


@compiled
def foresee(model: Record) -> None:
    """Predict the mixture's three parts from the inputs, the guess and the base."""
    features = model.features
    even = odd = no_vector()
    for i in range(0, INPUTS, 2):
        even = even + vector(model.first_layer, (i, 0)) * features[i]
        odd = odd + vector(model.first_layer, (i + 1, 0)) * features[i + 1]
    lanes.store(features, INPUTS, even + odd)
    for i in range(INPUTS, _FEATURES):
        features[i] = features[i] if features[i] > 0 else np.float32(0)
    for output in range(3 * _PARTS):
        sums = no_vector()
        for i in range(0, _FEATURES, lanes.WIDTH):
            sums = sums + vector(model.last_layer, (output, i)) * vector(features, i)
        limit = _LIMITS[output % 3]
        model.outputs[output] = held(np.float64(lanes.total(sums)), -limit, limit)
    total = 0.0
    for part in range(_PARTS):
        outputs = model.outputs[3 * part :]
        model.shares[part] = rough_exp(outputs[_SHARE])
        total += model.shares[part]
        model.sharpness[part] = rough_exp(_FIRST_SHARPNESS[part] - outputs[_WIDTH]) / model.base
        model.means[part] = model.guess + model.base * outputs[_OFFSET]
    for part in range(_PARTS):
        model.shares[part] /= total


@inlined
def _place(model: Record, part: int, level: int) -> float:
    """Find the place of a level's lower edge, on a part's own scale."""
    return float((level - 0.5 - model.means[part]) * model.sharpness[part])


@compiled
def code_level(coder: Coder, model: Record, level: int) -> int:
    """Ask "is it at least this?", outward from the guess and then by halves."""
    low = 0
    high = model.span
    below = 0.0
    above = 1.0
    floor = _FLOOR / (model.span + 1)
    split = int(model.guess + 0.5)
    stride = 1 + int(model.base * 0.5)
    while low < high:
        split = min(max(split, low + 1), high)
        mass = 0.0
        for part in range(_PARTS):
            mass += model.shares[part] * rough_sigmoid(_place(model, part, split))
        upper = held(above - mass, 0.0, 1.0) + floor * (high - split + 1)
        lower = held(mass - below, 0.0, 1.0) + floor * (split - low)
        chance = int((1 << PROBABILITY_BITS) * upper / (upper + lower))
        if code_bit(coder, min(max(chance, 1), 65535), int(level >= split)):
            low = split
            below = mass
            split += stride
        else:
            high = split - 1
            above = mass
            split -= stride
        if low > 0 and high < model.span:
            split = (low + high + 1) >> 1
        else:
            stride *= 2
    return low


@compiled
def learn(model: Record, level: int) -> None:
    """Take a step up the gradient of the level's log-likelihood."""
    slopes = model.slopes
    likelihood = _FLOOR / (model.span + 1)
    for part in range(_PARTS):
        start = _place(model, part, level)
        end = _place(model, part, level + 1)
        below = rough_sigmoid(start) if level > 0 else 0.0
        above = rough_sigmoid(end) if level < model.span else 1.0
        first = below * (1 - below)
        last = above * (1 - above)
        share = model.shares[part]
        likelihood += share * (above - below)
        slopes[3 * part + _SHARE] = share * (above - below)
        slopes[3 * part + _WIDTH] = share * (start * first - end * last)
        slopes[3 * part + _OFFSET] = share * (first - last) * model.sharpness[part] * model.base
    features = model.features
    squares = no_vector()
    for i in range(0, _FEATURES, lanes.WIDTH):
        squares = squares + vector(features, i) * vector(features, i)
    # Large features would make a step overshoot, and the next one more so.
    energy = held(np.float64(lanes.total(squares)), _USUAL_ENERGY, 1e30)
    rate = (_LAST_RATE + _EARLY_GAIN / (_HALF_LIFE + model.seen)) * (_USUAL_ENERGY / energy)
    model.seen += 1
    layer = model.last_layer
    blame = no_vector()
    for output in range(3 * _PARTS):
        slope = slopes[output] / likelihood
        if output % 3 == _SHARE:
            slope -= model.shares[output // 3]
        step = held(slope, -_STEEPEST, _STEEPEST) * rate
        value = model.outputs[output]
        # An output at its limit goes no further. A faint step is useless, and slow to multiply.
        if abs(slope) < 1e-9 or (abs(value) == _LIMITS[output % 3] and value * slope > 0):
            step = 0.0
        blame = blame + vector(layer, (output, INPUTS)) * (step * _HIDDEN_RATE)
        for i in range(0, _FEATURES, lanes.WIDTH):
            change = vector(features, i) * (step * _INPUT_RATE if i < INPUTS else step)
            lanes.store(layer, (output, i), vector(layer, (output, i)) + change)
    lanes.store(model.blame, 0, blame)
    for i in range(_HIDDEN):
        model.blame[i] = model.blame[i] if features[INPUTS + i] > 0 else np.float32(0)
    blame = vector(model.blame, 0)
    for i in range(INPUTS):
        lanes.store(
            model.first_layer, (i, 0), vector(model.first_layer, (i, 0)) + blame * features[i]
        )
