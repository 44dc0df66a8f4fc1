"""Between the samples that files store and those that a picture has."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.errors import OutputError, warn
from imgpca.image.display import View, cover_of, flatten, view_of
from imgpca.image.ledger import Ledger
from imgpca.image.picture import Picture


def stretch(samples: NDArray[Any], white: int) -> NDArray[Any]:
    """Stretch them to 8 or 16 bits, so that samples whose largest value is `white` look as bright
    there.
    """
    dtype = np.uint8 if white < 256 else np.uint16
    table = np.rint(np.arange(white + 1) / white * np.iinfo(dtype).max).astype(dtype)
    return table[np.minimum(samples.astype(dtype, copy=False), white)]


def unstretch(samples: NDArray[Any], white: int) -> NDArray[Any]:
    """Undo `stretch`, as nearly as can be."""
    largest = np.iinfo(samples.dtype).max
    return np.rint(np.arange(largest + 1) / largest * white).astype(samples.dtype)[samples]


def at_source_depth(array: NDArray[Any], white: int) -> tuple[NDArray[Any], int]:
    """Undo `stretch` if that loses nothing, and return the array with its white."""
    largest = int(np.iinfo(array.dtype).max)
    if largest // 256 < white < largest:
        stored = unstretch(array, white)
        if np.array_equal(stretch(stored, white), array):
            return stored, white
    return array, largest


def unpremultiply(bands: NDArray[Any], ledger: Ledger) -> NDArray[Any]:
    is_float = bands.dtype.kind == "f"
    white = 1 if is_float else np.iinfo(bands.dtype).max
    alpha = bands[:, :, -1:]
    if not is_float and (bands[:, :, :-1] > alpha).any():
        ledger.changes_samples(
            "its premultiplied colours that are brighter than their alpha are cut"
        )
    colour = bands[:, :, :-1] * (white / np.where(alpha > 0, alpha, white))
    colour = colour if is_float else np.rint(colour).clip(0, white)
    return np.dstack([colour.astype(bands.dtype), alpha])


def to_srgb(image: Image.Image, profile: bytes, ledger: Ledger) -> NDArray[np.uint8]:
    """Convert from CMYK or Lab. `convert` alone would ignore a CMYK profile."""
    from PIL import ImageCms

    ledger.changes_samples(f"its {image.mode} colours are converted to sRGB")
    if profile and image.mode == "CMYK":
        srgb = ImageCms.createProfile("sRGB")
        try:
            return np.asarray(
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
            )
        except ImageCms.PyCMSError:
            ledger.loses("its ICC profile does not suit CMYK, and is ignored")
    return np.asarray(image.convert("RGB"))


def to_8_bits(picture: Picture, name: str, view: View | None = None) -> Picture:
    if picture.is_bands:
        bands = picture.samples.shape[2]
        raise OutputError(f"{name} cannot hold {bands} bands; write .tif or .npy")
    if picture.samples.dtype == np.uint8:
        return picture
    view = view or view_of(picture)
    if picture.samples.dtype != bool:
        scale = f" ({view.note})" if view.note else ""
        warn(f"depth is lost: {picture.samples.dtype} samples are cut to 8 bits in {name}{scale}")
    return replace(
        picture.with_samples(view.scaled(picture.samples)), alpha=cover_of(picture), gaps=None
    )


def to_8_or_16_bits(picture: Picture, name: str) -> Picture:
    return picture if picture.is_plain else to_8_bits(picture, name)


def to_opaque(picture: Picture, name: str) -> Picture:
    """Convert a picture to 8 bits, and lay it over white."""
    picture = to_8_bits(picture, name)
    if picture.alpha is None:
        return picture
    warn(f"alpha is lost in {name}: the picture is laid over white")
    flat = flatten(picture.samples, picture.alpha, checks=False)
    return replace(picture.with_samples(flat), alpha=None)
