"""The public `denoise`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, naming
from imgpca.bands import Cube
from imgpca.denoising.clipping import without_bias
from imgpca.denoising.cubes import denoise_cube
from imgpca.denoising.pictures import denoise_picture
from imgpca.denoising.tiles import SMALLEST_SIDE
from imgpca.errors import SampleError, option
from imgpca.image.limits import Limits
from imgpca.image.metadata.embedded import without_pictures
from imgpca.image.picture import Picture
from imgpca.image.read_options import ReadOptions
from imgpca.pca import Matrix
from imgpca.reconstruction import check_range
from imgpca.support.checks import check_count, check_number
from imgpca.support.threads import single_threaded_blas

Sigma = float | Sequence[float] | NDArray[Any] | None
_MOST_CHANNELS = 4  # With more, it is a cube.


def denoise(
    image: ImageLike,
    *,
    sigma: Sigma = None,
    effort: int = 2,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Remove noise from a picture, or from a cube of many bands.

    The noise is taken to be white, Gaussian, and equally strong everywhere in a band.

    Parameters
    ----------
    image : file, PIL image or array
        It must be at least 8×8. It is never changed.
    sigma : float or sequence of floats, optional
        The noise's standard deviation in the data's own units, or one for each band. By default it
        is estimated.
    effort : 1 or 2
        1 runs only the first stage, which is several times faster.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    image : ndarray
        In the original's shape and sample type. Alpha, missing samples and fully transparent pixels
        are as they were.

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(100, 10, (64, 64))
    >>> print(round(noisy.std()), imgpca.denoise(noisy).std() < 2)
    10 True
    """
    check_denoising(sigma, effort)
    with naming(image):
        picture = load(image, ReadOptions(Limits(max_pixels), channel_axis, nodata))
        return denoised(picture, sigma, effort)[0].array()


def check_denoising(sigma: Any, effort: int) -> None:
    if check_count(effort, "effort") > 2:
        raise ValueError(f"{option('effort')} must be 1 or 2, got {effort}")
    if sigma is not None:
        for each in sigma if np.ndim(sigma) else [np.asarray(sigma).item()]:
            check_number(each, "sigma")


def denoised(picture: Picture, sigma: Sigma, effort: int) -> tuple[Picture, Matrix]:
    """It also returns the σ that was used for each band."""
    height, width, count = picture.samples.shape
    if min(height, width) < SMALLEST_SIDE:
        raise SampleError(
            f"at {width}×{height}, it is smaller than a patch of {SMALLEST_SIDE}×{SMALLEST_SIDE}"
        )
    check_range(picture)
    visible = picture.visible
    is_used = np.full(count, True if visible is None else visible.any(axis=(0, 1)))
    levels = np.zeros(count)
    if sigma is not None:
        levels += picture.for_each_band(sigma, "sigma")
        is_used &= levels > 0
    samples = picture.samples.copy()
    if bands := np.flatnonzero(is_used).tolist():
        method = denoise_picture if len(bands) <= _MOST_CHANNELS else denoise_cube
        with single_threaded_blas:
            given = None if sigma is None else levels[bands]
            levels[bands] = method(Cube(picture, bands), given, effort, samples)
    if samples.dtype in (np.uint8, np.uint16) and picture.nodata is None:
        for band in bands:
            noisy = picture.samples[..., band]
            samples[..., band] = without_bias(samples[..., band], noisy, levels[band])
    if visible is not None:
        np.copyto(samples, picture.samples, where=~visible)
    return replace(
        picture.with_samples(samples), metadata=without_pictures(picture.metadata)
    ), levels
