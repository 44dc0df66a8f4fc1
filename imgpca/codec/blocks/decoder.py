"""Decodes any area of the block method, a tile-sized piece at a time.

The filters read across the edges of tiles, so a piece needs its neighbours too. Each tile is
decoded once, and dropped when the last piece that needs it is done.
"""

import threading
from collections import Counter
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import appearance, seams, smoothing
from imgpca.codec.blocks.common.canvas import new_canvas
from imgpca.codec.blocks.common.dictionary import CELL, ROOT
from imgpca.codec.blocks.common.grain import read_grain
from imgpca.codec.blocks.common.network import new_model
from imgpca.codec.blocks.common.planes import Planes, new_planes, write_tile
from imgpca.codec.blocks.common.stored_blocks import StoredBlocks, read_stored_blocks
from imgpca.codec.blocks.common.syntax import decode_plane
from imgpca.codec.container.sections import Tag
from imgpca.codec.container.tiling import Area, coarsen, inside, overlap, size_of, whole_area
from imgpca.codec.entropy import arithmetic
from imgpca.codec.jit.kernel import Array
from imgpca.codec.request import Damage, DecodeRequest
from imgpca.support.threads import parallel_map

_REACH = seams.REACH + smoothing.REACH


class Tile(NamedTuple):
    area: Area
    planes: Planes
    plane_bytes: Array
    rows: int
    """How many rows have at least their first plane: all, unless the stream is cut."""


def decode_tile(stored: StoredBlocks, index: int, is_cut: bool = False) -> Tile:
    area = stored.tiling.area_of(index)
    height, width = size_of(area)
    stream = stored.tiles[index]
    planes = new_planes(stored.mixing.plane_count, height, width)
    coder = arithmetic.new_reader(stream, is_cut)
    model = new_model(stored.dictionary)
    canvas = new_canvas(height, width)
    classes = stored.dictionary.classes
    steps = stored.region_steps.within(area)
    ends = np.full(len(planes.samples), len(stream))
    for plane in range(len(planes.samples)):
        rows = decode_plane(coder, model, canvas, classes, stored.mixing.place_of(plane), steps)
        planes.keep(canvas, plane, whole_area(min(rows, height), width))
        ends[plane] = min(coder.state.position, len(stream))
        if rows < height:
            return Tile(area, planes, np.diff(ends, prepend=0), height if plane else rows)
    return Tile(area, planes, np.diff(ends, prepend=0), height)


def joined(tiles: list[Tile], window: Area) -> Planes:
    """Join the parts of some tiles that lie in `window`, which starts at the corner of a root."""
    planes = new_planes(len(tiles[0].planes.samples), *size_of(window))
    for tile in tiles:
        shared = overlap(tile.area, window)
        for unit, whole, part in zip((1, CELL, CELL), planes, tile.planes, strict=True):
            target, source = (coarsen(inside(shared, each), unit) for each in (window, tile.area))
            whole[:, target[0], target[1]] = part[:, source[0], source[1]]
    return planes


class _SharedTiles:
    def __init__(self, stored: StoredBlocks, damage: Damage, uses: Counter[int]) -> None:
        self._stored = stored
        self._damage = damage
        self._uses = uses
        self._locks = {index: threading.Lock() for index in uses}
        self._decoded: dict[int, Tile] = {}

    def take(self, indices: list[int]) -> list[Tile]:
        for waits in (False, True):  # First those that no other thread is decoding.
            for index in indices:
                if self._locks[index].acquire(waits):
                    try:
                        self._decode(index)
                    finally:
                        self._locks[index].release()
        tiles = [self._decoded[index] for index in indices]
        for index in indices:
            with self._locks[index]:
                self._uses[index] -= 1
                if not self._uses[index]:
                    del self._decoded[index]
        return tiles

    def _decode(self, index: int) -> None:
        if index not in self._decoded:
            is_cut = index in self._damage.tiles_in(Tag.TILES)
            tile = self._decoded[index] = decode_tile(self._stored, index, is_cut)
            rows, columns = tile.area
            if rows.start + tile.rows < rows.stop:
                self._damage.blank.append((slice(rows.start + tile.rows, rows.stop), columns))


