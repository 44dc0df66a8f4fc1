"""PBM, PGM, PPM and grey PFM. Pillow would cut deep colour to 8 bits."""

import io
import math
import re
from itertools import islice
from typing import IO

import numpy as np

from imgpca.image.conversion import at_source_depth, stretch, to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, open_header
from imgpca.image.read_options import Read, ReadOptions, plain_picture

_SIGNATURE = rb"P[1-6f]\s+[#\d]"
_COMMENT = re.compile(rb"#[ \t]*([^\r\n]*)")


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    from PIL.PpmImagePlugin import PpmImageFile

    ledger = Ledger()
    data = file.read()
    image = open_header(PpmImageFile, io.BytesIO(data), read_options)
    kind = data[1:2]
    start = image.tile[0].offset
    fields = _COMMENT.sub(b"", data[:start]).split()
    white = int(fields[3]) if kind in b"2356" else 1
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
    count = math.prod(shape)
    notes = data[:start]
    if kind in b"123":
        numbers = re.compile(rb"#[^\r\n]*|(\d)" if kind == b"1" else rb"#[^\r\n]*|(\d+)")
        found = list(islice((each for each in numbers.finditer(data, start) if each[1]), count))
        values = np.array([min(int(each[1]), 0xFFFF) for each in found], np.uint16)
        end = found[-1].end()
        notes = data[:end]
    elif kind in b"56":
        values = np.frombuffer(data, ">u2" if white > 255 else "u1", count, start)
        end = start + values.nbytes
    else:
        end = start + (4 * count if kind == b"f" else image.height * -(-image.width // 8))
    ledger.take(0, end)
    if re.search(rb"P[1-6f]\s", data[end : end + 16]):
        ledger.skips_pictures("only the first of its images is read")
    if kind == b"f" and abs(float(fields[3])) != 1:
        ledger.drops(f"scale of {abs(float(fields[3])):g}")
    comments = chunks.from_comments(_COMMENT.findall(notes))
    metadata = Metadata(png_chunks=comments, white=0 if white in (1, 255, 65535) else white)
    if kind not in b"2356":
        return Read(from_pillow(image, metadata, ledger), ledger)
    if values.max() > white:
        ledger.changes_samples(f"its values above the stated maximum of {white} are cut")
    pixels = stretch(values.reshape(shape).clip(0, white), white)
    return Read(plain_picture(pixels, metadata), ledger)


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
