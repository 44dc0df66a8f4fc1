"""The residual layer: what the blocks leave, quantised so that no sample is off by over a bound.

Each correction is predicted from those around it, in its own band and the bands before, by a
filter that learns as it goes (normalised least mean squares, after Nagumo and Noda, 1967). What the
prediction misses is coded with odds that follow the size of the misses nearby.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.entropy import arithmetic
from imgpca.codec.entropy.arithmetic import PROBABILITY_BITS, Coder, log_scale
from imgpca.codec.entropy.logistic import LOGIT_LIMIT, SIGMOID, sigmoid
from imgpca.codec.entropy.magnitudes import magnitude_coder
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, kernel, new_record
from imgpca.codec.jit.lanes import bit_length

# Neighbours as (bands back, rows down, columns right). Outside the tile, all is zero.
_PREDICTORS = np.array(
    [
        *[(0, 0, -1), (0, -1, 0), (0, -1, -1), (0, -1, 1), (0, 0, -2), (0, -2, 0)],
        *[(1, 0, 0), (1, 0, -1), (1, -1, 0), (1, -1, -1), (1, 0, 1), (1, 1, 0)],
        *[(2, 0, 0), (2, 0, -1), (2, -1, 0), (3, 0, 0)],
    ]
)
ANY = -1
"""In place of a wanted level: take whichever is cheapest."""

_HISTORY = 4
_MARGIN = 2
_FILTER_BITS = 20
_FILTER_LIMIT = 1 << 22
_SLOWEST_FILTER_SHIFT = 8

_BINS = 20
_SIGN = _BINS
_CONTEXT_SETS = 3
_VIEWS = 4
_VIEW_VALUES = 64
_ODDS_BITS = 10
_ODDS_LIMIT = LOGIT_LIMIT << _ODDS_BITS
_MOST_VISITS = 1023

# Lowering these counts speeds the learning up again, for a band that may be unlike the last.
_SEEN_AT_NEW_BAND = 1024
_VISITS_AT_UNRELATED_BAND = 31

_STATE = np.dtype(
    [
        ("bound", np.int64),
        ("span", np.int64),
        ("average", np.int64),  # Of the recent misses, in 4096ths.
        ("seen", np.int64),
        ("context_set", np.int64),
        ("filter", np.int64, lanes.WIDTH),
        ("neighbours", np.int64, lanes.WIDTH),
        # A decision's logit is the sum of one learned term for each view of its surroundings.
        ("views", np.int64, _VIEWS),
        ("odds", np.int32, (_CONTEXT_SETS, _VIEWS, _VIEW_VALUES, _BINS + 1)),
        ("visits", np.int32, (_CONTEXT_SETS, _VIEWS, _VIEW_VALUES, _BINS + 1)),
        ("sigmoid", np.int32, 2 * LOGIT_LIMIT + 1),
    ]
)


class _History(NamedTuple):
    """The latest bands, in rotation and with a margin."""

    corrections: Array
    misses: Array


@compiled
def _code_decision(coder: Coder, state: Record, decision: int, bit: int) -> int:
    logit = 0
    for view in range(_VIEWS):
        logit += state.odds[state.context_set, view, state.views[view], decision]
    probability = sigmoid(state.sigmoid, logit >> _ODDS_BITS)
    bit = arithmetic.code_bit(coder, probability, bit)
    error = (bit << PROBABILITY_BITS) - probability
    for view in range(_VIEWS):
        place = (state.context_set, view, state.views[view], decision)
        # A term learns fast while it is new, and settles as it is used.
        shift = 1 + (bit_length(np.int64(state.visits[place])) * 3 >> 2)
        odds = state.odds[place] + ((error + (1 << shift >> 1)) >> shift)
        state.odds[place] = min(max(odds, -_ODDS_LIMIT), _ODDS_LIMIT)
        state.visits[place] = min(state.visits[place] + 1, _MOST_VISITS)
    return bit


_code_size = magnitude_coder(_code_decision, _BINS)


@compiled
def _code_miss(coder: Coder, state: Record, shift: int, miss: int) -> int:
    state.context_set = min(shift, _CONTEXT_SETS - 1)
    size = _code_size(coder, state, 0, shift, abs(miss))
    is_negative = size > 0 and _code_decision(coder, state, _SIGN, int(miss < 0)) == 1
    return int(-min(size, state.span) if is_negative else min(size, state.span))


@inlined
def _predict(state: Record, corrections: Array, band: int, y: int, x: int) -> int:
    """Predict the next correction, with `_FILTER_BITS` fractional bits."""
    for i in range(lanes.WIDTH):
        back = _PREDICTORS[i, 0]
        down = _PREDICTORS[i, 1]
        right = _PREDICTORS[i, 2]
        state.neighbours[i] = corrections[(band - back) % _HISTORY, y + down, x + right]
    products = lanes.load(state.filter, 0, np.int64) * lanes.load(state.neighbours, 0, np.int64)
    return int(lanes.total(products))


@inlined
def _learn(state: Record, error: int) -> None:
    neighbours = lanes.load(state.neighbours, 0, np.int64)
    power = bit_length(lanes.total(neighbours * neighbours) + 8 * (2 * state.bound + 1) ** 2)
    slowness = min(bit_length(state.seen) >> 1, _SLOWEST_FILTER_SHIFT)
    shift = power + slowness - 10  # The error below has lost 10 of its fractional bits.
    change = neighbours * (error >> 10)
    change = (change + (1 << shift >> 1)) >> shift if shift > 0 else change * (1 << -shift)
    weights = lanes.load(state.filter, 0, np.int64) + change
    lanes.store(state.filter, 0, lanes.clamp(weights, -_FILTER_LIMIT, _FILTER_LIMIT))
    state.seen += 1


@inlined
def _look_around(state: Record, misses: Array, band: int, y: int, x: int, slope: int) -> int:
    """Set the first three views; returns how many low bits of the miss go uncoded."""
    here = misses[band % _HISTORY]
    before = misses[(band - 1) % _HISTORY]
    near = 3 * (here[y, x - 1] + here[y - 1, x]) + 2 * (here[y - 1, x - 1] + here[y - 1, x + 1])
    near += 2 * (here[y, x - 2] + here[y - 2, x]) + here[y - 1, x - 2] + here[y - 1, x + 2]
    below = 4 * before[y, x] + before[y, x - 1] + before[y, x + 1]
    below += before[y - 1, x] + before[y + 1, x]
    shift = bit_length((near + (state.average >> 8)) >> 7)
    state.views[0] = min(log_scale(near >> shift), _VIEW_VALUES - 1)
    state.views[1] = min(log_scale(state.average >> (shift + 8)), _VIEW_VALUES - 1)
    state.views[2] = min(log_scale(below >> shift) >> 3, 7) * 8 + min(bit_length(slope >> shift), 7)
    return int(shift)


@compiled
def _code_row(
    coder: Coder, state: Record, history: _History, band: int, y: int, lossy: Array, wanted: Array
) -> None:
    step = 2 * state.bound + 1
    height, width = lossy.shape
    above = lossy[max(y - 1, 0)]
    below = lossy[min(y + 1, height - 1)]
    for x in range(width):
        place = (band % _HISTORY, y + _MARGIN, x + _MARGIN)
        slope = abs(lossy[y, min(x + 1, width - 1)] - lossy[y, max(x - 1, 0)])
        slope = (slope + abs(below[x] - above[x])) // step
        shift = _look_around(state, history.misses, band, place[1], place[2], slope)
        fine = _predict(state, history.corrections, band, place[1], place[2])
        rounded = fine + (1 << (_FILTER_BITS - 1))
        guess = min(max(lossy[y, x] + (rounded >> _FILTER_BITS), 0), state.span)
        # Which way the guess was rounded, and whether it lies against either end of the range.
        edge = 1 if guess <= state.bound else 2 if guess >= state.span - state.bound else 0
        state.views[3] = 4 * edge + (rounded >> (_FILTER_BITS - 2) & 3)

        miss = 0 if wanted[y, x] == ANY else (wanted[y, x] - guess + state.bound) // step
        miss = _code_miss(coder, state, shift, miss)
        correction = min(max(guess + miss * step, 0), state.span) - lossy[y, x]
        history.corrections[place] = correction
        history.misses[place] = abs(miss)
        state.average += ((abs(miss) << 12) - state.average) >> min(bit_length(y * width + x), 6)
        _learn(state, (min(max((correction << _FILTER_BITS) - fine, -(1 << 44)), 1 << 44)))


@kernel
def _code_band(
    coder: Coder, state: Record, history: _History, band: int, lossy: Array, wanted: Array
) -> None:
    state.seen = min(state.seen, _SEEN_AT_NEW_BAND)
    for y in range(len(lossy)):
        _code_row(coder, state, history, band, y, lossy, wanted)
    for y in range(len(lossy)):
        for x in range(lossy.shape[1]):
            lossy[y, x] += history.corrections[band % _HISTORY, y + _MARGIN, x + _MARGIN]


class Residual(NamedTuple):
    """Codes the corrections of int32 tiles, shape (bands, rows, columns), and applies them."""

    span: int
    bounds: Array | int
    """There is one for each band, or for them all."""
    is_apart: bool = False

    def encode(self, tile: Array, wanted: Array) -> tuple[bytes, list[int]]:
        """Code a tile's corrections, and return the stream with where each band ends in it."""
        coder = arithmetic.new_writer(16 * tile.size + 64)
        ends = self._run(coder, tile, wanted)
        return arithmetic.finish(coder), ends

    def decode(self, tile: Array, stream: bytes) -> None:
        self._run(arithmetic.new_reader(stream), tile, tile)

    def _run(self, coder: Coder, tile: Array, wanted: Array) -> list[int]:
        state = new_record(_STATE)
        state.span = self.span
        bounds = np.full(len(tile), self.bounds)
        state.sigmoid = SIGMOID
        shape = (_HISTORY, tile.shape[1] + 2 * _MARGIN, tile.shape[2] + 2 * _MARGIN)
        history = _History(np.zeros(shape, np.int32), np.zeros(shape, np.int32))
        ends = []
        for band in range(len(tile)):
            state.bound = bounds[band]
            if self.is_apart:
                history.corrections[:] = history.misses[:] = 0
                state.visits = np.minimum(state.visits, _VISITS_AT_UNRELATED_BAND)
            _code_band(coder, state, history, band, tile[band], wanted[band])
            ends.append(coder.state.position)
        return ends
