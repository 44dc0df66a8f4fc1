"""Which of a TIFF's pages are the image, and what shape they make together.

tifffile's `series` judges by a few pages and may regroup them. So every page is checked and decoded
by its own tags, and the series only lends its shape where it accounts for exactly those pages.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from imgpca.errors import UnsupportedFileError
from imgpca.image.formats.tiff.decoding import decode_page, orientation_of
from imgpca.image.ledger import Ledger
from imgpca.image.limits import MAX_BANDS, Limits
from imgpca.image.read_options import MalformedError

_DNG_VERSION = 50706
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_RAW_COMPRESSIONS = (262, 32767, 32769, 32770, 32772, 34713, 65000, 65535)
_RAW = "camera raw files are not supported; develop it to a TIFF or PNG first"


class Stack(NamedTuple):
    pages: list[Any]
    """The pages, in the file's order."""
    shape: tuple[int, ...]
    axes: str
    order: tuple[int, ...] = ()
    """For each page of `shape`, its place in `pages`, where the two differ."""
    unlisted: Any = None
    """The series, where the pages after the first follow it without tags."""
    mask: Any = None
    """The page that is 0 where a pixel is missing."""

    def samples(self, nodata: float | None) -> NDArray[Any]:
        if self.unlisted is not None:
            return self.unlisted.asarray(maxworkers=1).reshape(self.shape)
        first = self.pages[0]
        if len(self.pages) == 1:  # Spare a copy.
            return decode_page(first, nodata).reshape(self.shape)
        array = np.empty((len(self.pages), *first.shape), first.dtype)
        for index, place in enumerate(self.order or range(len(self.pages))):
            page = self.pages[place]
            decoded = decode_page(page, nodata)
            array[index] = decoded.transpose([page.axes.index(axis) for axis in first.axes])
        return array.reshape(self.shape)


