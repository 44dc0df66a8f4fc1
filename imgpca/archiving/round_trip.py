"""Restores a new `.pca` file in memory, and compares that with its original.

Our own reader compares the values of the metadata. It is blind to whatever it dropped from both
files, so Pillow or tifffile then compares the pixels as they are stored, and what is there at all.
"""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.api.compressing import SUFFIX
from imgpca.api.loading import load
from imgpca.api.sources import open_source
from imgpca.archiving.restoring import restoring_with
from imgpca.codec.candidate import Candidate
from imgpca.codec.container.tiling import whole_area
from imgpca.codec.excerpts import Decoded
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.limits import Limits
from imgpca.image.metadata.exif import ORIENTATION
from imgpca.image.picture import Picture
from imgpca.image.read_options import ReadOptions
from imgpca.metrics import Metrics, psnr

_JPEG_ERROR = 4  # In levels: what coding a JPEG again may add to the root mean square error.
_EXIF_DIRECTORIES = (34665, 34853)
# These say only how the pixels are packed, which each writer decides for itself.
_OF_THE_CODING = {
    *("APP0 JFIF", "APP14 Adob", "chunk iDOT", "chunk hIST"),
    *(f"tag {n}" for n in (254, 255, 263, 266, 273, 274, 278, 279, 284, 288, 289, 292, 293, 317)),
    *(f"tag {n}" for n in (322, 323, 324, 325, 326, 327, 328, 339, 32997, 32998, 50674)),
}


class _Seen(NamedTuple):
    """What another program sees in a file."""

    mode: object
    orientation: object
    pixels: list[NDArray[Any]]
    parts: set[str]
    """The names of its tags, chunks and segments."""


def restoring_fault(
    path: Path, picture: Picture, file: Candidate, metrics: Metrics, max_pixels: int | None
) -> str | None:
    """Say what the restored file would lack, if anything."""
    restoring = restoring_with(max_pixels)
    name, suffix = restoring.path_and_suffix(Path(f"{path}{SUFFIX}"), file.data)
    if name != path:
        return "its name"
    size = file.decoded.samples.shape[:2]
    restored = restoring.saved(Decoded(file.decoded, whole_area(*size), size, False), suffix)
    back = load(restored, ReadOptions(Limits(max_pixels), is_stored=True))
    if fault := _own_fault(picture, back, is_exact=not metrics.max_error):
        return fault
    assert picture.metadata.origin is not None
    form = picture.metadata.origin.format
    with open_source(path) as original:
        try:
            before, after = (_seen(each, form) for each in (original, io.BytesIO(restored)))
        except Exception as error:  # Each reader has its own exceptions.
            return f"proof, since another reader fails on it ({error})"
    most_error = 2 * metrics.rmse + _JPEG_ERROR if metrics.max_error or form == "JPEG" else 0
    return _outside_fault(before, after, most_error)


def _own_fault(picture: Picture, back: Picture, *, is_exact: bool) -> str | None:
    before, after = picture.bands(), back.bands()
    if (before.shape, before.dtype) != (after.shape, after.dtype):
        return "its depth or its channels"
    if (
        is_exact
        and not picture.lossy_source
        and not np.array_equal(bits_of(before), bits_of(after))
    ):
        return "its exact samples"
    return picture.metadata.names_without(back.metadata) or None


def _outside_fault(before: _Seen, after: _Seen, most_error: float) -> str | None:
    if before.mode != after.mode:
        return "its mode"
    if before.orientation != after.orientation:
        return "its orientation"
    pairs = zip(before.pixels, after.pixels, strict=False)
    if len(before.pixels) != len(after.pixels) or not all(_are_near(*p, most_error) for p in pairs):
        return "its pixels as they are stored"
    lacking = sorted(before.parts - after.parts - _OF_THE_CODING)
    return f"its {', '.join(lacking)}" if lacking else None


def _are_near(first: NDArray[Any], second: NDArray[Any], most_error: float) -> bool:
    if (first.shape, first.dtype) != (second.shape, second.dtype):
        return False
    if not most_error:
        return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")
    first, second = np.atleast_3d(first, second)
    is_seen = first[:, :, -1:] > 0 if first.shape[2] in (2, 4) else None
    return psnr(first, second, 255, is_seen) >= 20 * math.log10(255 / most_error)


def _seen(file: IO[bytes], form: str) -> _Seen:
    if form == "TIFF":
        return _seen_by_tifffile(file)
    Image.preinit()
    # Not by `Image.open`, whose limit on pixels belongs to the host program.
    image: Any = Image.OPEN["PPM" if form == "PNM" else form][0](file, "")
    pixels = [np.asarray(image)]
    if image.mode == "P":
        pixels.append(np.asarray(image.convert("RGBA")))
    tags = image.getexif()
    directories = (tags, *(tags.get_ifd(each) for each in _EXIF_DIRECTORIES))
    parts = {f"EXIF tag {tag}" for directory in directories for tag in directory}
    for marker, body in getattr(image, "applist", ()):
        if body.strip(b"\0\xff "):
            parts.add(marker if marker == "COM" else f"{marker} {body[:4].decode('latin-1')}")
    if form == "PNG":
        parts.update(_png_parts(file, image))
    return _Seen(image.mode, tags.get(ORIENTATION, 1), pixels, parts)


def _png_parts(file: IO[bytes], image: Any) -> Iterator[str]:
    from PIL.PngImagePlugin import ChunkStream

    # EXIF and XMP may move from the old kind of text to their own chunks.
    yield from (f"text {key!r}" for key in image.text if not key.startswith("Raw profile type"))
    file.seek(8)
    stream = ChunkStream(file)
    while (chunk := stream.read())[0] != b"IEND":
        name, start, length = chunk
        head = file.read(min(length, 9))
        is_usual = {b"sBIT": set(head) == {8}, b"pHYs": head == 2 * head[:4] + b"\0"}
        if name not in (b"tEXt", b"zTXt", b"iTXt") and not is_usual.get(name):
            yield f"chunk {name.decode()}"
        file.seek(start + length + 4)


def _seen_by_tifffile(file: IO[bytes]) -> _Seen:
    import tifffile

    with tifffile.TiffFile(file, name="image.tif", _multifile=False) as tiff:
        pages = [page.aspage() for page in tiff.pages]
        return _Seen(
            {(page.photometric, page.bitspersample, page.extrasamples) for page in pages},
            pages[0].tags.valueof(ORIENTATION, 1),
            [series.asarray(maxworkers=1) for series in tiff.series],
            {
                f"tag {tag.code}"
                for page in pages
                for tag in page.tags.values()
                if tag.name != "Software" or tag.value != "tifffile.py"
            },
        )
