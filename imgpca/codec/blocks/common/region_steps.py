"""Steps by region: a quantiser step for each root, in memory and in the file."""

from dataclasses import dataclass

import numpy as np

from imgpca.codec.blocks.common.canvas import STEP
from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.container.packing import deflate, inflate_unsigned
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, Tiling, coarsen
from imgpca.codec.jit.kernel import Array

_UNIT = 4
_LARGEST = 256 * _UNIT


@dataclass(frozen=True, eq=False)
class RegionSteps:
    steps: Array
    """int32, one for each root; `STEP` is the plane's own step."""

    def within(self, area: Area) -> Array:
        return np.ascontiguousarray(self.steps[coarsen(area, ROOT)])

    def scaled(self, factors: Array) -> "RegionSteps":
        """Each root's step times its factor, as nearly as a file can say it."""
        units = np.rint(self.steps * factors / _UNIT).astype(np.int32)
        return RegionSteps((units * _UNIT).clip(_UNIT, _LARGEST))

    def sections(self) -> dict[int, bytes]:
        if (self.steps == STEP).all():
            return {}
        return {Tag.REGION_STEPS: deflate((self.steps // _UNIT - 1).astype(np.uint8).tobytes())}


def uniform_steps(tiling: Tiling) -> RegionSteps:
    return RegionSteps(np.full(tiling.squares(ROOT), STEP, np.int32))


def read_region_steps(sections: Sections, tiling: Tiling) -> RegionSteps:
    if Tag.REGION_STEPS not in sections:
        return uniform_steps(tiling)
    rows, columns = tiling.squares(ROOT)
    stored = inflate_unsigned(sections[Tag.REGION_STEPS], rows * columns, 1)
    return RegionSteps((stored.astype(np.int32).reshape(rows, columns) + 1) * _UNIT)
