"""Rounds samples within a bound, in a way that keeps that bound however often it is done again.

The least and the greatest value stay as they are, and no other sample takes either. One of them is
nearly always what marks missing data, as xarray's `_FillValue` does, which a codec is never told.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_SPACING_BITS = 5  # With so few, the multiples of a spacing are exact even in float32.


def _ordinary(samples: NDArray[Any], reserved: tuple[Any, ...]) -> NDArray[np.bool_]:
    return np.isfinite(samples) & ~np.isin(samples, reserved)


def ends_of(samples: NDArray[Any], reserved: tuple[Any, ...], count: int = 1) -> NDArray[Any]:
    """The `count` least and greatest values in order, apart from those that are `reserved`."""
    values = samples[_ordinary(samples, reserved)]
    ends = []
    for _ in range(count):
        if values.size:
            ends += [values.min(), values.max()]
            values = values[(values != ends[-2]) & (values != ends[-1])]
    return np.unique(np.array(ends, samples.dtype))


def rounded_within(
    bands: NDArray[Any],
    max_error: ArrayLike | None,
    relative_error: float | None,
    reserved: tuple[Any, ...],
) -> NDArray[Any]:
    """`bands` has shape (height, width, bands). No sample leaves or takes a `reserved` value."""
    is_free = _ordinary(bands, (*reserved, *ends_of(bands, reserved)))
    if bands.dtype == bool or not is_free.any():
        return bands
    values = bands.astype(np.float64)
    with np.errstate(all="ignore"):
        if relative_error is None:
            bounds = np.asarray(max_error, np.float64)
            spacing = _fixed_spacing(bounds, bands.dtype)
        else:
            high = values.max(axis=(0, 1), where=is_free, initial=-np.inf)
            low = values.min(axis=(0, 1), where=is_free, initial=np.inf)
            # The range grows as a chunk fills. Rounding to ever coarser powers of 2 adds up to less
            # than the last of them, and earlier rounding may have widened the range a little.
            bounds = (high - low) * relative_error / (1 + 2 * relative_error)
            spacing = 2.0 ** np.floor(np.log2(bounds))
            spacing = spacing if bands.dtype.kind == "f" else np.maximum(spacing, 1)
        nearest = np.rint(values / spacing) * spacing
        # A sample that would pass an end stops at the last value before it, which is nearer still.
        free = bands[is_free]
        rounded = nearest.clip(float(free.min()), float(free.max())).astype(bands.dtype)
        is_exact = (rounded == nearest) | (rounded == free.min()) | (rounded == free.max())
        is_free &= is_exact & (np.abs(nearest - values) <= bounds) & _ordinary(rounded, reserved)
    if bands.dtype.kind != "f":  # Past this, float64 does not hold every integer.
        is_free &= np.abs(values) < 2**52
    return np.where(is_free, rounded, bands)


def _fixed_spacing(bounds: NDArray[np.float64], dtype: np.dtype[Any]) -> NDArray[np.float64]:
    if dtype.kind != "f":
        return 2 * np.floor(bounds) + 1
    fractions, powers = np.frexp(2 * bounds)
    return np.ldexp(np.floor(fractions * 2**_SPACING_BITS), powers - _SPACING_BITS)
