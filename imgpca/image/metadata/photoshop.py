"""Photoshop's resource blocks, which are where JPEG and PNG keep IPTC."""

import struct
from collections.abc import Iterator

PREFIX = b"Photoshop 3.0\0"
_IPTC = 0x0404
_PATHS = range(2000, 2998)


def _resources(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while data.startswith(b"8BIM", position) and position + 12 <= len(data):
        number, name_length = struct.unpack_from(">HB", data, position + 4)
        position += 6 + (name_length + 2 & ~1) + 4
        size = int.from_bytes(data[position - 4 : position])
        yield number, data[position : position + size]
        position += size + size % 2


def iptc_in(data: bytes) -> bytes:
    return b"".join(body for number, body in _resources(data) if number == _IPTC)


def has_paths(data: bytes) -> bool:
    return any(number in _PATHS for number, _ in _resources(data))


def from_iptc(iptc: bytes) -> bytes:
    return struct.pack(">4sHHI", b"8BIM", _IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)
