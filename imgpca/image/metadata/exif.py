"""EXIF and XMP: the orientation and the resolution in them. The rest is carried untouched."""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from imgpca.image.metadata import ifd

PREFIX = b"Exif\0\0"
ORIENTATION = 274
X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = RESOLUTION_TAGS = (282, 283, 296)
_PIXEL_DIMENSIONS = (40962, 40963)
_IMAGE_DIMENSIONS = (256, 257)
_THUMBNAIL_PLACES = ((513, 514), (273, 279))  # Its starts and lengths: as a JPEG, or as strips.
MAKER_NOTE = 37500
# These notes count their offsets from their own start. Most others count from the EXIF block's.
_MOVABLE_NOTES = (
    b"Nikon\0\2",
    b"OLYMPUS\0",
    b"OM SYSTEM\0",
    b"FUJIFILM",
    b"Apple iOS\0",
    b"PENTAX \0",
)
_UNITS_IN_AN_INCH = {2: 1.0, 3: 2.54, 4: 25.4, 5: 25_400.0}
_XMP_ORIENTATION = re.compile(rb"(tiff:Orientation(?:\s*=\s*[\"']|>\s*))([1-8])")
_SUBJECT_TAGS = (37396, 41492)


def parse(exif: bytes) -> tuple[ifd.Dialect, list[ifd.Entry]]:
    """Read EXIF's first directory, or raise `ValueError`."""
    reader = ifd.Reader(exif)
    return reader.dialect, reader.directory(reader.first)


def values_in(exif: bytes) -> list[object]:
    """List what EXIF says, however it is laid out.

    The thumbnail, which can be made again, is left out.
    """
    try:
        found = ifd.values(parse(exif)[1])
        return [value for value in found if value[1] not in _SUBJECT_TAGS] or [exif]
    except ValueError:
        return [exif]


def take_orientation(exif: bytes) -> tuple[int | None, bytes]:
    """Return the orientation, and the EXIF of the upright picture.

    It is changed in place, because maker notes hold offsets that rewriting would break.
    """
    dialect, tags = parse(exif)
    entry = ifd.find(tags, ORIENTATION)
    if entry is None or not entry.data:
        return None, exif
    orientation = dialect.numbers(entry)[0]
    if orientation not in range(2, 9):
        return 1, exif
    changed = with_orientation(exif, 1, swaps_sides=orientation > 4)
    # It would lie on its side, now that nothing says to turn it.
    return int(orientation), without_thumbnail(changed)


def orientation_in(exif: bytes) -> int | None:
    """Return EXIF's orientation, or None if it states none or is damaged."""
    with suppress(ValueError):
        return take_orientation(exif.removeprefix(PREFIX))[0]
    return None


def with_orientation(exif: bytes, orientation: int, *, swaps_sides: bool) -> bytes:
    """Set EXIF's orientation. Without that tag, it stays as it is."""
    dialect, tags = parse(exif) if exif else (ifd.Dialect(), [])
    if (entry := ifd.find(tags, ORIENTATION)) is None:
        return exif
    changed = bytearray(exif)
    layout = dialect.layouts[1]
    value = struct.pack(dialect.order + "H", orientation)
    layout.pack_into(changed, entry.position, ORIENTATION, ifd.SHORT, 1, value)
    details = ifd.find(tags, ifd.EXIF)
    width, height = (ifd.find((details and details.children) or (), t) for t in _PIXEL_DIMENSIONS)
    if swaps_sides and width and height:
        for this, other in ((width, height), (height, width)):
            layout.pack_into(
                changed, this.position, this.tag, *layout.unpack_from(exif, other.position)[1:]
            )
    return bytes(changed)


def with_new_orientation(exif: bytes, orientation: int) -> bytes:
    exif = exif or ifd.new_file(ifd.Dialect(), [[]])
    return ifd.amend(exif, [parse(exif)[0].entry(ORIENTATION, ifd.SHORT, [orientation])])


def with_subject(exif: bytes, move: Callable[[list[Any]], list[Any]]) -> bytes:
    """Move the place of the main subject."""
    try:
        dialect, tags = parse(exif)
    except ValueError:
        return exif
    changed = bytearray(exif)
    _, layout, offset = dialect.layouts
    details = ifd.find(tags, ifd.EXIF)
    for entry in (details and details.children) or ():
        if entry.tag in _SUBJECT_TAGS and entry.type == ifd.SHORT and 4 <= len(entry.data) <= 8:
            place = entry.position + layout.size - offset.size
            if len(entry.data) > offset.size:
                [place] = offset.unpack_from(exif, place)
            moved = np.clip(move(dialect.numbers(entry)), 0, 0xFFFF).tolist()
            changed[place : place + len(entry.data)] = dialect.entry(0, ifd.SHORT, moved).data
    return bytes(changed)


