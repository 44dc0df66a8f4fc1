"""The palette section: the method then codes indices, and not their colours."""

from typing import Any

from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate_unsigned, to_byte_planes

MOST_ENTRIES = 1 << 16


def palette_bytes(colours: NDArray[Any]) -> bytes:
    return numbers(*colours.shape) + chunk(deflate(to_byte_planes(colours.T)))


def read_palette(section: bytes, header: Header) -> NDArray[Any]:
    reader = Reader(section)
    entries = reader.number("the palette's length", 1, MOST_ENTRIES)
    width = reader.number("a colour's channels", 1, 4)
    if header.dtype.name not in ("uint8", "uint16") or (header.shape[2] + header.has_alpha) % width:
        raise damaged("the palette does not fit the image")
    return (
        inflate_unsigned(reader.chunk(), entries * width, header.dtype.itemsize)
        .reshape(width, -1)
        .T
    )
