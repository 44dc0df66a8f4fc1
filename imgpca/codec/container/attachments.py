"""What a file carries unchanged beside the coded samples: alpha and metadata."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate, inflate_unsigned, to_byte_planes
from imgpca.codec.container.sections import Sections, Tag
from imgpca.errors import LimitError
from imgpca.image.picture import Metadata, Picture, TiffLayout, is_resolution

METADATA_LIMIT = 1 << 26
_BYTE_FIELDS = {Tag.PROFILE: "profile", Tag.EXIF: "exif", Tag.PNG_COLOUR: "png_colour"}
_MOST_AXES = 32


def attach(picture: Picture) -> dict[int, bytes]:
    plain = {tag: getattr(picture.metadata, name) for tag, name in _BYTE_FIELDS.items()}
    if picture.metadata.tiff:
        plain[Tag.TIFF_LAYOUT] = _layout_bytes(picture.metadata.tiff)
    if any(len(data) > METADATA_LIMIT for data in plain.values()):
        raise LimitError(f"its metadata is over the limit of {METADATA_LIMIT:,} bytes")
    sections: dict[int, bytes] = {tag: deflate(data) for tag, data in plain.items() if data}
    if picture.alpha is not None:
        # Each row less the one above, on the raw bits, so that it is exact for floats too.
        bits = np.ascontiguousarray(picture.alpha).view(f"u{picture.alpha.itemsize}")
        changes = np.diff(bits, axis=0, prepend=np.zeros_like(bits[:1]))
        sections[Tag.ALPHA] = deflate(to_byte_planes(changes))
    return sections


def read_alpha(sections: Sections, header: Header) -> NDArray[Any] | None:
    if not header.has_alpha:
        return None
    height, width, _ = header.shape
    changes = inflate_unsigned(sections[Tag.ALPHA], height * width, header.dtype.itemsize)
    bits = changes.reshape(height, width).cumsum(axis=0, dtype=changes.dtype)
    alpha = bits != 0 if header.dtype == bool else bits.view(header.dtype)
    if not np.isfinite(alpha).all():
        raise damaged("alpha is not finite")
    return alpha


def read_metadata(sections: Sections, header: Header) -> Metadata:
    def unpacked(tag: Tag) -> bytes:
        return inflate(sections[tag], METADATA_LIMIT) if tag in sections else b""

    layout = (
        _read_layout(unpacked(Tag.TIFF_LAYOUT), header) if Tag.TIFF_LAYOUT in sections else None
    )
    return Metadata(**{name: unpacked(tag) for tag, name in _BYTE_FIELDS.items()}, tiff=layout)


def _layout_bytes(layout: TiffLayout) -> bytes:
    lists = (layout.shape, layout.extra_samples, layout.resolution)
    counted = b"".join(numbers(len(values), *values) for values in lists)
    texts = chunk(layout.axes.encode()) + chunk(layout.description.encode())
    return counted + numbers(layout.photometric) + texts


def _read_layout(data: bytes, header: Header) -> TiffLayout:
    reader = Reader(data)

    def counted(name: str, most: int, low: int, high: int) -> tuple[int, ...]:
        count = reader.number(f"the count of {name}", 0, most)
        return tuple(reader.number(name, low, high) for _ in range(count))

    height, width, channels = header.shape
    shape = counted("the TIFF's axes", _MOST_AXES, 1, max(*header.shape) + 1)
    extra = counted("the TIFF's extra samples", channels, 0, 2)
    resolution = counted("the TIFF's resolution", 5, 1, 2**32 - 1)
    photometric = reader.number("the TIFF's photometric", 0, 2)
    axes, description = (reader.chunk().decode(errors="replace") for _ in range(2))
    layout = TiffLayout(shape, axes, photometric, extra, description, resolution)
    if (
        (len(axes), axes.count("Y"), axes.count("X")) != (len(shape), 1, 1)
        or not (resolution == () or is_resolution(resolution))
        or layout.picture_shape != (height, width, channels + header.has_alpha)
    ):
        raise damaged("the TIFF layout does not fit the image")
    return layout