def has_thumbnail(exif: bytes) -> bool:
    with suppress(ValueError):
        return len(ifd.Reader(exif).chain(2)) == 2
    return False


def without_thumbnail(exif: bytes) -> bytes:
    changed = bytearray(exif)
    with suppress(ValueError, IndexError):
        reader = ifd.Reader(exif)
        link = reader.link_position(reader.first)
        place = slice(link, link + reader.dialect.layouts[2].size)
        changed[place] = bytes(len(exif[place]))
        values = {entry.tag: reader.dialect.numbers(entry) for entry in reader.chain(2)[1]}
        for starts, lengths in _THUMBNAIL_PLACES:
            for start, length in zip(values.get(starts, ()), values.get(lengths, ()), strict=False):
                part = slice(int(start), int(start + length))
                # Cameras leave wrong places behind, which must not blank out anything else.
                if not any(part.start < end and begin < part.stop for begin, end in reader.ranges):
                    changed[part] = bytes(
                        len(exif[part])
                    )  # Zeros take no room, and move no offsets.
    return bytes(changed)


def with_size(exif: bytes, height: int, width: int) -> bytes:
    """Restate the size after a shrink."""
    try:
        dialect, tags = parse(exif)
    except ValueError:
        return exif
    changed = bytearray(exif)
    details = ifd.find(tags, ifd.EXIF)
    for entry in [*tags, *((details and details.children) or ())]:
        if entry.tag in (*_PIXEL_DIMENSIONS, *_IMAGE_DIMENSIONS):
            side = width if entry.tag in (_PIXEL_DIMENSIONS[0], _IMAGE_DIMENSIONS[0]) else height
            value = dialect.entry(entry.tag, ifd.LONG, [side]).data
            dialect.layouts[1].pack_into(changed, entry.position, entry.tag, ifd.LONG, 1, value)
    return bytes(changed)


def take_xmp_orientation(xmp: bytes) -> tuple[int | None, bytes]:
    found = _XMP_ORIENTATION.search(xmp)
    return (int(found[2]), _XMP_ORIENTATION.sub(rb"\g<1>1", xmp)) if found else (None, xmp)


def with_xmp_orientation(xmp: bytes, orientation: int) -> bytes:
    return _XMP_ORIENTATION.sub(rb"\g<1>%d" % orientation, xmp)


def dpi_of(resolution: tuple[float, ...]) -> tuple[float, float] | None:
    """Work it out from TIFF's five numbers: x and y as fractions, then the unit."""
    if len(resolution) != 5 or min(resolution) <= 0 or resolution[4] not in _UNITS_IN_AN_INCH:
        return None
    x, x_over, y, y_over, unit = resolution
    scale = _UNITS_IN_AN_INCH[int(unit)]
    return x / x_over * scale, y / y_over * scale


def dpi_in(exif: bytes) -> tuple[float, float] | None:
    try:
        return dpi_of(resolution_in(*parse(exif)))
    except ValueError:
        return None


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
    """Put the DPI in EXIF, for formats that have no other place for it.

    No value moves, so a maker note still reads.
    """
    stated = dpi_in(exif)
    if dpi is None or (stated and np.allclose(stated, dpi, rtol=0.001)):
        return exif
    exif = exif or ifd.new_file(ifd.Dialect(), [[]])
    return ifd.amend(exif, resolution_entries(parse(exif)[0], resolution_of(dpi)))


def movable(directory: ifd.Directory, on_loss: Callable[[str], None]) -> list[ifd.Entry]:
    """Return the entries that still read when they are laid out anew.

    `on_loss` is told of the others.
    """
    kept = []
    for entry in directory:
        if entry.children is not None:
            kept.append(entry._replace(children=tuple(movable(entry.children, on_loss))))
        elif entry.tag == MAKER_NOTE and not entry.data.startswith(_MOVABLE_NOTES):
            on_loss("maker note, whose offsets hold only in its own file")
        else:
            kept.append(entry)
    return kept


def after_moving(exif: bytes, on_loss: Callable[[str], None]) -> bytes:
    """Drop what another library has broken by laying the EXIF out anew."""
    try:
        dialect, tags = parse(exif.removeprefix(PREFIX))
    except ValueError:
        return exif  # It is reported as damaged when it is used.
    kept = movable(tags, on_loss)
    return exif if kept == tags else ifd.new_file(dialect, [kept])


def with_orientation_hidden(exif: bytes) -> bytes:
    """Rename that tag to one that means nothing, and change no other byte."""
    dialect, tags = parse(exif) if exif else (ifd.Dialect(), [])
    if entry := ifd.find(tags, ORIENTATION):
        unassigned = struct.pack(dialect.order + "H", ORIENTATION + 1)
        return exif[: entry.position] + unassigned + exif[entry.position + 2 :]
    return exif
