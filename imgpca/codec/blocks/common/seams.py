"""Hides the edges of tiles.

In a flat sky each tile drifts a fraction of a step in its own way, which would show as a line where
two meet. So near an edge, whatever is faint and lasts along it is blurred away.
"""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgpca.codec.blocks.common.canvas import SAMPLE_LIMIT, STEP
from imgpca.codec.container.tiling import Area, Tiling
from imgpca.codec.jit.kernel import Array

_FAINT = STEP // 4  # Anything stronger is taken to be part of the picture.
_REACH = 8
REACH = 2 * _REACH
"""How far a change can spread: once across the columns, and once along the rows' seams."""
_WINDOW = 2 * _REACH + 1
_FADE = np.array([1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 3, 2, 1])
_OFFSETS = np.arange(-2 * _REACH, 2 * _REACH)


def mend_seams(planes: Array, tiling: Tiling, area: Area) -> None:
    """Changes `planes`, which are that `area` of the image from a root's corner on, in place."""
    rows, columns = area
    passes = (
        (planes, columns, tiling.tile_width),
        (planes.swapaxes(1, 2), rows, tiling.tile_height),
    )
    for view, lines, side in passes:
        for edge in range(side - lines.start % side, view.shape[2], side):
            _mend(view, edge)


def _mend(planes: Array, edge: int) -> None:
    wide = planes[:, :, np.minimum(edge + _OFFSETS, planes.shape[2] - 1)]
    strip = planes[:, :, edge - _REACH : edge + _REACH]
    blurred = _window_sums(wide, axis=2)[:, :, : strip.shape[2]] // _WINDOW
    faint = np.where(np.abs(blurred - strip) <= _FAINT, blurred - strip, 0)
    lasting = _window_sums(np.pad(faint, ((0, 0), (_REACH, _REACH), (0, 0)), "edge"), axis=1)
    whole = _WINDOW * _FADE.max()
    change = (lasting * _FADE[: strip.shape[2]] + whole // 2) // whole
    strip[:] = np.clip(strip + change, -SAMPLE_LIMIT, SAMPLE_LIMIT)


def _window_sums(values: Array, axis: int) -> Array:
    """A window of samples at their limit still fits in 32 bits."""
    shifted = np.moveaxis(sliding_window_view(values, _WINDOW, axis), -1, 0)
    return reduce(np.add, shifted)  # Twice as quick as a sum along so short an axis.
