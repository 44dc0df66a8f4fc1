"""The block method's part of a file: how it is tiled, and its sections as bytes and back."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from imgpca.codec.blocks.canvas import LARGEST_TILE, STEP
from imgpca.codec.blocks.channels import MOST_COMPONENTS, VECTOR_LIMIT, WEIGHT_LIMIT, Mixing
from imgpca.codec.blocks.dictionary import ROOT, Dictionary, load_dictionary
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.residual import Residual
from imgpca.codec.blocks.smoothing import LARGEST_STRENGTH
from imgpca.codec.container import Reader, Sections, Tag, chunk, damaged, numbers, stream_table
from imgpca.codec.packing import deflate, inflate_unsigned

Area: TypeAlias = tuple[slice, slice]
REGION_STEP_UNIT = 4
_LARGEST_SHIFT = 48


def coarsen(area: Area, unit: int) -> Area:
    """The cells or roots that cover an area of samples."""
    rows, columns = (slice(side.start // unit, -(-side.stop // unit)) for side in area)
    return rows, columns


def size_of(area: Area) -> tuple[int, int]:
    return area[0].stop - area[0].start, area[1].stop - area[1].start


@dataclass(frozen=True)
class Tiling:
    height: int
    width: int
    tile_height: int
    tile_width: int

    @property
    def count(self) -> int:
        return -(-self.height // self.tile_height) * -(-self.width // self.tile_width)

    @property
    def roots(self) -> tuple[int, int]:
        return -(-self.height // ROOT), -(-self.width // ROOT)

    @property
    def areas(self) -> list[Area]:
        return [
            np.s_[
                y : min(y + self.tile_height, self.height), x : min(x + self.tile_width, self.width)
            ]
            for y in range(0, self.height, self.tile_height)
            for x in range(0, self.width, self.tile_width)
        ]


def steps_in(region_steps: Array | None, area: Area) -> Array:
    """The quantiser step of each root of an area."""
    roots = coarsen(area, ROOT)
    if region_steps is None:
        return np.full(size_of(roots), STEP, np.int32)
    return (region_steps[roots].astype(np.int32) + 1) * REGION_STEP_UNIT


@dataclass(frozen=True, eq=False)
class Layers:
    dictionary: Dictionary
    span: int
    tiling: Tiling
    mixing: Mixing
    strengths: Array
    """Of each plane's smoothing."""
    tiles: list[bytes]
    region_steps: Array | None = None
    bound: int = 0
    residuals: list[bytes] | None = None

    @property
    def channel_section(self) -> bytes:
        mixing, tiling = self.mixing, self.tiling
        tile_roots = (tiling.tile_height // ROOT, tiling.tile_width // ROOT)
        tables = (mixing.means, mixing.vectors, mixing.gains, mixing.band_gains, self.strengths)
        limits = _table_limits(self.span)
        packed = (self._pack(*pair) for pair in zip(tables, limits, strict=True))
        head = numbers(self.dictionary.number, *tile_roots, mixing.shift, mixing.is_apart)
        return head + b"".join(packed)

    def _pack(self, table: Array, limits: tuple[int, int]) -> bytes:
        """A table is coded as a small lossless image, so neighbouring bands predict each other."""
        low, high = limits
        if not table.any():
            return chunk(b"")
        wanted = np.ascontiguousarray(np.atleast_2d(table)[None] - low, np.int32)
        start = np.full(wanted.shape, -low, np.int32)
        return chunk(Residual(self.dictionary, high - low, 0).encode(start, wanted)[0])

    def residual(self, bound: int) -> Residual:
        return Residual(self.dictionary, self.span, bound, self.mixing.is_apart)

    def sections(self) -> dict[int, bytes]:
        sections: dict[int, bytes] = {Tag.CHANNELS: self.channel_section}
        if self.region_steps is not None:
            sections[Tag.REGION_STEPS] = deflate(self.region_steps.astype(np.uint8).tobytes())
        sections[Tag.TILES] = stream_table(self.tiles)
        if self.residuals is not None:
            sections[Tag.RESIDUAL] = numbers(self.bound) + stream_table(self.residuals)
        return sections


def _table_limits(span: int) -> list[tuple[int, int]]:
    gains = (0, WEIGHT_LIMIT)
    return [(0, span), (-VECTOR_LIMIT, VECTOR_LIMIT), gains, gains, (0, LARGEST_STRENGTH)]


def read_layers(
    sections: Sections, shape: tuple[int, int, int], components: int, span: int
) -> Layers:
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
        (low, high), stream = next(limits), reader.chunk()
        values = np.full((1, rows, columns), -low, np.int32)
        if stream:
            Residual(dictionary, high - low, 0).decode(values, stream)
        return values[0] + low

    means, vectors = table(1, channels)[0], table(components, channels)
    mixing = Mixing(means, vectors, table(1, components)[0], table(1, channels)[0], shift, is_apart)
    if np.abs(mixing.weights).max(initial=0) > WEIGHT_LIMIT:
        raise damaged("a component's gain is too large")
    strengths = table(1, mixing.plane_count)[0]

    steps, bound, residuals = None, 0, None
    if Tag.REGION_STEPS in sections:
        rows, columns = tiling.roots
        steps = inflate_unsigned(sections[Tag.REGION_STEPS], rows * columns, 1).reshape(rows, -1)
    if Tag.RESIDUAL in sections:
        reader = Reader(sections[Tag.RESIDUAL])
        bound, residuals = reader.number("the bound", 0, span), reader.stream_table(tiling.count)
    return Layers(dictionary, span, tiling, mixing, strengths, tiles, steps, bound, residuals)
