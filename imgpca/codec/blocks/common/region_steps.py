"""Steps by region: a quantiser step for each root, in memory and in the file."""

from dataclasses import dataclass

import numpy as np

from imgpca.codec.blocks.common.canvas import STEP
from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.container.fields import Reader
from imgpca.codec.container.packing import deflate, inflate_unsigned
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, Tiling, coarsen
from imgpca.codec.jit.kernel import Array
from imgpca.codec.residual.coded_integers import pack_table, read_table

_UNIT = 4
_LARGEST = 256 * _UNIT


# Thirds of an octave, from a quarter of the step to eight times it.
NOTCHES_AN_OCTAVE = 3
LOWEST_NOTCH, HIGHEST_NOTCH = -6, 9
_THIRDS = np.array([256, 323, 406], np.int32)


@dataclass(frozen=True, eq=False)
class RegionSteps:
    """A root's step is the product of two parts, which vary in different ways."""

    trims: Array
    """These are for meeting a promise exactly; `STEP` changes nothing."""
    notches: Array
    """These stand for how well the picture there hides an error; 0 changes nothing."""

    def within(self, area: Area) -> Array:
        roots = coarsen(area, ROOT)
        octaves, thirds = np.divmod(self.notches[roots] - LOWEST_NOTCH, NOTCHES_AN_OCTAVE)
        return np.ascontiguousarray(self.trims[roots] * _THIRDS[thirds] << octaves >> 10, np.int32)

    def scaled(self, factors: Array) -> "RegionSteps":
        """Multiply each root's step by its factor, as nearly as a file can say it."""
        units = np.rint(self.trims * factors / _UNIT).astype(np.int32)
        return RegionSteps((units * _UNIT).clip(_UNIT, _LARGEST), self.notches)

    def sections(self) -> dict[int, bytes]:
        sections: dict[int, bytes] = {}
        if (self.trims != STEP).any():
            sections[Tag.REGION_STEPS] = deflate(
                (self.trims // _UNIT - 1).astype(np.uint8).tobytes()
            )
        if self.notches.any():
            sections[Tag.MASKING] = pack_table(self.notches, LOWEST_NOTCH, HIGHEST_NOTCH)
        return sections


def masked_steps(notches: Array) -> RegionSteps:
    return RegionSteps(np.full(notches.shape, STEP, np.int32), notches)


def uniform_steps(tiling: Tiling) -> RegionSteps:
    return masked_steps(np.zeros(tiling.squares(ROOT), np.int32))


def read_region_steps(sections: Sections, tiling: Tiling) -> RegionSteps:
    steps = uniform_steps(tiling)
    roots = tiling.squares(ROOT)
    if Tag.MASKING in sections:
        steps = masked_steps(
            read_table(Reader(sections[Tag.MASKING]), roots, LOWEST_NOTCH, HIGHEST_NOTCH)
        )
    if Tag.REGION_STEPS not in sections:
        return steps
    stored = inflate_unsigned(sections[Tag.REGION_STEPS], roots[0] * roots[1], 1)
    return RegionSteps((stored.astype(np.int32).reshape(roots) + 1) * _UNIT, steps.notches)
