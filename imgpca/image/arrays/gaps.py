"""Missing samples: NaN, infinities, masked entries and a nodata value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Gaps(NamedTuple):
    labels: NDArray[Any]
    """A sample has 0 if it is ordinary, or else 1 more than its place in `values`."""
    values: NDArray[Any]
    is_masked: bool = False
    """Whether a mask hides some of them. The first value is then one that lies under it."""

    def mask(self, nodata: Any) -> NDArray[np.bool_]:
        """Any value that would not be missing by itself lies under the mask too."""
        is_hidden = np.isfinite(self.values) & (self.values != nodata)
        return np.array([False, True, *is_hidden[1:]])[self.labels]

    def put_into(self, samples: NDArray[Any]) -> NDArray[Any]:
        whole = np.array(samples)
        chosen = self.labels > 0
        whole[chosen] = self.values[self.labels[chosen] - 1]
        return whole


def bits_of(values: NDArray[Any]) -> NDArray[Any]:
    """View them as unsigned integers, in which each NaN equals itself and -0.0 is not 0.0."""
    return values.view(f"u{values.itemsize}")


def gaps_at(
    samples: NDArray[Any], chosen: NDArray[np.bool_], masked: NDArray[np.bool_] | None = None
) -> Gaps | None:
    is_masked = masked is not None and bool(masked.any())
    if not is_masked and not chosen.any():
        return None
    if masked is not None and is_masked:  # One label serves the usual mask, over a single value.
        chosen = chosen | masked
        masked = masked & (bits_of(samples) == bits_of(samples[masked][:1]))
        chosen &= ~masked
    found = bits_of(samples[chosen])
    bits = found[:1] if (found == found[:1]).all() else np.unique(found)
    labels = np.zeros(samples.shape, np.min_scalar_type(len(bits) + 1))
    labels[chosen] = 1 + is_masked + np.searchsorted(bits, found)
    values = bits.view(samples.dtype)
    if masked is not None and is_masked:
        labels[masked] = 1
        values = np.concatenate([samples[masked][:1], values])
    return Gaps(labels, values, is_masked)


def nodata_as(nodata: float | None, dtype: np.dtype[Any]) -> Any:
    """None if no finite sample of this type has that value."""
    if nodata is None or not np.isfinite(float(nodata)) or dtype.kind == "b":
        return None
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        # Files give float32's extremes in a few digits, which may lie just outside its range.
        is_near = abs(float(nodata)) < 1.0001 * largest
        return dtype.type(min(max(float(nodata), -largest), largest)) if is_near else None
    limits = np.iinfo(dtype)
    fits = nodata == int(nodata) and limits.min <= nodata <= limits.max
    return dtype.type(nodata) if fits else None


def avoid_nodata(samples: NDArray[Any], nodata: Any) -> NDArray[Any]:
    """Move samples that have landed on `nodata` to the next value, so that they stay valid."""
    if nodata is None or not (landed := samples == nodata).any():
        return samples
    if samples.dtype.kind == "f":
        return np.where(
            landed, np.nextafter(nodata, samples.dtype.type(1 if nodata == 0 else 0)), samples
        )
    return np.where(landed, nodata - 1 if nodata > 0 else nodata + 1, samples)
