"""Pictures inside metadata. Once the pixels are edited or shrunk, they show what those do not."""

import re
import zlib
from contextlib import suppress
from dataclasses import replace

from imgpca.image.metadata import chunks, exif, ifd
from imgpca.image.metadata.carried import Metadata

_JPEG = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef\xfe].*?\xff\xda.*?\xff\xd9", re.DOTALL)
_PICTURE = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef\xfe]|\x89PNG\r\n")
# A JPEG or a PNG as base64, whose lines XML may break with an entity.
_AS_TEXT = re.compile(rb"(?:/9j/|iVBORw0KGgo)(?:[A-Za-z0-9+/=\s]|&#x?[0-9A-Fa-f]+;){40,}+")
_XMP_PICTURES = re.compile(
    rb"""\s(?:GImage|GDepth):Data\s*=\s*(?:"[^"]*"|'[^']*')"""
    rb"|<(x[am]+p:Thumbnails|GImage:Data|GDepth:Data)\b(?:[^>]*/>|.*?</\1>)",
    re.DOTALL,
)


def without_pictures(metadata: Metadata) -> Metadata:
    dialect, pages = metadata.page_tags()
    pages = [_entries_without(page) for page in pages]
    return replace(
        metadata,
        exif=_blanked(exif.without_thumbnail(metadata.exif)),
        xmp=_AS_TEXT.sub(b"", _XMP_PICTURES.sub(b"", metadata.xmp)),
        iptc=_blanked(metadata.iptc),
        png_chunks=chunks.join(c for c in chunks.split(metadata.png_chunks) if not _has_one(c)),
        tiff_tags=ifd.new_file(dialect, pages) if any(pages) else b"",
        jpeg_rest=None,
    )


def has_pictures(metadata: Metadata) -> bool:
    rest = metadata.jpeg_rest or ()
    parts = (metadata.exif, metadata.iptc, metadata.tiff_tags, *rest)
    return bool(
        any(map(_PICTURE.search, parts))
        or exif.has_thumbnail(metadata.exif)
        or _AS_TEXT.search(metadata.xmp)
        or any(map(_has_one, chunks.split(metadata.png_chunks)))
    )


def _blanked(data: bytes) -> bytes:
    """Blank a picture that is embedded, such as a maker note's preview. Zeros move no offsets."""
    return _JPEG.sub(lambda found: bytes(len(found[0])), data)


def _entries_without(page: ifd.Directory) -> list[ifd.Entry]:
    return [entry._replace(data=_blanked(entry.data)) for entry in page]


def _has_one(chunk: chunks.Chunk) -> bool:
    bodies = [chunk.body]
    with suppress(zlib.error):
        bodies += [chunk.text, chunk.hex_bytes] if chunk.keyword else []
    return any(_PICTURE.search(body) or _AS_TEXT.search(body) for body in bodies)
