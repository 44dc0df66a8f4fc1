"""An image as tiles of planes, each tile a stream of its own, and the section that holds them."""

from collections.abc import Iterator

import numpy as np

from imgpca.codec.container.fields import Reader, numbers, stream_table
from imgpca.codec.container.sections import Tag
from imgpca.codec.container.tiling import (
    Area,
    Tiling,
    even_tiling,
    halved,
    inside,
    overlap,
    size_of,
)
from imgpca.codec.entropy import arithmetic
from imgpca.codec.jit.kernel import Array
from imgpca.codec.prediction.fit import new_fits
from imgpca.codec.prediction.mixture import new_model
from imgpca.codec.prediction.plane import DEPTH, MARGIN, code_plane, new_surroundings
from imgpca.codec.request import DecodeRequest
from imgpca.support.threads import parallel_map

_USUAL_SIDE = 640
_LARGEST_SIDE = 1024
_TILE_SAMPLES = 1 << 23
_INSIDE = np.s_[0, MARGIN:-MARGIN, MARGIN:-MARGIN]


def _code_tile(coder: arithmetic.Coder, levels: Array, span: int) -> Iterator[tuple[int, Array]]:
    """Code a tile, and yield each channel with its rows, which are fewer if the coder has run
    out.
    """
    height, width, channels = levels.shape
    model = new_model(span)
    shape = (DEPTH, height + 2 * MARGIN, width + 2 * MARGIN)
    samples = np.zeros(shape, np.float32)
    misses = np.zeros(shape, np.float32)
    for number, channel in enumerate((1, 0, 2) if channels == 3 else range(channels)):
        for planes in (samples, misses):
            planes[2] = planes[1]
            planes[1] = planes[0]
            planes[0] = 0
        samples[_INSIDE] = levels[:, :, channel]
        rows = code_plane(coder, model, new_surroundings(samples, misses, number), new_fits(width))
        yield channel, samples[_INSIDE][:rows]


def encode(levels: Array, span: int, ceiling: float = np.inf) -> bytes | None:
    """Code the levels exactly, or return None if that would pass `ceiling` bytes."""
    height, width, channels = levels.shape
    tiling = even_tiling(height, width, min(_USUAL_SIDE, int((_TILE_SAMPLES / channels) ** 0.5)))
    tiling = halved(tiling, channels)
    spent: list[int] = []

    def encode_tile(area: Area) -> bytes:
        tile = levels[area]
        room = min(ceiling - sum(spent), tile.size * (span.bit_length() + 16) // 8 + 1024)
        coder = arithmetic.new_writer(int(max(room, 0)))
        is_whole = all(len(rows) == len(tile) for _, rows in _code_tile(coder, tile, span))
        spent.append(coder.state.position)
        return arithmetic.finish(coder) if is_whole else b""

    streams = parallel_map(encode_tile, tiling.areas, "Encoding")
    if not all(streams):
        return None
    return numbers(tiling.tile_height, tiling.tile_width) + stream_table(streams)


def decode(request: DecodeRequest) -> None:
    height, width, channels = request.header.shape
    reader = Reader(request.sections[Tag.PREDICTION])
    sides = (reader.number("a tile's side", 1, _LARGEST_SIDE) for _ in range(2))
    tiling = Tiling(height, width, *sides)
    streams = reader.stream_table(tiling.count)
    damage = request.damage

    def decode_tile(index: int) -> None:
        tile = tiling.area_of(index)
        levels = np.zeros((*size_of(tile), channels), np.min_scalar_type(request.span))
        coder = arithmetic.new_reader(streams[index], index in damage.tiles_in(Tag.PREDICTION))
        for channel, rows in _code_tile(coder, levels, request.span):
            levels[: len(rows), :, channel] = rows
            if len(rows) < len(levels):
                lost = (slice(tile[0].start + len(rows) * (channels == 1), tile[0].stop), tile[1])
                damage.wrong.append(lost)
                damage.blank.append(lost)
                break
        piece = overlap(tile, request.area)
        request.deliver(piece, levels[inside(piece, tile)])

    parallel_map(decode_tile, tiling.touching(request.area), "Decoding")
