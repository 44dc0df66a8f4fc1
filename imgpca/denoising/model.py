"""A model of a picture's noise: by brightness, by colour and by scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.bands import Cube
from imgpca.denoising import blotches, brightness
from imgpca.denoising.brightness import Line
from imgpca.metrics import peak_of
from imgpca.noise import floor_scores, some_patches
from imgpca.pca import Matrix, fit_pca

BLOTCHY = 1.3
_LEAST_IF_SEPARATE = 0.25  # Separate noise gives every mix of channels a variance of 1 or more.
_FITTED_SIDE = 256
_MOST_CLIPPED = 0.02  # Of a patch's samples.
_FEWEST_KEPT = 0.25  # At night, nearly all patches have some black.


@dataclass(frozen=True)
class Noise:
    """White, even noise is the simplest case: flat lines, and nothing but `white`."""

    lines: list[Line]
    """For each channel, how the noise changes with brightness. The rest is at its middle level."""
    white: Matrix
    """The channels' covariance at the finest scale."""
    covariance: Matrix
    """That of the white noise which would hide as much as all the scales do."""
    at_half_size: float = 0
    """The σ that is left at half size once a picture is denoised, as a share of the whole σ."""

    @classmethod
    def of_white(cls, covariance: Matrix) -> "Noise":
        return cls([Line()] * len(covariance), covariance, covariance)

    @property
    def sigma(self) -> Matrix:
        return np.sqrt(np.diag(self.covariance))

    @property
    def blotchiness(self) -> float:
        return (
            float(np.sqrt(self.covariance.trace() / self.white.trace())) if self.white.any() else 1
        )

    def scaled(self, strength: float) -> "Noise":
        white = self.white * min(strength, 1) ** 2  # Only noise that is there leaves a bias.
        return replace(self, white=white, covariance=self.covariance * strength**2)

    def sigma_of_samples(self, channel: int, levels: Matrix) -> Matrix:
        return np.sqrt(self.white[channel, channel]) * self.lines[channel].spread(levels)

    def even(self, samples: NDArray[Any]) -> Matrix:
        values = np.array(samples, np.float64)
        for channel, line in enumerate(self.lines):
            values[..., channel] = line.even(values[..., channel])
        return values

    def uneven(self, values: Matrix) -> Matrix:
        """Undo `even` for denoised values, in place."""
        sigmas = np.sqrt(np.diag(self.white))
        for channel, line in enumerate(self.lines):
            values[..., channel] = line.uneven(values[..., channel], sigmas[channel])
        return values


def noise_of_picture(cube: Cube) -> Noise:
    noise = _measured(cube, np.inf)
    is_steep = any(line.change**2 > brightness.GENTLE for line in noise.lines)
    if not (is_steep and noise.blotchiness > BLOTCHY):
        return noise
    # Bare counts have no blotches, and a camera's finished picture has no steep line.
    finished = _measured(cube, brightness.GENTLE)
    return (
        finished if finished.blotchiness > BLOTCHY else Noise(noise.lines, noise.white, noise.white)
    )


def _measured(cube: Cube, most_change: float) -> Noise:
    small = np.moveaxis(_patches(cube, brightness.SIDE), 3, 0)
    lines = [brightness.line_of_patches(_unclipped(band), most_change) for band in small]
    model = replace(Noise.of_white(np.eye(len(lines))), lines=lines)
    white = _white_noise(cube, model)
    if not white.any():
        return Noise.of_white(white)
    patches = model.even(_unclipped(_patches(cube, blotches.SIDE)))
    peak = peak_of(some_pixels(cube))
    is_rgb = cube.picture.is_rgb and len(cube.bands) == 3
    return Noise(lines, *blotches.blotches_in(patches, white, peak, is_rgb=is_rgb))


def given_noise(cube: Cube, sigma: Matrix) -> Noise:
    """Take the channels' noise as separate, unless they differ too little for that, as in grey."""
    separate = Noise.of_white(np.diag(sigma**2))
    if fit_pca(some_pixels(cube) / sigma).explained_variance[-1] < _LEAST_IF_SEPARATE:
        measured = _white_noise(cube, separate)
        if (spreads := np.sqrt(np.diag(measured))).all():
            return Noise.of_white(measured * np.outer(sigma / spreads, sigma / spreads))
    return separate


def some_pixels(cube: Cube) -> NDArray[Any]:
    rows, columns = (slice(None, None, side // _FITTED_SIDE + 1) for side in cube.whole.shape)
    return cube.part((rows, columns)).reshape(-1, len(cube.bands))


def _white_noise(cube: Cube, model: Noise) -> Matrix:
    """Measure a whole covariance, since in a real photo the channels share much of their noise."""
    draws = floor_scores(cube.picture.samples, cube.bands, cube.whole, model.even)
    return draws.T @ draws / max(len(draws), 1)


def _patches(cube: Cube, side: int) -> Matrix:
    return some_patches(cube.picture.samples, cube.bands, cube.whole, side)


def _unclipped(patches: Matrix) -> Matrix:
    """Leave out the patches in which noise is cut off at black or white, or is absent."""
    if not len(patches):
        return patches
    rows = patches.reshape(len(patches), -1)
    black, white = ((rows == end).mean(axis=1) for end in (rows.min(), rows.max()))
    most_black = max(_MOST_CLIPPED, np.quantile(black, _FEWEST_KEPT))
    return patches[(black <= most_black) & (white <= _MOST_CLIPPED) & (np.ptp(rows, axis=1) > 0)]
