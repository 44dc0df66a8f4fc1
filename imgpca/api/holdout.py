"""Fits most of a collection, and measures how well that rebuilds both those images and the rest."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca import metrics
from imgpca.api.collection import Preparation
from imgpca.api.eigenimages import ImageBasis, fit_images, rebuilt, scores_of
from imgpca.errors import SampleError
from imgpca.linalg.products import strips
from imgpca.pca import Matrix

_ONE_IN = 10
_MOST_HELD_OUT = 100


class Result(NamedTuple):
    k: int
    held_out: bool
    images: int
    psnr: float
    """Over all the samples of those images."""
    numbers_stored: int
    """The scores, and for the fitted images also the mean and the eigenimages."""
    pixel_values: int


@dataclass(frozen=True, eq=False)
class Trial:
    basis: ImageBasis
    images: NDArray[Any]
    """Those that were fitted come first, then those that were held out."""
    places: NDArray[np.intp]
    """Where each was in the collection."""
    scores: Matrix
    ks: list[int]
    peak: float

    def part(self, held_out: bool) -> range:
        fitted = self.basis.pca.sample_count
        return range(fitted, len(self.images)) if held_out else range(fitted)

    def rebuild(self, rows: slice, k: int) -> NDArray[Any]:
        return rebuilt(self.basis, self.scores[rows, :k], self.images[rows.start])

    def measure(self, k: int, held_out: bool) -> Result:
        part = self.part(held_out)
        size = self.images[0].size
        squares = 0.0
        for strip in strips(len(part), size):
            rows = slice(part.start + strip.start, part.start + strip.stop)
            mse, _ = metrics.errors(self.images[rows], self.rebuild(rows, k))
            squares += mse * (rows.stop - rows.start)
        stored = len(part) * k + (0 if held_out else (k + 1) * size)
        psnr = metrics.psnr_of(squares / len(part), self.peak)
        return Result(k, held_out, len(part), psnr, stored, len(part) * size)


def run_trial(images: NDArray[Any], ks: list[int], preparation: Preparation) -> Trial:
    """Fit a basis to most of the images, and score them all in it.

    Evenly spaced images are held out. `images` is put in the trial's order, in place.
    """
    count = len(images)
    if count < 3:
        raise SampleError(f"it takes at least 3 images, to fit two and test one; found {count}")
    held = min(max(count // _ONE_IN, 1), _MOST_HELD_OUT)
    places = np.arange(count)
    for number in reversed(range(held)):
        pair = [(2 * number + 1) * count // (2 * held), count - held + number]
        images[pair] = images[pair[::-1]]
        places[pair] = places[pair[::-1]]
    most = min(count - held - 1, images[0].size)  # Centring takes one degree of freedom.
    used = sorted({min(k, most) for k in ks})
    basis = fit_images(images[: count - held], used[-1], preparation)
    return Trial(basis, images, places, scores_of(basis, images), used, metrics.peak_of(images))
