"""Quick trials on a sample of the image, to settle a basis and a step before the real encoding."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from imgpca import metrics
from imgpca.codec.blocks.encoder.effort import EFFORTS
from imgpca.codec.blocks.encoder.spectrum import Basis, Projection, Spectrum
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep
from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.jit.kernel import Array
from imgpca.support.threads import parallel_map

_BASIS_SAMPLES = 1 << 19
_BOUND_SAMPLES = 1 << 18
_HURRIED_SAMPLES = 1 << 15
_TRIALS = 16
_BAND_SAMPLES = 1 << 14
_STRIDES = (2, 1 / 2, 2**0.5, 2**-0.5)
_LEAST_GAIN = 0.001
_CLOSE = 1.05  # Steps of their own seldom gain the bands more than this.
_FEWEST_FOR_OWN_STEPS = 256  # Pixels. In a smaller band, a step costs more than it can save.


def best_basis(image: AnalysedImage, step: float) -> Basis:
    """Choose the basis with the least squared error plus the price of its bits."""
    bases = image.spectrum.bases()
    if len(bases) == 1 or image.is_for_eye:  # Planes for the eye are nearly unrelated already.
        return bases[0]
    sample = image.sampled(_BASIS_SAMPLES)

    def cost(basis: Basis) -> float:
        trial = sample.at_step(basis, step)
        mse, _ = metrics.errors(sample.levels, trial.decoded)
        return mse * image.levels.size / step**2 + sample.effort.bit_price * 8 * sample.whole_bytes(
            trial
        )

    return min(bases, key=cost)


def within_bound(image: AnalysedImage, bound: Array | int) -> EncodingAtStep:
    return image.within(best_split(image, bound), bound)


def _trial_samples(image: AnalysedImage) -> int:
    """Return how many samples a trial may use.

    All the trials should together take about as long as the real encoding.
    """
    return min(image.levels.size // _TRIALS, _BOUND_SAMPLES)


def best_split(image: AnalysedImage, bound: Array | int) -> Projection:
    """Choose the lossy layer that, with the residual that it leaves, takes about the fewest bytes.

    The best step hardly depends on the basis, so only the leading basis looks for it.
    """
    is_hurried = image.effort == EFFORTS[1]
    spectrum = image.spectrum
    wanted = max(_trial_samples(image), _HURRIED_SAMPLES)
    sample = image.sampled(_HURRIED_SAMPLES if is_hurried else wanted)
    sizes: dict[tuple[int, bool, float], float] = {}

    def size(basis: Basis, step: float) -> float:
        projection = spectrum.project(basis, step)
        count = len(projection.mixing.vectors)
        has_bands = bool(projection.mixing.band_gains.any())
        key = (count, has_bands, step if count or has_bands else 0)  # Several bases may agree.
        if key not in sizes:
            sizes[key] = sample.whole_bytes(sample.within(projection, bound))
        return sizes[key]

    def leader(bases: Sequence[Basis], step: float) -> Basis:
        return bases[int(np.argmin(parallel_map(partial(size, step=step), bases)))]

    bases = spectrum.bases(with_residual=True)
    step = spectrum.first_step(sample.levels, float(np.median(bound)))
    with_planes = [each for each in bases if each in (Basis.COMPONENTS, Basis.BANDS)]
    first = leader(with_planes, step)
    strides = _STRIDES[: 2 if is_hurried else None]
    [step], _ = _descend(
        lambda steps: np.array([size(first, steps[0])]), np.array([step]), spectrum, strides
    )
    best = leader([Basis.NOTHING, first] if is_hurried else bases[::-1], step)
    if (
        not is_hurried
        and Basis.BANDS in bases
        and image.levels[:, :, 0].size >= _FEWEST_FOR_OWN_STEPS
        and size(Basis.BANDS, step) <= _CLOSE * size(best, step)
    ):
        apart = _best_split_of_each_band(image, bound)
        if sample.whole_bytes(sample.within(apart, bound)) < size(best, step):
            return apart
    return spectrum.project(best, step)


def _best_split_of_each_band(image: AnalysedImage, bound: Array | int) -> Projection:
    """Choose a step for each of some unrelated bands, all in the same trials."""
    spectrum = image.spectrum
    sample = image.sampled(max(_trial_samples(image), _BAND_SAMPLES * image.levels.shape[2]))
    values = sample.levels.astype(np.float32)
    roughness = np.diff(values, axis=0, prepend=values[:1]).std(axis=(0, 1))

    def sizes(steps: Array) -> Array:
        return sample.within(spectrum.project_apart(steps), bound).band_bytes

    steps, least = _descend(sizes, np.maximum(roughness / 2, np.maximum(bound / 2, 1)), spectrum)
    return spectrum.project_apart(np.where(sizes(steps * 0) < least, 0, steps))


def _descend(
    sizes: Callable[[Array], Array],
    steps: Array,
    spectrum: Spectrum,
    strides: Sequence[float] = _STRIDES,
) -> tuple[Array, Array]:
    """Walk each step up or down, by octaves and then half octaves, to its least size."""
    limits = (spectrum.finest_step, spectrum.coarsest_step)
    steps = steps.clip(*limits)
    least = sizes(steps)
    for stride in strides:
        gain = math.inf
        while gain > _LEAST_GAIN * least.sum():
            tried = (steps * stride).clip(*limits)
            found = sizes(tried)
            gain = np.maximum(least - found, 0).sum()
            steps = np.where(found < least, tried, steps)
            least = np.minimum(found, least)
    return steps, least
