"""Deflate for bytes and integer arrays, for the parts of a file that need no model."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import damaged

_RAW_DEFLATE = -15  # No wrapper: the container has its own checksum.


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY, memory: int = 8) -> bytes:
    compressor = zlib.compressobj(6, zlib.DEFLATED, _RAW_DEFLATE, memory, strategy)
    return compressor.compress(data) + compressor.flush()


def inflate(data: bytes, limit: int) -> bytes:
    decompressor = zlib.decompressobj(_RAW_DEFLATE)
    try:
        inflated = decompressor.decompress(data, limit + 1)
    except zlib.error as error:
        raise damaged("packed data does not unpack") from error
    if len(inflated) > limit or not decompressor.eof:
        raise damaged("packed data has the wrong length")
    return inflated


def to_byte_planes(values: NDArray[Any]) -> bytes:
    """Lay out all the lowest bytes, then all the next, since each plane has statistics of its
    own.
    """
    little = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    return little.reshape(-1, 1).view(np.uint8).T.tobytes()


def inflate_unsigned(data: bytes, count: int, width: int) -> NDArray[np.unsignedinteger]:
    """Read `count` integers of `width` bytes from deflated byte planes."""
    planes = np.frombuffer(inflate(data, count * width), np.uint8)
    if planes.size != count * width:
        raise damaged("packed data has the wrong length")
    little = np.ascontiguousarray(planes.reshape(width, count).T).reshape(-1).view(f"<u{width}")
    return little.astype(f"u{width}", copy=False)
