"""PCA where each sample is a pixel and the variables are its bands, worked a strip at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import SampleError, option
from imgpca.image.arrays.gaps import is_nodata
from imgpca.image.picture import Picture
from imgpca.linalg.moments import moments_of
from imgpca.linalg.products import strips
from imgpca.noise import floor_scores, unpredicted, unpredicted_by_the_rest
from imgpca.pca import PCA, Matrix, fit_pca, fit_pca_batches
from imgpca.support.checks import check_count

_STRIP = 1 << 23  # In samples.
_SMALL_STRIP = 1 << 17  # It fits in a core's own cache.
_SHARED_NOISE = 0.25  # Of the usual ratio between the two measures of a band's noise.
Area = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Cube:
    """Some of a picture's bands. A pixel is *whole* if it is missing in none of those."""

    picture: Picture
    bands: list[int]

    def areas(self, size: int = _STRIP) -> list[Area]:
        height, width, bands = self.picture.samples.shape
        return [(rows, slice(None)) for rows in strips(height, width * bands, size)]

    def part(self, area: Area) -> NDArray[Any]:
        return self._of(self.picture.samples[area])

    def _of(self, array: NDArray[Any]) -> NDArray[Any]:
        return array if array.shape[2] in (1, len(self.bands)) else array[:, :, self.bands]

    def missing(self, area: Area) -> NDArray[np.bool_]:
        """Mark the missing samples.

        The shape is (rows, columns, bands), or (rows, columns, 1) if all the bands are alike.
        """
        picture, part = self.picture, self.part(area)
        found = np.zeros((*part.shape[:2], 1), bool)
        if picture.alpha is not None:
            found = picture.alpha[area][:, :, None] == 0
        if picture.mask is not None:
            found = found | self._of(picture.mask[area])
        if picture.gaps:
            found = found | (self._of(picture.gaps.labels[area]) > 0)
        if picture.nodata is not None:
            found = found | is_nodata(part, picture.nodata)
        return found | ~np.isfinite(part) if part.dtype.kind == "f" else found

    @cached_property
    def whole(self) -> NDArray[np.bool_]:
        return np.vstack([~self.missing(area).any(axis=2) for area in self.areas()])

    def batches(self) -> Iterator[NDArray[Any]]:
        """Yield the pixels that have all their bands, as batches of rows."""
        if not self.whole.any():
            raise SampleError(self._why_nothing_is_whole())
        for area in self.areas():
            part, whole = self.part(area), self.whole[area]
            yield part.reshape(-1, part.shape[2]) if whole.all() else part[whole]

    def _why_nothing_is_whole(self) -> str:
        is_empty = np.all([self.missing(area).all(axis=(0, 1)) for area in self.areas()], axis=0)
        cause = "every pixel is missing in some band, so there is nothing to fit"
        if is_empty.all() or not is_empty.any():
            return cause
        empty = ", ".join(str(self.bands[place] + 1) for place in np.flatnonzero(is_empty)[:12])
        return (
            f"{cause}; with {option('exclude')}, drop the bands that are wholly missing: {empty},"
            " counting from 1"
        )


@dataclass(frozen=True, eq=False)
class BandDecomposition:
    """The PCA of an image's bands, as `decompose_bands` returns it.

    Attributes
    ----------
    pca : PCA
        The fit. Each component has a weight, or *loading*, for each band that was not excluded.
    scores : ndarray, shape (H, W, k)
        Each component as a picture. A pixel that is missing in any band is NaN.
    """

    pca: PCA
    _cube: Cube = field(repr=False)

    def __repr__(self) -> str:
        height, width, _ = self._cube.picture.samples.shape
        k, bands = self.pca.components.shape
        return f"<BandDecomposition of a {width}×{height} image, {k} components of {bands} bands>"

    @cached_property
    def scores(self) -> Matrix:
        scores = np.empty((*self._cube.whole.shape, len(self.pca.components)))
        for area in self._cube.areas(_SMALL_STRIP):
            scores[area] = scores_in(self, area)
        return scores

    def reconstruct(self, k: int) -> NDArray[Any]:
        """Rebuild the image from its first components.

        Parameters
        ----------
        k : int
            How many components to use. 0 gives the mean.

        Returns
        -------
        image : ndarray
            In the original's shape and sample type. A pixel that is missing in any band has no
            scores, so it is returned as it was, and so is an excluded band.

        Examples
        --------
        >>> imgpca.decompose_bands("images/astronaut.png").reconstruct(1).shape
        (512, 512, 3)
        """
        cube, picture = self._cube, self._cube.picture
        kept = len(self.pca.components)
        if check_count(k, "k", 0) > kept and kept < min(self.pca.mean.size, self.pca.sample_count):
            raise ValueError(f"k={k} needs more than the {kept} components that were kept")
        samples = picture.samples.copy(order="K")
        for area in cube.areas(_SMALL_STRIP):
            part, whole = cube.part(area).copy(), cube.whole[area]
            scores = self.pca.transform(part[whole], k or 1)[:, :k]
            part[whole] = picture.as_samples(self.pca.inverse_transform(scores))
            samples[area][:, :, cube.bands] = part
        rebuilt = picture.with_samples(samples).array()
        if picture.mask is None:
            return rebuilt
        mask = np.broadcast_to(picture.mask, samples.shape)
        alpha = None if picture.alpha is None else np.zeros(samples.shape[:2], bool)
        return np.ma.MaskedArray(
            rebuilt, replace(picture, samples=mask, alpha=alpha, gaps=None).array().copy()
        )


