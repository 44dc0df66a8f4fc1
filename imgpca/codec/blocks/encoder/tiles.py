"""Encodes an image's levels at one step size: tiles of planes, then perhaps a residual layer."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from imgpca.codec.blocks.common.canvas import STEP, new_canvas
from imgpca.codec.blocks.common.dictionary import CELL, ROOT
from imgpca.codec.blocks.common.planes import Planes, new_planes, render, write_tile
from imgpca.codec.blocks.common.region_steps import RegionSteps, uniform_steps
from imgpca.codec.blocks.common.seams import mend_seams
from imgpca.codec.blocks.common.smoothing import (
    FULL_STRENGTH,
    LARGEST_STRENGTH,
    Source,
    filter_for,
    smooth,
)
from imgpca.codec.blocks.common.stored_blocks import StoredBlocks
from imgpca.codec.blocks.encoder.effort import Effort
from imgpca.codec.blocks.encoder.lost_texture import Survey, Texture, survey
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.search import encode_plane, new_workspace
from imgpca.codec.blocks.encoder.spectrum import Projection
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.sections import Tag
from imgpca.codec.container.tiling import Area, Tiling, coarsen, even_tiling, size_of
from imgpca.codec.entropy import arithmetic
from imgpca.codec.jit.kernel import Array, Record
from imgpca.codec.residual.layer import ANY
from imgpca.image.arrays.patches import padded
from imgpca.support.threads import parallel_map

_TILE_SIDE = 640  # Smaller tiles share out better among cores; larger ones compress better.
_TILE_SAMPLES = 1 << 23
_PROBE_SPACING = 128
_LEAST_SMOOTHING_GAIN = 0.001


@dataclass(frozen=True, eq=False)
class EncodingAtStep:
    stored: StoredBlocks
    planes: Planes
    variance_kept: float
    band_bytes: Array
    """What each band's own plane and residual took."""
    corrected: Array | None = None
    sections: dict[int, bytes] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @cached_property
    def coded(self) -> CodedSections:
        return CodedSections(
            self.stored.sections() | self.sections,
            len(self.stored.mixing.vectors),
            self.variance_kept,
            self.notes,
        )

    @cached_property
    def decoded(self) -> Array:
        """The levels that the decoder will give. A search for a size never needs them."""
        return render(self.stored, self.planes) if self.corrected is None else self.corrected


def choose_tiling(height: int, width: int, channels: int) -> Tiling:
    """Cut an image into tiles of nearly equal size.

    They depend on the image alone, never on the machine.
    """
    largest = min(_TILE_SIDE, max(int((_TILE_SAMPLES / channels) ** 0.5), 4 * ROOT))
    return even_tiling(height, width, largest, ROOT)


