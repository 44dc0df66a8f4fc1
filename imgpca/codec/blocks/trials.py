"""Quick trials on a sample of the image, to settle a basis and a step before the real encoding."""

import math
from functools import cache

import numpy as np

from imgpca import metrics
from imgpca.codec.blocks.encoder import Encoding, add_residual, encode
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.search import EFFORTS
from imgpca.codec.blocks.spectrum import Basis, Projection, Spectrum
from imgpca.codec.blocks.trellis import BIT_PRICE

_PATCH = 32
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_BASIS_SAMPLES = 1 << 19
_BOUND_SAMPLES = 1 << 18
_BAND_SAMPLES = 1 << 14
_STRIDES = (2, -2, 1, -1)  # In rungs, which are half an octave of step size.


def mosaic(levels: Array, samples: int) -> Array:
    """Evenly spread patches that hold about so many samples; a small image comes back whole."""
    height, width, channels = levels.shape
    if levels.size <= 2 * samples:
        return levels
    rows, columns = min(_PATCH, height), min(_PATCH, width)
    side = max(round(math.sqrt(samples / (rows * columns * channels))), 1)
    places = np.arange(side * side) + 0.5
    tops = (places / len(places) * (height - rows)).astype(int)
    lefts = (places * _GOLDEN_RATIO % 1 * (width - columns)).astype(int)
    patches = [levels[y : y + rows, x : x + columns] for y, x in zip(tops, lefts, strict=True)]
    return np.vstack([np.hstack(patches[row * side : (row + 1) * side]) for row in range(side)])


class Trials:
    def __init__(self, levels: Array, span: int, spectrum: Spectrum, samples: int) -> None:
        self.levels, self._span, self._spectrum = mosaic(levels, samples), span, spectrum
        self._scale = levels.size / self.levels.size

    def encode(self, basis: Basis, step: float) -> Encoding:
        return encode(self.levels, self._span, self._spectrum.project(basis, step), EFFORTS[1])

    def within(self, projection: Projection, bound: int) -> Encoding:
        lossy = encode(self.levels, self._span, projection, EFFORTS[1])
        return add_residual(lossy, self.levels, bound)

    def mse(self, trial: Encoding) -> float:
        return metrics.errors(self.levels, trial.decoded)[0]

    def bytes(self, trial: Encoding) -> float:
        """For the whole image, which stores its basis only once."""
        streams = trial.layers.tiles + (trial.layers.residuals or [])
        return len(trial.layers.channel_section) + self._scale * sum(map(len, streams))


def best_basis(levels: Array, span: int, spectrum: Spectrum, step: float) -> Basis:
    """The basis with the least squared error plus the price of its bits."""
    bases = spectrum.bases()
    if len(bases) == 1:
        return bases[0]
    trials = Trials(levels, span, spectrum, _BASIS_SAMPLES)

    def cost(basis: Basis) -> float:
        trial = trials.encode(basis, step)
        return trials.mse(trial) * levels.size / step**2 + BIT_PRICE * 8 * trials.bytes(trial)

    return min(bases, key=cost)


def best_split(levels: Array, span: int, spectrum: Spectrum, bound: int) -> Projection:
    """The lossy layer that, with the residual that it leaves, takes the fewest bytes."""
    trials = Trials(levels, span, spectrum, _BOUND_SAMPLES)
    first_step = max(bound / 2, spectrum.noise / 2, 1.0)

    def step_at(rung: int) -> float:
        return spectrum.usable(first_step * 2 ** (rung / 2))

    @cache
    def size(basis: Basis, step: float) -> float:
        return trials.bytes(trials.within(spectrum.project(basis, step), bound))

    def descend(basis: Basis) -> tuple[float, Projection]:
        if basis is Basis.BANDS:
            projection = _best_split_of_each_band(levels, span, spectrum, bound)
            return trials.bytes(trials.within(projection, bound)), projection
        rung = 0
        for stride in () if basis is Basis.NOTHING else _STRIDES:
            while size(basis, step_at(rung + stride)) < size(basis, step_at(rung)):
                rung += stride
        return size(basis, step_at(rung)), spectrum.project(basis, step_at(rung))

    # Only bases that start near the best are worth the walk.
    starts = {basis: size(basis, step_at(0)) for basis in spectrum.bases(with_residual=True)}
    leader = min(start for basis, start in starts.items() if basis is not Basis.NOTHING)
    close = [b for b, start in starts.items() if start <= 1.08 * leader or b is Basis.NOTHING]
    return min(map(descend, close), key=lambda found: found[0])[1]


def _best_split_of_each_band(
    levels: Array, span: int, spectrum: Spectrum, bound: int
) -> Projection:
    """Unrelated bands each walk to a step of their own, all in the same trials."""
    trials = Trials(levels, span, spectrum, max(_BOUND_SAMPLES, _BAND_SAMPLES * levels.shape[2]))
    sample = trials.levels.astype(np.float32)
    roughness = np.diff(sample, axis=0, prepend=sample[:1]).std(axis=(0, 1))

    def usable(steps: Array) -> Array:
        return steps.clip(spectrum.finest_step, spectrum.coarsest_step)

    def sizes(steps: Array) -> Array:
        return trials.within(spectrum.project_apart(steps), bound).band_bytes

    steps = usable(np.maximum(roughness / 2, max(bound / 2, 1)))
    least = sizes(steps)
    for stride in _STRIDES:
        gain = math.inf
        while gain > 0.001 * least.sum():
            tried = usable(steps * 2 ** (stride / 2))
            found = sizes(tried)
            gain = np.maximum(least - found, 0).sum()
            steps, least = np.where(found < least, tried, steps), np.minimum(found, least)
    return spectrum.project_apart(np.where(sizes(steps * 0) < least, 0, steps))
