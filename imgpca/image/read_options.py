"""What a reader is told, and what it returns."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.image.ledger import Ledger
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Palette, Picture, from_array, from_bands


class MalformedError(ValueError):
    """A reader's own account of what is wrong with a file."""


@dataclass(frozen=True)
class ReadOptions:
    """How an image is to be read, and what for."""

    limits: Limits
    channel_axis: int | None = None
    nodata: float | None = None
    gray: bool = False
    _: KW_ONLY
    is_stored: bool = False
    """The picture will stand in for its file, so metadata matters too."""
    keeps_indices: bool = False
    """A palette's indices will be stored exactly."""
    is_cube: bool = False
    """Every channel of an array is a band. Gaps are not filled, since that would copy the cube."""

    def picture_of(self, array: NDArray[Any]) -> Picture:
        if np.ma.is_masked(array) and not self.is_cube:  # One value under a mask costs least.
            array = np.ma.MaskedArray(np.ma.filled(array), np.ma.getmask(array))
        has_alpha = False if self.is_cube else None
        return from_array(
            array, has_alpha=has_alpha, channel_axis=self.channel_axis, fills_gaps=False
        )


class Read(NamedTuple):
    """A picture as its file stores it, and what of that file it lacks."""

    picture: Picture
    ledger: Ledger
    orientation: int | None = None
    """Where the format has its own, which overrules EXIF and XMP."""


def plain_picture(pixels: NDArray[Any] | Palette, metadata: Metadata) -> Picture:
    """Make a picture for grey or RGB pixels, perhaps with alpha."""
    array = pixels.expand() if isinstance(pixels, Palette) else pixels
    has_alpha = array.ndim == 3 and array.shape[2] in (2, 4)
    picture = from_bands(array, metadata, has_alpha=has_alpha, fills_gaps=False)
    return replace(picture, palette=pixels) if isinstance(pixels, Palette) else picture
