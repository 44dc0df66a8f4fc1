"""EXIF and XMP: the orientation and the resolution in them. The rest is carried untouched."""

import re
import struct
from fractions import Fraction

from imgpca.image.metadata import ifd

PREFIX = b"Exif\0\0"
ORIENTATION = 274
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = RESOLUTION_TAGS = (282, 283, 296)
_PIXEL_DIMENSIONS = (40962, 40963)
_UNITS_IN_AN_INCH = {2: 1.0, 3: 2.54, 4: 25.4, 5: 25_400.0}
_XMP_ORIENTATION = re.compile(rb"(tiff:Orientation(?:\s*=\s*[\"']|>\s*))([1-8])")


def parse(exif: bytes) -> tuple[ifd.Dialect, list[ifd.Entry]]:
    """The first directory. Raises `ValueError` if that cannot be read."""
    reader = ifd.Reader(exif)
    return reader.dialect, reader.directory(reader.first)


def take_orientation(exif: bytes) -> tuple[int | None, bytes]:
    """The orientation, and the EXIF of the upright picture.

    It is changed in place, because maker notes hold offsets that rewriting would break.
    """
    dialect, tags = parse(exif)
    entry = ifd.find(tags, ORIENTATION)
    if entry is None or not entry.data:
        return None, exif
    orientation, changed = dialect.numbers(entry)[0], bytearray(exif)
    if orientation not in range(2, 9):
        return 1, exif
    layout = dialect.layouts[1]
    one = struct.pack(dialect.order + "H", 1)
    layout.pack_into(changed, entry.position, ORIENTATION, ifd.SHORT, 1, one)
    details = ifd.find(tags, ifd.EXIF)
    width, height = (ifd.find((details and details.children) or (), t) for t in _PIXEL_DIMENSIONS)
    if orientation > 4 and width and height:
        for this, other in ((width, height), (height, width)):
            layout.pack_into(
                changed, this.position, this.tag, *layout.unpack_from(exif, other.position)[1:]
            )
    return int(orientation), bytes(changed)


def take_xmp_orientation(xmp: bytes) -> tuple[int | None, bytes]:
    found = _XMP_ORIENTATION.search(xmp)
    return (int(found[2]), _XMP_ORIENTATION.sub(rb"\g<1>1", xmp)) if found else (None, xmp)


def dpi_of(resolution: tuple[float, ...]) -> tuple[float, float] | None:
    """From TIFF's five numbers: x and y as fractions, then the unit."""
    if len(resolution) != 5 or min(resolution) <= 0 or resolution[4] not in _UNITS_IN_AN_INCH:
        return None
    x, x_over, y, y_over, unit = resolution
    scale = _UNITS_IN_AN_INCH[int(unit)]
    return x / x_over * scale, y / y_over * scale


def resolution_in(dialect: ifd.Dialect, tags: ifd.Directory) -> tuple[float, ...]:
    x, y, unit = (ifd.find(tags, tag) for tag in RESOLUTION_TAGS)
    if x is None or y is None:
        return ()
    return (*dialect.numbers(x), *dialect.numbers(y), *(dialect.numbers(unit) if unit else [2]))


def resolution_of(dpi: tuple[float, float]) -> tuple[int, ...]:
    x, y = (Fraction(value).limit_denominator(max(int(2**24 / max(value, 1)), 1)) for value in dpi)
    return x.numerator, x.denominator, y.numerator, y.denominator, 2


def resolution_entries(dialect: ifd.Dialect, resolution: tuple[int, ...]) -> list[ifd.Entry]:
    return [
        dialect.entry(X_RESOLUTION, ifd.RATIONAL, resolution[:2]),
        dialect.entry(Y_RESOLUTION, ifd.RATIONAL, resolution[2:4]),
        dialect.entry(RESOLUTION_UNIT, ifd.SHORT, resolution[4:]),
    ]


def with_dpi(exif: bytes, dpi: tuple[float, float] | None) -> bytes:
    """For formats that have no other place for it."""
    if dpi is None:
        return exif
    dialect, tags = parse(exif) if exif else (ifd.Dialect(), [])
    stated = dpi_of(resolution_in(dialect, tags))
    if stated and all(abs(one / other - 1) < 0.001 for one, other in zip(stated, dpi, strict=True)):
        return exif
    others = [entry for entry in tags if entry.tag not in RESOLUTION_TAGS]
    return ifd.new_file(dialect, [others + resolution_entries(dialect, resolution_of(dpi))])
