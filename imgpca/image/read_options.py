"""What a reader is told, and what it returns."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.image.arrays.axes import Axes
from imgpca.image.guessing import axes_for, has_true_alpha, may_end_in_alpha
from imgpca.image.ledger import Ledger
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Palette, Picture, check_sample_type, from_array, from_bands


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

    def checked_axes(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], names: Sequence[Hashable] = ()
    ) -> Axes:
        """Find an array's axes, and refuse it unread if it is no image or is past the limits."""
        check_sample_type(dtype)
        axes = axes_for(shape, self.channel_axis, names)
        self.limits.check(*axes.picture_shape)
        return axes

    def picture_of(self, array: NDArray[Any], axes: Axes) -> Picture:
        is_plain = axes.is_usual and array.ndim == 3 and not np.ma.is_masked(array)
        may_guess = is_plain and not self.is_cube and self.channel_axis is None
        if may_guess and may_end_in_alpha(array):
            picture = from_array(array, axes, has_alpha=True, fills_gaps=False)
            if has_true_alpha(picture, is_map=False):
                return picture
        return from_array(array, axes, fills_gaps=False)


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
