"""Decodes the block method: tiles of planes, then seams, smoothing, channels and the residual."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import smoothing
from imgpca.codec.blocks.common.canvas import new_canvas
from imgpca.codec.blocks.common.dictionary import CELL
from imgpca.codec.blocks.common.network import new_model
from imgpca.codec.blocks.common.seams import mend_seams
from imgpca.codec.blocks.common.stored_blocks import StoredBlocks
from imgpca.codec.blocks.common.syntax import decode_plane
from imgpca.codec.container.tiling import Area, Tiling, coarsen, size_of
from imgpca.codec.entropy import arithmetic
from imgpca.codec.jit.kernel import Array, Record
from imgpca.support.threads import parallel_map


class Planes(NamedTuple):
    """The whole image's planes before smoothing, and the class and activity of each cell."""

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
        """The filter reads across the edges of tiles."""
        samples = self.samples[plane]
        if strength == 0:
            return samples[area]
        reach = smoothing.REACH
        cells = coarsen(area, CELL)
        starts = [max(side.start - reach, 0) for side in area]
        window = samples[starts[0] : area[0].stop + reach, starts[1] : area[1].stop + reach]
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
            smoothed,
        )
        rows, columns = size_of(area)
        return smoothed[:rows, :columns]


def new_planes(count: int, tiling: Tiling) -> Planes:
    cells = (count, *tiling.squares(CELL))
    samples = np.empty((count, tiling.height, tiling.width), np.int32)
    return Planes(samples, np.empty(cells, np.int16), np.empty(cells, np.int16))


def decode(stored: StoredBlocks, *, is_planar: bool = False) -> Array:
    """The image's levels, shape (height, width, channels), in memory by channel if `is_planar`."""
    return render(stored, decode_planes(stored)[0], is_planar=is_planar)


def decode_planes(stored: StoredBlocks) -> tuple[Planes, Array]:
    """The planes, and about how many bytes each took."""
    planes = new_planes(stored.mixing.plane_count, stored.tiling)
    classes = stored.dictionary.classes

    def decode_tile(tile: tuple[Area, bytes]) -> Array:
        area, stream = tile
        ends = []
        coder = arithmetic.new_reader(stream)
        model = new_model(stored.dictionary)
        canvas = new_canvas(*size_of(area))
        steps = stored.region_steps.within(area)
        for plane in range(len(planes.samples)):
            decode_plane(coder, model, canvas, classes, stored.mixing.place_of(plane), steps)
            planes.keep(canvas, plane, area)
            ends.append(min(coder.state.position, len(stream)))
        return np.diff(ends, prepend=0)

    sizes = parallel_map(
        decode_tile, list(zip(stored.tiling.areas, stored.tiles, strict=True)), "Decoding"
    )
    mend_seams(planes.samples, stored.tiling.tile_height, stored.tiling.tile_width)
    return planes, np.sum(sizes, axis=0)


def render(stored: StoredBlocks, planes: Planes, *, is_planar: bool = False) -> Array:
    """Turn decoded planes into levels. The encoder measures its result with this same code."""
    tiling = stored.tiling
    areas = stored.tiling.areas
    shape = (tiling.height, tiling.width, len(stored.mixing.means))
    levels = np.empty(shape, np.min_scalar_type(stored.span))
    if is_planar:
        levels = levels.reshape(shape[2], *shape[:2]).transpose(1, 2, 0)

    def render_tile(index: int) -> None:
        area = areas[index]
        smoothed = np.empty((len(planes.samples), *size_of(area)), np.int32)
        for plane, strength in enumerate(stored.strengths):
            tables = smoothing.filter_for(stored.dictionary, stored.mixing.place_of(plane))
            smoothed[plane] = planes.smooth(tables, plane, area, strength)
        tile = stored.mixing.mix(smoothed, stored.span)
        if stored.residuals is not None:
            stored.residual(stored.bounds).decode(tile, stored.residuals[index])
        write_tile(levels, area, tile)

    parallel_map(render_tile, range(len(areas)), "Rendering")
    return levels


def write_tile(levels: Array, area: Area, tile: Array) -> None:
    for channel, band in enumerate(tile):  # NumPy is slow to copy along a short last axis.
        levels[(*area, channel)] = band
