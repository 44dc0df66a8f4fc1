"""All that a picture carries beside its samples."""

import json
import re
import struct
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from enum import Flag, auto
from typing import NamedTuple

from imgpca.image.arrays.axes import Axes
from imgpca.image.limits import MAX_BANDS
from imgpca.image.metadata import chunks, exif, ifd, photoshop

DIGEST_SIZE = 16
_LAST_RESOLUTION_UNIT = 5
BARE_SHAPE = re.compile(r'{"shape": \[[\d, ]*\](, "axes": "\w*")?(, "truncated": true)?}\0?')
STORED_FORM_TAGS = (258, 259, 262, 317, 320)
"""Bits, compression, photometric, predictor, colour map: how a TIFF stored its picture."""
GDAL_NOTES_TAG, NODATA_TAG = 42112, 42113
COLOUR_TAGS = (301, 318, 319)
_SOFTWARE_TAG = 305
_C2PA_TAG = 52545
# JPEG under four numbers, JPEG 2000 under four, JPEG XR under two, WebP, and JPEG XL under two.
_LOSSY_CODINGS = (6, 7, 33007, 34892, 33003, 33004, 33005, 34712, 22610, 34934, 50001, 50002, 52546)
GEOREFERENCING_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_TAGS_OF_EACH_SAMPLE = (*STORED_FORM_TAGS, 280, 281, 301, 340, 341, 42112, 50838, 50839)
_CHUNKS_OF_EACH_SAMPLE = (b"bKGD", b"sBIT")
# APP11, then a JUMBF box (ISO 19566-5) of either length, whose description has C2PA's type.
_CREDENTIALS = re.compile(rb"\xff\xeb..JP.{10}jumb(.{8})?.{4}jumdc2pa", re.DOTALL)
_IN_A_JPEG = {
    "HDR gain map": rb"hdrgm:|[gG]ain[mM]ap|urn:iso:std:iso:ts:21496",
    "depth map": rb"[dD]epth(?:[dD]ata|[mM]ap)|GDepth|aux:depth|aux:disparity",
    "motion photo's video": rb"ftyp(?:mp4|isom|qt  )",
    "extended XMP": rb"http://ns.adobe.com/xmp/extension/",
}


class Kind(Flag):
    """What a format may or may not have a place for."""

    NOTHING = 0
    PROFILE = auto()
    CICP = auto()
    EXIF = auto()
    XMP = auto()
    IPTC = auto()
    DPI = auto()
    COMMENT = auto()
    PNG_CHUNKS = auto()
    TIFF_TAGS = auto()
    PALETTE = auto()
    PHOTOSHOP = auto()
    JPEG_REST = auto()
    ATTRS = auto()


@dataclass(frozen=True)
class TiffLayout:
    """How a TIFF arranged its samples, so that it can be written the same way."""

    shape: tuple[int, ...]
    axes: str
    """A letter for each axis: Y rows, X columns, S a pixel's samples, any other pages."""
    photometric: int
    extra_samples: tuple[int, ...]
    description: str
    resolution: tuple[int, ...]
    """Empty, or x and y as numerator and denominator, then the unit."""
    channel: int | None = None
    """The channel axis, as in `Axes`."""

    @property
    def is_imagej(self) -> bool:
        return self.description.startswith("ImageJ=")

    @property
    def bare_description(self) -> str:
        """What tifffile needs to give the pages their shape."""
        return json.dumps({"shape": self.shape, "axes": self.axes})

    @property
    def has_own_description(self) -> bool:
        return bool(self.description) and not BARE_SHAPE.fullmatch(self.description)

    @property
    def as_axes(self) -> Axes:
        return Axes(self.shape, (self.axes.index("Y"), self.axes.index("X")), self.channel)

    def turned(self, orientation: int) -> "TiffLayout":
        if orientation <= 4:
            return self
        height, width, _ = self.as_axes.picture_shape
        stored = self.resolution
        return replace(
            self,
            shape=self.as_axes.with_size(width, height).shape,
            resolution=(*stored[2:4], *stored[:2], *stored[4:]),
        )


def is_resolution(numbers: tuple[int, ...]) -> bool:
    return len(numbers) == 5 and min(numbers) > 0 and numbers[4] <= _LAST_RESOLUTION_UNIT


class Origin(NamedTuple):
    """The file that a picture was read from."""

    size: int
    digest: bytes
    """BLAKE2b of its bytes, in 128 bits."""
    format: str = ""

    def is_same_file(self, other: "Origin") -> bool:
        return (self.size, self.digest) == (other.size, other.digest)


