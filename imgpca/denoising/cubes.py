"""Many bands: keep the components that rise above the noise, and denoise their pictures."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from imgpca.bands import Area, Cube, fit_over_noise, noise_of
from imgpca.denoising.brightness import fitted_line
from imgpca.denoising.model import Noise
from imgpca.denoising.tiles import blended, noise_in
from imgpca.pca import PCA, Matrix
from imgpca.support.threads import side_by_side

_FITTED_SAMPLES = 1 << 21
_PIXELS_FOR_EACH_BAND = 10
_FILLING_ROUNDS = 12


def noise_of_cube(cube: Cube) -> Noise:
    """Measure each band's noise, and how it changes with brightness."""
    fitted = _with_enough_pixels(cube)
    noise = Noise.of_white(np.diag(noise_of(fitted) ** 2))
    if not noise.sigma.any():
        return noise
    # What the components leave of each pixel is noise, at a level that is then well known.
    pca, k = _components(fitted, noise.sigma)
    # With few bands to spare, what is left mixes the noise of them all.
    if 2 * k > len(cube.bands):
        return noise
    step = int(fitted.whole.sum()) * len(cube.bands) // _FITTED_SAMPLES + 1
    pixels = np.vstack([batch[::step] for batch in fitted.batches()])
    levels = pca.inverse_transform(pca.transform(pixels, k))
    squares = (pixels - levels) ** 2
    lines = [fitted_line(*band) for band in zip(levels.T, squares.T, strict=True)]
    if 2 * sum(line.slope != 0 for line in lines) < len(lines):
        return noise
    noise = replace(noise, lines=lines)
    return replace(Noise.of_white(np.diag(noise_of(_evened(fitted, noise)) ** 2)), lines=lines)


def denoise_cube(
    cube: Cube, noise: Noise, effort: int, wanted: Area
) -> Iterator[tuple[Area, Matrix]]:
    """Yield the result a part at a time."""
    cube = _evened(cube, noise)
    pca, k = _components(_with_enough_pixels(cube), noise.sigma)
    scores = np.vstack([_scores(cube, area, pca, k) for area in cube.areas()])

    def work(tile: Area) -> Matrix:
        return np.dstack(
            side_by_side(lambda n: noise_in(scores[tile][:, :, n, None], effort), range(k))
        )

    for area, found in blended(work, cube.whole.shape, wanted):
        yield area, noise.uneven(pca.inverse_transform(scores[area] - found))


def _components(cube: Cube, sigma: Matrix) -> tuple[PCA, int]:
    """Fit the bands over their noise, and count the components that rise above it."""
    pca = fit_over_noise(cube, None, sigma)
    # The largest eigenvalue that noise alone would give (Marchenko and Pastur, 1967).
    edge = (1 + np.sqrt(len(cube.bands) / pca.sample_count)) ** 2
    return pca, max(int(np.sum(pca.explained_variance > edge)), 1)


def _evened(cube: Cube, noise: Noise) -> Cube:
    if not any(line.slope for line in noise.lines):
        return cube
    samples = np.zeros(cube.picture.samples.shape, np.float32)
    for area in cube.areas():
        samples[area][:, :, cube.bands] = noise.even(cube.part(area))
    return Cube(replace(cube.picture.with_samples(samples), nodata=None), cube.bands)


def _with_enough_pixels(cube: Cube) -> Cube:
    """Count the gaps' smooth stand-ins as pixels too, if scattered gaps leave few pixels whole."""
    if cube.whole.sum() >= _PIXELS_FOR_EACH_BAND * len(cube.bands):
        return cube
    is_empty = np.vstack([cube.missing(area).all(axis=2, keepdims=True) for area in cube.areas()])
    return replace(cube, picture=replace(cube.picture, gaps=None, nodata=None, mask=is_empty))


def _scores(cube: Cube, area: Area, pca: PCA, k: int) -> Matrix:
    """Project an area onto the components.

    Where a pixel lacks some bands, the components fill them in, so that no guess spreads.
    """
    scores = pca.transform(cube.part(area), k)
    missing = cube.missing(area)
    partial = missing.any(axis=2) & ~missing.all(axis=2)
    known, is_missing = cube.part(area)[partial], missing[partial]
    for _ in range(_FILLING_ROUNDS):
        filled = np.where(is_missing, pca.inverse_transform(scores[partial]), known)
        scores[partial] = pca.transform(filled, k)
    return scores
