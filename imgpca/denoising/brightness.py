"""Noise that grows or falls with brightness, as that of counted photons does.

Its variance is a straight line in the level (Foi et al., 2008). The square root of that line makes
it even, and the way back allows for the root's bias (Mäkitalo and Foi, 2013).
"""

from dataclasses import dataclass

import numpy as np

from imgpca.pca import Matrix

SIDE = 8
_BIN_EDGES = np.r_[0.03, np.arange(1, 10) / 10]  # As shares. The darkest parts matter most.
_FEWEST = 600
_CALM_SHARE = 0.15
_FINE = np.add(*np.indices((SIDE, SIDE))) >= 7
_LEAST_CHANGE = 1.6  # A variance that changes less over the picture counts as even.
GENTLE = 2.5
"""The most that a variance changes, unless it rises as that of bare photon counts does."""
_LEAST_OF_THE_LOWEST = 1 / 8
_SCATTER = 0.05  # A bin that lies this far over the line, as a logarithm, may hold texture.


@dataclass(frozen=True)
class Line:
    """One band's variance, as `1 + slope × (level − middle)` times that at the `middle` level."""

    middle: float = 0
    slope: float = 0
    least: float = 1
    """The variance never falls below this share, so the root never becomes too steep."""
    change: float = 1
    """σ in the picture's brightest parts, over that in its darkest."""

    def spread(self, levels: Matrix) -> Matrix:
        """Return σ at these levels, as a share of σ at the middle."""
        return np.sqrt(np.maximum(1 + self.slope * (levels - self.middle), self.least))

    def even(self, levels: Matrix) -> Matrix:
        """Map levels to a scale on which all their noise is as it is at the middle."""
        if not self.slope:
            return levels
        spread = self.spread(levels)
        beyond = 1 + self.slope * (levels - self.middle) - spread**2
        return (2 * (spread - 1) + beyond / spread) / self.slope

    def uneven(self, values: Matrix, sigma: float) -> Matrix:
        """Undo `even` for means of values, from which noise of this σ has been removed."""
        if not self.slope:
            return values
        # The root of a mean is not the mean of the roots, so find the latter for a table of levels.
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        spreads = np.geomspace(np.sqrt(self.least) / 8, 1e3, 512)
        levels = np.sort(self._plain_inverse(2 * (spreads - 1) / self.slope))
        noisy = levels[:, None] + sigma * self.spread(levels)[:, None] * nodes
        means = self.even(noisy) @ weights / weights.sum()
        bias = np.interp(values, means, levels - self._plain_inverse(means))
        return self._plain_inverse(values) + bias

    def _plain_inverse(self, values: Matrix) -> Matrix:
        straight = 1 + self.slope * values / 2
        spread = np.maximum(straight, np.sqrt(self.least))
        return self.middle + (spread * (2 * straight - spread) - 1) / self.slope


def line_of_patches(patches: Matrix, most: float) -> Line:
    """Measure one band's line from its patches, shape (patches, side, side).

    At each level, coarse frequencies pick the calm patches, and fine ones give their noise
    (Colom and Buades, 2013).
    """
    from scipy.fft import dctn

    powers = dctn(patches, axes=(1, 2), norm="ortho") ** 2
    powers[:, 0, 0] = 0
    fine, coarse = powers[:, _FINE].mean(axis=1), powers[:, ~_FINE].mean(axis=1)
    return fitted_line(patches.mean(axis=(1, 2)), fine, coarse, most)


def fitted_line(
    levels: Matrix, variances: Matrix, busyness: Matrix | None = None, most: float = np.inf
) -> Line:
    """Fit a line to many rough variances. With `busyness`, only the calm ones count.

    From the darkest parts to the brightest, the variance grows by a factor of `most` or less.
    """
    if len(levels) < _FEWEST:
        return Line()
    bins = np.split(np.argsort(levels), (_BIN_EDGES * len(levels)).astype(int))
    if busyness is not None:
        bins = [each[np.argsort(busyness[each])[: int(_CALM_SHARE * len(each))]] for each in bins]
    x, y = (np.array([values[each].mean() for each in bins]) for values in (levels, variances))
    if y.min() <= 0 or x[0] == x[-1]:
        return Line()
    middle, unit = float(np.median(x)), float(np.median(y))
    places, y = (x - middle) / (x[-1] - x[0]), y / unit
    weights, fitted = np.ones(len(y)), y
    for _ in range(20):  # Texture only ever adds variance, so bins above the line count less.
        slope, at_middle = np.polyfit(places, y, 1, w=weights / fitted)
        fitted = np.maximum(at_middle + slope * places, y.min() / 2)
        weights = 1 / (1 + np.log(y / fitted).clip(0) / _SCATTER)
    change = fitted[-1] / fitted[0]
    if at_middle <= 0 or 1 / _LEAST_CHANGE < change < _LEAST_CHANGE:
        return Line()
    if not 1 / GENTLE <= change <= most:
        change = np.clip(change, 1 / GENTLE, most)
        slope = at_middle * (change - 1) / (places[-1] - change * places[0])
        fitted = at_middle + slope * places
    gain = slope * unit / (x[-1] - x[0])
    offset = 3 / 8 * gain**2 / unit  # Anscombe's, which keeps the noise of few photons even.
    least = max(_LEAST_OF_THE_LOWEST * fitted.min() if slope > 0 else fitted.min(), offset)
    at_middle += offset
    return Line(middle, gain / unit / at_middle, least / at_middle, float(np.sqrt(change)))
