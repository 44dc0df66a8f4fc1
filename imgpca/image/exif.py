"""EXIF: turning a picture upright, once, and keeping the rest."""

import struct
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from imgpca.errors import warn

PREFIX = b"Exif\0\0"
_Tag = ExifTags.Base
# Of a TIFF's tags, those about the photo rather than about how that file is laid out.
_DESCRIPTIVE = (_Tag.Make, _Tag.Model, _Tag.DateTime, _Tag.Artist, _Tag.Copyright)
_DIRECTORIES = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)


def upright(array: NDArray[Any], orientation: int, axes: tuple[int, int] = (0, 1)) -> NDArray[Any]:
    if orientation in (3, 4, 6, 7):
        array = np.flip(array, axes[0])
    if orientation in (2, 3, 7, 8):
        array = np.flip(array, axes[1])
    return array.swapaxes(*axes) if orientation in (5, 6, 7, 8) else array


def split_exif(image: Image.Image) -> tuple[int, bytes]:
    """The orientation, and the EXIF with that taken out."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            # Not the PNG plugin's own method, which would decode the pixels.
            tags = Image.Image.getexif(image)
            orientation = tags.get(_Tag.Orientation, 1)
            if image.info.get("exif") and orientation == 1:
                return 1, image.info["exif"].removeprefix(PREFIX)  # Untouched: maker notes survive.
            kept = Image.Exif()
            for tag, value in tags.items():
                if tag in _DIRECTORIES:
                    kept[tag] = tags.get_ifd(tag)
                    if ExifTags.IFD.Interop in kept[tag]:
                        kept[tag] = {
                            k: v for k, v in kept[tag].items() if k != ExifTags.IFD.Interop
                        }
                elif tag in _DESCRIPTIVE or (image.format != "TIFF" and tag != _Tag.Orientation):
                    kept[tag] = value
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        warn("its EXIF is damaged, and is ignored")
        return 1, b""
    try:
        return orientation, kept.tobytes().removeprefix(PREFIX) if kept else b""
    except (ValueError, TypeError, AttributeError, struct.error):
        warn("its EXIF is damaged, and is dropped")
        return orientation, b""
