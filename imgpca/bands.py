"""PCA where each sample is a pixel and the variables are its bands, worked a strip at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import SampleError
from imgpca.image.picture import Picture
from imgpca.linalg.products import strips
from imgpca.pca import PCA, Matrix, fit_pca_batches
from imgpca.support.checks import check_count

_STRIP = 1 << 23  # In samples.
_SMALL_STRIP = 1 << 17  # It fits in a core's own cache.
Area = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class BandDecomposition:
    """The PCA of an image's bands, as `decompose_bands` returns it.

    Attributes
    ----------
    pca : PCA
        The fit. Each component has a weight, or *loading*, for each band.
    scores : ndarray, shape (H, W, k)
        Each component as a picture. A pixel that is missing in any band is NaN.
    """

    pca: PCA
    _picture: Picture = field(repr=False)
    _mask: NDArray[np.bool_] | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        height, width, bands = self._picture.samples.shape
        k = len(self.pca.components)
        return f"<BandDecomposition of a {width}×{height} image, {k} components of {bands} bands>"

    @cached_property
    def scores(self) -> Matrix:
        scores = np.empty((*self._picture.samples.shape[:2], len(self.pca.components)))
        for area in _areas(self._picture, _SMALL_STRIP):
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
            scores, so it is returned as it was.

        Examples
        --------
        >>> imgpca.decompose_bands("images/astronaut.png").reconstruct(1).shape
        (512, 512, 3)
        """
        picture = self._picture
        kept = len(self.pca.components)
        if check_count(k, "k", 0) > kept and kept < min(self.pca.mean.size, self.pca.sample_count):
            raise ValueError(f"k={k} needs more than the {kept} components that were kept")
        samples = picture.samples.copy(order="K")
        for area in _areas(picture, _SMALL_STRIP):
            whole = _whole_pixels(picture, self._mask, area)
            scores = self.pca.transform(picture.samples[area][whole], k or 1)[:, :k]
            samples[area][whole] = picture.as_samples(self.pca.inverse_transform(scores))
        rebuilt = picture.with_samples(samples).array()
        if self._mask is None:
            return rebuilt
        mask = replace(picture, samples=self._mask, gaps=None).array()
        return np.ma.MaskedArray(rebuilt, mask)


def fit_bands(
    picture: Picture, k: int | None, standardize: bool, mask: NDArray[np.bool_] | None = None
) -> BandDecomposition:
    """`mask`, in the shape of the samples, marks more of them as missing."""

    def batches() -> Iterator[NDArray[Any]]:
        found = 0
        for area in _areas(picture, _STRIP):
            part = picture.samples[area]
            whole = _whole_pixels(picture, mask, area)
            found += int(whole.sum())
            yield part.reshape(-1, part.shape[2]) if whole.all() else part[whole]
        if not found:
            raise SampleError(_why_nothing_is_whole(picture, mask))

    return BandDecomposition(
        fit_pca_batches(batches(), k=k, standardize=standardize), picture, mask
    )


def scores_in(bands: BandDecomposition, area: Area) -> Matrix:
    """Shape (rows, columns, k)."""
    part = bands._picture.samples[area]
    whole = _whole_pixels(bands._picture, bands._mask, area)
    if whole.all():
        return bands.pca.transform(part.reshape(-1, part.shape[2])).reshape(*whole.shape, -1)
    scores = np.full((*whole.shape, len(bands.pca.components)), np.nan)
    scores[whole] = bands.pca.transform(part[whole])
    return scores


def _areas(picture: Picture, size: int) -> list[Area]:
    height, width, bands = picture.samples.shape
    return [(rows, slice(None)) for rows in strips(height, width * bands, size)]


def _missing(
    picture: Picture, mask: NDArray[np.bool_] | None, area: Area
) -> list[NDArray[np.bool_]]:
    """Each way in which samples of this picture can be missing."""
    part = picture.samples[area]
    found = [] if mask is None else [mask[area]]
    if part.dtype.kind == "f":
        found.append(~np.isfinite(part))
    if picture.nodata is not None:
        found.append(part == picture.nodata)
    if picture.gaps:
        found.append(picture.gaps.labels[area] > 0)
    if picture.alpha is not None:
        found.append(picture.alpha[area][:, :, None] == 0)
    return found


def _whole_pixels(
    picture: Picture, mask: NDArray[np.bool_] | None, area: Area
) -> NDArray[np.bool_]:
    whole = np.ones(picture.samples[area].shape[:2], bool)
    for missing in _missing(picture, mask, area):
        whole &= ~missing.any(axis=2)
    return whole


def _why_nothing_is_whole(picture: Picture, mask: NDArray[np.bool_] | None) -> str:
    is_empty = np.ones(picture.samples.shape[2], bool)
    for area in _areas(picture, _STRIP):
        missing = np.any(np.broadcast_arrays(*_missing(picture, mask, area)), axis=0)
        is_empty &= missing.all(axis=(0, 1))
    cause = "every pixel is missing in some band, so there is nothing to fit"
    if is_empty.all() or not is_empty.any():
        return cause
    empty = ", ".join(str(band + 1) for band in np.flatnonzero(is_empty)[:12])
    return f"{cause}; drop the bands that are wholly missing: {empty}, counting from 1"
