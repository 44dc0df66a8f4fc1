"""How much noise an image has, found from that image alone."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.image.arrays.patches import overlapping
from imgpca.linalg.moments import Moments
from imgpca.pca import Matrix, fit_leading

_SIDE = 6
_MOST_VALUES = 1 << 21
_FEWEST_PATCHES = 200
_CALM_SHARE = 0.3
_WEAKEST = 12
_EQUAL_IF_DRAWN = 0.75
_LEFT_BY_CLIPPING = 0.58  # Of σ, where half of the noise is cut off.
_CLIPPED_WITHIN = 1.5  # Times σ, of the lowest or the highest value.


def floor_scores(
    samples: NDArray[Any],
    bands: Sequence[int],
    counts: NDArray[np.bool_],
    convert: Callable[[Matrix], Matrix] = np.asarray,
) -> Matrix:
    """Draw the finest noise of these `bands`, shape (draws, bands), from the pixels that `counts`.

    A picture lies in the first components of its patches, and white noise in all of them alike, so
    the last ones are a flat floor of noise (Chen, Zhu and Heng, 2015). Texture raises that floor,
    so it is measured in calm patches (Liu, Tanaka and Okutomi, 2013). The samples go through
    `convert` first. With no patches, there are no draws.
    """
    patches = convert(some_patches(samples, bands, counts, _SIDE))
    if len(patches) < 2:
        return np.zeros((0, len(bands)))
    patches = _unless_drawn(patches)
    if len(patches) < 2:
        return np.zeros((1, len(bands)))
    low, high = np.percentile(patches[:, :, 0], (0.1, 99.9), axis=0)[:, :, None]
    patches = patches.clip(2 * low - high, 2 * high - low)  # One hot pixel could swamp the rest.
    scale = np.diff(patches, axis=2).std(axis=(0, 2))  # So that no band outweighs the others.
    patches /= np.where(scale > 0, scale, 1)[:, None]
    # A basis fits some of its own patches' noise, so each half is scored in the other's basis.
    halves = np.array_split(patches, 2)
    scores = np.vstack([_scores(*pair) for pair in (halves, halves[::-1])])
    strong, weak = np.split(scores[:, :, 1:], [-_WEAKEST], axis=2)

    def calmest(among: NDArray[np.bool_]) -> Matrix:
        order = np.lexsort((np.sum(strong**2, axis=(1, 2)), ~among))
        return weak[order[: max(int(_CALM_SHARE * among.sum()), _FEWEST_PATCHES)]]

    # Near black and white the noise is cut off, so it is measured away from them.
    ends = np.array([patches.min(axis=(0, 2)), patches.max(axis=(0, 2))])[:, None, :, None]
    room = np.abs(patches.mean(axis=2) - ends[..., 0]).min(axis=0)
    floor = calmest((room < _CLIPPED_WITHIN * weak.std(axis=(0, 2))).mean(axis=1) <= 0.25)
    # But on a white page that leaves only the letters, and the page itself tells more.
    is_at_end = (patches == ends).any(axis=0).mean(axis=(1, 2)) > 0.25
    if (
        is_at_end.mean() > 0.1
        and 2 * (page := calmest(is_at_end) / _LEFT_BY_CLIPPING).std() < floor.std()
    ):
        floor = page
    return floor.mT.reshape(-1, len(bands)) * scale


def some_patches(
    samples: NDArray[Any], bands: Sequence[int], counts: NDArray[np.bool_], side: int
) -> Matrix:
    """Pick patches at random, shape (patches, side, side, bands), from top to bottom."""
    if min(samples.shape[:2]) < side:
        return np.zeros((0, side, side, len(bands)))
    every = overlapping(samples, side)
    allowed = counts
    for _ in range(2):  # Down the columns, and then along the rows.
        lines = (allowed[n : len(allowed) - side + 1 + n] for n in range(side))
        allowed = reduce(np.logical_and, lines).T
    places = np.flatnonzero(allowed)
    wanted = min(len(places), max(_MOST_VALUES // every[0, 0].size, _FEWEST_PATCHES))
    chosen = np.sort(np.random.default_rng(0).choice(places, wanted, replace=False))
    return every[np.unravel_index(chosen, allowed.shape)][..., bands].astype(np.float64)


def _unless_drawn(patches: Matrix) -> Matrix:
    """Keep the patches that are not flat, or none of a drawing.

    The shape is (patches, bands, pixels).
    """
    flat_rows = (patches == patches[:, :, :1]).all(axis=(2, 3))
    flat_columns = (patches == patches[:, :1]).all(axis=(1, 3))
    varied = ~(flat_rows & flat_columns).all(axis=1)
    # Noise leaves no line of pixels flat. If it is common where a patch varies, this is a drawing.
    is_drawing = 3 * np.sum((flat_rows | flat_columns)[varied].any(axis=1)) > varied.sum()
    # JPEG leaves flat lines in faint noise too, but there far fewer neighbours are equal.
    equal = max(np.mean(np.diff(patches, axis=axis) == 0) for axis in (1, 2))
    is_drawing &= equal > _EQUAL_IF_DRAWN
    return patches[varied & ~is_drawing].reshape(-1, _SIDE**2, patches.shape[3]).mT


def _scores(scored: Matrix, fitted: Matrix) -> Matrix:
    rows = fitted.reshape(-1, _SIDE**2)
    # Repeating the rows changes no component, and gives even a tiny picture all of them.
    pca = fit_leading(np.resize(rows, (max(len(rows), _SIDE**2), _SIDE**2)), _SIDE**2)
    return pca.transform(scored)


def unpredicted(moments: Moments) -> Matrix:
    """Return the σ of what other bands cannot predict of each (Bioucas-Dias and Nascimento,
    2008).
    """
    spreads = np.sqrt(np.diag(moments.covariance).clip(0))
    varies = spreads > 0
    correlation = moments.covariance[varies][:, varies] / np.outer(*[spreads[varies]] * 2)
    inverse = np.linalg.inv(correlation + 1e-12 * np.eye(len(correlation)))
    # Predicting from b bands uses up b degrees of freedom.
    freedom = (moments.samples - len(correlation)) / (moments.samples - 1)
    spreads[varies] /= np.sqrt(freedom * np.diag(inverse))
    return spreads


def unpredicted_by_the_rest(moments: Moments, chosen: NDArray[np.bool_]) -> Matrix:
    """Do as `unpredicted` does for the `chosen` bands, none of which may help to predict
    another.
    """
    covariance = moments.covariance
    between = covariance[~chosen][:, chosen]
    weights = np.linalg.lstsq(covariance[~chosen][:, ~chosen], between)[0]
    left = np.diag(covariance)[chosen] - np.sum(between * weights, axis=0)
    return np.sqrt(left.clip(0) * (moments.samples - 1) / (moments.samples - len(between) - 1))
