"""Photoshop's resource blocks, which are where JPEG and PNG keep IPTC and a few other notes."""

import struct
from collections.abc import Iterator

from imgpca.image.metadata import chunks

PREFIX = b"Photoshop 3.0\0"
NOTES = "Photoshop's notes and settings"
KEYWORD = b"Raw profile type 8bim"
"""The keyword of the PNG chunk in which those notes are carried."""
_IPTC = 0x0404
_THUMBNAILS = (0x0409, 0x040C)
_PATHS = range(2000, 2998)


def _resources(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each resource's number, its body, and the whole of it.

    What follows the last has number 0.
    """
    position = 0
    while data.startswith(b"8BIM", position) and position + 12 <= len(data):
        number, name_length = struct.unpack_from(">HB", data, position + 4)
        start = position + 6 + (name_length + 2 & ~1) + 4
        size = int.from_bytes(data[start - 4 : start])
        body = data[start : start + size]
        yield number, body, data[position:start] + body + bytes(len(body) % 2)
        position = start + size + size % 2
    if data[position:].strip(b"\0"):
        yield 0, b"", data[position:]


def resource(number: int, body: bytes) -> bytes:
    return struct.pack(">4sHHI", b"8BIM", number, 0, len(body)) + body + bytes(len(body) % 2)


def iptc_in(data: bytes) -> bytes:
    return b"".join(body for number, body, _ in _resources(data) if number == _IPTC)


def has_paths(data: bytes) -> bool:
    return any(number in _PATHS for number, *_ in _resources(data))


def from_iptc(iptc: bytes) -> bytes:
    return resource(_IPTC, iptc) if iptc else b""


def notes_chunk(data: bytes) -> bytes:
    """Pack all the resources but the IPTC and the thumbnails into a PNG chunk."""
    passed = (_IPTC, *_THUMBNAILS)
    notes = b"".join(whole for number, _, whole in _resources(data) if number not in passed)
    return chunks.join([chunks.hex_chunk(b"8bim", notes)]) if notes else b""


def notes_in(png_chunks: bytes) -> bytes:
    """Return the resources that `notes_chunk` was made from."""
    return b"".join(c.hex_bytes for c in chunks.split(png_chunks) if c.keyword == KEYWORD)
