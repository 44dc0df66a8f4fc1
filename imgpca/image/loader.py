"""Tells an image file's format from its first bytes, and reads it."""

import logging
import re
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError

from imgpca.errors import DamagedFileError, ImgpcaError, LimitError, UnreadableFileError
from imgpca.image.common_formats import read_common
from imgpca.image.heif import read_heif
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture, check_array, from_array

HEAD_SIZE = 64
SUFFIXES = re.compile(
    r"\.(a?png|jpe?g|jpe|jfif|mpo|tiff?|webp|avif|jp2|jpx|j2[kc]|bmp|gif|p[bgpnf]m|qoi|npy|hei[cf])",
    re.IGNORECASE,
)
_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(....){0,10}avi[fs]",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "GIF": rb"GIF8[79]a",
    "PNM": rb"P[1-6f]\s+[#\d]",
    "QOI": rb"qoif",
    "NumPy": rb"\x93NUMPY",
}

# Without a handler, Python would print these decoders' remarks on sound files.
for _name in ("imagecodecs", "tifffile"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


def format_of(head: bytes) -> str | None:
    return next(
        (name for name, mark in _SIGNATURES.items() if re.match(mark, head, re.DOTALL)), None
    )


def read_image_file(file: IO[bytes], limits: Limits) -> Picture:
    head = file.read(HEAD_SIZE)
    file.seek(0)
    name = format_of(head)
    if name is None:
        raise UnreadableFileError("not an image in a known format" if head else "the file is empty")
    try:
        if name == "TIFF":
            from imgpca.image.tiff import read_tiff  # tifffile is slow to import.

            return read_tiff(file, limits)
        return {"NumPy": _read_npy, "HEIF": read_heif}.get(name, read_common)(file, limits)
    except (ImgpcaError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise LimitError(str(error)) from error
    except UnidentifiedImageError as error:
        raise DamagedFileError(f"damaged {name} file: its header cannot be read") from error
    except Exception as error:  # Each decoder has its own exceptions, and lets others slip.
        raise DamagedFileError(f"damaged {name} file: {error}") from error


def _read_npy(file: IO[bytes], limits: Limits) -> Picture:
    npy = np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    try:
        limits.check(*check_array(shape, dtype))
    except (TypeError, ValueError) as error:
        raise UnreadableFileError(str(error)) from None
    file.seek(0)
    return from_array(np.load(file, allow_pickle=False))
