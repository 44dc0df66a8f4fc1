"""Many bands: keep the components that rise above the noise, and denoise their pictures."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.bands import Area, Cube, fit_over_noise, noise_of
from imgpca.denoising.tiles import Tile, noise_in, tiles_of
from imgpca.pca import PCA, Matrix
from imgpca.support.threads import parallel_map

_PIXELS_FOR_EACH_BAND = 10
_FILLING_ROUNDS = 12


def denoise_cube(cube: Cube, sigma: Matrix | None, effort: int, out: NDArray[Any]) -> Matrix:
    """Write the result in `out`'s bands, and return the σ of each."""
    fitted = _with_enough_pixels(cube)
    sigma = noise_of(fitted) if sigma is None else sigma
    if not sigma.any():
        return sigma
    pca = fit_over_noise(fitted, None, sigma)
    # The largest eigenvalue that noise alone would give (Marchenko and Pastur, 1967).
    edge = (1 + np.sqrt(len(cube.bands) / pca.sample_count)) ** 2
    k = max(int(np.sum(pca.explained_variance > edge)), 1)
    scores = np.vstack([_scores(cube, area, pca, k) for area in cube.areas()])
    clean = np.empty_like(scores)

    def work(job: tuple[Tile, int]) -> None:
        tile, component = job
        noisy = scores[:, :, component : component + 1]
        found = noise_in(noisy[tile.with_margin], effort)[tile.inside]
        clean[tile.own][:, :, component : component + 1] = noisy[tile.own] - found

    parallel_map(work, list(product(tiles_of(*cube.whole.shape), range(k))), "Denoising")
    for area in cube.areas():
        out[area][:, :, cube.bands] = cube.picture.as_samples(pca.inverse_transform(clean[area]))
    return sigma


def _with_enough_pixels(cube: Cube) -> Cube:
    """Scattered gaps can leave few pixels whole. Then the gaps' smooth stand-ins are fitted too."""
    if cube.whole.sum() >= _PIXELS_FOR_EACH_BAND * len(cube.bands):
        return cube
    is_empty = np.vstack([cube.missing(area).all(axis=2, keepdims=True) for area in cube.areas()])
    return replace(cube, picture=replace(cube.picture, gaps=None, nodata=None, mask=is_empty))


def _scores(cube: Cube, area: Area, pca: PCA, k: int) -> Matrix:
    """Where a pixel lacks some bands, the components fill them in, so that no guess spreads."""
    scores = pca.transform(cube.part(area), k)
    missing = cube.missing(area)
    partial = missing.any(axis=2) & ~missing.all(axis=2)
    known, is_missing = cube.part(area)[partial], missing[partial]
    for _ in range(_FILLING_ROUNDS):
        filled = np.where(is_missing, pca.inverse_transform(scores[partial]), known)
        scores[partial] = pca.transform(filled, k)
    return scores
