"""The rows method: PNG's filtered and deflated rows, so that no exact file is larger than a PNG.

It wins only where the other methods have too little to learn from, as in a tiny gradient.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.codec.container.alpha import has_empty_alpha
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.fields import damaged
from imgpca.codec.container.packing import inflate
from imgpca.codec.container.sections import Layout, Tag
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.image.formats import png
from imgpca.image.pillow import saved

LAYOUT = Layout({Tag.ROWS: 3}, holds_alpha=True)
_LAST_FILTER = 4
_LONGEST_SIDE = 1_000_000  # libpng's limit.


def suits(request: EncodeRequest) -> bool:
    is_small_enough = max(request.picture.samples.shape) <= _LONGEST_SIDE
    return request.is_exact and request.picture.is_plain and is_small_enough


def describe(components: int, variance_kept: float) -> str:
    return "none: this method is exact, and is not PCA"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    picture = request.picture
    pixels = request.levels
    sections: dict[int, bytes] = {}
    if picture.alpha is not None:
        pixels = np.dstack([pixels, picture.alpha])
        sections[Tag.ALPHA] = b""
    rows = _deflated(pixels)
    return CodedSections(sections | {Tag.ROWS: bytes([pixels.itemsize]) + rows})


def _deflated(pixels: NDArray[Any]) -> bytes:
    """Deflate by the better of two encoders, which choose their filters differently."""
    import imagecodecs

    pixels = np.ascontiguousarray(pixels if pixels.shape[2] > 1 else pixels[:, :, 0])
    files = [imagecodecs.png_encode(pixels, level=9, out=2 * pixels.nbytes + 1024)]
    if pixels.itemsize == 1:
        files.append(saved(Image.fromarray(pixels), "PNG", optimize=True))
    return png.stream_in(bytes(min(files, key=len)))[2:-4]  # Without zlib's header and checksum.


def decode(request: DecodeRequest) -> None:
    import imagecodecs

    height, width, coded = request.header.shape
    channels = coded + has_empty_alpha(request.sections)
    section = request.sections[Tag.ROWS]
    if section[:1] not in (b"\1", b"\2") or channels > 4 or max(height, width) > _LONGEST_SIDE:
        raise damaged("the rows do not fit the image")
    stride = 1 + width * channels * section[0]
    rows = inflate(section[1:], height * stride)
    if len(rows) != height * stride or max(rows[::stride]) > _LAST_FILTER:
        raise damaged("the rows do not fit the image")
    file = png.file_around(zlib.compress(rows, 0), (height, width, channels), section[0])
    levels = np.atleast_3d(imagecodecs.png_decode(file))[request.area]
    if levels[:, :, :coded].max() > request.span:
        raise damaged("a level is past the grid's end")
    request.deliver(
        request.area, levels.astype(np.result_type(levels, np.min_scalar_type(request.span)))
    )
