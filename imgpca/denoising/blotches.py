"""A camera's noise, which demosaicing and JPEG have smoothed into blotches.

It lies at the same scales as texture, so it counts only as far as it behaves like noise. After
Lebrun, Colom and Morel (2015). The constants were set on photos from `scripts/cameras.py`.
"""

from typing import NamedTuple

import numpy as np

from imgpca.pca import Matrix

SIDE = 16
_RADIUS = np.hypot(*np.indices((SIDE, SIDE)))
_IS_EVEN = np.add(*np.indices((SIDE, SIDE))) % 2 == 0
# Brightness, red against blue, and green against purple.
_OPPONENTS = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])
_FEWEST_PATCHES = 100
_CALM, _USUAL = (0, 0.15), (0.3, 0.5)  # Shares of the patches, from the calmest.
# Rings of frequencies, in half waves across a patch.
_COARSEST, _COARSE, _MIDDLE, _FINE = (1.4, 2.5), (1.9, 4.3), (3.5, 6.5), (7, 10)
_OF_SLOPE, _OF_UNEVENNESS = 0.5, -0.25  # The powers with which these two correct a σ.
_HALF_SIZE = 0.15
_MOST_BESIDE_COLOUR = 1.2  # The σ of a brightness that is hidden by texture, over that of colour.
_LEAST_IN_COLOUR = 0.6  # Of that of brightness. JPEG wipes the colour of calm patches clean.
_LEAST_OF_THE_FLOOR = 0.4

# Each test is a ratio of two σ. It gives no trust at its first value, and full trust at its second.
_OVER_FLOOR = (1.3, 1.8)  # Blotches rise above the finest noise.
_SHARE_OF_PEAK = (0.2, 0.12)  # They leave a picture to see.
_UNEVENNESS = (1.25, 1.05)  # Noise is the same in usual patches as in calm ones.
_SPARSITY = (1.5, 1.25)  # It fills all directions alike, and edges and stripes do not.
_RISE = (1.8, 1.35)  # It stops rising at the coarsest scales.
_COLOUR_SHARE = (0.4, 0.8)  # It is strong and coarse in colour, and texture is mostly brightness.
_UNEVENNESS_IN_COLOUR = (1.6, 1.35)
# A camera's own smoothing leaves faint, uneven noise. A mistake there is cheap, so less is asked.
_FAINT, _OVER_FLOOR_IF_FAINT = (0.1, 0.06), (1.8, 2.8)
_RISE_IF_FAINT, _SLOPE_IF_FAINT = (2.1, 1.6), (1.5, 1.25)
_FLATNESS = (2.8, 1.8)  # The floor is noise if it is as strong as the middle scales,
_FINE_COLOUR_SHARE = (0.4, 0.7)  # or as strong in colour as in brightness.


class Blotches(NamedTuple):
    """The parts of a `Noise` that this measures."""

    white: Matrix
    covariance: Matrix
    at_half_size: float = 0


def blotches_in(patches: Matrix, white: Matrix, peak: float, *, is_rgb: bool) -> Blotches:
    """Measure patches of shape (patches, side, side, channels), whose finest noise is `white`."""
    from scipy.fft import dctn

    if len(patches) < _FEWEST_PATCHES:
        return Blotches(white, white)
    to_planes = _OPPONENTS if is_rgb else np.eye(len(white))
    tiny = 1e-6 * white.max()
    powers = dctn(np.moveaxis(patches @ to_planes.T, 3, 1), axes=(2, 3), norm="ortho") ** 2 + tiny
    floor = np.sqrt(np.diag(to_planes @ white @ to_planes.T).clip(tiny))
    calm, usual = _spectra(powers)
    coarsest, coarse, middle, fine = (_ring(calm, r) for r in (_COARSEST, _COARSE, _MIDDLE, _FINE))
    measures = _Measures(
        coarsest, coarse, middle, fine, floor, _ring(usual, _MIDDLE), _sparsity(calm)
    )
    sigma, floor_trust = _believed(measures, peak, is_rgb=is_rgb)
    kept = max(floor_trust, _LEAST_OF_THE_FLOOR) ** 2
    extra = (sigma**2 - kept * floor**2).clip(0)
    share = np.sqrt(extra.sum() / (extra + floor**2).sum())
    covariance = kept * white + to_planes.T * extra @ to_planes
    return Blotches(kept * white, covariance, float(_HALF_SIZE * share))


class _Measures(NamedTuple):
    """Each has a value for each plane: σ in the calm patches at five scales, and two more."""

    coarsest: Matrix
    coarse: Matrix
    middle: Matrix
    fine: Matrix
    floor: Matrix
    usual_middle: Matrix
    sparsity: Matrix


