"""Keeps a white or black ground exact, by aiming past it. The decoder clips what it gets."""

import numpy as np

from imgpca.codec.jit.kernel import Array
from imgpca.image.arrays.filling import doubled
from imgpca.image.arrays.patches import padded

_CELL = 8
_LEAST_SHARE = 0.02  # Of the picture: less is a highlight or a shadow, and no ground.


def overshoot(levels: Array, black: int, white: int) -> Array | None:
    """Give a value for each pixel, from -1 deep in a black ground to 1 deep in a white one; None
    if neither.
    """
    height, width = levels.shape[:2]
    found = None
    for level, sign in ((white, 1), (black, -1)):
        if (levels[::_CELL, ::_CELL] == level).all(axis=2).mean() < _LEAST_SHARE:
            continue
        is_ground = np.logical_and.reduce([band == level for band in np.moveaxis(levels, 2, 0)])
        whole = padded(is_ground, _CELL)
        cells = np.asarray(whole.reshape(-1, _CELL, whole.shape[1] // _CELL, _CELL).all((1, 3)))
        if cells.mean() >= _LEAST_SHARE:
            # It fades in, since a step where a soft shadow ends would cost bits and ring.
            depth = doubled(doubled(doubled(cells.astype(np.float32))))[:height, :width]
            ramp = sign * (2 * depth - 1).clip(0) * is_ground
            found = ramp if found is None else found + ramp
    return found
