"""The public `denoise`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, naming
from imgpca.bands import Cube
from imgpca.codec.container.tiling import inside
from imgpca.codec.excerpts import Box, Excerpt
from imgpca.denoising.clipping import without_bias
from imgpca.denoising.cubes import denoise_cube, noise_of_cube
from imgpca.denoising.model import Noise, given_noise, noise_of_picture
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
    strength: float = 1.0,
    region: Box | None = None,
    effort: Literal[1, 2] = 2,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Remove noise from a picture, or from a cube of many bands.

    The noise is measured from the image alone: how it changes with brightness, and how coarse it
    is in each colour.

    Parameters
    ----------
    image : file, PIL image or array
        It must be at least 8×8. It is never changed.
    sigma : float or sequence of floats, optional
        The noise's standard deviation in the data's own units, or one for each band. The noise is
        then taken as white and even, and is not measured.
    strength : float
        Scale the noise by this. Less than 1 keeps more grain, and more than 1 smooths more.
    region : (left, top, right, bottom), optional
        Return only this box, as it would be in the whole result. That is a quick way to try.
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
    options = DenoiseOptions(sigma, strength, Excerpt(region), effort)
    with naming(image):
        picture = load(image, ReadOptions(Limits(max_pixels), channel_axis, nodata))
        return denoised(picture, options).picture.array()


@dataclass(frozen=True)
class DenoiseOptions:
    sigma: Sigma
    strength: float
    excerpt: Excerpt
    effort: int

    def __post_init__(self) -> None:
        if check_count(self.effort, "effort") > 2:
            raise ValueError(f"{option('effort')} must be 1 or 2, got {self.effort}")
        check_number(self.strength, "strength")
        if (sigma := self.sigma) is not None:
            for each in sigma if np.ndim(sigma) else [np.asarray(sigma).item()]:  # type: ignore[union-attr]
                check_number(each, "sigma")


class Denoised(NamedTuple):
    picture: Picture
    sigma: Matrix
    """The σ that each band was denoised for, at its middle brightness."""
    noise: Noise
    """As it was found, before `strength`."""


def denoised(picture: Picture, options: DenoiseOptions) -> Denoised:
    height, width, count = picture.samples.shape
    if min(height, width) < SMALLEST_SIDE:
        raise SampleError(
            f"at {width}×{height}, it is smaller than a patch of {SMALLEST_SIDE}×{SMALLEST_SIDE}"
        )
    check_range(picture)
    wanted = options.excerpt.area_in(height, width)
    visible = picture.visible
    is_used = np.full(count, True if visible is None else visible.any(axis=(0, 1)))
    sigma = np.zeros(count)
    if options.sigma is not None:
        sigma += picture.for_each_band(options.sigma, "sigma")
        is_used &= sigma > 0
    part = options.excerpt.of(picture)
    samples, found = part.samples.copy(), Noise.of_white(np.zeros((1, 1)))
    if bands := np.flatnonzero(is_used).tolist():
        cube = Cube(picture, bands)
        with single_threaded_blas:
            found = _noise_of(cube, None if options.sigma is None else sigma[bands])
            noise = found.scaled(options.strength)
            sigma[bands] = noise.sigma
            if sigma.any():
                method = denoise_picture if len(bands) <= _MOST_CHANNELS else denoise_cube
                for area, clean in method(cube, noise, options.effort, wanted):
                    samples[inside(area, wanted)][:, :, bands] = picture.as_samples(clean)
        if samples.dtype in (np.uint8, np.uint16) and picture.nodata is None:
            for place, band in enumerate(bands):
                sigma_at = partial(noise.sigma_of_samples, place)
                samples[..., band] = without_bias(
                    samples[..., band], part.samples[..., band], sigma_at
                )
    if part.visible is not None:
        np.copyto(samples, part.samples, where=~part.visible)
    result = replace(part.with_samples(samples), metadata=without_pictures(picture.metadata))
    return Denoised(result, sigma, found)


def _noise_of(cube: Cube, sigma: Matrix | None) -> Noise:
    if len(cube.bands) <= _MOST_CHANNELS:
        return noise_of_picture(cube) if sigma is None else given_noise(cube, sigma)
    return noise_of_cube(cube) if sigma is None else Noise.of_white(np.diag(sigma**2))
