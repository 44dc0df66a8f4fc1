"""Codes one plane of a tile: gathers each sample's surroundings, for the fit and the network."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.entropy.arithmetic import Coder, has_run_out
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, kernel, unsigned
from imgpca.codec.prediction import mixture
from imgpca.codec.prediction.fit import RUN, TAPS, Fits, absorb, refit
from imgpca.codec.prediction.numbers import dot, held, rough_log2, vector

MARGIN = 3
DEPTH = 3
"""The current plane, and the two before it."""
# As (rows down, columns right): earlier samples, nearest first, and those around a place.
_NEAR = np.array(
    [
        *[(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-1, 2), (-2, -1)],
        *[(-2, 1), (-2, -2), (-2, 2), (0, -3), (-3, 0), (-1, -3), (-1, 3), (-3, -1), (-3, 1)],
    ]
)
_AROUND = np.array([(0, 0), (0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)])
_TAP_COUNTS = ((15, 0, 0), (6, 9, 0), (6, 5, 4))  # From each plane, by how many came before.
_HINTS = 24


class Surroundings(NamedTuple):
    """The arrays are flat, and hold `DEPTH` planes with margins, the current one first."""

    samples: Array
    misses: Array
    taps: Array
    """Each has its own offset, and that of its plane."""
    height: int
    width: int
    earlier: int
    """How many earlier planes there are to look at."""


def new_surroundings(samples: Array, misses: Array, number: int) -> Surroundings:
    """Gather what a plane is predicted from.

    The arrays have the shape (DEPTH, rows, columns), margins included.
    """
    _, rows, columns = samples.shape
    earlier = min(number, DEPTH - 1)
    taps = [
        (back * rows * columns + down * columns + right, back * rows * columns)
        for back, count in enumerate(_TAP_COUNTS[earlier])
        for down, right in (_AROUND if back else _NEAR)[:count].tolist()
    ]
    size = (rows - 2 * MARGIN, columns - 2 * MARGIN)
    return Surroundings(samples.ravel(), misses.ravel(), np.array(taps), *size, earlier)


@inlined
def _at(values: Array, place: int) -> float:
    return np.float64(values[unsigned(place)])


@inlined
def _moved(place: int, stride: int, offsets: Array, index: int) -> int:
    return int(place + offsets[index, 0] * stride + offsets[index, 1])


@inlined
def _hint(model: Record, index: int, value: float) -> None:
    """Feed in a value, in units of the base, as two inputs: itself, squashed, and its size."""
    ratio = value * (1 / model.base)
    model.features[index] = 2 * ratio / (1 + abs(ratio))
    model.features[_HINTS + index] = 0.5 * rough_log2(abs(ratio) + 0.25)


@compiled
def _describe(model: Record, around: Surroundings, place: int, energy: float) -> None:
    """Set the base and the network's inputs."""
    samples = around.samples
    misses = around.misses
    stride = around.width + 2 * MARGIN
    plane = stride * (around.height + 2 * MARGIN)
    guess = model.guess
    near = far = behind = 0.0
    for i in range(6):
        near += abs(_at(misses, _moved(place, stride, _NEAR, i))) * (2 if i < 2 else 1)
    for i in range(6, len(_NEAR)):
        far += abs(_at(misses, _moved(place, stride, _NEAR, i)))
    for i in range(len(_AROUND)):
        behind += abs(_at(misses, _moved(place + plane, stride, _AROUND, i)))
    model.base = 0.08 * near + 0.03 * far + 0.25

    # A neighbour, moved as the first of the planes moves, is often exactly right.
    first = around.earlier * plane
    level = _at(samples, place + first) if first else 0.0
    inputs = model.features
    west = north = corner = 0.0
    for i in range(6):
        other = _moved(place, stride, _NEAR, i)
        offered = _at(samples, other) - guess
        moved = offered + (level - _at(samples, other + first) if first else 0.0)
        _hint(model, i, _at(misses, other))
        _hint(model, 6 + i, _at(misses, _moved(place + plane, stride, _AROUND, i)))
        _hint(model, 12 + i, moved)
        if i < 2:
            change = _at(samples, place + plane) - _at(samples, other + plane)
            _hint(model, 18 + i, offered)
            _hint(model, 20 + i, offered + change)
        west = moved if i == 0 else west
        north = moved if i == 1 else north
        corner = moved if i == 2 else corner
        if i == 3:
            inputs[48] = north == moved
    _hint(model, 11, _at(misses, place + 2 * plane))
    _hint(model, 22, west + north - corner)
    _hint(model, 23, held(west + north - corner, min(west, north), max(west, north)))

    unit = 1 / model.base
    above = _at(samples, place - stride)
    across = abs(_at(samples, place - 1) - _at(samples, place - stride - 1))
    along = abs(above - _at(samples, place - stride - 1)) + abs(
        above - _at(samples, place - stride + 1)
    )
    inputs[49] = west == north
    inputs[50] = west == corner
    inputs[51] = north == corner
    inputs[52] = across + along == 0
    inputs[53] = guess < 0.75
    inputs[54] = guess > model.span - 0.75
    inputs[55] = 2 * guess / (model.span + 1) - 1
    inputs[56] = 2 * (guess - int(guess + 0.5))
    inputs[57] = held(0.5 * rough_log2(model.base), -1.0, 3.0)
    inputs[58] = 0.5 * rough_log2(0.25 * (across + along) * unit + 0.25)
    inputs[59] = rough_log2(0.08 * far * unit + 0.1)
    inputs[60] = 0.5 * rough_log2(0.11 * behind * unit + 0.25)
    inputs[61] = 0.5 * rough_log2(0.03 * energy * unit + 0.25)
    inputs[62] = around.earlier - 1
    inputs[63] = 1


