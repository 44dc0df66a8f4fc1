"""One page of one tile while it is coded. A pixel, all its channels together, is one integer."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.jit.kernel import Array

MARGIN = 4
FORESEEN, RECALLED, SPELT = range(3)
"""How a pixel was coded: as the first guess, as a later one, or channel by channel."""


class Page(NamedTuple):
    pixels: Array
    """int64, with a margin of zeros all round."""
    previous: Array
    """The page before; on the first, `pixels` again."""
    outcomes: Array
    """These are the outcomes of the latest pixel in each column."""
    is_first: bool
    channels: int
    depth: int
    """The bits of each channel."""


def pack(levels: Array, depth: int) -> Array:
    """Pack levels of shape (height, width, channels) into pixels, the first channel lowest."""
    pixels = blank(*levels.shape[:2])
    for channel in range(levels.shape[2] - 1, -1, -1):
        pixels <<= depth
        pixels[MARGIN:-MARGIN, MARGIN:-MARGIN] |= levels[:, :, channel]
    return pixels


def blank(height: int, width: int) -> Array:
    return np.zeros((height + 2 * MARGIN, width + 2 * MARGIN), np.int64)


def unpack(pixels: Array, depth: int, levels: Array) -> None:
    for channel in range(levels.shape[2]):
        # Narrowing first drops the higher channels, and spares a second large copy.
        band = (pixels[MARGIN:-MARGIN, MARGIN:-MARGIN] >> channel * depth).astype(levels.dtype)
        levels[:, :, channel] = band & (1 << depth) - 1
