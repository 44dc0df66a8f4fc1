"""The header section: what the image is, and which method holds it."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgpca.codec.container.fields import Reader, damaged, numbers
from imgpca.errors import UnsupportedFileError

# A file stores a place in this list, so it is only ever appended to.
SAMPLE_TYPES = (
    *("uint8", "uint16", "int16", "float32", "float64", "float16"),
    *("bool", "int8", "int32", "uint32", "int64", "uint64"),
)
_HAS_CHANNEL_AXIS, _HAS_ALPHA, _IS_RGB = 1, 2, 4


@dataclass(frozen=True)
class Header:
    method: int
    dtype: np.dtype[Any]
    shape: tuple[int, int, int]
    """Height, width and channels, without alpha."""
    has_channel_axis: bool
    has_alpha: bool
    is_rgb: bool
    components: int = 0
    """Top-k's k, or how many components across channels the block method kept."""
    variance_kept: float = 0.0

    def to_bytes(self) -> bytes:
        flags = _HAS_CHANNEL_AXIS * self.has_channel_axis + _HAS_ALPHA * self.has_alpha
        flags += _IS_RGB * self.is_rgb
        codes = (self.method, SAMPLE_TYPES.index(self.dtype.name), flags)
        return numbers(*codes, *self.shape, self.components) + struct.pack("<f", self.variance_kept)


def read_header(section: bytes) -> Header:
    reader = Reader(section)
    method = reader.number("the method")
    sample_type = reader.number("the sample type")
    if sample_type >= len(SAMPLE_TYPES):
        raise UnsupportedFileError(f"the file needs sample type {sample_type}; upgrade imgpca")
    flags = reader.number("the flags", 0, 7)
    height, width, channels = (reader.number(name, 1) for name in ("height", "width", "channels"))
    if (flags & _IS_RGB and channels != 3) or (channels > 1 and not flags & _HAS_CHANNEL_AXIS):
        raise damaged(f"the flags do not suit {channels} channels")
    components = reader.number("the component count")
    variance_kept = reader.real("<f")
    if not 0 <= variance_kept <= 1:
        raise damaged(f"the variance kept is {variance_kept}")
    return Header(
        method,
        np.dtype(SAMPLE_TYPES[sample_type]),
        (height, width, channels),
        has_channel_axis=bool(flags & _HAS_CHANNEL_AXIS),
        has_alpha=bool(flags & _HAS_ALPHA),
        is_rgb=bool(flags & _IS_RGB),
        components=components,
        variance_kept=variance_kept,
    )
