"""GIF."""

import io
from typing import IO, Any

import numpy as np

from imgpca.errors import warn
from imgpca.image.conversion import to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.intake import Intake, Read
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, open_header, saved, to_indexed, to_pillow

_PICTURE, _EXTENSION, _END = b",", b"!", b";"
_CONTROL, _COMMENT = 0xF9, 0xFE
_NAMES = {b"XMP DataXMP": "XMP", b"ICCRGBG1012": "ICC profile"}


def read(file: IO[bytes], intake: Intake) -> Read:
    from PIL.GifImagePlugin import GifImageFile

    ledger = Ledger()
    data = file.read()
    image = open_header(GifImageFile, io.BytesIO(data), intake)
    ledger.reads_one_of(getattr(image, "n_frames", 1))
    comments = []
    end = 13 + _table_size(data[10])
    ledger.take(0, end)
    while (kind := data[end : end + 1]) in (_PICTURE, _EXTENSION) and end + 2 < len(data):
        start, label = end, data[end + 1]
        body, end = _blocks(
            data, end + 2 if kind == _EXTENSION else end + 11 + _table_size(data[end + 9])
        )
        is_timing = (label == _CONTROL and len(body) == 4) or (body[:-3] == b"NETSCAPE2.0")
        if is_comment := kind == _EXTENSION and label == _COMMENT:
            comments.append(body)
        name = _NAMES.get(body[:11], "extension")
        ledger.take_if(kind == _PICTURE or is_timing or is_comment, start, end, name)
    ledger.take(end, end + data.startswith(_END, end))
    if data[12] not in (0, 49):
        ledger.drops("pixel aspect ratio")
    metadata = Metadata(png_chunks=chunks.from_comments(comments))
    return Read(from_pillow(image, metadata, ledger), ledger)


def _table_size(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _blocks(data: bytes, position: int) -> tuple[bytes, int]:
    """What a run of counted blocks holds, and where it ends."""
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


FORMAT = Format("GIF", rb"GIF8[79]a", (".gif",), read, write, Kind.COMMENT | Kind.PALETTE)
