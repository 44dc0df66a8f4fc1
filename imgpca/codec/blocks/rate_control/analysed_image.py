"""One image, analysed once and then encoded as often as rate control needs."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from imgpca.codec.blocks.common.region_steps import RegionSteps
from imgpca.codec.blocks.encoder.effort import EFFORTS, Effort
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.spectrum import Basis, Projection, Spectrum
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep, add_residual, encode
from imgpca.codec.container.sections import Tag
from imgpca.codec.jit.kernel import Array

_PATCH = 32
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, eq=False)
class AnalysedImage:
    tables: EncoderTables
    levels: Array
    span: int
    spectrum: Spectrum
    effort: Effort
    scale: float = 1.0
    """How many samples of the whole image each of `levels` stands for."""
    region_steps: RegionSteps | None = None
    sections: dict[int, bytes] = field(default_factory=dict)
    """Those that turn `levels` into the picture, if they are not the picture's own."""
    valid: Array | None = None

    @property
    def is_for_eye(self) -> bool:
        return Tag.APPEARANCE in self.sections

    def sampled(self, samples: int) -> "AnalysedImage":
        """For quick trials: the least effort, on about so many samples."""
        levels = mosaic(self.levels, samples)
        scale = self.levels.size / levels.size
        valid = None if self.valid is None else mosaic(self.valid, samples)
        return replace(
            self, levels=levels, effort=EFFORTS[1], scale=scale, region_steps=None, valid=valid
        )

    def at_step(
        self,
        basis: Basis,
        step: float,
        held: Array | None = None,
        region_steps: RegionSteps | None = None,
    ) -> EncodingAtStep:
        projection = self.spectrum.project(basis, self.spectrum.usable(step))
        image = (self.tables, self.levels, self.span)
        steps = region_steps or self.region_steps
        encoding = encode(*image, projection, self.effort, held=held, region_steps=steps)
        return replace(encoding, sections=self.sections)

    def within(self, projection: Projection, bounds: Array | int) -> EncodingAtStep:
        lossy = encode(self.tables, self.levels, self.span, projection, self.effort)
        return add_residual(lossy, self.levels, bounds, self.valid)

    def whole_bytes(self, encoding: EncodingAtStep) -> float:
        """For the whole image, which stores its basis only once."""
        streams = encoding.stored.tiles + (encoding.stored.residuals or [])
        return len(encoding.stored.channel_section) + self.scale * sum(map(len, streams))


def mosaic(levels: Array, samples: int) -> Array:
    """Evenly spread patches that hold about so many samples; a small image comes back whole."""
    height, width, channels = levels.shape
    if levels.size <= 2 * samples:
        return levels
    rows = min(_PATCH, height)
    columns = min(_PATCH, width)
    side = max(round(math.sqrt(samples / (rows * columns * channels))), 1)
    places = np.arange(side * side) + 0.5
    tops = (places / len(places) * (height - rows)).astype(int)
    lefts = (places * _GOLDEN_RATIO % 1 * (width - columns)).astype(int)
    patches = [levels[y : y + rows, x : x + columns] for y, x in zip(tops, lefts, strict=True)]
    return np.vstack([np.hstack(patches[row * side : (row + 1) * side]) for row in range(side)])