def _believed(measures: _Measures, peak: float, *, is_rgb: bool) -> tuple[Matrix, float]:
    """Return each plane's σ as far as it is believed to be noise, and the trust in the floor."""
    coarsest, coarse, middle, fine, floor, usual_middle, sparsity = measures
    unevenness, rise = usual_middle / middle, coarsest / middle
    # The coarsest rings hold too much of the picture, so they are foretold from the slope.
    sigma = middle * (middle / fine).clip(1, 3) ** _OF_SLOPE
    if is_rgb:  # Blotches are coarser in colour.
        sigma[1:] = (coarse * (coarse / middle).clip(1, 3) ** _OF_SLOPE)[1:]
    sigma *= unevenness.clip(1, 2) ** _OF_UNEVENNESS

    is_gaussian = _ramp(sparsity, _SPARSITY)
    trust = _ramp(unevenness, _UNEVENNESS) * _ramp(rise, _RISE) * is_gaussian
    floor_trust = np.maximum(trust, _ramp(middle / floor, _FLATNESS))
    believed = trust * sigma
    if is_rgb:
        is_faint = _ramp(sigma / peak, _FAINT) * np.maximum(
            _ramp(coarse / middle, _RISE_IF_FAINT), _ramp(middle / fine, _SLOPE_IF_FAINT)
        )
        own = max(trust[0], (is_faint * _ramp(sigma / floor, _OVER_FLOOR_IF_FAINT))[0])
        # Where texture hides the noise of brightness, colour bears witness to it.
        over_floor = np.sqrt((coarsest**2 - floor**2).clip(1e-6 * floor.max() ** 2))
        witness = (
            _ramp(_rms(over_floor[1:]) / over_floor[0] * _rms(rise[1:]), _COLOUR_SHARE)
            * _ramp(_rms(unevenness[1:]), _UNEVENNESS_IN_COLOUR)
            * is_gaussian[1:].mean()
        )
        beside_colour = min(sigma[0], _MOST_BESIDE_COLOUR * _rms(sigma[1:]))
        believed = np.maximum(max(own, witness) * sigma, _LEAST_IN_COLOUR * own * sigma[0])
        believed[0] = max(own * sigma[0], witness * beside_colour)
        floor_trust[1:] = max(is_faint[0], _ramp(_rms(floor[1:]) / floor[0], _FINE_COLOUR_SHARE))
    believed *= _ramp(sigma / floor, _OVER_FLOOR)
    return believed * _ramp(_rms(believed) / peak, _SHARE_OF_PEAK), float(floor_trust.max())


def _spectra(powers: Matrix) -> list[Matrix]:
    """Return the spectra of the calm patches, and those of the usual ones.

    Half of the frequencies rank the patches, and the other half are measured. Otherwise the calm
    ones would be those whose noise happens to be weak.
    """
    weights = np.zeros(powers.shape[1:])
    for radius in range(1, 10):
        ring = _RADIUS.round() == radius
        weights[:, ring] = 1 / np.percentile(powers[:, :, ring].mean(axis=2), 30, axis=0)[:, None]
    by_even, by_odd = (
        np.argsort(np.tensordot(powers, weights * h, 3)) for h in (_IS_EVEN, ~_IS_EVEN)
    )
    parts = (slice(*(int(share * len(powers)) for share in ends)) for ends in (_CALM, _USUAL))
    return [np.where(_IS_EVEN, powers[by_odd[part]], powers[by_even[part]]) for part in parts]


def _ring(spectra: Matrix, radii: tuple[float, float]) -> Matrix:
    """Return each plane's σ at these frequencies."""
    return np.sqrt(spectra[..., (radii[0] <= _RADIUS) & (radii[1] > _RADIUS)].mean(axis=(0, 2)))


def _sparsity(spectra: Matrix) -> Matrix:
    """Compare the mean power with its geometric mean. It is 1 for Gaussian noise."""
    rings = [spectra[..., _RADIUS.round() == radius] for radius in range(2, 6)]
    gaps = [np.log(ring.mean(axis=(0, 2))) - np.log(ring).mean(axis=(0, 2)) for ring in rings]
    return np.exp((np.mean(gaps, axis=0) - np.euler_gamma - np.log(2)) / 2)


def _rms(values: Matrix) -> Matrix:
    return np.sqrt(np.mean(values**2))


def _ramp(values: Matrix, ends: tuple[float, float]) -> Matrix:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)
