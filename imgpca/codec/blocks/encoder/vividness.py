"""Finds hard edges of saturated colour, which the eye's colour space serves badly.

Beside a bright channel, one that is near black hardly moves the cones' responses. So a small error
in the planes becomes a large one in that channel, which shows as mottle and as pale specks.
"""

import numpy as np

from imgpca.codec.jit.kernel import Array

_SAMPLES = 1 << 15
_BRIGHT, _DIM, _HARD = 0.6, 0.12, 0.4  # As shares of the way from black to white.


def vivid_edge_share(levels: Array, black: int, white: int) -> float:
    """Estimate the share of pixels that lie on a hard edge of vivid colour, from some rows."""
    height, width, channels = levels.shape
    if channels != 3:
        return 0
    rows = np.arange(height)[:: height * width // _SAMPLES | 1]
    here, above = (
        levels[each].transpose(2, 0, 1).astype(np.float32, order="C")
        for each in (rows, rows - (rows > 0))
    )
    unit = white - black
    is_vivid = (here.max(axis=0) > black + _BRIGHT * unit) & (
        here.min(axis=0) < black + _DIM * unit
    )
    if not is_vivid.any():
        return 0
    change = np.maximum(np.abs(here - above), np.abs(np.diff(here, axis=2, prepend=here[:, :, :1])))
    return float(np.mean(is_vivid & (change.max(axis=0) > _HARD * unit)))
