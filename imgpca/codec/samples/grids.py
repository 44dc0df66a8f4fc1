"""Grids for samples that the plain one does not suit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.grid import LARGEST_SPAN, AnyGrid, Grid, read_grid
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate_unsigned, to_byte_planes
from imgpca.codec.container.sections import Sections, Tag
from imgpca.image.arrays.gaps import bits_of

MOST_RANKS = 1 << 16


@dataclass(frozen=True)
class WideGrid:
    """A grid for integers past 16 bits.

    A level stands for the middle of `spacing` neighbouring values.
    """

    ends: NDArray[Any]
    """The least and the greatest sample."""

    @property
    def zero(self) -> float:
        return int(self.ends[0]) + self.spacing // 2

    @property
    def _range(self) -> int:
        return int(self.ends[1]) - int(self.ends[0])

    @property
    def spacing(self) -> int:
        return self._range // LARGEST_SPAN + 1

    @property
    def span(self) -> int:
        return self._range // self.spacing

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]:
        offsets = bits_of(samples) - bits_of(self.ends)[0]  # It wraps around, as signed ones need.
        return (offsets // self.spacing).astype(np.min_scalar_type(self.span))

    def samples(self, levels: NDArray[Any]) -> NDArray[Any]:
        first = bits_of(self.ends)[0]
        offsets = levels.astype(first.dtype) * self.spacing
        offsets += np.minimum(self._range - offsets, self.spacing // 2)
        return (offsets + first).view(self.ends.dtype)

    def sections(self) -> dict[int, bytes]:
        return {Tag.WIDE_GRID: self.ends.astype(self.ends.dtype.newbyteorder("<")).tobytes()}


@dataclass(frozen=True)
class BandGrids:
    """These grids are for floats whose bands have bounds of their own, perhaps in quite different
    units.
    """

    grids: list[Grid]
    zero = 0.0
    spacing = 1.0

    @property
    def span(self) -> int:
        return max(grid.span for grid in self.grids)

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]:
        return np.dstack([grid.levels(samples[:, :, c]) for c, grid in enumerate(self.grids)])

    def samples(self, levels: NDArray[Any]) -> NDArray[Any]:
        bands = (np.minimum(levels[:, :, c], grid.span) for c, grid in enumerate(self.grids))
        return np.dstack([grid.samples(band) for grid, band in zip(self.grids, bands, strict=True)])

    def sections(self) -> dict[int, bytes]:
        return {Tag.BAND_GRIDS: b"".join(grid.to_bytes() for grid in self.grids)}


@dataclass(frozen=True)
class RankGrid:
    """A grid for samples that use few of their possible values: a level is a place among
    those.
    """

    values: NDArray[Any]
    zero = 0.0
    spacing = 1.0

    @property
    def span(self) -> int:
        return len(self.values) - 1

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]:
        return (
            np.searchsorted(self.values, samples)
            .clip(0, self.span)
            .astype(np.min_scalar_type(self.span))
        )

    def samples(self, levels: NDArray[Any]) -> NDArray[Any]:
        return self.values[levels]

    def sections(self) -> dict[int, bytes]:
        return {Tag.RANKS: pack_values(self.values)}


def pack_values(values: NDArray[Any]) -> bytes:
    bits = bits_of(values)
    return numbers(len(values)) + chunk(
        deflate(to_byte_planes(np.diff(bits, prepend=bits[:1] * 0)))
    )


def read_values(reader: Reader, dtype: np.dtype[Any], least: int, most: int) -> NDArray[Any]:
    count = reader.number("a table's length", least, most)
    changes = inflate_unsigned(reader.chunk(), count, dtype.itemsize)
    bits = changes.cumsum(dtype=changes.dtype)
    return bits != 0 if dtype.kind == "b" else bits.view(dtype)


def read_any_grid(sections: Sections, header: Header) -> AnyGrid:
    dtype = header.dtype
    if Tag.RANKS in sections:
        values = read_values(Reader(sections[Tag.RANKS]), dtype, 1, MOST_RANKS)
        if not np.isfinite(values).all():
            raise damaged("a value in the table of ranks is not finite")
        return RankGrid(values)
    if Tag.WIDE_GRID in sections:
        stored = Reader(sections[Tag.WIDE_GRID]).take(2 * dtype.itemsize)
        ends = np.frombuffer(stored, dtype.newbyteorder("<")).astype(dtype)
        if dtype.kind not in "iu" or dtype.itemsize < 4 or ends[0] > ends[1]:
            raise damaged(f"the wide grid does not fit {dtype} samples")
        return WideGrid(ends)
    if Tag.BAND_GRIDS in sections:
        reader = Reader(sections[Tag.BAND_GRIDS])
        return BandGrids([read_grid(reader, dtype) for _ in range(header.shape[2])])
    return read_grid(Reader(sections[Tag.GRID]), dtype)
