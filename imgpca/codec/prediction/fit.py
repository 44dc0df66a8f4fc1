"""A linear predictor that is refitted to the covariance of the samples nearby.

This is weighted least-squares prediction, as in TMW (Meyer and Tischer, 1997). Refitting once for
each run of samples, and from the last answer, is what makes it affordable.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, Record, compiled, new_record
from imgpca.codec.prediction.numbers import dot, no_vector, vector

RUN = 16
TAPS = lanes.WIDTH - 1
"""The last lane holds the sample itself."""
_DECAY = 0.9
_SIDEWAYS = 0.45
_RIDGE = 2
_STEPS = 4
_SETTLED = 1e-6
_SQUARE = (lanes.WIDTH, lanes.WIDTH)
_SCRATCH = np.dtype(
    [
        ("system", np.float32, _SQUARE),
        ("scales", np.float32, lanes.WIDTH),
        ("direction", np.float32, lanes.WIDTH),
        # The current run's samples.
        ("taps", np.float32, (RUN, lanes.WIDTH)),
        ("weights", np.float32, RUN),
    ]
)


class Fits(NamedTuple):
    """There is a fit for each column of runs, with an empty one at both ends."""

    moments: Array
    """Weighted sums of the products of taps, which fade from row to row."""
    coefficients: Array
    scratch: Record


def new_fits(width: int) -> Fits:
    columns = -(-width // RUN) + 2
    moments = np.zeros((columns, *_SQUARE), np.float32)
    return Fits(moments, np.zeros((columns, lanes.WIDTH), np.float32), new_record(_SCRATCH))


@compiled
def _system_times(scratch: Record) -> lanes.Lanes:
    product = no_vector()
    for i in range(TAPS):
        product = product + vector(scratch.system, (i, 0)) * scratch.direction[i]
    return product


@compiled
def refit(fits: Fits, column: int, start: int) -> None:
    """Refit by a few steps of preconditioned conjugate gradients, from the coefficients of
    `start`.
    """
    scratch = fits.scratch
    moments = fits.moments
    for i in range(lanes.WIDTH):
        sides = vector(moments, (column - 1, i, 0)) + vector(moments, (column + 1, i, 0))
        lanes.store(scratch.system, (i, 0), vector(moments, (column, i, 0)) + sides * _SIDEWAYS)
    for i in range(TAPS):  # The last scale stays 0, which keeps the sample out of its own fit.
        scratch.system[i, i] += np.float32(_RIDGE)
        scratch.scales[i] = np.float32(1) / scratch.system[i, i]
    scales = vector(scratch.scales, 0)
    solution = vector(fits.coefficients, (start, 0))
    lanes.store(scratch.direction, 0, solution)
    residual = vector(scratch.system, (TAPS, 0)) - _system_times(scratch)
    direction = residual * scales
    size = dot(residual, direction)
    for _ in range(_STEPS):
        lanes.store(scratch.direction, 0, direction)
        image = _system_times(scratch)
        curvature = dot(direction, image)
        if not (size > _SETTLED and curvature > _SETTLED):
            break
        solution = solution + direction * (size / curvature)
        residual = residual - image * (size / curvature)
        scaled = residual * scales
        before = size
        size = dot(residual, scaled)
        direction = scaled + direction * (size / before)
    lanes.store(fits.coefficients, (column, 0), solution)


@compiled
def absorb(fits: Fits, column: int, count: int) -> None:
    """Add the run's first `count` samples to their column's moments."""
    scratch = fits.scratch
    for i in range(lanes.WIDTH):
        row = vector(fits.moments, (column, i, 0)) * _DECAY
        for n in range(count):
            row = row + vector(scratch.taps, (n, 0)) * (scratch.weights[n] * scratch.taps[n, i])
        lanes.store(fits.moments, (column, i, 0), row)
