"""Photoshop's resource blocks, which are where JPEG and PNG keep IPTC and a few other notes."""

import struct
from collections.abc import Iterator

from imgpca.image.metadata import chunks

PREFIX = b"Photoshop 3.0\0"
NOTES = "Photoshop's copyright flag, URL or caption"
KEYWORD = b"Raw profile type 8bim"
"""Of the PNG chunk in which those notes are carried."""
_IPTC = 0x0404
_NOTES = (0x03F0, 0x040A, 0x040B)  # The caption, the copyright flag and the URL.
_PATHS = range(2000, 2998)


def _resources(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while data.startswith(b"8BIM", position) and position + 12 <= len(data):
        number, name_length = struct.unpack_from(">HB", data, position + 4)
        position += 6 + (name_length + 2 & ~1) + 4
        size = int.from_bytes(data[position - 4 : position])
        yield number, data[position : position + size]
        position += size + size % 2


def resource(number: int, body: bytes) -> bytes:
    return struct.pack(">4sHHI", b"8BIM", number, 0, len(body)) + body + bytes(len(body) % 2)


def iptc_in(data: bytes) -> bytes:
    return b"".join(body for number, body in _resources(data) if number == _IPTC)


def has_paths(data: bytes) -> bool:
    return any(number in _PATHS for number, _ in _resources(data))


def from_iptc(iptc: bytes) -> bytes:
    return resource(_IPTC, iptc) if iptc else b""


def notes_chunk(data: bytes) -> bytes:
    """What a person has entered beside IPTC, as a PNG chunk. The rest is the editor's settings."""
    notes = b"".join(
        resource(number, body)
        for number, body in _resources(data)
        if number in _NOTES and body.strip(b"\0")
    )
    return chunks.join([chunks.hex_chunk(b"8bim", notes)]) if notes else b""


def notes_in(png_chunks: bytes) -> bytes:
    """The resources that `notes_chunk` was made from."""
    return b"".join(c.hex_bytes for c in chunks.split(png_chunks) if c.keyword == KEYWORD)
