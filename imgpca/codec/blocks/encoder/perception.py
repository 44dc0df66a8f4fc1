"""A picture as planes in which equal errors look equally bad. `appearance.py` turns them back.

The constants were settled on the training photos, by SSIMULACRA 2 and by how much texture survives.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import appearance, region_steps
from imgpca.codec.blocks.common.appearance import NEUTRAL, Appearance, filter_rows, strips
from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.blocks.encoder.effort import Effort
from imgpca.codec.blocks.encoder.lost_texture import Texture, texture_of
from imgpca.codec.jit.kernel import Array
from imgpca.image.arrays.patches import padded, pooled
from imgpca.support.threads import parallel_map

UNIT = 64
"""Levels of a plane for each 255th of the way from black to white."""
_LIGHTNESS = 302 * UNIT
_MATRIX_SCALE = 2.0 ** (appearance.ROOT_BITS + appearance.MATRIX_BITS)
_SPECTRUM = 256
_BAND = 16 * ROOT


class Plane(NamedTuple):
    cones: tuple[float, float, float]
    weight: float
    kept: float
    """Softening leaves this much of the finest detail, in each direction."""
    width: float
    """The width of the softening, as a Gaussian's standard deviation in pixels."""


_PLANES = (
    Plane((0.5, 0.5, 0), 1, 0.56, 0.9),  # Lightness.
    Plane((-0.5, -0.5, 1), 1.3, 0.5, 2),  # Blue against yellow.
    Plane((1, -1, 0), 5.8, 0.5, 2),  # Red against green.
)
_AXES = np.array([np.multiply(plane.cones, plane.weight) for plane in _PLANES]) * _LIGHTNESS
_TO_ROOTS = np.rint(np.linalg.inv(_AXES) * _MATRIX_SCALE).astype(np.int64)
_FROM_ROOTS = np.linalg.inv(_TO_ROOTS / _MATRIX_SCALE).astype(np.float32)
_TO_CONES = np.linalg.inv(appearance.CONES_TO_RGB / 2**appearance.MATRIX_BITS).astype(np.float32)
_UNSEEN_VARIANCE = 60
_COARSE_SHARE = 0.3
_CALM_POWER = -0.4  # Below 0, the mean leans toward a root's calmest part.
_MASKING_POWER = 0.275
_NEIGHBOUR_WEIGHT = 0.4


class Perceived(NamedTuple):
    planes: Array
    """uint16, shape (height, width, planes)."""
    appearance: Appearance
    steps: region_steps.RegionSteps
    texture: Texture | None


def for_the_eye(effort: Effort, *, has_grain: bool) -> Effort:
    """Adjust an effort for tuning by eye.

    Less smoothing keeps texture. So do cheaper bits, unless grain is to stand in for it.
    """
    effort = effort._replace(smoothing=0.25)
    if has_grain:
        return effort
    last = 0.85 * effort.smallest_last
    return effort._replace(bit_price=0.6 * effort.bit_price, smallest_last=last)


def perceive(
    levels: Array,
    ends: tuple[int, int],
    contrast: float,
    lift: Array | None,
    visible: Array | None,
    *,
    has_grain: bool,
) -> Perceived:
    """Turn levels into planes in which equal errors look equally bad.

    `ends` are the levels of black and white, of which the picture uses the share `contrast`.

    `lift` is added to each pixel's lightness, in 255ths.
    """
    look = usual_appearance(levels.shape[2], ends)
    planes = _to_planes(levels, ends, lift)
    steps = region_steps.masked_steps(_notches(planes[0], contrast, visible))
    sharp = planes[0].copy() if has_grain else None
    for plane, kind in zip(planes, _PLANES, strict=False):
        _soften(plane, _softening(kind))
    texture = None if sharp is None else texture_of(sharp, planes[0], visible, UNIT * contrast)
    return Perceived(planes.transpose(1, 2, 0), look, steps, texture)


def _soften(plane: Array, sides: Array) -> None:
    sharp = plane.copy()
    parallel_map(lambda rows: filter_rows(sharp, sides, rows, plane[rows]), strips(*plane.shape))


def usual_appearance(channels: int, ends: tuple[int, int]) -> Appearance:
    filters = [_sharpening(plane) for plane in _PLANES[:channels]]
    return Appearance(*ends, _TO_ROOTS[:, :channels], filters)


