"""PNG's chunks. Colour and text from every format are kept in this form."""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

COMMENT = b"Comment"
TEXTS = (b"tEXt", b"zTXt", b"iTXt")
COLOUR = (b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI")
_LONGEST_TEXT = 1 << 26
_SRGB_CICP = bytes([1, 13, 0, 1])
_SRGB_LIKE = {
    b"gAMA": (45455,),
    b"cHRM": (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000),
}


class Chunk(NamedTuple):
    name: bytes
    body: bytes

    @property
    def keyword(self) -> bytes:
        return self.body.partition(b"\0")[0] if self.name in TEXTS else b""

    @property
    def is_packed(self) -> bool:
        """Whether it is a text chunk whose text is deflated."""
        flag = self.body.partition(b"\0")[2][:1]
        return self.name == b"zTXt" or (self.name == b"iTXt" and flag == b"\1")

    @property
    def text(self) -> bytes:
        """Unpack a text chunk's text. Raises `zlib.error` if it is damaged."""
        rest = self.body.partition(b"\0")[2]
        if self.name == b"iTXt":
            rest = rest[2:].split(b"\0", 2)[-1]
        elif self.name == b"zTXt":
            rest = rest[1:]
        return zlib.decompressobj().decompress(rest, _LONGEST_TEXT) if self.is_packed else rest

    @property
    def hex_bytes(self) -> bytes:
        """What a "Raw profile type" text holds: a name, a length, then hexadecimal digits."""
        found = re.match(rb"\s*[^\n]*\n\s*(\d+)((?:\s*[0-9a-fA-F]{2})*+)", self.text)
        return bytes.fromhex(found[2].decode())[: int(found[1])] if found else b""

    @property
    def means_srgb(self) -> bool:
        """Whether it says only what a viewer assumes anyway."""
        if usual := _SRGB_LIKE.get(self.name):
            return len(self.body) == 4 * len(usual) and all(
                abs(value - wanted) <= 10
                for (value,), wanted in zip(struct.iter_unpack(">I", self.body), usual, strict=True)
            )
        return self.name == b"sRGB" or self == (b"cICP", _SRGB_CICP)


def split(data: bytes, position: int = 0) -> Iterator[Chunk]:
    while position + 12 <= len(data):
        length, name = struct.unpack_from(">I4s", data, position)
        yield Chunk(name, data[position + 8 : position + 8 + length])
        position += length + 12
        if name == b"IEND":
            return


def join(chunks: Iterable[Chunk]) -> bytes:
    return b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks
    )


def utf8_chunk(keyword: bytes, text: bytes) -> Chunk:
    return Chunk(b"iTXt", keyword + bytes(5) + text)


def hex_chunk(kind: bytes, data: bytes) -> Chunk:
    """Make a chunk of raw data, in the form that ImageMagick and ExifTool read."""
    text = b"\n%s\n%8d\n%s\n" % (kind, len(data), data.hex("\n", -36).encode())
    return Chunk(b"zTXt", b"Raw profile type " + kind + b"\0\0" + zlib.compress(text))


def from_comments(comments: Iterable[bytes]) -> bytes:
    texts = (comment.replace(b"\0", b"") for comment in comments)
    return join(comment_chunk(text) for text in texts if text)


def comment_chunk(text: bytes) -> Chunk:
    """Make a comment's chunk, and keep its bytes.

    PNG must be told their encoding, which other formats do not state.
    """
    is_utf8 = text.decode(errors="ignore").encode() == text
    if is_utf8 and not text.isascii():
        return utf8_chunk(COMMENT, text)
    return Chunk(b"tEXt", COMMENT + b"\0" + text)


def comments_in(data: bytes) -> list[bytes]:
    return [chunk.text for chunk in split(data) if chunk.keyword == COMMENT]


def from_cicp(primaries: int, transfer: int) -> bytes:
    """Make a cICP chunk, or nothing if the numbers (ITU-T H.273) are unspecified or those of
    sRGB.
    """
    if primaries in (1, 2) and transfer in (2, 13):
        return b""
    return join([Chunk(b"cICP", bytes([primaries, transfer, 0, 1]))])


def cicp_in(data: bytes) -> tuple[int, int] | None:
    found = (body for name, body in split(data) if name == b"cICP" and len(body) == 4)
    return next(((body[0], body[1]) for body in found), None)
