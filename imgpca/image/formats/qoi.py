"""The Quite OK Image format."""

import struct
from typing import IO

import numpy as np

from imgpca.image.conversion import to_8_bits
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import to_pillow
from imgpca.image.read_options import MalformedError, Read, ReadOptions, plain_picture

_HEADER = 14
_END = bytes(7) + b"\1"
_LINEAR = chunks.join([chunks.Chunk(b"gAMA", (100_000).to_bytes(4))])


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    import imagecodecs

    ledger = Ledger()
    data = file.read()
    width, height, channels, is_linear = struct.unpack_from(">IIBB", data, 4)
    read_options.limits.check(height, width, channels)
    if (end := data.find(_END, _HEADER)) < 0:  # The decoder would repeat the last pixel.
        raise MalformedError("it is cut short")
    ledger.take(0, end + len(_END))
    metadata = Metadata(png_colour=_LINEAR if is_linear else b"")
    return Read(plain_picture(imagecodecs.qoi_decode(data), metadata), ledger)


def write(picture: Picture, _: Saving) -> bytes:
    import imagecodecs

    image = to_pillow(to_8_bits(picture, "QOI"))
    pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    return bytes(imagecodecs.qoi_encode(pixels))


FORMAT = Format("QOI", rb"qoif", (".qoi",), read, write)
