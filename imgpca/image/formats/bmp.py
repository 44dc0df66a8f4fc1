"""BMP."""

import struct
from typing import IO, Any

import numpy as np

from imgpca.image.conversion import to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, metadata_of, open_header, saved, to_indexed, to_pillow
from imgpca.image.read_options import Read, ReadOptions

_HEADER = 14
_LONGEST_HEADER = 124
_BIT_FIELDS = 3


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    from PIL.BmpImagePlugin import BmpImageFile

    ledger = Ledger()
    header = file.read(_HEADER + _LONGEST_HEADER)[_HEADER:]
    profile = b""
    space = header[56:60][::-1] if header[0] >= 108 else b"sRGB"
    if space == b"MBED" and header[0] == _LONGEST_HEADER:  # Pillow passes over it.
        position, size = struct.unpack_from("<II", header, 112)
        file.seek(_HEADER + position)
        profile = file.read(size)
        ledger.take(_HEADER + position, _HEADER + position + size)
    elif space == b"LINK" or (space == bytes(4) and any(header[60:108])):
        ledger.drops("colour calibration")
    file.seek(0)
    image = open_header(BmpImageFile, file, read_options)
    _account(file, image, header, read_options, ledger)
    dpi = metadata_of(image.info).dpi
    whole = dpi and (round(dpi[0], 1), round(dpi[1], 1))  # It is stored in dots a metre.
    return Read(from_pillow(image, Metadata(profile=profile, dpi=whole), ledger), ledger)


def _account(
    file: IO[bytes], image: Any, header: bytes, read_options: ReadOptions, ledger: Ledger
) -> None:
    is_old = header[0] == 12
    bits, coding, length, colours = struct.unpack_from("<HII8xI", header.ljust(36), 14)
    if is_old:
        bits, coding, colours = header[10], 0, 0
    masks = 12 if coding == _BIT_FIELDS and header[0] == 40 else 0
    palette = (3 if is_old else 4) * (colours or (1 << bits if bits <= 8 else 0))
    ledger.take(0, _HEADER + header[0] + masks + palette)
    start = image.tile[0].offset
    if coding in (0, _BIT_FIELDS):
        length = image.height * -(-image.width * bits // 32) * 4
    ledger.take(start, start + length)
    if bits == 32 and image.mode == "RGB" and read_options.is_stored:
        file.seek(start)
        spare = np.frombuffer(file.read(length), np.uint8)[image.tile[0].args[0].index("X") :: 4]
        if spare.min(initial=255) < spare.max(initial=0):
            ledger.changes_samples("the fourth byte of each pixel, which may be alpha, is not read")


def write(picture: Picture, _: Saving) -> bytes:
    picture = to_opaque(picture, "BMP")
    image = to_indexed(picture, "BMP") or to_pillow(picture)
    return saved(image, "BMP", dpi=picture.metadata.dpi or (0, 0))


FORMAT = Format(
    "BMP",
    rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    (".bmp",),
    read,
    write,
    Kind.DPI | Kind.PALETTE,
)
