"""Both stages over a picture of any size, a tile at a time."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from imgpca.bands import Area
from imgpca.denoising.groups import by_groups
from imgpca.denoising.one_basis import by_one_basis
from imgpca.image.arrays.patches import even_parts
from imgpca.pca import Matrix

SMALLEST_SIDE = 8
_TILE = 300
_MARGIN = 12
# In units of the noise: the contrasts past which single, and then double, precision would fail.
_SINGLE_CONTRAST = 200
_MOST_CONTRAST = 1e5


class Recipe(NamedTuple):
    first_side: int
    passes: tuple[tuple[int, float], ...]
    """Each pass of the second stage has a side for its patches, and a noise that it assumes."""


# A patch holds all of its channels, so in colour a smaller one has as many values.
_GREY = Recipe(SMALLEST_SIDE, ((8, 0.5), (6, 0.6)))
_COLOUR = Recipe(6, ((6, 0.5), (4, 0.7)))


class Tile(NamedTuple):
    own: Area
    with_margin: Area
    inside: Area
    """Where `own` lies in `with_margin`."""


def tiles_of(height: int, width: int) -> list[Tile]:
    def along(length: int) -> Iterator[tuple[slice, slice, slice]]:
        for own in even_parts(length, _TILE):
            start = max(own.start - _MARGIN, 0)
            yield own, slice(start, own.stop + _MARGIN), slice(own.start - start, own.stop - start)

    return [Tile(*zip(*both, strict=True)) for both in product(along(height), along(width))]


def noise_in(tile: Matrix, effort: int) -> Matrix:
    """What to subtract from a tile, shape (height, width, channels), whose noise has σ = 1."""
    noisy = (tile - np.median(tile[::4, ::4], axis=(0, 1))).clip(-_MOST_CONTRAST, _MOST_CONTRAST)
    precision = np.float32 if np.abs(noisy).max() < _SINGLE_CONTRAST else np.float64
    noisy = np.ascontiguousarray(noisy, precision)
    recipe = _GREY if tile.shape[2] == 1 else _COLOUR
    estimate = by_one_basis(noisy, recipe.first_side)
    if effort > 1:
        for side, noise in recipe.passes:
            estimate = by_groups(noisy, estimate, side, noise)
    return noisy - estimate
