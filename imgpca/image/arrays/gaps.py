"""Missing samples: NaN, infinities, masked entries and a nodata value."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Gaps(NamedTuple):
    labels: NDArray[Any]
    """A sample has 0 if it is ordinary, or else 1 more than its place in `values`."""
    values: NDArray[Any]
    is_masked: bool = False
    """Whether a mask hides some of them. The first value is then the mask's fill value."""

    def mask(self, nodata: Any) -> NDArray[np.bool_]:
        """Find the masked samples. A value that is missing anyway is masked where it repeats."""
        later = self.values[1:]
        is_hidden = np.ones(len(later), bool)
        by_itself = np.flatnonzero(_is_missing(later, nodata))
        is_hidden[by_itself[np.unique(bits_of(later[by_itself]), return_index=True)[1]]] = False
        return np.concatenate([[False, True], is_hidden])[self.labels]

    def put_into(self, samples: NDArray[Any]) -> NDArray[Any]:
        whole = np.array(samples)
        chosen = self.labels > 0
        whole[chosen] = self.values[self.labels[chosen] - 1]
        return whole


def bits_of(values: NDArray[Any]) -> NDArray[Any]:
    """View them as unsigned integers, in which each NaN equals itself and -0.0 is not 0.0."""
    return values.view(f"u{values.itemsize}")


def gaps_at(
    samples: NDArray[Any],
    chosen: NDArray[np.bool_],
    masked: NDArray[np.bool_] | None = None,
    fill: Any = None,
    nodata: Any = None,
) -> Gaps | None:
    """Label the samples that are `chosen` or `masked`, as `Gaps.mask` reads the labels."""
    if masked is None or not masked.any():
        if not chosen.any():
            return None
        table = _distinct(samples[chosen])
        labels = np.zeros(samples.shape, np.min_scalar_type(len(table)))
        labels[chosen] = 1 + np.searchsorted(bits_of(table), bits_of(samples[chosen]))
        return Gaps(labels, table)
    hidden = samples[masked]
    first = hidden[:1] if fill is None else np.array([fill], samples.dtype)
    is_other = bits_of(hidden) != bits_of(first)
    others = _distinct(hidden[is_other])
    shown = samples[chosen & ~masked]
    plain = _distinct(np.concatenate([shown, others[_is_missing(others, nodata)]]))
    values = np.concatenate([first, plain, others])
    labels = np.zeros(samples.shape, np.min_scalar_type(len(values)))
    labels[chosen & ~masked] = 2 + np.searchsorted(bits_of(plain), bits_of(shown))
    places = 2 + len(plain) + np.searchsorted(bits_of(others), bits_of(hidden))
    labels[masked] = np.where(is_other, places, 1)
    return Gaps(labels, values, is_masked=True)


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Return each value once, in the order of their bits."""
    bits = bits_of(values)
    return (bits[:1] if (bits == bits[:1]).all() else np.unique(bits)).view(values.dtype)


def _is_missing(values: NDArray[Any], nodata: Any) -> NDArray[np.bool_]:
    return ~np.isfinite(values) | (values == nodata)


def is_nodata(samples: NDArray[Any], nodata: Any) -> NDArray[np.bool_]:
    """Match floats loosely, as GDAL does, since a file states its nodata in a few digits."""
    if samples.dtype.kind != "f" or samples.itemsize == 2:
        return samples == nodata
    # The sum overflows at the type's very ends, where GDAL then matches all that is near.
    with np.errstate(over="ignore", invalid="ignore"):
        tolerance = np.finfo(np.float32).eps * np.abs(samples + nodata) * 2
        return (samples == nodata) | (np.abs(samples - nodata) < tolerance)


def nodata_as(nodata: float | None, dtype: np.dtype[Any]) -> Any:
    """Convert `nodata` to a sample type, or return None if no finite sample has that value."""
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
