"""Tells measurements, whose numbers matter, from a picture, which need only look right."""

import numpy as np

from imgpca.image.picture import Picture

_MOST_CLASSES = 64


def are_measurements(picture: Picture) -> bool:
    if picture.metadata.is_scientific or picture.nodata is not None or picture.gaps:
        return True
    if picture.is_bands or (picture.axes and len(picture.axes.shape) != 3):
        return True
    if picture.samples.dtype != np.uint8:
        return picture.lossy_source is None
    return _has_few_values(picture)


def _has_few_values(picture: Picture) -> bool:
    """Whether it has one band of few values, as a map of classes has."""
    band = picture.palette.indices if picture.palette else picture.samples[:, :, :1]
    # A few rows settle it for nearly every photo.
    if any(len(np.unique(some)) > _MOST_CLASSES for some in (band[::16, ::4], band)):
        return False
    return bool(picture.palette) or bool((picture.samples == band).all())
