"""A grey or colour picture: its channels are made equally noisy, and denoised together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.bands import Cube
from imgpca.denoising.tiles import Tile, noise_in, tiles_of
from imgpca.noise import floor_scores
from imgpca.pca import Matrix, fit_pca, principal_axes
from imgpca.support.threads import parallel_map

_LEAST_NOISE = 0.02  # Of the noisiest mix of channels. Grey that is saved as RGB has none in two.
_LEAST_IF_SEPARATE = 0.25  # Separate noise gives every mix of channels a variance of 1 or more.
_FITTED_SIDE = 256


def denoise_picture(cube: Cube, sigma: Matrix | None, effort: int, out: NDArray[Any]) -> Matrix:
    """Write the result in `out`'s bands, and return the σ of each."""
    noise = _measured_noise(cube) if sigma is None else _given_noise(cube, sigma)
    if noise.any():
        to_planes = _to_planes(cube, noise)
        to_channels = np.linalg.inv(to_planes)

        def work(tile: Tile) -> None:
            found = noise_in(cube.part(tile.with_margin) @ to_planes, effort)[tile.inside]
            clean = cube.part(tile.own) - found @ to_channels
            out[tile.own][:, :, cube.bands] = cube.picture.as_samples(clean)

        parallel_map(work, tiles_of(*cube.whole.shape), "Denoising")
    return np.sqrt(np.diag(noise))


def _measured_noise(cube: Cube) -> Matrix:
    """In a real photo the channels share much of their noise, so this is a whole covariance."""
    draws = floor_scores(cube.picture.samples, cube.bands, cube.whole)
    return draws.T @ draws / max(len(draws), 1)


def _given_noise(cube: Cube, sigma: Matrix) -> Matrix:
    """The channels' noise is separate, unless they differ too little for that, as in grey."""
    if fit_pca(_some_pixels(cube) / sigma).explained_variance[-1] < _LEAST_IF_SEPARATE:
        measured = _measured_noise(cube)
        if (spreads := np.sqrt(np.diag(measured))).all():
            return measured * np.outer(sigma / spreads, sigma / spreads)
    return np.diag(sigma**2)


def _some_pixels(cube: Cube) -> NDArray[Any]:
    rows, columns = (slice(None, None, side // _FITTED_SIDE + 1) for side in cube.whole.shape)
    return cube.part((rows, columns)).reshape(-1, len(cube.bands))


def _to_planes(cube: Cube, noise: Matrix) -> Matrix:
    """A matrix that turns channels into planes with separate noise of σ = 1, strongest first."""
    variances, axes = principal_axes(noise)
    whitening = axes.T / np.sqrt(variances.clip(_LEAST_NOISE**2 * variances[0]))
    return whitening @ fit_pca(_some_pixels(cube) @ whitening).components.T
