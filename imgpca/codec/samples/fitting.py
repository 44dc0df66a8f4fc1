"""Chooses the grid for some samples and their bounds."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.grid import LARGEST_ORIGIN, LARGEST_SPAN, AnyGrid, Grid
from imgpca.codec.samples.grids import MOST_RANKS, BandGrids, RankGrid, WideGrid
from imgpca.errors import SampleError

_LEVELS_IN_BOUND = 15  # More would cost nothing but time; fewer would roughen smooth data.
_USUAL_SPACINGS = (1 / 255, 1 / 65535)  # What scikit-image's `img_as_float` leaves.
_SMALLEST_PEAK, _LARGEST_SAMPLE = 1e-280, 1e300
_LOOKED_AT = 1 << 18
_LEAST_RANK_GAIN = 0.4  # In bits a sample.


def fit_grid(
    samples: NDArray[Any], bounds: NDArray[np.float64] | None
) -> tuple[AnyGrid, NDArray[np.int64]]:
    """Choose a grid, and for each band by how many of its levels a decoded sample may be off."""
    channels = samples.shape[2]
    if samples.dtype.kind == "f":
        if bounds is None or (bounds == bounds[0]).all():
            single, bound = _fit_floats(samples, None if bounds is None else float(bounds[0]))
            return single, np.full(channels, bound)
        fits = [_fit_floats(samples[:, :, c], float(bounds[c])) for c in range(channels)]
        return BandGrids([each for each, _ in fits]), np.array([bound for _, bound in fits])
    low = samples.min()
    high = samples.max()
    grid: AnyGrid = Grid(samples.dtype, int(low), int(high) - int(low))
    if int(low) < -(2**15) or int(high) >= (2**15 if low < 0 else 2**16):
        grid = WideGrid(np.array([low, high]))
    room = np.zeros(channels) if bounds is None else bounds - grid.spacing // 2
    return grid, (room // grid.spacing).clip(0, grid.span).astype(np.int64)


def fit_ranks(samples: NDArray[Any], grid: AnyGrid, bound: float) -> RankGrid | None:
    """Make a grid of the values in use, if they lie so far apart that naming each is cheaper."""
    some = samples.flat[:: samples.size // _LOOKED_AT | 1]
    values, counts = np.unique(some, return_counts=True)
    if (
        not 1 < len(values) <= min(MOST_RANKS, some.size // 4)
        or max(-float(values[0]), float(values[-1])) > _LARGEST_SAMPLE
    ):
        return None
    gaps = np.gradient(values.astype(np.float64))
    is_on_grid = np.array_equal(grid.samples(grid.levels(values[None, :, None])).ravel(), values)
    unit = 2 * min(float(bound), _LARGEST_SAMPLE)
    unit += grid.spacing if is_on_grid or bound else gaps.min() / 256
    gain = (np.log2(gaps.clip(1e-300)) - math.log2(max(unit, 1e-300))) @ counts / some.size
    if gain < _LEAST_RANK_GAIN + 8 * samples.itemsize * len(values) / samples.size:
        return None
    values = np.unique(samples)
    return RankGrid(values) if len(values) <= MOST_RANKS else None


def _fit_floats(samples: NDArray[Any], max_error: float | None) -> tuple[Grid, int]:
    dtype = samples.dtype
    low = float(samples.min())
    high = float(samples.max())

    def covering(spacing: float) -> Grid:
        reach = math.floor(min(float(np.finfo(dtype).max) / spacing, 2**62))  # Or it is infinite.
        origin, last = (min(max(round(end / spacing), -reach), reach) for end in (low, high))
        return Grid(dtype, origin, last - origin, spacing)

    largest = max(-low, high)
    if largest > _LARGEST_SAMPLE or 0 < largest < _SMALLEST_PEAK:
        if max_error is not None:
            return Grid(dtype, 0, 0), 0
        raise SampleError(f"samples of size {largest:g} are past what can be coded; scale them")
    finest = max((high - low) / (LARGEST_SPAN - 2), largest * 2 / LARGEST_ORIGIN, 1e-300)
    finest_binary = 2.0 ** math.ceil(math.log2(finest))
    spacings = (_common_spacing(samples, finest_binary), *_USUAL_SPACINGS)
    grids = (covering(spacing) for spacing in spacings if spacing >= finest)
    exact = next((grid for grid in grids if _holds_exactly(grid, samples)), None)
    if max_error is None:
        return exact or covering(finest_binary), 0
    if exact and max_error < exact.spacing:
        return exact, 0

    # Rounding to the sample type moves a decoded value by up to half a unit in the last place.
    rounding = _last_place(dtype, largest) / 2 + largest * 2**-50
    room = min(max_error - rounding, max(high - low, finest))
    if room < finest / 2:
        return exact or covering(finest_binary), 0  # The remainder section does the rest.
    bound = min(int(room / finest - 0.5), _LEVELS_IN_BOUND)
    grid = covering(room / (bound + 0.5))
    ends = (grid.origin * grid.spacing - low, high - (grid.origin + grid.span) * grid.spacing)
    if max(ends) > grid.spacing / 2 and bound:  # It stops short of the type's largest value.
        grid = covering(room / (bound + 1))
    return (grid, bound) if grid.is_sound else (covering(finest_binary), 0)


def _last_place(dtype: np.dtype[Any], value: float) -> float:
    """Return the gap between floats of this size. `np.spacing` is infinite at the largest."""
    limits = np.finfo(dtype)
    return max(2.0 ** (math.frexp(value)[1] - 1 - limits.nmant), float(limits.smallest_subnormal))


def _common_spacing(samples: NDArray[Any], finest: float) -> float:
    """Find the largest multiple of `finest` that divides every sample, if that itself does."""
    divisor = 0
    for row in samples:
        steps = (row / np.float64(finest)).astype(np.int64)
        if not divisor or (steps % divisor).any():
            divisor = math.gcd(divisor, int(np.gcd.reduce(steps, axis=None)))
        if divisor == 1:
            break
    return finest * divisor if divisor else 1.0


def _holds_exactly(grid: Grid, samples: NDArray[Any]) -> bool:
    parts = (samples[:: max(len(samples) // 8, 1)], samples)  # A few rows rule most grids out.
    return all(np.array_equal(grid.samples(grid.levels(part)), part) for part in parts)
