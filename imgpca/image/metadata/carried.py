"""All that a picture carries beside its samples."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag, auto

from imgpca.image.arrays.axes import Axes
from imgpca.image.limits import MAX_BANDS
from imgpca.image.metadata import chunks, ifd

_LAST_RESOLUTION_UNIT = 5
BARE_SHAPE = re.compile(r'{"shape": \[[\d, ]*\](, "axes": "\w*")?(, "truncated": true)?}\0?')
STORED_FORM_TAGS = (258, 262, 320)
"""BitsPerSample, Photometric and ColorMap: how a TIFF stored the picture that is now as seen."""
_IMPERSONAL_TAGS = (*STORED_FORM_TAGS, 301, 318, 319, 42113)  # Also colour, and nodata.
_SOFTWARE_TAG = 305
_TAGS_OF_EACH_SAMPLE = (*STORED_FORM_TAGS, 280, 281, 301, 340, 341, 42112, 50838, 50839)
_IMPERSONAL_CHUNKS = (b"bKGD", b"sBIT", b"pHYs", b"sCAL", b"oFFs")
_CHUNKS_OF_EACH_SAMPLE = (b"bKGD", b"sBIT")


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
        return Axes(self.shape, (self.axes.index("Y"), self.axes.index("X")))


def is_resolution(numbers: tuple[int, ...]) -> bool:
    return len(numbers) == 5 and min(numbers) > 0 and numbers[4] <= _LAST_RESOLUTION_UNIT


@dataclass(frozen=True)
class Metadata:
    profile: bytes = b""
    """ICC."""
    exif: bytes = b""
    """From its TIFF header on. Neither it nor XMP asks for a rotation: the samples are upright."""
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

    def contents(self) -> list[tuple[Kind, str]]:
        """Each thing that an output should hold, and its name in a warning."""
        plain = [
            (self.profile, Kind.PROFILE, "the ICC profile"),
            (self.exif, Kind.EXIF, "the EXIF"),
            (self.xmp, Kind.XMP, "the XMP"),
            (self.iptc, Kind.IPTC, "the IPTC"),
            (self.dpi, Kind.DPI, "the DPI"),
            (self.tiff and self.tiff.has_own_description, Kind.TIFF_TAGS, "the TIFF description"),
        ]
        found = [(kind, name) for value, kind, name in plain if value]
        found += self._colour_contents()
        for chunk in chunks.split(self.png_chunks):
            if chunk.keyword == chunks.COMMENT:
                found.append((Kind.COMMENT, "the comment"))
            elif chunk.name in chunks.TEXTS:
                found.append((Kind.PNG_CHUNKS, f"the text {chunk.keyword.decode('latin-1')!r}"))
            else:
                found.append((Kind.PNG_CHUNKS, f"the PNG chunk {chunk.name.decode('latin-1')}"))
        tags = {entry.tag for page in self.page_tags()[1] for entry in page}
        if named := sorted(tags - {*STORED_FORM_TAGS, _SOFTWARE_TAG}):
            from tifffile import TIFF

            found += [
                (Kind.TIFF_TAGS, f"the TIFF tag {TIFF.TAGS.get(tag, str(tag))}") for tag in named
            ]
        if STORED_FORM_TAGS[2] in tags and self.tiff and self.tiff.is_imagej:
            found.append((Kind.TIFF_TAGS, "ImageJ's colour table"))
        return list(dict.fromkeys(found))

    def names_without(self, other: "Metadata") -> str:
        """What it holds and `other` does not."""
        kept = other.contents()
        return ", ".join(name for kind, name in self.contents() if (kind, name) not in kept)

    def _colour_contents(self) -> list[tuple[Kind, str]]:
        names = {
            b"cICP": (Kind.CICP, "the cICP colour space (HDR or wide gamut)"),
            b"gAMA": (Kind.PNG_CHUNKS, "the gamma"),
            b"cHRM": (Kind.PNG_CHUNKS, "the chromaticities"),
        }
        found = [chunk.name for chunk in chunks.split(self.png_colour) if not chunk.means_srgb]
        if self.profile or b"cICP" in found:  # These overrule the older chunks.
            found = [name for name in found if name not in (b"gAMA", b"cHRM")]
        return [names.get(name, (Kind.PNG_CHUNKS, "the HDR light levels")) for name in found]

    def page_tags(self) -> tuple[ifd.Dialect, list[list[ifd.Entry]]]:
        if not self.tiff_tags:
            return ifd.Dialect(), []
        reader = ifd.Reader(self.tiff_tags)
        return reader.dialect, reader.chain(MAX_BANDS)

    def stripped(self) -> "Metadata":
        """Without all that may be personal. Colour, resolution and a stack's axes stay."""
        layout = self.tiff
        if layout and layout.has_own_description and not layout.is_imagej:
            layout = replace(layout, description=layout.bare_description)
        kept = self._keeping(
            lambda tag: tag in _IMPERSONAL_TAGS, lambda name: name in _IMPERSONAL_CHUNKS
        )
        return replace(kept, exif=b"", xmp=b"", iptc=b"", tiff=layout)

    def for_gray(self) -> "Metadata":
        """Without what describes the colours or the bands."""
        kept = self._keeping(
            lambda tag: tag not in _TAGS_OF_EACH_SAMPLE,
            lambda name: name not in _CHUNKS_OF_EACH_SAMPLE,
        )
        return replace(kept, profile=b"", png_colour=b"", tiff=None)

    def _keeping(
        self, keeps_tag: Callable[[int], bool], keeps_chunk: Callable[[bytes], bool]
    ) -> "Metadata":
        """Some of the first page's tags, and some of the chunks."""
        dialect, pages = self.page_tags()
        tags = [entry for page in pages[:1] for entry in page if keeps_tag(entry.tag)]
        kept = (chunk for chunk in chunks.split(self.png_chunks) if keeps_chunk(chunk.name))
        return replace(
            self,
            png_chunks=chunks.join(kept),
            tiff_tags=ifd.new_file(dialect, [tags]) if tags else b"",
            page_order=(),
        )


NO_METADATA = Metadata()
