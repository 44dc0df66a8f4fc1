"""Rounds samples to a grid, which keeps a bound however often it is done again.

Some value may mark missing data, as xarray's `_FillValue` does, and a codec is never told which.
So each value that is likely to is *reserved*: it stays as it is, and no other sample takes it.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.image.arrays.gaps import nodata_as

_SPACING_BITS = 5  # With so few, the multiples of a spacing are exact even in float32.
_USUAL_FILLS = (-1, -9, -99, -999, -9999)
_STANDING_OUT = 1.5  # A fill value is at least this many times as common as any other.


def rounded_within(
    bands: NDArray[Any],
    max_error: ArrayLike | None,
    relative_error: float | None,
    stated: list[Any],
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Round samples of shape (height, width, bands), and find the few that are not like the rest.

    `stated` lists the values that are known to mean missing.
    """
    usual = (nodata_as(each, bands.dtype) for each in _USUAL_FILLS)
    ordinary = np.isfinite(bands) & ~np.isin(bands, stated)
    found, counts = np.unique(bands[ordinary], return_counts=True)
    if bands.dtype == bool or len(found) <= 2:
        return bands, np.zeros(bands.shape, bool)
    runner_up, most = np.sort(counts)[-2:]
    commonest = found[counts == most][: int(most >= _STANDING_OUT * runner_up)]
    reserved = [*stated, found[0], found[-1], *commonest, *filter(None, usual)]
    is_free = ordinary & ~np.isin(bands, reserved)
    if not is_free.any():
        return bands, np.zeros(bands.shape, bool)

    values, free = bands.astype(np.float64), bands[is_free]
    with np.errstate(all="ignore"):
        bounds, spacing = _grid(values, is_free, max_error, relative_error, bands.dtype)
        nearest = np.rint(values / spacing) * spacing
        # A sample that would pass an end stops at the last value before it, which is nearer still.
        rounded = nearest.clip(float(free.min()), float(free.max())).astype(bands.dtype)
        is_free &= (rounded == nearest) | (rounded == free.min()) | (rounded == free.max())
        is_free &= np.abs(nearest - values) <= bounds
        if bands.dtype.kind != "f":  # Past this, float64 does not hold every integer.
            is_free &= np.abs(values) < 2**52
        is_blocked = is_free & np.isin(rounded, reserved)
        rounded[is_blocked] = _one_step(rounded[is_blocked], towards=bands[is_blocked])
    rounded = np.where(is_free & ~np.isin(rounded, reserved), rounded, bands)
    # Among the rest, these few values would hide the grid from the coder.
    is_end = np.isin(rounded, [*stated, found[0], found[-1]])
    is_odd = np.isin(rounded, [*reserved, free.min(), free.max()])
    return rounded, is_end | (is_odd & (rounded != nearest))


def _grid(
    values: NDArray[np.float64],
    is_free: NDArray[np.bool_],
    max_error: ArrayLike | None,
    relative_error: float | None,
    dtype: np.dtype[Any],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the bound and the grid's spacing, for all bands or for each."""
    if relative_error is None:
        bounds = np.asarray(max_error, np.float64)
        if dtype.kind != "f":
            return bounds, 2 * np.floor(bounds) + 1
        fractions, powers = np.frexp(2 * bounds)
        return bounds, np.ldexp(np.floor(fractions * 2**_SPACING_BITS), powers - _SPACING_BITS)
    high = values.max(axis=(0, 1), where=is_free, initial=-np.inf)
    low = values.min(axis=(0, 1), where=is_free, initial=np.inf)
    # The range grows as a chunk fills. Rounding to ever coarser powers of 2 adds up to less than
    # the last of them, and earlier rounding may have widened the range a little.
    bounds = (high - low) * relative_error / (1 + 2 * relative_error)
    spacing = 2.0 ** np.floor(np.log2(bounds))
    return bounds, spacing if dtype.kind == "f" else np.maximum(spacing, 1)


def _one_step(values: NDArray[Any], towards: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return np.nextafter(values, towards)
    return np.where(towards > values, values + 1, values - 1)
