"""Noise that is cut off at black or at white no longer averages to zero."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_MISMATCH = 0.25


def without_bias(
    clean: NDArray[Any], noisy: NDArray[Any], sigma_at: Callable[[NDArray[Any]], NDArray[Any]]
) -> NDArray[Any]:
    """Make a uint8 or uint16 band's shadows as dark, and its lights as bright, as they are."""
    top = np.iinfo(clean.dtype).max
    is_clipped = (noisy == 0) | (noisy == top)
    levels = np.arange(top + 1)
    sigma = sigma_at(levels)
    if not (is_clipped.any() and sigma.any()):
        return clean
    from scipy.special import ndtr

    # For each true level: how far it is past black and past white, in σ, and so how often the
    # noise is cut off there, and how much is cut off on average.
    past = np.array([-levels, levels - top]) / sigma
    shares = ndtr(past)
    below, above = sigma * (past * shares + np.exp(-(past**2) / 2) / np.sqrt(2 * np.pi))
    truth = np.interp(levels, levels + below - above, levels).round().astype(clean.dtype)[clean]
    # The samples must really be cut off that often. On a white page, noise did not put them there.
    expected = np.cumsum(np.bincount(truth.ravel(), minlength=top + 1) * shares.sum(axis=0))
    found = np.cumsum(np.bincount(truth[is_clipped], minlength=top + 1))
    return truth if np.abs(found - expected).max() < _MOST_MISMATCH * found[-1] else clean
