"""Judges by pixels alone whether a lossy picture was made from another, for files with no hash.

A codec drops fine detail, and keeps the mean of every area. An edit, or the next shot of a burst,
changes means or moves detail. A change smaller than the codec's own error cannot be seen.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.image.picture import Picture
from imgpca.metrics import Metrics, peak_of
from imgpca.support import wording

_LEAST_PSNR = 20
_SQUARE = 16
_LARGEST_MEAN_ERROR = 3  # In the root mean square errors of the picture's busier squares.
_LARGEST_OVERALL_SHIFT = 0.5  # In the picture's root mean square error.
_UNSEEN = 0.005  # A share of the peak: about one level in 255.
_LEAST_AGREEMENT = 0.6


def unlikeness(original: Picture, decoded: Picture, metrics: Metrics) -> str | None:
    """How `decoded` differs in a way that compression does not explain, if it does."""
    if metrics.psnr < _LEAST_PSNR:
        return f"the PSNR is only {wording.decibels(metrics.psnr)}"
    peak = peak_of(original.samples, original.valid)
    visible = np.broadcast_to(
        True if original.visible is None else original.visible, original.samples.shape
    )
    agreed = own = 0.0
    for channel in range(original.samples.shape[2]):
        first, second = (
            np.where(visible[:, :, channel], each.samples[:, :, channel] / np.float64(peak), 0)
            for each in (original, decoded)
        )
        error = second - first
        if abs(error.mean()) > _UNSEEN + _LARGEST_OVERALL_SHIFT * metrics.rmse / peak:
            return "its brightness or colour differs"
        means = np.abs(_means_of_squares(error))
        usual = np.sqrt(np.percentile(_means_of_squares(error**2), 75))
        if means.max() > _LARGEST_MEAN_ERROR * (usual + _UNSEEN):
            row, column = np.unravel_index(means.argmax(), means.shape)
            return f"it differs near x = {column * _SQUARE}, y = {row * _SQUARE}"
        for axis in (0, 1):
            detail = np.diff(second, axis=axis)
            agreed += np.vdot(detail, np.diff(first, axis=axis))
            own += np.vdot(detail, detail)
    return "its detail lies elsewhere" if agreed < _LEAST_AGREEMENT * own else None


def _means_of_squares(values: NDArray[Any]) -> NDArray[Any]:
    from skimage.measure import block_reduce

    return block_reduce(values, _SQUARE, np.mean)
