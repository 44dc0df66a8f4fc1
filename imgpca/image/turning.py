"""Between a picture as its file stores it, and upright. An orientation is EXIF's, from 1 to 8."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.image.metadata import exif, places
from imgpca.image.picture import Lost, Picture
from imgpca.image.read_options import Read

_UNDOING = {6: 8, 8: 6}  # Every other orientation undoes itself.


def upright(array: NDArray[Any], orientation: int) -> NDArray[Any]:
    if orientation in (3, 4, 6, 7):
        array = np.flip(array, 0)
    if orientation in (2, 3, 7, 8):
        array = np.flip(array, 1)
    return array.swapaxes(0, 1) if orientation > 4 else array


def turned_upright(read: Read) -> Picture:
    """Turn a picture that was read upright.

    It comes with the reader's losses, and with metadata that no longer asks for a turn.
    """
    picture = replace(read.picture, losses=tuple(read.ledger.noted))
    metadata = picture.metadata
    stated = None
    tags = metadata.exif.removeprefix(exif.PREFIX)
    dpi = metadata.dpi
    try:
        if tags:
            stated, tags = exif.take_orientation(tags)
            dpi = dpi or exif.dpi_in(tags)
    except ValueError:
        picture = picture.with_loss("its EXIF is damaged, and is ignored", Lost.MEANING)
        tags = b""
    in_xmp, xmp = exif.take_xmp_orientation(metadata.xmp)
    orientation = read.orientation or stated or in_xmp or 1
    if dpi and not all(1e-6 < value < 4e9 for value in dpi):
        dpi = None
    picture = picture.with_metadata(exif=tags, xmp=xmp, dpi=dpi, orientation=orientation)
    if orientation == 1:
        return picture
    if unmoved := places.immovable_in(picture.metadata):
        cause = f"not kept: its {unmoved}, in that the picture is turned upright and they are not"
        picture = picture.with_loss(cause)
    return _turned(picture, orientation)


def turned_back(picture: Picture) -> Picture:
    """Return the picture as its source stored it, with EXIF and XMP that say how to turn it."""
    metadata = picture.metadata
    if (orientation := metadata.orientation) == 1:
        return picture
    picture = _turned(picture, _UNDOING.get(orientation, orientation))
    return picture.with_metadata(
        exif=exif.with_orientation(picture.metadata.exif, orientation, swaps_sides=orientation > 4),
        xmp=exif.with_xmp_orientation(picture.metadata.xmp, orientation),
    )


def _turned(picture: Picture, orientation: int) -> Picture:
    metadata = places.turned(picture.metadata, orientation, picture.samples.shape)
    palette, gaps = picture.palette, picture.gaps
    return replace(
        picture,
        samples=upright(picture.samples, orientation),
        alpha=None if picture.alpha is None else upright(picture.alpha, orientation),
        mask=None if picture.mask is None else upright(picture.mask, orientation),
        palette=palette and palette._replace(indices=upright(palette.indices, orientation)),
        gaps=gaps and gaps._replace(labels=upright(gaps.labels, orientation)),
        metadata=replace(metadata, tiff=metadata.tiff and metadata.tiff.turned(orientation)),
    )