def encode(
    tables: EncoderTables,
    levels: Array,
    span: int,
    projection: Projection,
    effort: Effort,
    *,
    tiling: Tiling | None = None,
    held: Array | None = None,
    region_steps: RegionSteps | None = None,
    is_measured: bool = True,
    texture: Texture | None = None,
) -> EncodingAtStep:
    """Code the lossy layer. `held` gives classes to keep, which is quick; -1 leaves a cell free.

    Unless it `is_measured`, the result has no `decoded` levels, and takes far less memory.
    Given the source's `texture`, it has grain for what is lost of that.
    """
    tiling = tiling or choose_tiling(*levels.shape)
    mixing = projection.mixing
    regions = region_steps or uniform_steps(tiling)
    planes = new_planes(mixing.plane_count, tiling.height, tiling.width)
    if not is_measured:
        planes = planes.without_samples()

    def encode_tile(area: Area) -> tuple[bytes, Array, Array, Survey | None]:
        targets = projection.planes(_read_tile(levels, area))
        canvas = new_canvas(*size_of(area))
        steps = regions.within(area)
        workspace = new_workspace(tables, canvas, effort)
        coder = arithmetic.new_writer(8 * len(targets) * steps.size * ROOT * ROOT + 64)
        probes = np.zeros((len(targets), 3))
        ends = np.zeros(len(targets))
        coded = np.empty(targets.shape, np.int32)
        for plane, target in enumerate(targets):
            classes = np.full(np.multiply(steps.shape, ROOT // CELL), -1, np.int16)
            if held is not None and plane < len(held):
                classes = padded(held[plane][coarsen(area, CELL)], ROOT // CELL)
            encode_plane(
                coder, workspace, mixing.place_of(plane), padded(target, ROOT), classes, steps
            )
            planes.keep(canvas, plane, area)
            smoother = filter_for(tables.dictionary, mixing.place_of(plane) > 0)
            probes[plane] = _probe_smoothing(smoother, canvas, target)
            ends[plane] = coder.state.position
            if texture:
                coded[plane] = canvas.samples[: len(target), : target.shape[1]]
        left = survey(area, levels[area][:, :, 0], mixing.mix(coded, span)[0]) if texture else None
        return arithmetic.finish(coder), probes, np.diff(ends, prepend=0), left

    results = parallel_map(encode_tile, tiling.areas, "Encoding")
    tiles, probes, sizes, surveys = zip(*results, strict=True)
    mend_seams(planes.samples, tiling, tiling.whole)
    agreement, change, error = sum(probes, np.zeros_like(probes[0])).T
    best = agreement / np.maximum(change, 1)
    shares = np.where(np.arange(len(best)) == 0, effort.smoothing, 1)
    strengths = np.rint(FULL_STRENGTH * best * shares).clip(0, LARGEST_STRENGTH).astype(np.int32)
    strengths[best * agreement <= _LEAST_SMOOTHING_GAIN * error] = 0
    stored = StoredBlocks(tables.dictionary, span, tiling, mixing, strengths, list(tiles), regions)
    band_bytes = np.zeros(len(mixing.means))
    band_bytes[mixing.band_gains != 0] = np.sum(sizes, axis=0)[len(mixing.vectors) :]
    grain = texture.grain_for(surveys) if texture else None
    sections: dict[int, bytes] = {Tag.GRAIN: grain.to_bytes()} if grain else {}
    return EncodingAtStep(stored, planes, projection.variance_kept, band_bytes, sections=sections)


def add_residual(
    lossy: EncodingAtStep, levels: Array, bounds: Array | int, valid: Array | None = None
) -> EncodingAtStep:
    """Correct every valid sample to within its band's bound, in levels."""
    stored = lossy.stored
    decoded = np.empty_like(lossy.decoded)

    def correct_tile(area: Area) -> tuple[bytes, Array, bool]:
        tile, wanted = (_read_tile(image, area) for image in (lossy.decoded, levels))
        errors = np.abs(tile - wanted)
        if valid is not None:
            is_missing = ~valid[area].transpose(2, 0, 1)
            errors[is_missing] = 0
            wanted[is_missing] = ANY
        was_needed = bool((errors.max(axis=(1, 2)) > bounds).any())
        stream, ends = stored.residual(bounds).encode(tile, wanted)
        write_tile(decoded, area, tile)
        return stream, np.diff(ends, prepend=0), was_needed

    streams, sizes, needed = zip(
        *parallel_map(correct_tile, stored.tiling.areas, "Correcting"), strict=True
    )
    if not any(needed):
        return lossy
    stored = replace(stored, bounds=bounds, residuals=list(streams))
    return replace(lossy, stored=stored, corrected=decoded, band_bytes=sum(sizes, lossy.band_bytes))


def _read_tile(levels: Array, area: Area) -> Array:
    return levels[area].transpose(2, 0, 1).astype(np.int32, order="C")


def _probe_smoothing(smoother: Record, canvas: Record, target: Array) -> Array:
    """Gather sums over a few strips, for fitting the filter's strength by least squares."""
    height, width = target.shape
    source = Source(canvas.samples, canvas.classes, canvas.activity, height, width)
    sums = np.zeros(3)
    for top in range(min(height // 2, _PROBE_SPACING // 2) // ROOT * ROOT, height, _PROBE_SPACING):
        strip = np.s_[top : min(top + ROOT, height), 0:width]
        decoded = source.samples[strip]
        smoothed = np.empty(decoded.shape, np.int32)
        smooth(source, smoother, FULL_STRENGTH, (top, 0), smoothed)
        change = (smoothed - decoded).ravel() * 1.0
        error = (target[strip] * STEP - decoded).ravel()
        sums += change @ error, change @ change, error @ error
    return sums
