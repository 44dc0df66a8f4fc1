"""Quick trials on a sample of the image, to settle a basis and a step before the real encoding."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from imgpca import metrics
from imgpca.codec.blocks.encoder.spectrum import Basis, Projection, Spectrum
from imgpca.codec.blocks.rate_control.passes import Passes
from imgpca.codec.jit.kernel import Array

_BASIS_SAMPLES = 1 << 19
_BOUND_SAMPLES = 1 << 18
_BAND_SAMPLES = 1 << 14
_STRIDES = (2, 1 / 2, 2**0.5, 2**-0.5)
_LEAST_GAIN = 0.001


def best_basis(image: Passes, step: float) -> Basis:
    """The basis with the least squared error plus the price of its bits."""
    bases = image.spectrum.bases()
    if len(bases) == 1 or image.sections:  # Planes for the eye are nearly unrelated already.
        return bases[0]
    sample = image.sampled(_BASIS_SAMPLES)

    def cost(basis: Basis) -> float:
        trial = sample.at_step(basis, step)
        mse, _ = metrics.errors(sample.levels, trial.decoded)
        return mse * image.levels.size / step**2 + sample.effort.bit_price * 8 * sample.whole_bytes(
            trial
        )

    return min(bases, key=cost)


def best_split(image: Passes, bound: int) -> Projection:
    """The lossy layer that, with the residual that it leaves, takes the fewest bytes."""
    sample, spectrum = image.sampled(_BOUND_SAMPLES), image.spectrum
    first_step = spectrum.usable(max(bound / 2, spectrum.noise / 2, 1.0))

    @cache
    def size(basis: Basis, step: float) -> float:
        return sample.whole_bytes(sample.within(spectrum.project(basis, step), bound))

    def best_of(basis: Basis) -> tuple[float, Projection]:
        if basis is Basis.BANDS:
            projection = _best_split_of_each_band(image, bound)
            return sample.whole_bytes(sample.within(projection, bound)), projection
        if basis is Basis.NOTHING:
            return size(basis, first_step), spectrum.project(basis, first_step)
        [step], [least] = _descend(
            lambda steps: np.array([size(basis, steps[0])]), np.array([first_step]), spectrum
        )
        return least, spectrum.project(basis, step)

    # Only bases that start near the best are worth the walk.
    starts = {basis: size(basis, first_step) for basis in spectrum.bases(with_residual=True)}
    leader = min(start for basis, start in starts.items() if basis is not Basis.NOTHING)
    close = [b for b, start in starts.items() if start <= 1.08 * leader or b is Basis.NOTHING]
    return min(map(best_of, close), key=lambda found: found[0])[1]


def _best_split_of_each_band(image: Passes, bound: int) -> Projection:
    """Unrelated bands each walk to a step of their own, all in the same trials."""
    spectrum = image.spectrum
    sample = image.sampled(max(_BOUND_SAMPLES, _BAND_SAMPLES * image.levels.shape[2]))
    values = sample.levels.astype(np.float32)
    roughness = np.diff(values, axis=0, prepend=values[:1]).std(axis=(0, 1))

    def sizes(steps: Array) -> Array:
        return sample.within(spectrum.project_apart(steps), bound).band_bytes

    steps, least = _descend(sizes, np.maximum(roughness / 2, max(bound / 2, 1)), spectrum)
    return spectrum.project_apart(np.where(sizes(steps * 0) < least, 0, steps))


def _descend(
    sizes: Callable[[Array], Array], steps: Array, spectrum: Spectrum
) -> tuple[Array, Array]:
    """Walk each step up or down, by octaves and then half octaves, to its least size."""
    limits = (spectrum.finest_step, spectrum.coarsest_step)
    steps = steps.clip(*limits)
    least = sizes(steps)
    for stride in _STRIDES:
        gain = math.inf
        while gain > _LEAST_GAIN * least.sum():
            tried = (steps * stride).clip(*limits)
            found = sizes(tried)
            gain = np.maximum(least - found, 0).sum()
            steps, least = np.where(found < least, tried, steps), np.minimum(found, least)
    return steps, least