@compiled
def _code_sample(
    coder: Coder, model: Record, around: Surroundings, fits: Fits, place: int, x: int
) -> None:
    samples = around.samples
    stride = around.width + 2 * MARGIN
    taps = fits.scratch.taps[x % RUN]
    energy = 0.0
    for i in range(TAPS):  # Each is taken from the mean of its own plane's west and north.
        own = place + around.taps[i, 1]
        centre = 0.5 * (_at(samples, own - 1) + _at(samples, own - stride))
        tap = _at(samples, place + around.taps[i, 0]) - centre
        taps[i] = tap
        energy += abs(tap)
    taps[TAPS] = 0
    centre = 0.5 * (_at(samples, place - 1) + _at(samples, place - stride))
    fitted = dot(vector(taps, 0), vector(fits.coefficients, (x // RUN + 1, 0)))
    model.guess = held(centre + fitted, 0.0, float(model.span))
    _describe(model, around, place, energy)
    mixture.foresee(model)
    level = mixture.code_level(coder, model, int(samples[place]))
    mixture.learn(model, level)
    samples[place] = level
    around.misses[place] = level - model.guess
    taps[TAPS] = level - centre
    fits.scratch.weights[x % RUN] = 1 / (model.base + 0.5 * abs(level - model.guess))


@kernel
def code_plane(coder: Coder, model: Record, around: Surroundings, fits: Fits) -> int:
    """Code a plane, and return how many rows were done before the coder ran out.

    A reader fills the plane.
    """
    samples = around.samples
    width = around.width
    stride = width + 2 * MARGIN
    model.seen = 0
    samples[: MARGIN * stride] = model.span // 2
    for y in range(around.height):
        start = (y + MARGIN) * stride + MARGIN
        samples[start - MARGIN : start] = samples[start - stride]
        for left in range(0, width, RUN):
            column = left // RUN + 1
            refit(fits, column, column if y else column - 1)
            for x in range(left, min(left + RUN, width)):
                _code_sample(coder, model, around, fits, start + x, x)
            absorb(fits, column, min(RUN, width - left))
        samples[start + width : start + width + MARGIN] = samples[start + width - 1]
        if has_run_out(coder):
            return y
    end = (around.height + MARGIN) * stride
    for x in range(stride):
        samples[end + x] = samples[end - stride + x]
    return around.height
