"""Between a picture as its file stores it, and upright. An orientation is EXIF's, from 1 to 8."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.image.metadata import exif, places
from imgpca.image.picture import Picture

_UNDOING = {6: 8, 8: 6}  # Every other orientation undoes itself.


def upright(array: NDArray[Any], orientation: int, axes: tuple[int, ...] = (0, 1)) -> NDArray[Any]:
    if orientation in (3, 4, 6, 7):
        array = np.flip(array, axes[0])
    if orientation in (2, 3, 7, 8):
        array = np.flip(array, axes[1])
    return array.swapaxes(*axes) if orientation > 4 else array


def turned_back(picture: Picture) -> Picture:
    """The picture as its source stored it, with EXIF and XMP that say how to turn it."""
    orientation = picture.metadata.orientation
    if orientation == 1:
        return picture
    back = _UNDOING.get(orientation, orientation)
    metadata = places.turned(picture.metadata, back, picture.samples.shape)
    metadata = replace(
        metadata,
        exif=exif.with_orientation(metadata.exif, orientation, swaps_sides=orientation > 4),
        xmp=exif.with_xmp_orientation(metadata.xmp, orientation),
        tiff=metadata.tiff and metadata.tiff.turned(back),
    )
    palette, gaps = picture.palette, picture.gaps
    return replace(
        picture,
        samples=upright(picture.samples, back),
        alpha=None if picture.alpha is None else upright(picture.alpha, back),
        palette=palette and palette._replace(indices=upright(palette.indices, back)),
        gaps=gaps and gaps._replace(labels=upright(gaps.labels, back)),
        metadata=metadata,
    )
