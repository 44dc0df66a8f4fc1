"""A checksum for each tile, so that damage to a file can be placed, and the rest trusted."""

import struct
import zlib
from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

from imgpca.codec.container.fields import Reader
from imgpca.codec.container.header import read_header
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Tiling
from imgpca.codec.methods import METHODS

_FIRST = (Tag.HEADER, Tag.TILE_CHECKS, Tag.PREVIEW)


class Streams(NamedTuple):
    """A section that ends in a stream for each tile."""

    head: bytes
    """The numbers before the table."""
    table_end: int
    lengths: list[int]
    streams: list[bytes]
    """Shorter than their `lengths` where the section is cut short."""


class Checks(NamedTuple):
    shared: int
    """The checksum of what all the tiles need."""
    metadata: int
    tiles: list[int]


def stream_sections() -> dict[int, int]:
    return {tag: count for each in METHODS for tag, count in each.layout.streams.items()}


def tiling_of(sections: Sections) -> Tiling | None:
    height, width, _ = read_header(sections[Tag.HEADER]).shape
    for layout in (each.layout for each in METHODS):
        for tag in sections.keys() & list(layout.streams)[:1]:
            if layout.tile_size:
                return Tiling(height, width, *layout.tile_size(sections))
            reader = Reader(sections[tag])
            return Tiling(height, width, *(reader.number("a tile's side", 1) for _ in range(2)))
    return None


def split_streams(tag: int, payload: bytes, count: int) -> Streams:
    reader = Reader(payload)
    for _ in range(stream_sections()[tag]):
        reader.number("a field")
    head = payload[: reader.position]
    lengths = [reader.number("a stream's length") for _ in range(count)]
    starts = accumulate(lengths, initial=reader.position)
    return Streams(head, reader.position, lengths, [payload[a:b] for a, b in pairwise(starts)])


def checks_of(sections: Sections, count: int) -> Checks:
    shared = metadata = 0
    tiles: list[int] = []
    for tag, payload in sections.items():
        if tag in stream_sections():
            split = split_streams(tag, payload, count)
            tiles += map(zlib.crc32, split.streams)
            payload = payload[: split.table_end]
        if chr(tag).isupper():
            shared = zlib.crc32(bytes([tag]) + payload, shared)
        elif tag not in _FIRST:  # The preview has a checksum of its own.
            metadata = zlib.crc32(bytes([tag]) + payload, metadata)
    return Checks(shared, metadata, tiles)


def read_checks(section: bytes) -> Checks | None:
    if len(section) % 4 or len(section) < 8:
        return None
    shared, metadata, *tiles = struct.unpack(f"<{len(section) // 4}I", section)
    return Checks(shared, metadata, tiles)


def laid_out(sections: Mapping[int, bytes]) -> Sections:
    """Put what all tiles need before them, so that half a file is about half the picture."""
    order = [*_FIRST, None, *stream_sections(), Tag.REMAINDER, Tag.PHOTOS]
    streams = sum(len(sections.get(tag, b"")) for tag in stream_sections())
    # A large alpha would fill that half by itself.
    order += [
        tag for tag in (Tag.ALPHA, Tag.CODED_ALPHA) if 8 * len(sections.get(tag, b"")) > streams > 0
    ]
    tags = sorted(sections, key=lambda tag: order.index(tag if tag in order else None))
    return Sections({tag: sections[tag] for tag in tags})


def with_checks(sections: Mapping[int, bytes]) -> Sections:
    """Lay out the sections, with the tile checks if there are several tiles."""
    ordered = laid_out(sections)
    ordered.pop(Tag.TILE_CHECKS, None)
    tiling = tiling_of(ordered)
    if tiling is None or tiling.count == 1:
        return ordered
    shared, metadata, tiles = checks_of(ordered, tiling.count)
    section = struct.pack(f"<{2 + len(tiles)}I", shared, metadata, *tiles)
    return laid_out(ordered | {Tag.TILE_CHECKS: section})
