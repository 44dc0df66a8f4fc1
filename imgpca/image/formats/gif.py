"""GIF."""

import io
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from imgpca.errors import warn
from imgpca.image.conversion import to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, open_header, saved, to_indexed, to_pillow
from imgpca.image.read_options import Read, ReadOptions

_PICTURE, _EXTENSION, _END = b",", b"!", b";"
_CONTROL, _COMMENT = 0xF9, b"!\xfe"
_NAMES = {b"XMP DataXMP": "XMP", b"ICCRGBG1012": "ICC profile"}


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    from PIL.GifImagePlugin import GifImageFile

    ledger = Ledger()
    data = file.read()
    image = open_header(GifImageFile, io.BytesIO(data), read_options)
    ledger.reads_one_of(getattr(image, "n_frames", 1))
    comments = []
    end = _header_size(data)
    ledger.take(0, end)
    for part in _parts(data):
        if is_comment := data[part.start : part.start + 2] == _COMMENT:
            comments.append(part.body)
        end = part.end
        name = _NAMES.get(part.body[:11], "extension")
        ledger.take_if(part.is_shown or is_comment, part.start, end, name)
    ledger.take(end, end + data.startswith(_END, end))
    if data[12] not in (0, 49):
        ledger.drops("pixel aspect ratio")
    metadata = Metadata(png_chunks=chunks.from_comments(comments))
    return Read(from_pillow(image, metadata, ledger), ledger)


class _Part(NamedTuple):
    start: int
    end: int
    body: bytes
    is_shown: bool
    """Whether it is a picture, or gives a picture's timing."""


def _parts(data: bytes) -> Iterator[_Part]:
    end = _header_size(data)
    while (kind := data[end : end + 1]) in (_PICTURE, _EXTENSION) and end + 2 < len(data):
        start, label = end, data[end + 1]
        body, end = _blocks(
            data, end + 2 if kind == _EXTENSION else end + 11 + _table_size(data[end + 9])
        )
        is_timing = (label == _CONTROL and len(body) == 4) or (body[:-3] == b"NETSCAPE2.0")
        yield _Part(start, end, body, kind == _PICTURE or is_timing)


def _header_size(data: bytes) -> int:
    return 13 + _table_size(data[10])


def _table_size(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _blocks(data: bytes, position: int) -> tuple[bytes, int]:
    """Read a run of counted blocks, and return what they hold and where they end."""
    parts = []
    while position < len(data) and (count := data[position]):
        parts.append(data[position + 1 : position + 1 + count])
        position += 1 + count
    return b"".join(parts), position + 1


def write(picture: Picture, _: Saving) -> bytes:
    options: dict[str, Any] = {
        "comment": b"\n".join(chunks.comments_in(picture.metadata.png_chunks))
    }
    opacities = picture.palette.colours[:, 3:].ravel() if picture.palette else np.zeros(0)
    if np.count_nonzero(opacities == 0) == np.count_nonzero(opacities != 255) == 1:
        options["transparency"] = int(opacities.argmin())
    else:
        picture = to_opaque(picture, "GIF")
    image = to_indexed(picture, "GIF") or to_pillow(picture)
    if image.getcolors(256) is None:
        warn("GIF holds only 256 colours")
    return saved(image, "GIF", optimize=False, **options)


def rewrap(data: bytes, _: Metadata) -> bytes:
    shown = (data[part.start : part.end] for part in _parts(data) if part.is_shown)
    return data[: _header_size(data)] + b"".join(shown) + _END


FORMAT = Format(
    "GIF", rb"GIF8[79]a", (".gif",), read, write, Kind.COMMENT | Kind.PALETTE, rewrap=rewrap
)
