"""WebP. Pillow's reader obeys the host's limit on pixels, so libwebp is called directly."""

import struct
from collections.abc import Iterator
from typing import IO, Any

from imgpca.image.conversion import to_8_bits
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import exif
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import saved, to_pillow
from imgpca.image.privacy import bare_profile
from imgpca.image.read_options import MalformedError, Read, ReadOptions, plain_picture

_FIELDS = {b"ICCP": "profile", b"EXIF": "exif", b"XMP ": "xmp"}
_PIXELS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM")
_HAS_EXIF, _HAS_XMP = 8, 4


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 12
    end = 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise MalformedError("it is cut short")
    while position + 8 <= end:
        name, size = struct.unpack_from("<4sI", data, position)
        yield name, data[position + 8 : position + 8 + size]
        position += 8 + size + size % 2


def _size(name: bytes, body: bytes) -> tuple[int, int]:
    """Read the height and the width from the first chunk."""
    if name == b"VP8X":
        return 1 + int.from_bytes(body[7:10], "little"), 1 + int.from_bytes(body[4:7], "little")
    if name == b"VP8L":
        [bits] = struct.unpack_from("<I", body, 1)
        return 1 + (bits >> 14 & 0x3FFF), 1 + (bits & 0x3FFF)
    width, height = struct.unpack_from("<HH", body, 6)
    return height & 0x3FFF, width & 0x3FFF


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    import imagecodecs

    ledger = Ledger()
    data = file.read()
    read_options.limits.check(*_size(data[12:16], data[20:30]), 4)
    found = list(_chunks(data))
    names = [name for name, _ in found]
    ledger.reads_one_of(names.count(b"ANMF"))
    fields: dict[str, Any] = {}
    end = 12
    ledger.take(0, end)
    unseen = set(_PIXELS)
    for name, body in found:
        start, end = end, end + 8 + len(body) + len(body) % 2
        is_kept = name in unseen or (name == b"ANMF" and b"ANIM" in names)  # Frames are named.
        # Nothing that follows the coded picture is any part of it.
        unseen -= set(_PIXELS) if name in (b"VP8 ", b"VP8L", b"ANIM") else {name}
        if name in _FIELDS:
            is_kept = fields.setdefault(_FIELDS[name], body) == body
        ledger.take_if(is_kept, start, end, f"{name.decode('latin-1')} chunk")
    has_alpha = bool(found[0][1][0] & 0x10) if b"ANMF" in names else None
    pixels = imagecodecs.webp_decode(data, index=0, hasalpha=has_alpha)
    picture = plain_picture(pixels, Metadata(**fields))
    return Read(picture.from_lossy("WebP", len(data)) if b"VP8 " in names else picture, ledger)


def write(picture: Picture, saving: Saving) -> bytes:
    metadata = picture.metadata
    options: dict[str, Any] = {"lossless": True, "exact": True}
    if saving.quality:
        options = {"quality": saving.quality}
        saving.warn_of_loss("WebP with a quality")
    tags = exif.with_dpi(metadata.exif, metadata.dpi)
    image = to_pillow(to_8_bits(picture, "WebP"))
    return saved(
        image, "WEBP", icc_profile=metadata.profile, exif=tags, xmp=metadata.xmp, **options
    )


def rewrap(data: bytes, metadata: Metadata) -> bytes:
    kept = [(name, body) for name, body in _chunks(data) if name in (*_PIXELS, b"ANMF", b"ICCP")]
    kept = [(name, bare_profile(body) if name == b"ICCP" else body) for name, body in kept]
    if kept[0][0] == b"VP8X":  # Its first byte says which chunks follow. Only it allows EXIF.
        flags = kept[0][1][0] & ~(_HAS_EXIF | _HAS_XMP) | _HAS_EXIF * bool(metadata.exif)
        kept[0] = (b"VP8X", bytes([flags]) + kept[0][1][1:10])
        kept += [(b"EXIF", metadata.exif)] * bool(metadata.exif)
    body = b"".join(_chunk(*each) for each in kept)
    return _chunk(b"RIFF", b"WEBP" + body)


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", name, len(body)) + body + bytes(len(body) % 2)


FORMAT = Format(
    "WebP",
    rb"RIFF....WEBP",
    (".webp",),
    read,
    write,
    Kind.PROFILE | Kind.EXIF | Kind.XMP | Kind.DPI,
    has_grey=False,
    rewrap=rewrap,
)
