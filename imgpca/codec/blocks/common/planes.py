"""Decoded planes, and the levels that they stand for. The encoder measures with this same code."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import smoothing
from imgpca.codec.blocks.common.dictionary import CELL
from imgpca.codec.blocks.common.stored_blocks import StoredBlocks
from imgpca.codec.container.tiling import Area, coarsen, size_of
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
            kept = whole[plane][place]
            kept[:] = part[: kept.shape[0], : kept.shape[1]]

    def without_samples(self) -> "Planes":
        """Drop the samples, and keep the cells' data, which take a sixteenth of the memory."""
        return self._replace(samples=self.samples[:, :0, :0].copy())

    def source(self, plane: int) -> smoothing.Source:
        samples = self.samples[plane]
        return smoothing.Source(samples, self.classes[plane], self.activity[plane], *samples.shape)

    def levels(self, stored: StoredBlocks, area: Area) -> Array:
        """Smooth and mix the planes into levels, before any residual: int32, shape (channels,
        rows, columns).
        """
        smoothed = np.empty((len(self.samples), *size_of(area)), np.int32)
        corner = (area[0].start, area[1].start)
        for plane, strength in enumerate(stored.strengths.tolist()):
            if strength:
                tables = smoothing.filter_for(stored.dictionary, stored.mixing.place_of(plane) > 0)
                smoothing.smooth(self.source(plane), tables, strength, corner, smoothed[plane])
            else:
                smoothed[plane] = self.samples[plane][area]
        return stored.mixing.mix(smoothed, stored.span)


def new_planes(count: int, height: int, width: int) -> Planes:
    cells = (count, -(-height // CELL), -(-width // CELL))
    samples = np.zeros((count, height, width), np.int32)
    return Planes(samples, np.zeros(cells, np.int16), np.zeros(cells, np.int16))


def render(stored: StoredBlocks, planes: Planes) -> Array:
    """Return the lossy levels of the whole image's planes, shape (height, width, channels)."""
    tiling = stored.tiling
    assert planes.samples.shape[1:] == (tiling.height, tiling.width), "its samples were not kept"
    shape = (tiling.height, tiling.width, len(stored.mixing.means))
    levels = np.empty(shape, np.min_scalar_type(stored.span))

    def render_tile(area: Area) -> None:
        write_tile(levels, area, planes.levels(stored, area))

    parallel_map(render_tile, tiling.areas, "Rendering")
    return levels


def write_tile(levels: Array, area: Area, tile: Array) -> None:
    for channel, band in enumerate(tile):  # NumPy is slow to copy along a short last axis.
        levels[(*area, channel)] = band
