"""The first stage: one PCA of all the patches near each other, less its small scores.

After Deledalle, Salmon and Dalalyan (2011).
"""

from itertools import product

import numpy as np

from imgpca.image.arrays.patches import even_parts, overlapping
from imgpca.pca import Matrix, fit_leading

_AREA = 64  # The side of the part of the picture that one basis serves.
_THRESHOLD = 2.6  # Noise alone passes this once in a hundred times.
_FLOOR = 1.2  # An eigenvalue of noise alone is 1, give or take chance.


def by_one_basis(noisy: Matrix, side: int) -> Matrix:
    """Denoise by one PCA of all the patches.

    `noisy` has shape (height, width, channels), and its noise has a variance of 1.
    """
    patches = overlapping(noisy, side)
    tall, wide = patches.shape[:2]
    # Patches overlap, so a pixel is the mean of many. One that kept fewer scores let less noise
    # through, and has more weight.
    weight = np.empty((tall, wide), noisy.dtype)
    weighted = np.empty((side, side, noisy.shape[2], tall, wide), noisy.dtype)
    for area in product(even_parts(tall, _AREA), even_parts(wide, _AREA)):
        rebuilt, kept = _without_small_scores(patches[area].reshape(-1, patches[0, 0].size))
        rebuilt /= kept[:, None]
        weight[area] = 1 / kept.reshape(weight[area].shape)
        weighted[..., *area] = rebuilt.T.reshape(weighted[..., *area].shape)
    total = np.zeros(np.roll(noisy.shape, 1), noisy.dtype)
    weights = np.zeros(noisy.shape[:2], noisy.dtype)
    for down, across in np.ndindex(side, side):
        total[:, down : down + tall, across : across + wide] += weighted[down, across]
        weights[down : down + tall, across : across + wide] += weight
    return np.dstack(list(total / weights))


def _without_small_scores(patches: Matrix) -> tuple[Matrix, Matrix]:
    """Rebuild each row from its large scores, and count those."""
    pca = fit_leading(patches, min(patches.shape), precision=patches.dtype.type)
    scores = pca.transform(patches)
    is_signal = (np.abs(scores) > _THRESHOLD) & (pca.explained_variance > _FLOOR)
    is_signal[:, 0] = True  # Its brightness, as a rule. Without it, a gentle slope would be flat.
    return pca.inverse_transform(scores * is_signal), is_signal.sum(axis=1, dtype=patches.dtype)
