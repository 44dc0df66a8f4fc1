"""The tagged sections of a `.pca` file, and how a method declares its own."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

from imgpca.codec.container.fields import chunk, damaged

MAGIC = b"\x89PCA"
VERSION = 3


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
    JPEG_REST = ord("j")
    OPTIONS = ord("q")
    ATTRS = ord("a")
    GRAIN = ord("x")
    ORIENTATION = ord("u")


class Sections(dict[int, bytes]):
    version = VERSION
    """The version of the file that they came from."""

    def __missing__(self, tag: int) -> bytes:
        raise damaged(f"section {chr(tag)!r} is missing")


class Layout(NamedTuple):
    """What a file needs to know of one method's sections."""

    versions: Mapping[int, int]
    """For each section, the first format version that has it."""
    streams: Mapping[int, int] = {}
    """These sections end in a stream for each tile.

    Each is given with how many numbers come before.
    """
    tile_size: Callable[[Sections], tuple[int, int]] | None = None
    """By default, it is the first two of those numbers."""
    holds_alpha: bool = False
    """Whether an empty alpha section means that it has coded alpha, as a last channel."""
    may_be_part: bool = True


def joined(sections: Mapping[int, bytes]) -> bytes:
    return b"".join(bytes([tag]) + chunk(payload) for tag, payload in sections.items())