class JpegRest(NamedTuple):
    """All of a JPEG that is neither its picture nor metadata that other formats can hold.

    It describes the picture as that was stored, before it was turned upright.
    """

    segments: bytes
    trailer: bytes
    """What follows the picture. In `segments`, MPF's offsets count from its start."""

    @property
    def is_signed(self) -> bool:
        """Whether a segment starts a store of content credentials (C2PA)."""
        start = 0
        while start < len(self.segments):
            if _CREDENTIALS.match(self.segments, start):
                return True
            start += 2 + int.from_bytes(self.segments[start + 2 : start + 4])
        return False

    @property
    def names(self) -> list[str]:
        whole = self.segments + self.trailer
        known = [f"the {name}" for name, mark in _IN_A_JPEG.items() if re.search(mark, whole)]
        known += ["the content credentials"] * self.is_signed
        if self.trailer and not known:
            return [
                "the further pictures"
                if b"MPF\0" in self.segments
                else "the data after the picture"
            ]
        return known or ["the JPEG's own segments"]


class Item(NamedTuple):
    """One thing that metadata holds."""

    kind: Kind
    name: str
    """A warning calls it this."""
    value: Hashable
    """Equal for items that mean the same, however their files laid them out."""


@dataclass(frozen=True)
class Metadata:
    profile: bytes = b""
    """ICC."""
    exif: bytes = b""
    """EXIF, from its TIFF header on.

    Neither it nor XMP asks for a rotation: the samples are upright.
    """
    xmp: bytes = b""
    iptc: bytes = b""
    dpi: tuple[float, float] | None = None
    png_colour: bytes = b""
    """Chunks that can stand in for a profile: gAMA, cHRM, sRGB, cICP, mDCV and cLLI."""
    png_chunks: bytes = b""
    """Text, comments, and other chunks that do not depend on the pixels."""
    white: int = 0
    """The source's largest value, where that was stretched to the sample type's."""
    tiff: TiffLayout | None = None
    tiff_tags: bytes = b""
    """A TIFF without pixels: for each page, the tags that no other field holds."""
    page_order: tuple[int, ...] = ()
    """For each page of the layout, its place in the file, where the two differ."""
    format: str = ""
    """The source's, where its name did not tell."""
    origin: Origin | None = None
    shrunk_from: tuple[int, int] | None = None
    """The source's height and width, if the picture was shrunk before it was compressed."""
    jpeg_rest: JpegRest | None = None
    attrs: bytes = b""
    """A user's own facts, as JSON."""
    options: bytes = b""
    """What was asked for, so that a later run can tell when a file is out of date."""
    orientation: int = 1
    """EXIF's number for how the source stored its pixels, which are upright here."""

    @property
    def is_georeferenced(self) -> bool:
        return any(e.tag in GEOREFERENCING_TAGS for page in self.page_tags()[1][:1] for e in page)

    @property
    def is_lossy_tiff(self) -> bool:
        dialect, pages = self.page_tags()
        coding = ifd.find(pages[0], STORED_FORM_TAGS[1]) if pages else None
        return coding is not None and dialect.numbers(coding)[0] in _LOSSY_CODINGS

    @property
    def is_signed(self) -> bool:
        """Whether it has content credentials (C2PA), which hash the bytes of their file."""
        in_jpeg = self.jpeg_rest and self.jpeg_rest.is_signed
        in_tiff = any(ifd.find(page, _C2PA_TAG) for page in self.page_tags()[1])
        return bool(in_jpeg or in_tiff or b"dcterms:provenance" in self.xmp)

    @property
    def is_scientific(self) -> bool:
        is_micrograph = self.tiff and (self.tiff.is_imagej or "<OME" in self.tiff.description)
        return bool(is_micrograph or self.is_georeferenced)

    def contents(self) -> list[Item]:
        """List each thing that an output should hold."""
        described = self.tiff.description if self.tiff and self.tiff.has_own_description else ""
        plain = [
            Item(Kind.PROFILE, "the ICC profile", self.profile),
            *(Item(Kind.EXIF, "the EXIF", entry) for entry in exif.values_in(self.exif)),
            Item(Kind.XMP, "the XMP", self.xmp),
            Item(Kind.IPTC, "the IPTC", self.iptc),
            Item(Kind.DPI, "the DPI", self.dpi and struct.pack("2f", *self.dpi)),
            Item(Kind.ATTRS, "the attrs, which `info` shows", self.attrs),
            Item(Kind.TIFF_TAGS, "the TIFF description", described),
        ]
        present = [item for item in plain if item.value]
        if rest := self.jpeg_rest:
            present += [Item(Kind.JPEG_REST, name, rest) for name in rest.names]
        return [*present, *self._colour_contents(), *self._chunk_contents(), *self._tag_contents()]

    def names_without(self, other: "Metadata") -> str:
        """Name what this holds, and `other` lacks or has with another value."""
        kept = set(other.contents())
        return ", ".join(dict.fromkeys(item.name for item in self.contents() if item not in kept))

    def _colour_contents(self) -> Iterator[Item]:
        names = {
            b"cICP": (Kind.CICP, "the cICP colour space (HDR or wide gamut)"),
            b"gAMA": (Kind.PNG_CHUNKS, "the gamma"),
            b"cHRM": (Kind.PNG_CHUNKS, "the chromaticities"),
        }
        found = dict(chunk for chunk in chunks.split(self.png_colour) if not chunk.means_srgb)
        stated = dict(chunks.split(self.png_colour))
        overrules_older_chunks = self.profile or stated.keys() & {b"cICP", b"sRGB"}
        if stated.get(b"cICP", b"")[3:] == b"\0":
            yield Item(Kind.PNG_CHUNKS, "that its range is narrow, so it will look washed out", 0)
        for name, body in found.items():
            if not (overrules_older_chunks and name in (b"gAMA", b"cHRM")):
                yield Item(*names.get(name, (Kind.PNG_CHUNKS, "the HDR light levels")), body)

    def _chunk_contents(self) -> Iterator[Item]:
        for chunk in chunks.split(self.png_chunks):
            keyword = chunk.keyword
            if keyword == chunks.COMMENT:
                yield Item(
                    Kind.COMMENT, "the comment", chunk.body if chunk.is_packed else chunk.text
                )
            elif keyword == photoshop.KEYWORD:
                yield Item(Kind.PHOTOSHOP, photoshop.NOTES, chunk.body)
            elif chunk.name in chunks.TEXTS:
                yield Item(Kind.PNG_CHUNKS, f"the text {keyword.decode('latin-1')!r}", chunk)
            else:
                yield Item(Kind.PNG_CHUNKS, f"the PNG chunk {chunk.name.decode('latin-1')}", chunk)

    def _tag_contents(self) -> Iterator[Item]:
        is_imagej = self.tiff and self.tiff.is_imagej
        for number, page in enumerate(self.page_tags()[1]):
            for entry in page:
                if entry.tag in GEOREFERENCING_TAGS:
                    name = "the georeferencing (its place on the map)"
                elif entry.tag == STORED_FORM_TAGS[-1] and is_imagej:
                    name = "ImageJ's colour table"
                elif entry.tag in (*STORED_FORM_TAGS, _SOFTWARE_TAG):
                    continue
                else:
                    from tifffile import TIFF

                    name = f"the TIFF tag {TIFF.TAGS.get(entry.tag, str(entry.tag))}"
                yield from (Item(Kind.TIFF_TAGS, name, (number, v)) for v in ifd.values([entry]))

    def page_tags(self) -> tuple[ifd.Dialect, list[list[ifd.Entry]]]:
        if not self.tiff_tags:
            return ifd.Dialect(), []
        reader = ifd.Reader(self.tiff_tags)
        return reader.dialect, reader.chain(MAX_BANDS)

    def with_nodata_tag(self, nodata: float | None) -> "Metadata":
        """Set GDAL's tag for the value that means missing to this, or take the tag out."""
        dialect, pages = self.page_tags()
        first = [entry for page in pages[:1] for entry in page if entry.tag != NODATA_TAG]
        if nodata is not None:
            first.append(ifd.text_entry(NODATA_TAG, str(nodata)))
        pages = [first, *pages[1:]]
        return replace(self, tiff_tags=ifd.new_file(dialect, pages) if any(pages) else b"")

    def for_gray(self) -> "Metadata":
        """Drop what describes the colours or the bands."""
        dialect, pages = self.page_tags()
        tags = [e for page in pages[:1] for e in page if e.tag not in _TAGS_OF_EACH_SAMPLE]
        kept = (c for c in chunks.split(self.png_chunks) if c.name not in _CHUNKS_OF_EACH_SAMPLE)
        return replace(
            self,
            profile=b"",
            png_colour=b"",
            png_chunks=chunks.join(kept),
            tiff=None,
            tiff_tags=ifd.new_file(dialect, [tags]) if tags else b"",
            page_order=(),
            jpeg_rest=None,
        )


NO_METADATA = Metadata()
