"""What can still be read of a file whose checksum is wrong, and how far it can be trusted."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field

from imgpca.codec.container.fields import Reader, damaged, stream_table
from imgpca.codec.container.sections import MAGIC, Sections, Tag
from imgpca.codec.file.framing import CHECKSUM_SIZE, first_versions
from imgpca.codec.file.tile_checks import (
    checks_of,
    read_checks,
    split_streams,
    stream_sections,
    tiling_of,
)
from imgpca.errors import DamagedFileError, UnreadableFileError

_ONES = 0xFFFFFFFF
_STRIDE = 4096


@dataclass
class Remains:
    sections: Sections
    """Each is well framed. In those with streams, one that fails its check is empty."""
    cut: dict[int, set[int]] = field(default_factory=dict)
    """For each section, the tiles whose streams are not whole."""
    is_cut_short: bool = False
    has_checks: bool = False
    is_shared_sound: bool = False
    is_metadata_sound: bool = False

    @property
    def is_sound(self) -> bool:
        return self.is_shared_sound and self.is_metadata_sound and not any(self.cut.values())


def remains_of(data: bytes) -> Remains:
    sections, stated = _sections_in(data)
    short = {tag for tag in sections if len(sections[tag]) < stated[tag]}
    remains = Remains(sections, is_cut_short=bool(short))
    for tag in short - {*stream_sections(), Tag.FACTORS}:
        del sections[tag]
    if Tag.FACTORS in sections:
        remains.cut[Tag.FACTORS] = {0}
    with suppress(
        UnreadableFileError
    ):  # Then there are no tiles to sort, and decoding will say so.
        _sort_streams(remains, stated)
    return remains


def _sections_in(data: bytes) -> tuple[Sections, dict[int, int]]:
    """Find the sections of a damaged file, each with the length that it states."""
    sections = Sections()
    stated = {}
    known = first_versions()
    reader = Reader(data)
    with suppress(DamagedFileError):
        reader.take(len(MAGIC) + 1)
        while len(data) - reader.position > CHECKSUM_SIZE:
            [tag] = reader.take(1)
            length = reader.number("a length")
            payload = reader.take(min(length, len(data) - reader.position))
            if tag in known and tag not in sections:
                sections[tag] = payload
                stated[tag] = length
    return sections, stated


def _sort_streams(remains: Remains, stated: dict[int, int]) -> None:
    sections = remains.sections
    if (tiling := tiling_of(sections)) is None:
        return
    tables = {}
    for tag in [tag for tag in sections if tag in stream_sections()]:
        try:
            tables[tag] = split = split_streams(tag, sections[tag], tiling.count)
            if split.table_end + sum(split.lengths) != stated[tag]:
                raise damaged("the streams do not fit their section")
        except DamagedFileError:
            tables.pop(tag, None)
            del sections[tag]
    recorded = read_checks(sections.get(Tag.TILE_CHECKS, b""))
    found = checks_of(sections, tiling.count)
    matches = [
        a == b for a, b in zip(found.tiles, recorded.tiles if recorded else (), strict=False)
    ]
    if recorded:
        remains.is_shared_sound = found.shared == recorded.shared
        remains.is_metadata_sound = found.metadata == recorded.metadata
        # If nothing agrees with the checks, it is they that are damaged.
        remains.has_checks = remains.is_shared_sound or any(matches)
    verdicts = iter(matches if remains.has_checks else ())
    for tag, split in tables.items():
        remains.cut[tag] = set()
        is_right = True
        for index, length in enumerate(split.lengths):
            is_in_place, is_right = is_right, next(verdicts, True)
            is_short = len(split.streams[index]) < length
            if is_short or not is_right:
                remains.cut[tag].add(index)
                if not (is_short and is_in_place):  # What there is of a short one may be right.
                    split.streams[index] = b""
        sections[tag] = split.head + stream_table(split.streams)


def with_bit_mended(data: bytes) -> bytes | None:
    """Flip the one bit that makes the file's checksum right, if there is such a bit.

    A CRC is linear: a wrong bit leaves a difference that depends only on how many bytes follow it.
    That count is found in baby steps from the difference, and giant steps from the bit.
    """

    def after_zeros(state: int, count: int) -> int:
        return zlib.crc32(bytes(count), state ^ _ONES) ^ _ONES

    body = bytearray(data[:-CHECKSUM_SIZE])
    difference = zlib.crc32(body) ^ int.from_bytes(data[-CHECKSUM_SIZE:], "little")
    if difference.bit_count() > 1:
        nearby = {after_zeros(difference, count): count for count in range(_STRIDE)}
        places = []
        for bit in (1 << place for place in range(8)):
            state = bit
            for steps in range(_STRIDE, len(body) + _STRIDE, _STRIDE):
                state = after_zeros(state, _STRIDE)
                if state in nearby and steps - nearby[state] <= len(body):
                    places.append((nearby[state] - steps, bit))
        if len(places) != 1:
            return None
        [(place, bit)] = places
        body[place] ^= bit
    return bytes(body) + zlib.crc32(body).to_bytes(CHECKSUM_SIZE, "little")
