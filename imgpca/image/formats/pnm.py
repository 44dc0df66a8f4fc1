"""PBM, PGM, PPM and grey PFM. Pillow would cut deep colour to 8 bits."""

import io
import math
import re
from dataclasses import replace
from typing import IO

import numpy as np

from imgpca.image.conversion import at_source_depth, stretch, to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.intake import Intake, upright_picture
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, open_header

_SIGNATURE = rb"P[1-6f]\s+[#\d]"
_COMMENT = re.compile(rb"#[ \t]*([^\r\n]*)")


def read(file: IO[bytes], intake: Intake) -> Picture:
    from PIL.PpmImagePlugin import PpmImageFile

    data = file.read()
    image = open_header(PpmImageFile, io.BytesIO(data), intake)
    kind = data[1:2]
    start = image.tile[0].offset
    metadata = Metadata(png_chunks=chunks.from_comments(_COMMENT.findall(data[:start])))
    white = int(_COMMENT.sub(b"", data[:start]).split()[3]) if kind in b"2356" else 1
    shape = (image.height, image.width, *[3] * (image.mode == "RGB"))
    size = {b"4": image.height * -(-image.width // 8), b"f": 4 * math.prod(shape)}.get(
        kind, math.prod(shape) * (1 + (white > 255))
    )
    rest = _COMMENT.sub(b"", data[start:]) if kind in b"123" else data[start + size :]
    if re.search(rb"P[1-6f]\s", rest):
        intake.loses_pixels("only the first of its images is read")
    metadata = replace(metadata, white=0 if white in (1, 255, 65535) else white)
    if white < 256:
        return from_pillow(image, intake, metadata)
    if kind in b"56":
        deep = np.frombuffer(data, ">u2", math.prod(shape), start)
    else:
        deep = np.array(rest.split()[: math.prod(shape)], np.uint16)
    return upright_picture(stretch(deep.reshape(shape), white), metadata, intake)


def write(picture: Picture, saving: Saving) -> bytes:
    samples = picture.samples
    is_grey = samples.shape[2] == 1 and picture.alpha is None
    comments = b"\n".join(chunks.comments_in(picture.metadata.png_chunks))
    notes = b"".join(b"# %s\n" % line for line in comments.splitlines())
    size = b"%d %d\n" % samples.shape[1::-1]
    if saving.suffix == ".pfm" and is_grey and samples.dtype == np.float32:
        return b"Pf\n" + notes + size + b"-1.0\n" + picture.pixels()[::-1].astype("<f4").tobytes()
    if not picture.is_plain or picture.alpha is not None:
        picture = to_opaque(picture, "PNM")
    if saving.suffix == ".pbm" and is_grey and np.isin(picture.samples, (0, 255)).all():
        return b"P4\n" + notes + size + np.packbits(picture.pixels() == 0, axis=1).tobytes()
    pixels, white = at_source_depth(picture.pixels(), picture.metadata.white)
    head = b"P%d\n%s%s%d\n" % (6 if picture.is_rgb else 5, notes, size, white)
    return head + pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()


FORMAT = Format(
    "PNM", _SIGNATURE, (".ppm", ".pgm", ".pbm", ".pnm", ".pfm"), read, write, Kind.COMMENT
)
