"""GIF."""

import io
from typing import IO, Any

import numpy as np

from imgpca.errors import warn
from imgpca.image.conversion import to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.intake import Intake
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Kind
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, open_header, saved, to_indexed, to_pillow

_EXTENSIONS = {b"\x21\xff\x0bXMP DataXMP": "XMP", b"\x21\xff\x0bICCRGBG1012": "ICC profile"}


def read(file: IO[bytes], intake: Intake) -> Picture:
    from PIL.GifImagePlugin import GifImageFile

    data = file.read()
    image = open_header(GifImageFile, io.BytesIO(data), intake)
    intake.reads_one_of(getattr(image, "n_frames", 1))
    for mark, name in _EXTENSIONS.items():
        if mark in data:
            intake.drops(name)
    return from_pillow(image, intake)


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
