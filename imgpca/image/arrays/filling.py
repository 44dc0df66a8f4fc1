"""Gives samples that do not matter the values that are cheapest to code."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def fill_smoothly(samples: NDArray[Any], known: NDArray[np.bool_]) -> NDArray[Any]:
    """Spread the known samples into the rest, by pull-push (Gortler et al., 1996).

    `samples` is (height, width, channels). `known` has that shape, or one channel for them all.
    """
    filled = np.array(samples)
    known = np.broadcast_to(known, samples.shape)
    precision = np.result_type(samples.dtype, np.float32)
    for channel in range(samples.shape[2]):
        band = filled[:, :, channel]
        is_known = known[:, :, channel]
        if is_known.all():
            continue
        if not is_known.any():
            band[:] = samples[np.unravel_index(known.argmax(), known.shape)] if known.any() else 0
            continue
        low = band[is_known].min()
        high = band[is_known].max()
        # A quarter, so that no sum overflows.
        quarter = _pull_push(
            np.where(is_known, band, 0).astype(precision) / 4, is_known.astype(precision)
        )
        smooth = 4 * quarter[~is_known].clip(low / 4, high / 4)
        with np.errstate(invalid="ignore"):  # The ends of 64-bit integers; they are clipped again.
            band[~is_known] = (
                (smooth if band.dtype.kind == "f" else np.rint(smooth))
                .astype(band.dtype)
                .clip(low, high)
            )
    return filled


def _pull_push(sums: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    """Fill the holes from ever coarser means.

    `sums` is each value times its weight, which is from 0 to 1.
    """
    if sums.size == 1 or weights.all():
        return sums / weights
    coarse_sums, coarse_weights = (_halved(part) for part in (sums, weights))
    scale = np.minimum(4, 1 / np.maximum(coarse_weights, 0.25))
    coarse = doubled(_pull_push(coarse_sums * scale, coarse_weights * scale))
    return sums + (1 - weights) * coarse[: len(sums), : sums.shape[1]]


def _halved(values: NDArray[Any]) -> NDArray[Any]:
    even = np.pad(values, [(0, side % 2) for side in values.shape]) / 4
    return even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]


def doubled(values: NDArray[Any]) -> NDArray[Any]:
    """Make a plane twice as tall and wide, by linear interpolation."""
    for _ in range(2):
        padded = np.pad(values, ((1, 1), (0, 0)), "edge")
        result = values.repeat(2, axis=0) * 0.75
        result[::2] += padded[:-2] / 4
        result[1::2] += padded[2:] / 4
        values = result.T
    return values
