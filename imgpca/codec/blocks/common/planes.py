"""Decoded planes, and the levels that they stand for. The encoder measures with this same code."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import smoothing
from imgpca.codec.blocks.common.dictionary import CELL, ROOT
from imgpca.codec.blocks.common.stored_blocks import StoredBlocks
from imgpca.codec.container.tiling import Area, coarsen, inside, size_of
from imgpca.codec.jit.kernel import Array, Record
from imgpca.support.threads import parallel_map


class Planes(NamedTuple):
    """Planes before smoothing, from a root's corner on, and each cell's class and activity."""

    samples: Array
    classes: Array
    activity: Array

    def keep(self, canvas: Record, plane: int, area: Area) -> None:
        cells = coarsen(area, CELL)
        parts = (canvas.samples, canvas.classes, canvas.activity)
        for whole, part, place in zip(self, parts, (area, cells, cells), strict=True):
            rows, columns = size_of(place)
            whole[plane][place] = part[:rows, :columns]

    def smooth(self, tables: smoothing.Filter, plane: int, area: Area, strength: int) -> Array:
        """`area` starts at the corner of a cell. The filter reads a little way past it."""
        samples = self.samples[plane]
        if strength == 0:
            return samples[area]
        reach = smoothing.REACH
        cells = coarsen(area, CELL)
        around = (
            slice(max(CELL * each.start - reach, 0), CELL * each.stop + reach) for each in cells
        )
        window = samples[tuple(around)]
        smoothed = np.empty(np.multiply(size_of(cells), CELL), np.int32)
        missing = [
            (max(reach - side.start, 0), max(CELL * cover.stop + reach - size, 0))
            for side, cover, size in zip(area, cells, samples.shape, strict=True)
        ]
        smoothing.smooth(
            np.ascontiguousarray(np.pad(window, missing, mode="edge")),
            self.classes[plane][cells].copy(),
            self.activity[plane][cells].copy(),
            tables,
            int(strength),
            (area[0].start % ROOT, area[1].start % ROOT),
            smoothed,
        )
        rows, columns = size_of(area)
        return smoothed[:rows, :columns]

    def levels(self, stored: StoredBlocks, area: Area) -> Array:
        """Before any residual: int32, shape (channels, rows, columns)."""
        rows, columns = (slice(side.start // CELL * CELL, side.stop) for side in area)
        cells = (rows, columns)
        smoothed = np.empty((len(self.samples), *size_of(area)), np.int32)
        for plane, strength in enumerate(stored.strengths):
            tables = smoothing.filter_for(stored.dictionary, stored.mixing.place_of(plane))
            smoothed[plane] = self.smooth(tables, plane, cells, strength)[inside(area, cells)]
        return stored.mixing.mix(smoothed, stored.span)


def new_planes(count: int, height: int, width: int) -> Planes:
    cells = (count, -(-height // CELL), -(-width // CELL))
    samples = np.zeros((count, height, width), np.int32)
    return Planes(samples, np.zeros(cells, np.int16), np.zeros(cells, np.int16))


def render(stored: StoredBlocks, planes: Planes) -> Array:
    """The lossy levels of the whole image's planes, shape (height, width, channels)."""
    tiling = stored.tiling
    shape = (tiling.height, tiling.width, len(stored.mixing.means))
    levels = np.empty(shape, np.min_scalar_type(stored.span))

    def render_tile(area: Area) -> None:
        write_tile(levels, area, planes.levels(stored, area))

    parallel_map(render_tile, tiling.areas, "Rendering")
    return levels


def write_tile(levels: Array, area: Area, tile: Array) -> None:
    for channel, band in enumerate(tile):  # NumPy is slow to copy along a short last axis.
        levels[(*area, channel)] = band
