"""The block method's part of a file: its sections as bytes, and back."""

from dataclasses import dataclass

import numpy as np

from imgpca.codec.blocks.common.canvas import LARGEST_TILE
from imgpca.codec.blocks.common.channels import MOST_COMPONENTS, VECTOR_LIMIT, WEIGHT_LIMIT, Mixing
from imgpca.codec.blocks.common.dictionary import ROOT, Dictionary, load_dictionary
from imgpca.codec.blocks.common.region_steps import RegionSteps, read_region_steps
from imgpca.codec.blocks.common.smoothing import LARGEST_STRENGTH
from imgpca.codec.container.fields import Reader, damaged, numbers, stream_table
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Tiling
from imgpca.codec.jit.kernel import Array
from imgpca.codec.residual.coded_integers import pack_table, read_table
from imgpca.codec.residual.layer import Residual

_LARGEST_SHIFT = 48


@dataclass(frozen=True, eq=False)
class StoredBlocks:
    dictionary: Dictionary
    span: int
    tiling: Tiling
    mixing: Mixing
    strengths: Array
    """Each plane's smoothing has one."""
    tiles: list[bytes]
    region_steps: RegionSteps
    bounds: Array | int = 0
    residuals: list[bytes] | None = None

    @property
    def channel_section(self) -> bytes:
        mixing = self.mixing
        tiling = self.tiling
        tile_roots = (tiling.tile_height // ROOT, tiling.tile_width // ROOT)
        tables = (mixing.means, mixing.vectors, mixing.gains, mixing.band_gains, self.strengths)
        limits = _table_limits(self.span)
        packed = (pack_table(table, *ends) for table, ends in zip(tables, limits, strict=True))
        head = numbers(self.dictionary.number, *tile_roots, mixing.shift, mixing.is_apart)
        return head + b"".join(packed)

    def residual(self, bounds: Array | int) -> Residual:
        return Residual(self.span, bounds, self.mixing.is_apart)

    def sections(self) -> dict[int, bytes]:
        sections: dict[int, bytes] = {Tag.CHANNELS: self.channel_section}
        sections |= self.region_steps.sections()
        sections[Tag.TILES] = stream_table(self.tiles)
        if self.residuals is not None:
            sections[Tag.RESIDUAL] = numbers(np.max(self.bounds)) + stream_table(self.residuals)
            if np.ptp(self.bounds):
                sections[Tag.BAND_BOUNDS] = pack_table(np.asarray(self.bounds), 0, self.span)
        return sections


def _table_limits(span: int) -> list[tuple[int, int]]:
    gains = (0, WEIGHT_LIMIT)
    return [(0, span), (-VECTOR_LIMIT, VECTOR_LIMIT), gains, gains, (0, LARGEST_STRENGTH)]


def read_stored_blocks(
    sections: Sections, shape: tuple[int, int, int], components: int, span: int
) -> StoredBlocks:
    height, width, channels = shape
    if components > min(MOST_COMPONENTS, channels, max(height * width, 4)):
        raise damaged(f"{components} components are too many for this image")
    reader = Reader(sections[Tag.CHANNELS])
    dictionary = load_dictionary(reader.number("the dictionary"))
    tile = (ROOT * reader.number("a tile's side", 1, LARGEST_TILE // ROOT) for _ in range(2))
    tiling = Tiling(height, width, *tile)
    shift = reader.number("the gains' shift", 0, _LARGEST_SHIFT)
    is_apart = bool(reader.number("the flag for unrelated bands", 0, 1))
    tiles = Reader(sections[Tag.TILES]).stream_table(tiling.count)
    limits = iter(_table_limits(span))

    def table(rows: int, columns: int) -> Array:
        return read_table(reader, (rows, columns), *next(limits))

    means = table(1, channels)[0]
    vectors = table(components, channels)
    mixing = Mixing(means, vectors, table(1, components)[0], table(1, channels)[0], shift, is_apart)
    if np.abs(mixing.weights).max(initial=0) > WEIGHT_LIMIT:
        raise damaged("a component's gain is too large")
    strengths = table(1, mixing.plane_count)[0]

    steps = read_region_steps(sections, tiling)
    bound = 0
    residuals = None
    if Tag.RESIDUAL in sections:
        reader = Reader(sections[Tag.RESIDUAL])
        bound = reader.number("the bound", 0, span)
        residuals = reader.stream_table(tiling.count)
    if Tag.BAND_BOUNDS in sections:
        bound = read_table(Reader(sections[Tag.BAND_BOUNDS]), (1, channels), 0, span)[0]
    return StoredBlocks(dictionary, span, tiling, mixing, strengths, tiles, steps, bound, residuals)
