"""The outside of a `.pca` file: magic number, version, tagged sections and a checksum."""

import zlib
from collections.abc import Mapping
from enum import IntEnum

from imgpca.codec.container.fields import Reader, chunk, damaged
from imgpca.errors import UnreadableFileError, UnsupportedFileError

MAGIC = b"\x89PCA"
VERSION = 3
CHECKSUM_SIZE = 4


class Tag(IntEnum):
    """A reader may skip an unknown lower-case section, but no other."""

    HEADER = ord("H")
    GRID = ord("G")
    ALPHA = ord("A")
    FACTORS = ord("K")
    CHANNELS = ord("C")
    REGION_STEPS = ord("S")
    TILES = ord("T")
    RESIDUAL = ord("R")
    PALETTE = ord("P")
    APPEARANCE = ord("E")
    MASKING = ord("Q")
    PATTERNS = ord("N")
    PATCH = ord("J")
    AXES = ord("Y")
    GAPS = ord("X")
    WIDE_GRID = ord("W")
    BAND_GRIDS = ord("B")
    RANKS = ord("V")
    BAND_BOUNDS = ord("U")
    REMAINDER = ord("Z")
    PREDICTION = ord("L")
    ROWS = ord("D")
    CODED_ALPHA = ord("O")
    PHOTOS = ord("M")
    BOUND = ord("b")
    PROFILE = ord("p")
    EXIF = ord("e")
    TIFF_LAYOUT = ord("t")
    PNG_COLOUR = ord("c")
    XMP = ord("m")
    IPTC = ord("i")
    DPI = ord("d")
    PNG_CHUNKS = ord("n")
    WHITE = ord("w")
    TIFF_TAGS = ord("g")
    PAGE_ORDER = ord("o")
    SOURCE_FORMAT = ord("f")
    ORIGIN = ord("s")
    SHRUNK_FROM = ord("r")
    TILE_CHECKS = ord("k")
    PREVIEW = ord("v")


_TAGS = frozenset(Tag)


def _first_version(tag: int) -> int:
    """The earliest whose readers give the right picture from a file with this section."""
    return 1 if tag in b"HGAKCSTR" or chr(tag).islower() else 3 if tag in b"LDOM" else 2


class Sections(dict[int, bytes]):
    version = VERSION
    """Of the file that they came from."""

    def __missing__(self, tag: int) -> bytes:
        raise damaged(f"section {chr(tag)!r} is missing")


def joined(sections: Mapping[int, bytes]) -> bytes:
    return b"".join(bytes([tag]) + chunk(payload) for tag, payload in sections.items())


def pack(sections: Mapping[int, bytes]) -> bytes:
    body = MAGIC + bytes([max(map(_first_version, sections), default=1)]) + joined(sections)
    return body + zlib.crc32(body).to_bytes(CHECKSUM_SIZE, "little")


def unpack(data: bytes) -> Sections:
    if not data.startswith(MAGIC):
        raise UnreadableFileError("not a .pca file")
    body = data[:-CHECKSUM_SIZE]
    checksum = data[-CHECKSUM_SIZE:]
    if len(body) <= len(MAGIC) or zlib.crc32(body) != int.from_bytes(checksum, "little"):
        raise damaged(
            "the checksum is wrong, so it was cut short or altered; decompress --salvage"
            " (salvage=True) gives what is left"
        )
    reader = Reader(body)
    version = reader.take(len(MAGIC) + 1)[-1]
    if not 1 <= version <= VERSION:
        raise UnsupportedFileError(f"the file is format version {version}; upgrade imgpca")
    return read_sections(reader, version)


def read_sections(reader: Reader, version: int = VERSION) -> Sections:
    sections = Sections()
    sections.version = version
    while not reader.at_end:
        tag = reader.take(1)
        payload = reader.chunk()
        if tag[0] in sections:
            raise damaged(f"section {chr(tag[0])!r} appears twice")
        if tag[0] in _TAGS and _first_version(tag[0]) <= version:
            sections[tag[0]] = payload
        elif not tag.islower():
            raise UnsupportedFileError(f"the file needs section {chr(tag[0])!r}; upgrade imgpca")
    return sections