def cube_of(picture: Picture, exclude: Iterable[int] = ()) -> Cube:
    count = picture.samples.shape[2]
    excluded = {check_count(band, "exclude", 0) for band in exclude}
    if max(excluded, default=0) >= count:
        raise SampleError(f"{option('exclude')} names a band past the last of the image's {count}")
    if len(excluded) == count:
        raise SampleError(f"{option('exclude')} names every band, so there is nothing to fit")
    return Cube(picture, [band for band in range(count) if band not in excluded])


def check_scaling(standardize: bool, mnf: bool) -> None:
    if standardize and mnf:
        raise ValueError(
            f"{option('standardize')} and {option('mnf')} both scale the bands; give one"
        )


def fit_bands(cube: Cube, k: int | None, standardize: bool, mnf: bool) -> BandDecomposition:
    if not mnf:
        return BandDecomposition(_fit(cube, cube.batches(), k, standardize), cube)
    noise = noise_of(cube)
    if not noise.any():
        raise SampleError(f"it has no noise that can be measured, which {option('mnf')} needs")
    return BandDecomposition(fit_over_noise(cube, k, noise), cube)


def fit_over_noise(cube: Cube, k: int | None, noise: Matrix) -> PCA:
    """Fit the minimum noise fraction transform (Green et al., 1988), for noise that no bands share.

    Each band is divided by its `noise`, so an eigenvalue is 1 more than a ratio of signal to noise.
    """
    # A band without noise is constant, and any scale suits it.
    scale = np.where(noise > 0, noise, noise.max())
    pca = _fit(cube, (batch / scale for batch in cube.batches()), k, False)
    return replace(pca, mean=pca.mean * scale, scale=scale)


def _fit(cube: Cube, batches: Iterator[NDArray[Any]], k: int | None, standardize: bool) -> PCA:
    if cube.whole.sum() < len(cube.bands):  # This one works on the smaller side.
        return fit_pca(np.vstack(list(batches)), k=k, standardize=standardize)
    return fit_pca_batches(batches, k=k, standardize=standardize)


def noise_of(cube: Cube) -> Matrix:
    """Estimate each band's σ.

    Both of its measures may take signal for noise, so the lower is the truer.
    """
    draws = floor_scores(cube.picture.samples, cube.bands, cube.whole)
    spatial = np.sqrt(np.sum(draws**2, axis=0) / max(len(draws), 1))
    if 0 < cube.whole.sum() < 2 * len(cube.bands):
        return spatial
    moments = moments_of(cube.batches())
    spectral = unpredicted(moments)
    # A band that was mended from its neighbours shares their noise, so they predict each other.
    ratios = spectral / np.where(spatial > 0, spatial, np.inf)
    if (is_shared := (spatial > 0) & (ratios < _SHARED_NOISE * np.median(ratios))).any():
        spectral[is_shared] = unpredicted_by_the_rest(moments, is_shared)
    # The spatial one rests on few patches, so it must be lower by more than chance.
    return np.where(len(draws) and spatial < 0.9 * spectral, spatial, spectral)


def scores_in(bands: BandDecomposition, area: Area) -> Matrix:
    """Project an area onto the components, giving shape (rows, columns, k)."""
    part, whole = bands._cube.part(area), bands._cube.whole[area]
    if whole.all():
        return bands.pca.transform(part.reshape(-1, part.shape[2])).reshape(*whole.shape, -1)
    scores = np.full((*whole.shape, len(bands.pca.components)), np.nan)
    scores[whole] = bands.pca.transform(part[whole])
    return scores
