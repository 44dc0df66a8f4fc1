"""The range of a picture's ordinary samples, which one lamp or hot pixel does not decide."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLES = 1 << 18
_LARGEST = 1e300  # Past this, the sums below could overflow.
_SHRINKING = 2.0**32
_CORE = (5, 95)
_FENCE = 2  # In widths of the core: what lies further out is an outlier.


def robust_range(
    samples: NDArray[Any], valid: NDArray[np.bool_] | None = None
) -> tuple[float, float]:
    """Return the least and the greatest sample that is no outlier, by Tukey's fences."""
    values = samples if valid is None else samples[np.broadcast_to(valid, samples.shape)]
    if values.size == 0:
        return 0.0, 0.0
    least = float(values.min())
    greatest = float(values.max())
    if max(-least, greatest) > _LARGEST:
        low, high = robust_range(values / _SHRINKING)
        return low * _SHRINKING, high * _SHRINKING
    some = values.flat[:: values.size // _SAMPLES | 1].astype(np.float64)
    # A flat ground may be most of the picture, and says nothing of the rest's range.
    ground = float(np.median(some))
    if is_grounded := np.count_nonzero(some == ground) > some.size / 2:
        some = some[some != ground]
    if some.size == 0:
        return least, greatest
    low, high = np.percentile(some, _CORE)
    if is_grounded:
        low = min(low, ground)
        high = max(high, ground)
    low, high = low - _FENCE * (high - low), high + _FENCE * (high - low)
    inside = np.append(some[(some >= low) & (some <= high)], ground)
    return (
        least if least >= low else float(inside.min()),
        greatest if greatest <= high else float(inside.max()),
    )
