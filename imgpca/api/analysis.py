"""The public `decompose`, `decompose_bands` and `compare`, on any kind of image argument."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from imgpca.api.sources import ImageLike, load, naming, path_of, take_in
from imgpca.bands import BandDecomposition, check_scaling, cube_of, fit_bands
from imgpca.errors import SampleError, warn
from imgpca.image.arrays.axes import axes_of
from imgpca.image.intake import Intake
from imgpca.image.limits import Limits, pca_limits
from imgpca.image.picture import Picture, from_array, with_missing
from imgpca.metrics import Metrics, Valid, measure
from imgpca.reconstruction import Decomposition, decompose_picture
from imgpca.support.checks import check_number


def decompose(
    image: ImageLike,
    *,
    gray: bool = False,
    max_k: int | None = None,
    patch: int | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Decomposition:
    """Find an image's principal components, with its rows as the samples.

    Each channel is a matrix, and gets the eigenvectors of its own column covariance.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    gray : bool
        Convert to grey first.
    max_k : int, optional
        Find only this many components, which saves time and memory on a large image.
    patch : int, optional
        Take square patches of this side as the samples, in place of the image's rows.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    decomposition : Decomposition
        It rebuilds the image from any number of components.

    Examples
    --------
    >>> decomposition = imgpca.decompose("images/camera.png")
    >>> decomposition.k_for_variance(0.95)
    22
    >>> decomposition.reconstruct(22).shape
    (512, 512)
    """
    intake = Intake(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    return replace(
        decompose_picture(load(image, intake), max_k, patch), _read=partial(load, purpose=intake)
    )


def decompose_bands(
    image: ImageLike,
    *,
    k: int | None = None,
    standardize: bool = False,
    mnf: bool = False,
    exclude: Iterable[int] = (),
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> BandDecomposition:
    """Find the principal components of an image's bands, with its pixels as the samples.

    A pixel that is missing in any band, or is fully transparent, is left out of the fit. The image
    is not copied, so do not change it while you use the result.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    k : int, optional
        Keep only the first k components. By default, one for each band.
    standardize : bool
        Divide each band by its standard deviation first. This suits bands in different units.
    mnf : bool
        Divide each band by its noise first, which orders the components by signal to noise. This is
        the minimum noise fraction transform. `pca.scale` then holds each band's noise.
    exclude : iterable of int
        Bands to leave out, counted from 0.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    bands : BandDecomposition

    Examples
    --------
    >>> bands = imgpca.decompose_bands("images/astronaut.png", k=2)
    >>> bands.scores.shape, bands.pca.components.shape
    ((512, 512, 2), (2, 3))
    """
    check_scaling(standardize, mnf)
    with naming(image):
        picture = load_cube(image, Intake(Limits(max_pixels), channel_axis, nodata))
        return fit_bands(cube_of(picture, exclude), k, standardize, mnf)


def load_cube(image: ImageLike, intake: Intake) -> Picture:
    """Its mask is kept apart, since filling that in would copy the whole cube."""
    intake = replace(intake, fills_gaps=False)
    if isinstance(image, np.ma.MaskedArray):
        picture = load(image.data, intake)
        if picture.alpha is not None:
            picture = from_array(picture.bands(), has_alpha=False)
        mask = axes_of(image.shape, intake.channel_axis).to_bands(np.ma.getmaskarray(image))
        return replace(with_missing(picture, intake.nodata, fills_gaps=False), mask=mask)
    picture = load(image, intake)
    beside = Path(f"{path_of(image)}.msk")  # Where GDAL puts a mask that is not in the file.
    if picture.mask is not None or not (path_of(image) and beside.is_file()):
        return picture
    mask = take_in(beside, Intake(intake.limits)).bands() == 0
    height, width, bands = picture.samples.shape
    if mask.shape not in ((height, width, 1), (height, width, bands)):
        raise SampleError(f"its mask, {beside.name}, has another size or number of bands")
    return replace(picture, mask=mask)


def compare(
    reference: ImageLike,
    test: ImageLike,
    *,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Metrics:
    """Measure how far one image is from another. Alpha and missing samples do not count.

    Parameters
    ----------
    reference, test : file, PIL image or array
        The original, and the image to judge. They must have the same shape.
    data_range : float, optional
        The peak value for PSNR and SSIM. By default it is 255 for uint8, and otherwise the
        reference's maximum less its minimum.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    metrics : Metrics

    Examples
    --------
    >>> black = np.zeros((16, 16), np.uint8)
    >>> metrics = imgpca.compare(black, black + 2)
    >>> metrics.mse, round(metrics.psnr, 1)
    (4.0, 42.1)
    """
    if data_range is not None:
        check_number(data_range, "data_range")
    intake = Intake(Limits(max_pixels), channel_axis, nodata)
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
