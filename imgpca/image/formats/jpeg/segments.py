"""A JPEG's marked segments, and its index of further pictures (MPF, CIPA DC-007)."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from imgpca.image.metadata import exif, ifd

SCAN, END, COMMENT = 0xDA, 0xD9, 0xFE
LONGEST = 65533
JFIF, XMP, PROFILE, MPF = b"JFIF\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0", b"MPF\0"
ADOBE = b"Adobe\0"
CODING = {*range(0xC0, 0xE0)} - {0xC8}
LOSSLESS_FRAMES = {0xC3, 0xCB}
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_IMAGE_LIST, _VIEW = 0xB002, 2


class Segment(NamedTuple):
    marker: int
    body: bytes
    start: int = 0
    end: int = 0
    """A scan's includes its coded pixels."""

    def to_bytes(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, len(self.body) + 2) + self.body


def split(data: bytes, position: int = 2) -> Iterator[Segment]:
    found = _MARKER.search(data, position)
    while found:
        marker, start = found[0][1], found.start()
        if marker == END:
            yield Segment(END, b"", start, found.end())
            return
        end = found.end() + max(int.from_bytes(data[start + 2 : start + 4]), 2)
        body = data[start + 4 : end]
        found = _MARKER.search(data, end)
        if marker == SCAN:
            end = found.start() if found else len(data)
        yield Segment(marker, body, start, end)


def _listed(index: Segment) -> tuple[struct.Struct, range]:
    """Return the layout of each picture's kind, length and offset, and their places in the body."""
    with suppress(ValueError):
        dialect, tags = exif.parse(index.body[len(MPF) :])
        if (listed := ifd.find(tags, _IMAGE_LIST)) and len(listed.data) >= 16:
            [start] = dialect.layouts[2].unpack_from(index.body, len(MPF) + listed.position + 8)
            start += len(MPF)
            return struct.Struct(dialect.order + "3I"), range(
                start, start + len(listed.data) - 15, 16
            )
    return struct.Struct("3I"), range(0)


def count_views(index: Segment) -> int:
    """Count the views of a stereo pair or the like. The first picture counts."""
    layout, places = _listed(index)
    return 1 + sum(layout.unpack_from(index.body, at)[0] >> 16 & 0xFF == _VIEW for at in places[1:])


def moved(index: Segment, first_length: int, shift: int) -> Segment:
    """Set the first picture's length, and put the later pictures so much further on."""
    body = bytearray(index.body)
    layout, places = _listed(index)
    for at in places:
        kind, length, offset = layout.unpack_from(body, at)
        new = (first_length, offset) if at == places[0] else (length, (offset + shift) % 2**32)
        layout.pack_into(body, at, kind, *new)
    return index._replace(body=bytes(body))


def is_index(segment: Segment) -> bool:
    return segment.marker == 0xE2 and segment.body.startswith(MPF)


def origin_of(index: Segment) -> int:
    """Find where in the file its offsets count from."""
    return index.start + 4 + len(MPF)