def _to_planes(levels: Array, ends: tuple[int, int], lift: Array | None) -> Array:
    height, width, channels = levels.shape
    black, white = ends
    bias = appearance.BIAS / 2**appearance.LIGHT_BITS
    middle = appearance.MIDDLE_ROOT / 2**appearance.ROOT_BITS
    weights = _FROM_ROOTS[:channels]
    planes = np.empty((channels, height, width), np.uint16)

    def light_of(values: Array) -> Array:
        shares = (values.astype(np.float32) - black) / (white - black)
        return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4) + bias

    table = light_of(np.arange(white + 1)) if white < 1 << 16 else None

    def convert(rows: slice) -> None:
        strip = levels[rows].reshape(-1, channels)
        light = light_of(strip) if table is None else table.take(strip)
        # The cube root, by functions that NumPy has vector code for.
        roots = np.exp(np.log(_TO_CONES @ light.T if channels == 3 else light.T) / 3) - middle
        values = weights @ roots if channels == 3 else weights.sum() * roots
        if lift is not None:
            values[0] += UNIT * lift[rows].ravel()
        planes[:, rows] = (
            (values + (NEUTRAL + 0.5)).clip(0, appearance.SPAN).reshape(channels, -1, width)
        )

    parallel_map(convert, strips(height, width))
    return planes


@cache
def _sharpening(plane: Plane) -> Array:
    """Return the taps of an unsharp mask, which leaves flat areas as they are."""
    reach = round(2.3 * plane.width)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / plane.width) ** 2)
    sides = (1 - 1 / plane.kept) * bell[reach + 1 :] / bell.sum()
    return np.rint(sides * 2**appearance.TAP_BITS).astype(np.int64)


@cache
def _softening(plane: Plane) -> Array:
    """Return the taps of the filter that the sharpening undoes. They end where they round to 0."""
    sides = _sharpening(plane)
    waves = np.cos(np.outer(np.linspace(0, np.pi, _SPECTRUM), np.arange(1, len(sides) + 1)))
    response = 1 + 2 * (waves - 1) @ sides / 2**appearance.TAP_BITS
    taps = np.fft.irfft(1 / response)[1 : _SPECTRUM // 4]
    return np.trim_zeros(np.rint(taps * 2**appearance.TAP_BITS).astype(np.int64), "b")


def _notches(lightness: Array, contrast: float, visible: Array | None) -> Array:
    """Choose a coarser step where the picture is busy, which masks an error."""
    whole = padded(lightness, ROOT)

    def busyness(rows: slice) -> Array:
        values = (whole[rows].astype(np.float32) - NEUTRAL) / np.float32(UNIT * contrast)
        coarse = _local_variance(pooled(values, 2)).repeat(2, axis=0).repeat(2, axis=1)
        variance = _local_variance(values) + _COARSE_SHARE * coarse + _UNSEEN_VARIANCE
        return np.log2(pooled(variance**_CALM_POWER, ROOT // 2)) / _CALM_POWER

    bands = [np.s_[top : top + _BAND] for top in range(0, len(whole), _BAND)]
    octaves = _MASKING_POWER * np.vstack(parallel_map(busyness, bands))
    is_shown = np.ones(octaves.shape, bool)
    if visible is not None and visible.any():
        shown = np.pad(visible[:, :, 0], [(0, -side % ROOT) for side in lightness.shape])
        is_shown = pooled(shown, ROOT) > 0
    notches = np.rint((octaves - octaves[is_shown].mean()) * region_steps.NOTCHES_AN_OCTAVE)
    notches[~is_shown] = region_steps.HIGHEST_NOTCH
    return notches.clip(region_steps.LOWEST_NOTCH, region_steps.HIGHEST_NOTCH).astype(np.int32)


def _local_variance(values: Array) -> Array:
    """Return the variance around each 2×2 square."""
    sums = pooled(np.array([values, values * values]), 2)
    for _ in range(2):  # Each pass goes down the columns, then turns the result.
        rimmed = np.concatenate([sums[:, :1], sums, sums[:, -1:]], axis=1)
        sums = (_NEIGHBOUR_WEIGHT * (rimmed[:, :-2] + rimmed[:, 2:]) + sums).swapaxes(1, 2)
    mean, mean_square = sums / (1 + 2 * _NEIGHBOUR_WEIGHT) ** 2
    return np.maximum(mean_square - mean**2, 0)
