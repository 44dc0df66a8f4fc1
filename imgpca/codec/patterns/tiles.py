"""An image as tiles of pages, each tile a stream of its own, and the section that holds them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from imgpca.codec.container.fields import Reader, damaged, numbers, stream_table
from imgpca.codec.container.sections import Tag
from imgpca.codec.container.tiling import Area, Tiling, even_tiling, inside, overlap, size_of
from imgpca.codec.entropy import arithmetic
from imgpca.codec.jit.kernel import Array
from imgpca.codec.patterns import page
from imgpca.codec.patterns.context_model import code_page, new_memory
from imgpca.codec.request import Damage
from imgpca.support.threads import limit_threads, parallel_map, thread_count

_LARGEST_SIDE = 2048  # A glyph is learnt anew in each tile, so they are large.
_TABLE_BITS = (10, 20)
_DEEPEST = 25
_MOST_THREADS = 3  # Each needs up to 80 MB.


class _Form(NamedTuple):
    channels: int
    """A page has so many."""
    depth: int
    table_bits: int

    def code(self, coder: arithmetic.Coder, pages: Iterator[Array]) -> Iterator[tuple[Array, int]]:
        """Code the pages in turn, and yield each with how many of its rows were coded."""
        memory = new_memory(self.table_bits)
        previous = None
        for pixels in pages:
            outcomes = np.zeros(pixels.shape[1], np.uint8)
            behind = pixels if previous is None else previous
            current = page.Page(
                pixels, behind, outcomes, previous is None, self.channels, self.depth
            )
            yield pixels, code_page(coder, memory, current)
            previous = pixels

    def pages_of(self, tile: Array) -> Iterator[Array]:
        return (
            tile[:, :, start : start + self.channels]
            for start in range(0, tile.shape[2], self.channels)
        )


def encode(levels: Array, channels: int, ceiling: float = np.inf) -> bytes | None:
    """Code the levels as pages of so many `channels`, or return None if that would pass
    `ceiling` bytes.
    """
    height, width, _ = levels.shape
    tiling = even_tiling(height, width, _LARGEST_SIDE)
    depth = max(int(levels.max()).bit_length(), 1)
    channels = channels if channels * depth <= 64 else 1
    pixels = tiling.tile_height * tiling.tile_width * levels.shape[2] // channels
    form = _Form(channels, depth, int(np.clip(pixels.bit_length() + 1, *_TABLE_BITS)))

    def encode_tile(area: Area) -> bytes | None:
        tile = levels[area]
        coder = arithmetic.new_writer(int(min(ceiling, tile.size * (depth + 8) // 4 + 1024)))
        for _ in form.code(coder, (page.pack(part, depth) for part in form.pages_of(tile))):
            if coder.state.position > coder.state.end:
                return None
        return arithmetic.finish(coder)

    with limit_threads(min(thread_count(), _MOST_THREADS)):
        streams = [
            stream for stream in parallel_map(encode_tile, tiling.areas, "Encoding") if stream
        ]
    if len(streams) < tiling.count:
        return None
    return numbers(tiling.tile_height, tiling.tile_width, *form) + stream_table(streams)


def decode(
    section: bytes,
    shape: tuple[int, int, int],
    area: Area,
    deliver: Callable[[Area, Array], None],
    damage: Damage | None = None,
) -> None:
    """Deliver the levels of `area`, a tile's share at a time."""
    height, width, channels = shape
    reader = Reader(section)
    sides = (reader.number("a tile's side", 1, _LARGEST_SIDE) for _ in range(2))
    tiling = Tiling(height, width, *sides)
    form = _Form(
        reader.number("a page's channels", 1, 4),
        reader.number("a channel's bits", 1, _DEEPEST),
        reader.number("the table's bits", *_TABLE_BITS),
    )
    if channels % form.channels or form.channels * form.depth > 64:
        raise damaged("the pages do not fit the image")
    streams = reader.stream_table(tiling.count)
    damage = damage or Damage()

    def decode_tile(index: int) -> None:
        tile = tiling.area_of(index)
        piece = overlap(tile, area)
        is_cut = index in damage.tiles_in(Tag.PATTERNS)
        # A later row never changes an earlier one, unless a later page looks back at it.
        rows, columns = size_of(tile)
        if channels == form.channels:
            rows = piece[0].stop - tile[0].start
        levels = np.zeros((rows, columns, channels), np.min_scalar_type((1 << form.depth) - 1))
        blanks = (page.blank(rows, columns) for _ in range(channels // form.channels))
        pages = form.code(arithmetic.new_reader(streams[index], is_cut), blanks)
        for number, ((pixels, done), part) in enumerate(
            zip(pages, form.pages_of(levels), strict=True)
        ):
            page.unpack(pixels, form.depth, part)
            if done < rows:
                part[done:] = 0
                rest = (slice(tile[0].start + done, tile[0].stop), tile[1])
                damage.wrong.append(rest if channels == form.channels else tile)
                if number == 0:
                    damage.blank.append(rest)
                break
        deliver(piece, levels[inside(piece, tile)])

    with limit_threads(min(thread_count(), _MOST_THREADS)):
        parallel_map(decode_tile, tiling.touching(area), "Decoding")