class _Piece(NamedTuple):
    """A part of the result, and the ever larger areas that it is made from."""

    area: Area
    softened: Area
    """What the appearance stage reads."""
    lossy: Area
    """What the residual layer reads, which is whole tiles."""
    window: Area
    """What the filters read."""


def decode(request: DecodeRequest) -> None:
    sections = request.sections
    header = request.header
    look = None
    if Tag.APPEARANCE in sections:
        look = appearance.read_appearance(sections[Tag.APPEARANCE], header.shape[2])
    span = appearance.SPAN if look else request.span
    stored = read_stored_blocks(sections, header.shape, header.components, span)
    tiling = stored.tiling
    grain = read_grain(sections[Tag.GRAIN], tiling) if look and Tag.GRAIN in sections else None
    margin = look.reach if look else 0
    pieces = _pieces(stored, request.area, margin)
    uses = Counter(index for piece in pieces for index in tiling.touching(piece.window))
    tiles = _SharedTiles(stored, request.damage, uses)
    uncorrected = _note_damage(stored, request.damage, margin)

    def decode_piece(piece: _Piece) -> None:
        planes = joined(tiles.take(tiling.touching(piece.window)), piece.window)
        seams.mend_seams(planes.samples, tiling, piece.window)
        levels = planes.levels(stored, inside(piece.lossy, piece.window))
        if stored.residuals is not None:
            for index in set(tiling.touching(piece.lossy)) - uncorrected:
                place = (slice(None), *inside(tiling.area_of(index), piece.lossy))
                tile = np.ascontiguousarray(levels[place])
                stored.residual(stored.bounds).decode(tile, stored.residuals[index])
                levels[place] = tile
        levels = levels[(slice(None), *inside(piece.softened, piece.lossy))]
        if look:
            levels = levels.astype(np.uint16, order="C")
            if grain:
                grain.add_to(levels[0], piece.softened)
            result = look.render(levels, inside(piece.area, piece.softened), request.span)
        else:
            result = np.empty((*size_of(piece.area), len(levels)), np.min_scalar_type(span))
            write_tile(result, whole_area(*size_of(piece.area)), levels)
        request.deliver(piece.area, result)

    parallel_map(decode_piece, pieces, "Decoding")


def _pieces(stored: StoredBlocks, area: Area, margin: int) -> list[_Piece]:
    tiling = stored.tiling
    is_narrow = tiling.tile_width == ROOT and tiling.width > 2 * ROOT
    if is_narrow or (tiling.tile_height == ROOT and tiling.height > 2 * ROOT):
        # Seams so close together read one another's results, all the way across the image.
        return [_Piece(area, tiling.around(area, margin), tiling.whole, tiling.whole)]
    pieces = []
    for index in tiling.touching(area):
        own = overlap(tiling.area_of(index), area)
        lossy = softened = tiling.around(own, margin)
        if stored.residuals is not None:
            first, *_, last = 2 * [tiling.area_of(each) for each in tiling.touching(softened)]
            lossy = (slice(first[0].start, last[0].stop), slice(first[1].start, last[1].stop))
        pieces.append(_Piece(own, softened, lossy, tiling.around(lossy, _REACH, ROOT)))
    return pieces


def _note_damage(stored: StoredBlocks, damage: Damage, margin: int) -> set[int]:
    """Record the damaged areas, and return the tiles whose residual is of no use.

    Such a residual is cut, or its lossy levels are wrong.
    """
    tiling = stored.tiling
    spoilt = [tiling.around(tiling.area_of(index), _REACH) for index in damage.tiles_in(Tag.TILES)]
    uncorrected: set[int] = set()
    if stored.residuals is not None:
        uncorrected = damage.tiles_in(Tag.RESIDUAL).union(*map(tiling.touching, spoilt))
        spoilt = [tiling.area_of(index) for index in uncorrected]
    damage.wrong += [tiling.around(area, margin) for area in spoilt]
    return uncorrected
