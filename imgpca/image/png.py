"""PNG at every depth. Pillow would cut 16-bit colour to 8 bits, so libpng codes the pixels."""

import re
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from imgpca.image.picture import Picture

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
_AFTER_HEADER = len(SIGNATURE) + 25


def _chunks(data: bytes, position: int) -> Iterator[tuple[bytes, memoryview]]:
    while position + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        yield name, memoryview(data)[position + 8 : position + 8 + length]
        position += length + 12


def _chunk(name: bytes, payload: bytes) -> bytes:
    checksum = zlib.crc32(name + payload)
    return struct.pack(">I", len(payload)) + name + payload + struct.pack(">I", checksum)


def colour_chunks(data: bytes, position: int = len(SIGNATURE)) -> bytes:
    found = _chunks(data, position)
    return b"".join(_chunk(name, bytes(body)) for name, body in found if name in _COLOUR_CHUNKS)


def find_exif(data: bytes, as_text: str) -> bytes:
    """Pillow misses a chunk that follows the pixels, and trips on junk after the older hex form."""
    for name, body in _chunks(data, len(SIGNATURE)):
        if name == b"eXIf":
            return bytes(body)
    if found := re.match(r"\s*\w+\s+(\d+)((?:\s*[0-9a-fA-F]{2})*)", as_text):
        return bytes.fromhex(found[2])[: int(found[1])]
    return b""


def holds(picture: Picture) -> bool:
    return picture.samples.dtype in (np.uint8, np.uint16) and not picture.is_bands


def encode_png(picture: Picture) -> bytes:
    import imagecodecs

    pixels = np.ascontiguousarray(picture.array())
    data = bytes(imagecodecs.png_encode(pixels, level=2))  # Photos gain little from more.
    metadata = picture.metadata
    extra = colour_chunks(metadata.png_colour, 0)
    if metadata.profile:
        extra += _chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.profile))
    if metadata.exif:
        extra += _chunk(b"eXIf", metadata.exif)
    return data[:_AFTER_HEADER] + extra + data[_AFTER_HEADER:]
