"""A grid for linear light, HDR and other curves, whose levels look evenly spaced as sRGB's do."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.grid import AnyGrid
from imgpca.codec.samples.grids import RankGrid
from imgpca.codec.target import Target
from imgpca.image.metadata.transfer import stated_curve
from imgpca.image.picture import Picture

_NEAR_SRGB = 0.08  # A curve that strays less than this gains less than its table costs.
# Levels from black to white, by quality. Each costs about half a byte.
_LEVELS: dict[float, int] = {75: 255, 90: 511, 100: 4095}
_LEVELS_BY_BITS = {0.5: 255, 1.5: 511, 4: 4095}  # By a budget's bits for each sample.


class Seen(NamedTuple):
    grid: AnyGrid
    white: float
    """The level of paper's white."""


class _CurveGrid(RankGrid):
    """Samples go to the nearest level, since few of them are in the table."""

    def __init__(self, values: NDArray[Any], levels: NDArray[Any]) -> None:
        super().__init__(values)
        self._levels = levels

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]:
        return self._levels[samples]


def _as_seen(light: NDArray[np.float64]) -> NDArray[np.float64]:
    """Map light by sRGB's curve, and past white by a logarithm that goes on from it."""
    bright = 1 + 0.44 * np.log(np.maximum(light, 1))
    usual = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.where(light > 1, bright, usual)


def seen_grid(picture: Picture, target: Target) -> Seen | None:
    if not picture.is_plain or (curve := stated_curve(picture.metadata)) is None:
        return None
    shares = np.linspace(0, 1, np.iinfo(picture.samples.dtype).max + 1)
    with np.errstate(all="ignore"):  # A profile can hold any numbers.
        seen = _as_seen(curve(shares))
    is_sound = np.isfinite(seen).all() and (np.diff(seen) >= 0).all() and seen[0] >= 0
    if not is_sound or not 0.5 < seen[-1] < 4 or np.abs(seen - shares).max() < _NEAR_SRGB:
        return None
    place, counts = target.quality_or_default, _LEVELS
    if target.max_bytes:
        place, counts = 8 * target.max_bytes / picture.samples.size, _LEVELS_BY_BITS
    white = round(np.interp(place, list(counts), list(counts.values())))
    top = int(np.ceil(white * max(seen[picture.samples.max()], 1)))
    values = np.rint(np.interp(np.arange(top + 1) / white, seen, np.arange(len(seen))))
    levels = np.rint(seen * white).clip(0, top).astype(np.min_scalar_type(top))
    return Seen(_CurveGrid(values.astype(picture.samples.dtype), levels), white)
