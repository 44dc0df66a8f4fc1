"""Hides the edges of tiles.

In a flat sky each tile drifts a fraction of a step in its own way, which would show as a line where
two meet. So near an edge, whatever is faint and lasts along it is blurred away.
"""

import numpy as np

from imgpca.codec.blocks.common.canvas import SAMPLE_LIMIT, STEP
from imgpca.codec.container.tiling import Area, Tiling
from imgpca.codec.jit.kernel import Array

_FAINT = STEP // 4  # Anything stronger is taken to be part of the picture.
_REACH = 8
REACH = 2 * _REACH
"""How far a change can spread: once across the columns, and once along the rows' seams."""
_WINDOW = 2 * _REACH + 1
_FADE = np.array([1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 3, 2, 1], np.int32)
_OFFSETS = np.arange(-2 * _REACH, 2 * _REACH)


def mend_seams(planes: Array, tiling: Tiling, area: Area) -> None:
    """Smooth the seams between tiles, in place.

    `planes` are that `area` of the image, from a root's corner on.
    """
    rows, columns = area
    passes = (
        (planes, columns, tiling.tile_width),
        (planes.swapaxes(1, 2), rows, tiling.tile_height),
    )
    for view, lines, side in passes:
        for edge in range(side - lines.start % side, view.shape[2], side):
            _mend(view, edge)


def _mend(planes: Array, edge: int) -> None:
    strip = planes[:, :, edge - _REACH : edge + _REACH]
    # With the seam along the rows, so that NumPy's inner loops are long.
    wide = planes.swapaxes(1, 2)[:, np.minimum(edge + _OFFSETS, planes.shape[2] - 1)]
    wide = wide.astype(np.int32, order="C")
    own = wide[:, _REACH : _REACH + strip.shape[2]]
    faint = _window_sums(wide)[:, : own.shape[1]] // _WINDOW - own
    faint *= np.abs(faint) <= _FAINT
    padded = np.pad(faint, ((0, 0), (0, 0), (_REACH, _REACH)), "edge")
    lasting = _window_sums(padded.swapaxes(1, 2)).swapaxes(1, 2)
    whole = _WINDOW * int(_FADE.max())
    change = (lasting * _FADE[: own.shape[1], None] + whole // 2) // whole
    strip[:] = np.clip(own + change, -SAMPLE_LIMIT, SAMPLE_LIMIT).swapaxes(1, 2)


def _window_sums(values: Array) -> Array:
    """Sum along axis 1, by doubling. A window of samples at their limit still fits in 32 bits."""
    sums = values
    for length in (1, 2, 4, _REACH):
        sums = sums[:, :-length] + sums[:, length:]
    return sums[:, :-1] + values[:, _WINDOW - 1 :]
