"""The sections that hold a picture's metadata."""

import struct
from dataclasses import replace
from typing import Any

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiff_layout import layout_bytes, read_layout
from imgpca.errors import LimitError, warn
from imgpca.image.limits import METADATA_LIMIT
from imgpca.image.metadata.attrs import attrs_in
from imgpca.image.metadata.carried import DIGEST_SIZE, JpegRest, Metadata, Origin
from imgpca.image.metadata.exif import dpi_of

_BYTE_FIELDS = {
    Tag.PROFILE: "profile",
    Tag.EXIF: "exif",
    Tag.PNG_COLOUR: "png_colour",
    Tag.XMP: "xmp",
    Tag.IPTC: "iptc",
    Tag.PNG_CHUNKS: "png_chunks",
    Tag.TIFF_TAGS: "tiff_tags",
    Tag.ATTRS: "attrs",
}


def attach_metadata(metadata: Metadata) -> dict[int, bytes]:
    plain = {tag: getattr(metadata, name) for tag, name in _BYTE_FIELDS.items()}
    if metadata.tiff:
        plain[Tag.TIFF_LAYOUT] = layout_bytes(metadata.tiff)
    if rest := metadata.jpeg_rest:
        plain[Tag.JPEG_REST] = numbers(metadata.orientation) + chunk(rest.segments) + rest.trailer
    if any(len(data) > METADATA_LIMIT for data in plain.values()):
        raise LimitError(f"its metadata is over the limit of {METADATA_LIMIT:,} bytes")
    sections: dict[int, bytes] = {tag: deflate(data) for tag, data in plain.items() if data}
    short = {
        Tag.DPI: struct.pack("<2f", *metadata.dpi) if metadata.dpi else b"",
        Tag.WHITE: numbers(metadata.white) if metadata.white else b"",
        Tag.PAGE_ORDER: numbers(*metadata.page_order),
        Tag.SOURCE_FORMAT: metadata.format.encode(),
        Tag.SHRUNK_FROM: numbers(*metadata.shrunk_from or ()),
        Tag.ORIGIN: _origin_bytes(metadata.origin) if metadata.origin else b"",
        Tag.OPTIONS: metadata.options if metadata.origin else b"",
        Tag.ORIENTATION: numbers(metadata.orientation) if metadata.orientation != 1 else b"",
    }
    return sections | {tag: data for tag, data in short.items() if data}


def read_metadata(sections: Sections, header: Header) -> Metadata:
    def unpacked(tag: Tag) -> bytes:
        return inflate(sections[tag], METADATA_LIMIT) if tag in sections else b""

    layout = read_layout(unpacked(Tag.TIFF_LAYOUT), header) if Tag.TIFF_LAYOUT in sections else None
    fields: dict[str, Any] = {name: unpacked(tag) for tag, name in _BYTE_FIELDS.items()}
    fields["dpi"] = dpi_of(layout.resolution) if layout else None
    if Tag.DPI in sections:
        reader = Reader(sections[Tag.DPI])
        fields["dpi"] = (reader.real("<f"), reader.real("<f"))
        if not all(1e-7 < value < 2**32 for value in fields["dpi"]):
            raise damaged(f"the DPI is {fields['dpi']}")
    if Tag.SHRUNK_FROM in sections:
        reader = Reader(sections[Tag.SHRUNK_FROM])
        fields["shrunk_from"] = (reader.number("a height", 1), reader.number("a width", 1))
    if Tag.JPEG_REST in sections:
        reader = Reader(rest := unpacked(Tag.JPEG_REST))
        fields["orientation"] = reader.number("an orientation", 1, 8)
        fields["jpeg_rest"] = JpegRest(reader.chunk(), rest[reader.position :])
    if Tag.ORIENTATION in sections:
        fields["orientation"] = Reader(sections[Tag.ORIENTATION]).number("an orientation", 1, 8)
    if Tag.WHITE in sections:
        fields["white"] = Reader(sections[Tag.WHITE]).number("the source's white", 1, 65535)
    reader = Reader(sections.get(Tag.PAGE_ORDER, b""))
    order = []
    while not reader.at_end:
        order.append(reader.number("a page's place", 0, header.shape[2]))
    source = sections.get(Tag.SOURCE_FORMAT, b"").decode(errors="replace")
    metadata = Metadata(
        **fields, tiff=layout, page_order=tuple(order), format=source, origin=read_origin(sections)
    )
    try:
        metadata.page_tags()
    except ValueError as error:  # As with EXIF, no decoder need look inside to give the samples.
        warn(f"its TIFF tags are damaged, and are ignored: {error}")
        return replace(metadata, tiff_tags=b"")
    return metadata


def read_attrs(sections: Sections) -> dict[str, Any] | None:
    if Tag.ATTRS in sections:
        try:
            return attrs_in(inflate(sections[Tag.ATTRS], METADATA_LIMIT))
        except ValueError:
            warn("its attrs are damaged, and are ignored")
    return None


def _origin_bytes(origin: Origin) -> bytes:
    return numbers(origin.size) + origin.digest + chunk(origin.format.encode())


def read_origin(sections: Sections) -> Origin | None:
    if Tag.ORIGIN not in sections:
        return None
    reader = Reader(sections[Tag.ORIGIN])
    size = reader.number("the source's size")
    digest = reader.take(DIGEST_SIZE)
    return Origin(size, digest, reader.chunk().decode(errors="replace"))
