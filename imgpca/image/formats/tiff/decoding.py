"""One TIFF page's samples and tags, where tifffile alone would give them wrongly."""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from imgpca.errors import UnsupportedFileError
from imgpca.image.arrays.gaps import nodata_as
from imgpca.image.ledger import Ledger
from imgpca.image.metadata.carried import NODATA_TAG
from imgpca.support.checks import parse_number


def orientation_of(page: Any) -> int:
    stated = page.tags.valueof("Orientation", 1)
    return int(stated[0] if isinstance(stated, bytes | tuple) else stated)  # Some write a byte.


def nodata_of(page: Any, ledger: Ledger) -> float | None:
    text = str(page.tags.valueof(NODATA_TAG, "")).strip().replace(",", ".")
    try:
        return parse_number(text) if text else None
    except ValueError:
        ledger.loses(f"its nodata value {text!r} is no number, so every sample counts")
        return None


def decode_page(page: Any, nodata: float | None) -> NDArray[Any]:
    """Decode a page, in its own shape.

    What a sparse file leaves out is `nodata`, as GDAL reads it.
    """
    if page.dtype == bool:
        page.nodata = nodata == 1
    elif (value := nodata_as(nodata, page.dtype)) is not None:
        page.nodata = value  # tifffile's own reading of the tag is 0 for float32's extremes.
    if page.compression == COMPRESSION.LERC:
        return _decode_lerc(page)
    try:
        return page.asarray(maxworkers=1).reshape(page.shape)
    except (ValueError, RuntimeError) as error:
        if kind := _rare_kind(page):
            raise UnsupportedFileError(
                f"this kind of TIFF ({kind}) is not supported; save it again as RGB"
            ) from error
        raise


def _rare_kind(page: Any) -> str | None:
    """Name what makes the decoder fail on a sound file, if anything."""
    if page.compression == COMPRESSION.OJPEG:
        return "old-style JPEG"
    is_subsampled = page.subsampling != (1, 1)  # With no tag, it is 2 by 2.
    if (
        page.photometric == PHOTOMETRIC.YCBCR
        and is_subsampled
        and page.compression != COMPRESSION.JPEG
    ):
        return "YCbCr with subsampled colour, outside JPEG"
    return None


def _decode_lerc(page: Any) -> NDArray[Any]:
    """Decode a LERC page.

    LERC keeps NaN, and alpha that is all or nothing, as a mask, which tifffile leaves out.
    """
    result = np.full(page.shaped, page.nodata, page.dtype)
    segments = page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts)
    for data, index in segments:
        if data:
            _, (plane, depth, top, left, _), (_, _, width, samples) = page.decode(None, index)
            segment = _lerc_segment(data, width, samples)
            if page.parent.byteorder == ">":  # libtiff swaps the bytes before it codes them.
                segment = segment.byteswap()
            area = result[plane, depth, top : top + len(segment), left : left + width]
            area[:] = segment[: area.shape[0], : area.shape[1]]
    return result.reshape(page.shape)


def _lerc_segment(data: bytes, width: int, samples: int) -> NDArray[Any]:
    """Decode one LERC strip or tile, shape (rows, width, samples)."""
    values, masks = imagecodecs.lerc_decode(data, masks=True)
    if masks is not None and masks.ndim == 3:  # Each band has gaps of its own.
        values = np.moveaxis(values, 0, 2)
        masks = np.moveaxis(masks, 0, 2)
    values = values.reshape(len(values), width, -1)
    is_valid = np.atleast_3d(True if masks is None else masks)
    if values.dtype.kind == "f":
        return np.where(is_valid, values, np.nan)
    if values.shape[2] == samples - 1:
        alpha = np.broadcast_to(is_valid, (*values.shape[:2], 1)) * np.uint8(255)
        return np.dstack([values * is_valid, alpha])
    return values
