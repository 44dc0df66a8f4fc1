"""One image, analysed once and then encoded as often as rate control needs."""

from dataclasses import dataclass, field, replace

from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.blocks.common.region_steps import RegionSteps
from imgpca.codec.blocks.encoder.effort import EFFORTS, Effort
from imgpca.codec.blocks.encoder.lost_texture import Texture
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.spectrum import Basis, Projection, Spectrum
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep, add_residual, choose_tiling, encode
from imgpca.codec.container.sections import Tag
from imgpca.codec.container.tiling import halved
from imgpca.codec.jit.kernel import Array
from imgpca.image.arrays.patches import sample_patches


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
    """These are those that turn `levels` into the picture, if they are not the picture's own."""
    valid: Array | None = None
    texture: Texture | None = None
    """The source's fine detail, if the file is to have grain."""

    @property
    def is_for_eye(self) -> bool:
        return Tag.APPEARANCE in self.sections

    def sampled(self, samples: int) -> "AnalysedImage":
        """Make a copy for quick trials, with the least effort and about so many samples."""
        levels = sample_patches(self.levels, samples)
        scale = self.levels.size / levels.size
        valid = None if self.valid is None else sample_patches(self.valid, samples)
        return replace(
            self,
            levels=levels,
            effort=EFFORTS[1],
            scale=scale,
            region_steps=None,
            valid=valid,
            texture=None,
        )

    def at_step(
        self,
        basis: Basis,
        step: float,
        held: Array | None = None,
        region_steps: RegionSteps | None = None,
        *,
        is_measured: bool = True,
    ) -> EncodingAtStep:
        projection = self.spectrum.project(basis, self.spectrum.usable(step))
        image = (self.tables, self.levels, self.span)
        steps = region_steps or self.region_steps
        encoding = encode(
            *image,
            projection,
            self.effort,
            held=held,
            region_steps=steps,
            is_measured=is_measured and not self.is_for_eye,
            texture=self.texture,
        )
        return replace(encoding, sections=self.sections | encoding.sections)

    def within(self, projection: Projection, bounds: Array | int) -> EncodingAtStep:
        # The residual mends a seam, so even a small image is worth sharing between two cores.
        tiling = halved(choose_tiling(*self.levels.shape), self.levels.shape[2], ROOT)
        lossy = encode(self.tables, self.levels, self.span, projection, self.effort, tiling=tiling)
        return add_residual(lossy, self.levels, bounds, self.valid)

    def whole_bytes(self, encoding: EncodingAtStep) -> float:
        """Estimate the size for the whole image, which stores its basis only once."""
        streams = encoding.stored.tiles + (encoding.stored.residuals or [])
        return len(encoding.stored.channel_section) + self.scale * sum(map(len, streams))
