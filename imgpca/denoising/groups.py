"""The second stage: a PCA for each group of patches that look alike.

A *guide*, which is the best estimate so far, finds the groups and says how their signal varies.
After Lebrun, Buades and Morel (2013).
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from imgpca.image.arrays.patches import overlapping
from imgpca.linalg.products import strips
from imgpca.pca import Matrix

_GROUP = 40
_GAP = 1  # Between the patches that start a group. The groups' other members fill it.
_CELL = 24  # The groups that start in a square of this side share their candidates,
_REACH = 8  # which lie in it or this near.
_GROUPS_AT_ONCE = 128


def by_groups(noisy: Matrix, guide: Matrix, side: int, noise: float) -> Matrix:
    """Denoise `noisy` by a PCA of each group of patches that look alike in `guide`.

    Both have shape (height, width, channels), with the strongest channel first.

    The noise has a variance of 1. But the guide has lost some signal too, so `noise` is set lower.
    """
    height, width, channels = noisy.shape
    corners = find_groups(guide[:, :, :1], side)
    from_corner = (np.arange(side)[:, None] * width + np.arange(side)).ravel()
    noisy_pixels, guide_pixels = (each.reshape(-1, channels) for each in (noisy, guide))
    weights = np.full(height * width, 1e-3)  # A pixel that no group takes keeps the guide's value.
    total = np.ascontiguousarray(guide_pixels.T) * weights
    for some in strips(len(corners), 1, _GROUPS_AT_ONCE):
        places = corners[some, :, None] + from_corner
        shape = (*places.shape[:2], -1)
        rebuilt, weight = shrink(
            noisy_pixels.take(places, axis=0).reshape(shape),
            guide_pixels.take(places, axis=0).reshape(shape),
            noise,
        )
        # Each pixel becomes the weighted mean of all the patches that hold it.
        for channel, values in enumerate((weight * rebuilt).reshape(-1, channels).T):
            total[channel] += np.bincount(places.ravel(), values, len(weights))
        weights += np.bincount(places.ravel(), weight.repeat(side * side), len(weights))
    return np.ascontiguousarray((total / weights).T, noisy.dtype).reshape(noisy.shape)


def shrink(noisy: Matrix, guide: Matrix, noise: float) -> tuple[Matrix, Matrix]:
    """Denoise groups of patches, shape (groups, patches, values), and give each a weight.

    A component of the guide's covariance C has signal λ, so its scores are scaled by
    λ / (λ + noise). Doing that to every component is multiplying by C (C + noise)⁻¹, which needs
    no eigenvectors. With C = XᵀX / n that equals Xᵀ (X Xᵀ + n noise)⁻¹ X, whose inverse is smaller.
    """
    count = guide.shape[1]
    mean = guide.mean(axis=1, keepdims=True)
    centred = guide - mean
    inverse = np.linalg.inv(centred @ centred.mT + count * noise * np.eye(count, dtype=guide.dtype))
    detail = (noisy - mean) @ centred.mT @ inverse @ centred
    # A patch that lies near its group's mean is surer than one far from it.
    spread = np.vecdot(detail, detail)[:, :, None] / detail.shape[2]
    return mean + detail, (spread + 0.1) ** -0.5


def find_groups(guide: Matrix, side: int) -> NDArray[np.intp]:
    """For each patch of a grid, find those nearby that are most like it.

    A patch is named by the number of its top left pixel. The result has shape (groups, patches).
    """
    patches = overlapping(guide, side)
    tall, wide = patches.shape[:2]
    corners = np.arange(guide.size).reshape(guide.shape[:2])[:tall, :wide]
    leads = np.zeros((tall, wide), bool)
    leads[np.ix_(*([*range(0, count, side + _GAP), count - 1] for count in (tall, wide)))] = True
    size = min(_GROUP, min(tall, _REACH + 1) * min(wide, _REACH + 1))
    groups = []
    for cell_corner in product(range(0, tall, _CELL), range(0, wide, _CELL)):
        cell = tuple(slice(start, start + _CELL) for start in cell_corner)
        near = tuple(slice(max(start - _REACH, 0), start + _CELL + _REACH) for start in cell_corner)
        leaders = patches[cell][leads[cell]].reshape(-1, side * side)
        candidates = patches[near].reshape(-1, side * side)
        names = corners[near].ravel()
        # The squared distance is |a|² − 2 a·b + |b|², and a leader's own |a|² changes no order.
        distances = np.vecdot(candidates, candidates) - 2 * leaders @ candidates.T
        groups.append(names[np.argpartition(distances, size - 1)[:, :size]])
    return np.vstack(groups)
