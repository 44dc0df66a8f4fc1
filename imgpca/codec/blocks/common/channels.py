"""From decoded planes back to channels: the stored PCA across channels, in exact integers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgpca.codec.jit.kernel import Array, kernel

MOST_COMPONENTS = 1024
WEIGHT_LIMIT = 1 << 26  # With the planes' own limit, this keeps every sum within 63 bits.
VECTOR_LIMIT = 1 << 15
_RUN = 512


@dataclass(frozen=True, eq=False)
class Mixing:
    """Channel c is means[c] + Σ planes[k]·gains[k]·vectors[k, c] + own plane·band_gains[c].

    A gain, over 2^shift, sets its plane's step size. A channel has a plane of its own, for what the
    components leave, where its band gain is not zero. Those planes follow the components'.
    """

    means: Array
    vectors: Array
    gains: Array
    band_gains: Array
    shift: int
    is_apart: bool = False
    """The channels are unrelated: no plane or band is coded with the help of an earlier one."""

    def place_of(self, plane: int) -> int:
        """Return a plane's number as the entropy model and the smoothing filter see it."""
        return 0 if self.is_apart else plane

    @property
    def plane_count(self) -> int:
        return len(self.vectors) + int(np.count_nonzero(self.band_gains))

    @cached_property
    def weights(self) -> Array:
        return self.vectors.astype(np.int64) * self.gains[:, None]

    def mix(self, planes: Array, span: int) -> Array:
        """Mix int32 planes (count, rows, columns) into levels (channels, rows, columns)."""
        pixels = planes.shape[1] * planes.shape[2]
        levels = np.empty((len(self.means), pixels), np.int32)
        table = np.array([self.means, self.band_gains], np.int64)
        flat = planes.reshape(len(planes), pixels)
        sums = np.empty(_RUN, np.int64)
        _mix(flat, self.weights, table, self.shift, span, sums, levels)
        return levels.reshape(-1, *planes.shape[1:])


@kernel
def _mix(
    planes: Array, weights: Array, table: Array, shift: int, span: int, sums: Array, levels: Array
) -> None:
    for start in range(0, levels.shape[1], _RUN):
        own = len(weights)
        for channel in range(len(levels)):
            out = levels[channel, start : start + _RUN]
            mean = table[0, channel]
            band_gain = table[1, channel]
            sums[:] = 1 << shift >> 1
            for component in range(len(weights) + (band_gain != 0)):
                is_own = component == len(weights)
                weight = np.int32(band_gain if is_own else weights[component, channel])
                plane = planes[own if is_own else component, start:]
                for i in range(len(out)):
                    sums[i] += plane[i] * weight
            own += band_gain != 0
            for i in range(len(out)):
                out[i] = min(max((sums[i] >> shift) + mean, 0), span)
