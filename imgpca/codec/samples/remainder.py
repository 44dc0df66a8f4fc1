"""Checks a bound on the decoded samples, and stores what makes any that break it exact.

This is how floats off every grid, and integers of over 24 bits, are lossless.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import damaged
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate_unsigned, to_byte_planes
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area
from imgpca.image.arrays.gaps import bits_of, is_nodata
from imgpca.image.picture import Picture
from imgpca.linalg.products import strips

_STRIP = 1 << 20


def broken_samples(
    picture: Picture, decoded: NDArray[Any], bounds: NDArray[np.float64]
) -> NDArray[np.bool_]:
    wanted = picture.samples
    parts = strips(len(wanted), wanted[0].size, _STRIP)
    is_broken = np.concatenate([_breaks(wanted[rows], decoded[rows], bounds) for rows in parts])
    if picture.nodata is not None and decoded.dtype.kind == "f":  # GDAL would see a gap there.
        is_broken |= is_nodata(decoded, picture.nodata)
    return is_broken if picture.valid is None else is_broken & picture.valid


def remainder_sections(
    wanted: NDArray[Any], decoded: NDArray[Any], is_broken: NDArray[np.bool_]
) -> dict[int, bytes]:
    changes = np.where(is_broken, bits_of(wanted) - bits_of(decoded), 0)
    signs = bits_of(changes.view(f"i{changes.itemsize}") >> (8 * changes.itemsize - 1))
    return {Tag.REMAINDER: deflate(to_byte_planes(changes << 1 ^ signs))}


def _breaks(
    wanted: NDArray[Any], decoded: NDArray[Any], bounds: NDArray[np.float64]
) -> NDArray[np.bool_]:
    differs = bits_of(wanted) != bits_of(decoded)
    if not bounds.any():
        return differs
    if wanted.dtype.kind == "f":
        return differs & ((np.abs(wanted.astype(np.float64) - decoded) > bounds) | (bounds == 0))
    # In integers, since float64 cannot tell large ones apart.
    distance = bits_of(np.maximum(wanted, decoded)) - bits_of(np.minimum(wanted, decoded))
    return distance > np.minimum(bounds, 2**63).astype(np.uint64)


def add_remainder(
    samples: NDArray[Any], sections: Sections, header: Header, area: Area
) -> NDArray[Any]:
    """Add what the grid left out to `samples`, which are that `area` of the image."""
    if Tag.REMAINDER not in sections:
        return samples
    folded = inflate_unsigned(sections[Tag.REMAINDER], math.prod(header.shape), samples.itemsize)
    folded = folded.reshape(header.shape)[area]
    exact = (bits_of(samples) + (folded >> 1 ^ -(folded & 1))).view(samples.dtype)
    if samples.dtype.kind == "b" or not np.isfinite(exact).all():
        raise damaged("the remainder leaves a sample that is not valid")
    return exact
