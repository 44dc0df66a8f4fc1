"""An image's size and error at every step, foretold without coding it.

This is reverse water-filling (Berger, 1971) on the PCA scores of its 8×8 blocks: a score above the
step's level costs the logarithm of its excess, and one below it is lost. On photos it errs by about
10% in bytes and 0.3 dB, so it only says where a search should start.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.jit.kernel import Array
from imgpca.image.arrays.patches import sample_patches
from imgpca.pca import covariance_of, principal_axes

_SIDE = 8
_SAMPLES = 1 << 17
_SSIM_SAMPLES = 1 << 16
_POINTS = 128

# Fitted to the default effort's files of the training photos.
_FREE_BELOW = 0.44  # In steps.
_BITS_PER_OCTAVE = 1.06
_LOST_BELOW = 0.40
_ERROR_GAIN = 1.83
_ROUNDING_ERROR = 1 / 12


class Forecast(NamedTuple):
    steps: Array
    bytes: Array
    mse: Array
    scores: Array
    """These are the scores of some blocks, shape (blocks, scores)."""

    def dissimilarity(self, peak: float) -> Array:
        """Foretell 1 less the SSIM, to about 20%, from each block's error beside its own
        variance.
        """
        squares = np.square(self.scores[:: self.scores.size // _SSIM_SAMPLES + 1])
        room = 1.4 * squares.mean(axis=1) + (0.03 * peak) ** 2
        lost = (np.minimum(squares, (0.65 * step) ** 2).mean(axis=1) for step in self.steps)
        return np.array([np.mean(errors / room) for errors in lost])


def forecast(image: AnalysedImage) -> Forecast:
    levels = image.levels
    spectrum = image.spectrum
    sample = sample_patches(levels, _SAMPLES)
    padding = [(0, -side % _SIDE) for side in sample.shape[:2]]
    planes = spectrum.decorrelate(np.pad(sample, [*padding, (0, 0)], "edge"))
    blocks = planes.reshape(len(planes) // _SIDE, _SIDE, -1, _SIDE, planes.shape[2])
    blocks = blocks.transpose(0, 2, 4, 1, 3).reshape(-1, _SIDE * _SIDE)
    blocks = blocks - blocks.mean(axis=1, keepdims=True)  # A border predicts the mean.
    scores = blocks @ principal_axes(covariance_of(blocks))[1].T

    edges = np.geomspace(spectrum.finest_step / 100, 4 * spectrum.coarsest_step, 2 * _POINTS)
    shares = np.histogram(np.abs(scores), edges)[0] / scores.size
    sizes = np.sqrt(edges[1:] * edges[:-1])
    steps = np.geomspace(spectrum.finest_step, spectrum.coarsest_step, _POINTS)
    octaves = np.log2(sizes / (_FREE_BELOW * steps[:, None])).clip(0) @ shares
    errors = np.minimum(sizes, _LOST_BELOW * steps[:, None]) ** 2 @ shares
    size = _BITS_PER_OCTAVE * octaves * levels.size / 8
    by_block = scores.reshape(-1, planes.shape[2] * _SIDE**2)
    return Forecast(steps, size, _ERROR_GAIN * errors + _ROUNDING_ERROR, by_block)
