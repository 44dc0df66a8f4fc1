"""The integer grid that every method codes on: a sample is (origin + level) × spacing."""

import math
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, damaged, numbers, signed
from imgpca.errors import SampleError, TargetError

LARGEST_SPAN = 1 << 24
_LARGEST_ORIGIN = 1 << 52  # Up to here, origin + level is exact as a float64.
_LEVELS_IN_BOUND = 15  # More would cost nothing but time; fewer would roughen smooth data.
_USUAL_SPACINGS = (1 / 255, 1 / 65535)  # What scikit-image's `img_as_float` leaves.
_STRIP = 1 << 22
_SMALLEST_PEAK, _LARGEST_SAMPLE = 1e-280, 1e300


@dataclass(frozen=True)
class Grid:
    dtype: np.dtype[Any]
    origin: int
    span: int
    """Levels run from 0 to this."""
    spacing: float = 1.0

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.dtype.kind == "f":
            return self._convert(samples, np.min_scalar_type(self.span), to_levels=True)
        wide = np.int32 if self.origin < 0 or self.dtype.kind == "b" else self.dtype
        shifted = np.subtract(samples, self.origin, dtype=wide)
        return shifted.astype(np.min_scalar_type(self.span), copy=False)

    def samples(self, levels: NDArray[Any]) -> NDArray[Any]:
        if self.dtype.kind == "f":
            return self._convert(levels, self.dtype, to_levels=False)
        wide = np.int32 if self.origin < 0 else np.result_type(levels, self.dtype)
        return np.add(levels, self.origin, dtype=wide).astype(self.dtype, copy=False)

    def _convert(self, values: NDArray[Any], dtype: Any, *, to_levels: bool) -> NDArray[Any]:
        """In strips, so that the float64 copy stays small."""
        result = np.empty(values.shape, dtype)
        rows = max(_STRIP // values[0].size, 1)
        for top in range(0, len(values), rows):
            strip = values[top : top + rows].astype(np.float64)
            if to_levels:
                result[top : top + rows] = (np.rint(strip / self.spacing) - self.origin).clip(
                    0, self.span
                )
            else:
                result[top : top + rows] = (strip + self.origin) * self.spacing
        return result

    @property
    def is_sound(self) -> bool:
        """Whether every level is a value of the sample type."""
        low, high = self.origin, self.origin + self.span
        if self.span > LARGEST_SPAN or abs(low) > _LARGEST_ORIGIN or not self.spacing > 0:
            return False
        if self.dtype.kind == "f":
            return max(-low, high, 1) * self.spacing <= float(np.finfo(self.dtype).max)
        if self.dtype.kind == "b":
            return low >= 0 and high <= 1
        limits = np.iinfo(self.dtype)
        return low >= max(limits.min, -(2**15)) and high <= min(limits.max, 2**16 - 1)

    def to_bytes(self) -> bytes:
        spacing = struct.pack("<d", self.spacing) if self.dtype.kind == "f" else b""
        return signed(self.origin) + numbers(self.span) + spacing


def read_grid(section: bytes, dtype: np.dtype[Any]) -> Grid:
    reader = Reader(section)
    origin, span = reader.signed("the grid's origin"), reader.number("the grid's span")
    grid = Grid(dtype, origin, span, reader.real("<d") if dtype.kind == "f" else 1.0)
    if not grid.is_sound:
        raise damaged(f"the grid does not fit {dtype} samples")
    return grid


def fit_grid(samples: NDArray[Any], max_error: float | None) -> tuple[Grid, int]:
    """A grid for the samples, and how many of its levels a decoded sample may be off by."""
    dtype, low, high = samples.dtype, float(samples.min()), float(samples.max())
    if dtype.kind != "f":
        span = int(high - low)
        return Grid(dtype, int(low), span), int(min(max_error or 0, span))

    def covering(spacing: float) -> Grid:
        reach = math.floor(min(float(np.finfo(dtype).max) / spacing, 2**62))  # Or it is infinite.
        origin, last = (min(max(round(end / spacing), -reach), reach) for end in (low, high))
        return Grid(dtype, origin, last - origin, spacing)

    largest = max(-low, high)
    if largest > _LARGEST_SAMPLE or 0 < largest < _SMALLEST_PEAK:
        raise SampleError(f"samples of size {largest:g} are past what can be coded; scale them")
    finest = max((high - low) / (LARGEST_SPAN - 2), largest * 2 / _LARGEST_ORIGIN, 1e-300)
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
        if exact:
            return exact, 0
        nearest = (rounding + finest / 2) * 1.01
        raise TargetError(
            f"max_error={max_error:g} is too fine for these {dtype} samples;"
            f" the finest bound that can be kept is {nearest:.3g}"
        )
    bound = min(int(room / finest - 0.5), _LEVELS_IN_BOUND)
    grid = covering(room / (bound + 0.5))
    ends = (grid.origin * grid.spacing - low, high - (grid.origin + grid.span) * grid.spacing)
    if max(ends) > grid.spacing / 2 and bound:  # It stops short of the type's largest value.
        return covering(room / (bound + 1)), bound
    return grid, bound


def _last_place(dtype: np.dtype[Any], value: float) -> float:
    """The gap between floats of this size. `np.spacing` is infinite at the largest."""
    limits = np.finfo(dtype)
    return max(2.0 ** (math.frexp(value)[1] - 1 - limits.nmant), float(limits.smallest_subnormal))


def _common_spacing(samples: NDArray[Any], finest: float) -> float:
    """The largest power of two that divides every sample, if `finest` does."""
    bits = 0
    for row in samples:
        bits |= int(np.bitwise_or.reduce((row / np.float64(finest)).astype(np.int64), axis=None))
    return finest * (bits & -bits) if bits else 1.0


def _holds_exactly(grid: Grid, samples: NDArray[Any]) -> bool:
    parts = (samples[:: max(len(samples) // 8, 1)], samples)  # A few rows rule most grids out.
    return all(np.array_equal(grid.samples(grid.levels(part)), part) for part in parts)
