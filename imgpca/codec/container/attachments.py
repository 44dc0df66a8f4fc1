"""What a file carries unchanged beside the coded samples: alpha and metadata."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate, inflate_unsigned, to_byte_planes
from imgpca.codec.container.sections import Sections, Tag
from imgpca.errors import LimitError
from imgpca.image.arrays.axes import Axes
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.containers.exif import dpi_of
from imgpca.image.metadata import Metadata, TiffLayout, is_resolution
from imgpca.image.picture import Picture

METADATA_LIMIT = 1 << 26
_BYTE_FIELDS = {
    Tag.PROFILE: "profile",
    Tag.EXIF: "exif",
    Tag.PNG_COLOUR: "png_colour",
    Tag.XMP: "xmp",
    Tag.IPTC: "iptc",
    Tag.PNG_CHUNKS: "png_chunks",
    Tag.TIFF_TAGS: "tiff_tags",
}
_MOST_AXES = 32


def attach_metadata(metadata: Metadata) -> dict[int, bytes]:
    plain = {tag: getattr(metadata, name) for tag, name in _BYTE_FIELDS.items()}
    if metadata.tiff:
        plain[Tag.TIFF_LAYOUT] = _layout_bytes(metadata.tiff)
    if any(len(data) > METADATA_LIMIT for data in plain.values()):
        raise LimitError(f"its metadata is over the limit of {METADATA_LIMIT:,} bytes")
    sections: dict[int, bytes] = {tag: deflate(data) for tag, data in plain.items() if data}
    short = {
        Tag.DPI: struct.pack("<2f", *metadata.dpi) if metadata.dpi else b"",
        Tag.WHITE: numbers(metadata.white) if metadata.white else b"",
        Tag.PAGE_ORDER: numbers(*metadata.page_order),
        Tag.SOURCE_FORMAT: metadata.format.encode(),
    }
    return sections | {tag: data for tag, data in short.items() if data}


def attach_alpha(picture: Picture) -> dict[int, bytes]:
    sections: dict[int, bytes] = {}
    if picture.alpha is not None:
        # Each row less the one above, on the raw bits, so that it is exact for floats too.
        bits = bits_of(picture.alpha)
        changes = np.diff(bits, axis=0, prepend=np.zeros_like(bits[:1]))
        sections[Tag.ALPHA] = deflate(to_byte_planes(changes))
    return sections


def attach_axes(picture: Picture) -> dict[int, bytes]:
    lists = picture.axes[:2] if picture.axes else ()
    return {Tag.AXES: b"".join(numbers(len(values), *values) for values in lists)} if lists else {}


def read_axes(sections: Sections, header: Header) -> Axes | None:
    if Tag.AXES not in sections:
        return None
    reader = Reader(sections[Tag.AXES])
    shape = tuple(
        reader.number("an axis's length", 1)
        for _ in range(reader.number("the count of axes", 0, 64))
    )
    plane = tuple(
        reader.number("an axis", 0, len(shape) - 1)
        for _ in range(reader.number("the plane's axes", 0, 2))
    )
    if (
        len(set(plane)) < len(plane)
        or header.has_alpha
        or Axes(shape, plane).picture_shape != header.shape
    ):
        raise damaged("the axes do not fit the image")
    return Axes(shape, plane)


def holds_alpha(sections: Sections) -> bool:
    """Whether the method has coded alpha itself, as a last channel."""
    return Tag.PATTERNS in sections and sections.get(Tag.ALPHA) == b""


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
    fields: dict[str, Any] = {name: unpacked(tag) for tag, name in _BYTE_FIELDS.items()}
    fields["dpi"] = dpi_of(layout.resolution) if layout else None
    if Tag.DPI in sections:
        reader = Reader(sections[Tag.DPI])
        fields["dpi"] = (reader.real("<f"), reader.real("<f"))
        if not all(1e-7 < value < 2**32 for value in fields["dpi"]):
            raise damaged(f"the DPI is {fields['dpi']}")
    if Tag.WHITE in sections:
        fields["white"] = Reader(sections[Tag.WHITE]).number("the source's white", 1, 65535)
    reader, order = Reader(sections.get(Tag.PAGE_ORDER, b"")), []
    while not reader.at_end:
        order.append(reader.number("a page's place", 0, header.shape[2]))
    source = sections.get(Tag.SOURCE_FORMAT, b"").decode(errors="replace")
    metadata = Metadata(**fields, tiff=layout, page_order=tuple(order), format=source)
    try:
        metadata.page_tags()
    except ValueError as error:
        raise damaged(f"the TIFF tags cannot be read: {error}") from error
    return metadata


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
        or layout.as_axes.picture_shape != (height, width, channels + header.has_alpha)
    ):
        raise damaged("the TIFF layout does not fit the image")
    return layout