def find_stack(tiff: tifffile.TiffFile, limits: Limits, ledger: Ledger) -> Stack:
    limits.check(1, 1, min(len(tiff.pages) // 2, MAX_BANDS + 1))  # Half may be previews.
    pages, mask = _main_pages(tiff, ledger)
    _check_alike(pages)
    _check_complete(tiff, pages)
    return _shaped(tiff, pages)._replace(mask=mask)


def _shaped(tiff: tifffile.TiffFile, pages: list[Any]) -> Stack:
    first = pages[0]
    flat = Stack(pages, (len(pages), *first.shape), "I" + first.axes)
    if len(pages) == 1:
        flat = Stack(pages, first.shape, first.axes)
    try:
        series = [s for s in tiff.series if not s.keyframe.is_reduced and not s.keyframe.is_mask]
    except (RuntimeError, ValueError):  # Its pages are packed in different ways.
        return flat
    if len({(part.shape, part.axes) for part in series}) != 1:
        return flat
    shape = tuple(series[0].shape)
    axes = series[0].axes
    if axes.count("Y") != 1 or axes.count("X") != 1:  # Named in the writer's own way.
        shape = (math.prod(shape) // first.size, *first.shape)
        axes = "I" + first.axes
    if len(series) > 1:
        shape = (len(series), *shape)
        axes = "Q" + axes
    if any(part.is_truncated for part in series):
        if len(series) > 1:
            raise UnsupportedFileError("several series whose pages have no tags are not supported")
        return Stack(pages, shape, axes, unlisted=series[0])
    listed = [page for part in series for page in part]
    if any(page is None for page in listed):
        raise UnsupportedFileError(
            "a stack with pages that are missing, or in other files, is not supported"
        )
    places = {page.offset: place for place, page in enumerate(pages)}
    order = tuple(places.get(page.offset, -1) for page in listed if page is not None)
    in_turn = tuple(range(len(pages)))
    if math.prod(shape) != len(pages) * first.size or tuple(sorted(order)) != in_turn:
        return flat
    if order == in_turn:
        return Stack(pages, shape, axes)
    return Stack(pages, shape, axes, order) if tiff.is_ome else flat


def _area(page: Any) -> int:
    return int(page.imagelength * page.imagewidth)


def _main_pages(tiff: tifffile.TiffFile, ledger: Ledger) -> tuple[list[Any], Any]:
    """Return the pages of the picture itself, and the page that masks them."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise MalformedError("it has no pages")
    below = [sub.aspage() for page in pages for sub in page.pages or ()]
    tiff.filehandle.seek(8)
    if tiff.filehandle.read(3) == b"CR\2" or any(
        _DNG_VERSION in page.tags
        or page.photometric in _SENSOR_DATA
        or page.compression in _RAW_COMPRESSIONS
        for page in pages + below
    ):
        raise UnsupportedFileError(_RAW)
    pictures = [page for page in pages if not page.is_mask] or pages
    largest = max(map(_area, pictures))
    if any(_area(sub) > largest for sub in below):
        raise UnsupportedFileError(
            f"its pages are previews of a larger image, as in a raw file; {_RAW}"
        )
    main = [page for page in pictures if not page.is_reduced or _area(page) == largest]
    if all(page.is_reduced for page in main):
        ledger.changes_samples("all that can be read of it is marked as a preview")
    masks = [page for page in pages if page.is_mask] if len(pictures) < len(pages) else []
    whole = [page for page in masks if _area(page) == largest]
    mask = whole[0] if len(whole) == 1 else None
    if masks and mask is None:
        ledger.skips_pictures("its several masks are not read")
    if any(_area(sub) == largest for sub in below):
        ledger.skips_pictures("the full-size images in its sub-directories are not read")
    elif below or len(main) < len(pictures):
        ledger.drops("smaller images (thumbnails, overviews or labels)")
    return main, mask


def _check_alike(pages: list[Any]) -> None:
    def kind(page: Any) -> str:
        colour = getattr(page.photometric, "name", page.photometric)
        extra = "".join(f" and extra sample {int(value)}" for value in page.extrasamples)
        turn = orientation_of(page)
        samples = f"{page.samplesperpixel} × {page.bitspersample}-bit {page.dtype}"
        return f"{samples} {colour}{extra}" + ("" if turn == 1 else f", orientation {turn}")

    def size(page: Any) -> str:
        depth = f"×{page.imagedepth}" if page.imagedepth > 1 else ""
        return f"{page.imagewidth}×{page.imagelength}{depth}"

    for what, describe in (("sizes", size), ("kinds", kind)):
        first = describe(pages[0])
        for number, page in enumerate(pages):
            if describe(page) != first:
                raise UnsupportedFileError(
                    f"its pages have different {what} ({first}, {describe(page)}): page {number},"
                    " counting from 0, is unlike the first, so they cannot be bands of one image;"
                    " save them as separate files"
                )
    if pages[0].dtype is None or pages[0].dtype.kind == "c":
        raise UnsupportedFileError(f"this kind of TIFF ({kind(pages[0])}) is not supported")


def _check_complete(tiff: tifffile.TiffFile, pages: list[Any]) -> None:
    """Refuse a page whose data is cut short.

    tifffile fills what is missing with zeros, or stops early, and only logs it.
    """
    handle = tiff.filehandle
    layout = tiff.tiff
    handle.seek(tiff.pages.next_page_offset or 0)
    promised = (tiff.imagej_metadata or {}).get("images", 1) if tiff.is_imagej else 1
    if handle.read(layout.offsetsize) != bytes(layout.offsetsize) or (
        promised > len(pages) and pages[0].dataoffsets[0] + promised * pages[0].nbytes > handle.size
    ):
        raise MalformedError("it ends before its last page")
    for page in pages:
        ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.int64)
        if page.compression != 1 and ends.max(initial=0) > handle.size:
            raise MalformedError(f"page {page.index} is cut short")
