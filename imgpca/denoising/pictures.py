"""A grey or colour picture: its channels are made equally noisy, and denoised together."""

from collections.abc import Iterator

import numpy as np

from imgpca.bands import Area, Cube
from imgpca.denoising.model import Noise, some_pixels
from imgpca.denoising.tiles import blended, noise_in
from imgpca.pca import Matrix, fit_pca, principal_axes

_LEAST_NOISE = 0.02  # Of the noisiest mix of channels. Grey that is saved as RGB has none in two.


def denoise_picture(
    cube: Cube, noise: Noise, effort: int, wanted: Area
) -> Iterator[tuple[Area, Matrix]]:
    """Yield the result a part at a time."""
    to_planes = _to_planes(cube, noise)
    to_channels = np.linalg.inv(to_planes)

    def work(tile: Area) -> Matrix:
        return noise_in(noise.even(cube.part(tile)) @ to_planes, effort, noise.at_half_size)

    for area, found in blended(work, cube.whole.shape, wanted):
        yield area, noise.uneven(noise.even(cube.part(area)) - found @ to_channels)


def _to_planes(cube: Cube, noise: Noise) -> Matrix:
    """Find the matrix that turns channels into planes with separate noise of σ = 1."""
    variances, axes = principal_axes(noise.covariance)
    whitening = axes.T / np.sqrt(variances.clip(_LEAST_NOISE**2 * variances[0]))
    # The strongest plane comes first, since it finds the patches that look alike.
    return whitening @ fit_pca(noise.even(some_pixels(cube)) @ whitening).components.T
