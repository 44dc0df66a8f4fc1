"""The public `decompose` and `compare`, on any kind of image argument."""

import numpy as np

from imgpca.api.sources import ImageLike, load
from imgpca.errors import warn
from imgpca.image.intake import Intake
from imgpca.image.limits import Limits, pca_limits
from imgpca.image.picture import Picture, from_array
from imgpca.metrics import Metrics, Valid, measure
from imgpca.reconstruction import Decomposition, decompose_picture
from imgpca.support.checks import check_number


def decompose(
    image: ImageLike,
    *,
    gray: bool = False,
    max_k: int | None = None,
    patch: int | None = None,
    max_pixels: int | None = None,
) -> Decomposition:
    """Eigendecompose the column covariance of each channel; the image's rows are the samples.

    With `patch`, the samples are its square patches of that side instead.
    `max_k` keeps only that many components, which saves time and memory on a large image.
    """
    return decompose_picture(load(image, pca_limits(max_pixels, patch), gray=gray), max_k, patch)


def compare(
    reference: ImageLike,
    test: ImageLike,
    *,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Metrics:
    """Measure `test` against `reference`, alpha and missing samples aside.

    The peak for PSNR and SSIM is `data_range`; by default 255 for uint8, and otherwise the
    reference's maximum less its minimum.
    """
    if data_range is not None:
        check_number(data_range, "data_range")
    intake = Intake(Limits(max_pixels), channel_axis=channel_axis, nodata=nodata)
    return compare_pictures(load(reference, intake), load(test, intake), data_range)


def compare_pictures(reference: Picture, test: Picture, data_range: float | None = None) -> Metrics:
    shapes = (reference.samples.shape, test.samples.shape)
    axes = [each.axes and (each.axes.shape, each.axes.plane) for each in (reference, test)]
    if shapes[0] != shapes[1] or axes[0] != axes[1]:
        if reference.array().shape == test.array().shape:
            # One of them knows which channel is alpha, or which axes are rows. An array cannot say.
            knows = reference if reference.alpha is not None or reference.axes else test
            reference, test = (
                each if each is knows else _like(each, knows) for each in (reference, test)
            )
        elif shapes[0] != shapes[1]:
            raise ValueError(
                f"the images differ in shape: {reference.array().shape} and {test.array().shape}"
            )
    elif (reference.alpha is None) != (test.alpha is None):
        warn("only one of the images has alpha, which is not compared")
    first = reference.samples
    second = test.samples
    if {first.dtype.name, second.dtype.name} == {"uint8", "uint16"}:
        warn(
            f"{first.dtype} samples are compared with {second.dtype} samples as they are, unscaled"
        )
    return measure(first, second, data_range, _valid_in_both(reference, test))


def _like(picture: Picture, other: Picture) -> Picture:
    bands = other.axes.to_bands(picture.array()) if other.axes else np.atleast_3d(picture.array())
    return from_array(bands, has_alpha=other.alpha is not None)


def _valid_in_both(reference: Picture, test: Picture) -> Valid:
    if reference.valid is None and test.valid is None:
        return None
    first, second = (
        np.broadcast_to(True if each.valid is None else each.valid, each.samples.shape)
        for each in (reference, test)
    )
    # Only one of them may know that a value means missing.
    values = (each.bands()[:, :, : first.shape[2]][first != second] for each in (reference, test))
    if count := np.count_nonzero(np.not_equal(*values)):
        warn(f"{count:,} samples are missing in only one of the images, and are not compared")
    return first & second
