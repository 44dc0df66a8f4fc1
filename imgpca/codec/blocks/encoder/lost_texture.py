"""Measures the texture that coding took from the lightness, and makes grain to stand in for it.

*Fine detail* is the lightness less its blur. Its energy is measured in patches, four of which meet
at each corner of a root. The constants were settled on the training photos.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import appearance, grain
from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.container.tiling import Area, coarsen
from imgpca.codec.jit.kernel import Array
from imgpca.image.arrays.patches import padded, pooled

_PATCH = ROOT // 2
_OFFSETS = np.arange(-3, 4)
_BLUR = np.exp(-0.5 * _OFFSETS**2) / np.exp(-0.5 * _OFFSETS**2).sum()
_BAND = 8 * ROOT
_PATCHES_APART = 3  # Of those that give the spectrum.

# These three are in 255ths of the picture's range.
_ROUNDING_DETAIL = 0.16  # Rounding a clean gradient to 8 bits leaves less than this.
_FLAT_SPREAD = 0.5
_FAINTEST_GRAIN = 0.08

_PLAIN_SHARE = 0.6  # Of a patch's 2×2 squares: with so many flat, it is a ground or holds text.
_PATCHES_REACHED = 6  # By one corner's grain, once that is sharpened.
_LEAST_COVER = 0.05  # Of the corners: fewer are only where a drawing's edges cross.
_MOST_OVER_AREA = 1.5
_BLENDING = 0.8  # In roots. Without it, the grain would come in patches.
_USUAL_STRENGTH, _STRONGEST = 2, 3


class Survey(NamedTuple):
    """What a decoded tile has left of the texture."""

    area: Area
    energies: Array
    spectrum: Array
    """The spectrum of its error, with every patch counted alike."""


class Texture(NamedTuple):
    """A description of the source's fine detail."""

    energies: Array
    is_bare: Array
    """Each corner is bare if it is too near a flat ground, text or clear pixels to have grain."""
    unit: float
    """A 255th of the picture's range, in levels of lightness."""

    def grain_for(self, surveys: Sequence[Survey]) -> grain.Grain | None:
        lost = self.energies.copy()
        for each in surveys:
            lost[coarsen(each.area, _PATCH)] -= each.energies
        wanted = _at_corners(lost.clip(0))
        wanted[self.is_bare | (wanted < _FAINTEST_GRAIN * self.unit)] = 0
        if np.mean(wanted > 0) < _LEAST_COVER:
            return None
        weakest = np.median(wanted[wanted > 0]) / _USUAL_STRENGTH
        strengths = np.rint(wanted / weakest).clip(0, _STRONGEST).astype(np.int32)
        spectrum = np.sum([each.spectrum for each in surveys], axis=0)
        return grain.Grain(_taps(spectrum, weakest), strengths)


def texture_of(sharp: Array, soft: Array, visible: Array | None, unit: float) -> Texture:
    """Measure it from the lightness before and after it is softened."""
    from scipy import ndimage  # It is slow to import, and most files have no grain.

    energies = _fine_energies(soft)
    energies[energies < (_ROUNDING_DETAIL * unit) ** 2] = 0
    whole = padded(sharp, _PATCH)
    high, low = (extreme(whole[::2], whole[1::2]) for extreme in (np.maximum, np.minimum))
    spread = np.maximum(high[:, ::2], high[:, 1::2]) - np.minimum(low[:, ::2], low[:, 1::2])
    is_plain = pooled(spread < _FLAT_SPREAD * unit, _PATCH // 2) > _PLAIN_SHARE
    if visible is not None:
        is_plain |= pooled(padded(~visible[:, :, 0], _PATCH), _PATCH) > 0
    is_near = ndimage.maximum_filter(np.pad(padded(is_plain, 2), (0, 1)), _PATCHES_REACHED)
    return Texture(energies, is_near[::2, ::2], unit)


def survey(area: Area, source: Array, decoded: Array) -> Survey:
    """Measure the texture that an area has lost. `source` and `decoded` are its lightness."""
    from skimage.util import view_as_blocks

    error = padded(np.subtract(source, decoded, dtype=np.float32), _PATCH)
    patches = view_as_blocks(error, (_PATCH, _PATCH))
    power = np.abs(np.fft.fft2(patches[::_PATCHES_APART, ::_PATCHES_APART])) ** 2
    power[:, :, 0, 0] = 0
    spectrum = (power / (power.sum(axis=(2, 3), keepdims=True) + 1)).sum(axis=(0, 1))
    return Survey(area, _fine_energies(decoded.astype(np.uint16)), spectrum)


def _fine_energies(lightness: Array) -> Array:
    whole = padded(lightness, _PATCH)
    sides = np.rint(_BLUR[_OFFSETS > 0] * 2**appearance.TAP_BITS).astype(np.int64)
    found = []
    for top in range(0, len(whole), _BAND):
        band = whole[top : top + _BAND]
        blurred = np.empty_like(band)
        appearance.filter_rows(whole, sides, slice(top, None), blurred)
        found.append(pooled(np.subtract(band, blurred, dtype=np.float32) ** 2, _PATCH))
    return np.vstack(found)


def _at_corners(lost: Array) -> Array:
    """Find the deviation that each corner lacks. Edges lose much too, but only along lines."""
    from scipy import ndimage

    around = np.pad(padded(lost, 2), 1, "edge")
    four = np.sort([around[y::2, x::2] for y in (0, 1) for x in (0, 1)], axis=0)
    calmest = np.sqrt(four[:2].mean(axis=0))
    in_areas = np.minimum(calmest, _MOST_OVER_AREA * ndimage.grey_opening(calmest, 2))
    return np.minimum(ndimage.gaussian_filter(in_areas, _BLENDING), np.sqrt(four.mean(axis=0)))


def _taps(spectrum: Array, deviation: float) -> Array:
    """Design a filter for noise with that spectrum, whose fine detail has that deviation at a
    strength of 1.
    """
    centre = np.s_[_PATCH // 2 - grain.REACH : _PATCH // 2 + grain.REACH + 1]
    taps = np.fft.fftshift(np.fft.ifft2(np.sqrt(spectrum)).real)[centre, centre]
    taps -= taps.mean()  # Slow noise would show as blotches.
    blurred = np.cos(np.outer(2 * np.pi * np.fft.fftfreq(_PATCH), _OFFSETS)) @ _BLUR
    fine = np.fft.fft2(taps, spectrum.shape) * (1 - np.outer(blurred, blurred))
    found = grain.DEVIATION * np.sqrt(np.mean(np.abs(fine) ** 2))
    half = taps.ravel()[: grain.STORED_TAPS] * deviation / (found + 1e-9)
    half[-1] /= 2  # The centre is counted from both ends.
    return np.rint(half).clip(-grain.LARGEST_TAP, grain.LARGEST_TAP).astype(np.int32)
