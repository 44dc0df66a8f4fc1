"""What an array means, where nothing says so. A wrong guess may cost bytes, but never data.

Each rule uses what the input states first. In doubt, it takes the reading that loses nothing. A
`.pca` file states its reading, so none of this is guessed again when one is read.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.image.arrays.axes import Axes, axes_of
from imgpca.image.picture import Picture

_MOST_COLOURS = 4
_MOST_CLASSES = 64
_LEAST_OPAQUE = 0.01
_THINNEST_PHOTO = 16
_PLANE_NAMES = {
    *("y", "x", "row", "rows", "col", "cols", "column", "columns", "h", "w", "height", "width"),
    *("lat", "lon", "latitude", "longitude", "northing", "easting", "line", "sample"),
}
_CHANNEL_NAMES = {"band", "bands", "c", "channel", "channels", "rgb", "rgba", "wavelength"}
_PAGE_NAMES = {"t", "time", "frame", "z", "depth", "level", "layer", "slice", "variable"}


def axes_for(
    shape: tuple[int, ...], channel_axis: int | None = None, names: Sequence[Hashable] = ()
) -> Axes:
    """Find an array's rows, columns and channels. `names` are an xarray's dimensions."""
    if channel_axis is not None:
        return axes_of(shape, channel_axis)
    plane, channels, pages = (
        [axis for axis, name in enumerate(names) if str(name).lower() in known]
        for known in (_PLANE_NAMES, _CHANNEL_NAMES, _PAGE_NAMES)
    )
    if len(shape) > 2 and len(plane) == 2:
        others = [axis for axis in range(len(shape)) if axis not in plane]
        channel = next(iter(others if len(shape) == 3 else channels), None)
        return axes_of(shape, channel)._replace(plane=tuple(plane))
    if len(shape) > 2 and len(named := channels or pages) == 1:
        return axes_of(shape, named[0])
    return axes_of(shape, _channel_axis_of(shape))


def _channel_axis_of(shape: tuple[int, ...]) -> int | None:
    if len(shape) > 3:  # A batch of pictures ends in its colours, and other stacks in their rows.
        return -1 if shape[-1] <= _MOST_COLOURS < min(shape[-3:-1]) else None
    if len(shape) < 3:
        return None
    first, second, last = shape
    # rasterio, ImageJ and PyTorch put the bands first. A picture is seldom so low.
    is_short = first <= _MOST_COLOURS or 2 * first <= min(second, last)
    return 0 if last > _MOST_COLOURS and (is_short or first != second == last) else -1


def may_end_in_alpha(bands: NDArray[Any]) -> bool:
    """Tell whether an array is of a kind in which Pillow or Matplotlib would see alpha."""
    if bands.dtype.kind == "f":
        return bands.shape[2] == 4 and bool(bands.min() >= 0 and bands.max() <= 1)
    return bands.dtype == np.uint8 and bands.shape[2] in (2, 4)


def has_true_alpha(picture: Picture, *, is_map: bool) -> bool:
    """Tell whether the last channel of an array or a TIFF is opacity, and not one more band.

    What lies under clear pixels may be erased, and GDAL and tifffile tag any fourth band as alpha.
    """
    alpha = picture.alpha
    assert alpha is not None
    opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 1
    # Near infrared is seldom saturated, and one class of a one-hot mask hides all the others.
    if np.count_nonzero(alpha == opaque) < _LEAST_OPAQUE * alpha.size or is_class_map(picture):
        return False
    return not is_map or bool(np.isin(alpha, (0, opaque)).all())  # A map's only says where it is.


def is_class_map(picture: Picture) -> bool:
    """Tell whether its values are labels, so that a mean of two of them means nothing."""
    if picture.palette:
        return True
    has_few = picture.lossy_source is None and _has_few_values(picture.samples, picture.valid)
    return has_few and (picture.alpha is None or _has_few_values(picture.alpha[:, :, None]))


def are_measurements(picture: Picture) -> bool:
    """Tell whether its numbers matter, and not only its look. Then no target means exact."""
    samples = picture.samples
    if picture.metadata.is_scientific or picture.nodata is not None or picture.gaps:
        return True
    if picture.palette or picture.is_bands or (picture.axes and len(picture.axes.shape) != 3):
        return True
    if picture.lossy_source:  # A dark photo has few values too, but it has colour.
        is_8_bit = samples.dtype == np.uint8
        return is_8_bit and _has_few_values(samples) and bool((samples == samples[:, :, :1]).all())
    is_table = min(samples.shape[:2]) < _THINNEST_PHOTO
    return samples.dtype != np.uint8 or is_table or _has_few_values(samples)


def _has_few_values(samples: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> bool:
    # A few rows settle it for nearly every photo.
    for area in (np.s_[::16, ::4], np.s_[:, :]):
        for channel in range(samples.shape[2]):
            band = samples[area][:, :, channel]
            values = band if valid is None else band[valid[area][:, :, channel % valid.shape[2]]]
            if len(np.unique(values)) > _MOST_CLASSES:
                return False
    return True
