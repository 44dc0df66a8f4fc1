"""How far one image is from another."""

import math
import sys
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from imgpca.support import wording
from imgpca.support.threads import parallel_map, single_threaded_blas

SSIM_WINDOW = 11
WHITES = (1, 255, 65535)
_ROUNDING = 1e-6  # A weighted sum of whites may be just over white.
_STRIP_SAMPLES = 1 << 19
_SSIM_TILE = (128, 512)  # Small enough for the processor's cache.
_STABILISERS = 2 * np.reshape([0.01**2, 0.03**2], (2, 1, 1))
_BELL = np.exp(-0.5 * ((np.arange(SSIM_WINDOW) - SSIM_WINDOW // 2) / 1.5) ** 2)
_BAND = np.array([np.pad(_BELL / _BELL.sum(), (row, 15 - row)) for row in range(16)])

Valid: TypeAlias = NDArray[np.bool_] | None
"""Which samples count; None for all of them."""


@dataclass(frozen=True)
class Metrics:
    """How far one image is from another, as `compare` counts it.

    Attributes
    ----------
    mse, rmse : float
        The mean squared error and its square root, in the samples' own units.
    psnr : float
        The peak signal-to-noise ratio in decibels. Higher is closer, and infinite is identical.
    ssim : float or None
        Structural similarity, which is 1 for identical images. None if a side is under 11 pixels.
    max_error : float
        The largest difference of any sample.
    peak : float
        The peak that PSNR and SSIM used.
    """

    mse: float
    rmse: float
    psnr: float
    ssim: float | None
    max_error: float
    peak: float = 255.0

    def __repr__(self) -> str:
        quality = (
            f"PSNR {wording.decibels(self.psnr, self.peak)}, SSIM {wording.similarity(self.ssim)}"
        )
        return f"<Metrics: {quality}, RMSE {self.rmse:.4g}, largest error {self.max_error:.4g}>"

    def to_json(self) -> dict[str, Any]:
        """Return the figures as a dictionary. An infinite PSNR is None, since JSON has no infinity.

        Examples
        --------
        >>> imgpca.compare(np.eye(3), np.eye(3)).to_json()
        {'mse': 0.0, 'rmse': 0.0, 'psnr': None, 'ssim': None, 'max_error': 0.0, 'peak': 1.0}
        """
        return for_json(vars(self))


def for_json(figures: dict[str, Any]) -> dict[str, Any]:
    """Replace each infinite figure by None, since JSON has no infinity."""
    return {name: None if value == math.inf else value for name, value in figures.items()}


def peak_of(reference: NDArray[Any], valid: Valid = None) -> float:
    """Find the peak for PSNR and SSIM: the white of a usual scale, or else the samples' range.

    A scale counts only if the samples span half of it, so 12 bits in a 16-bit file count as 12.
    """
    if reference.dtype == np.uint8:
        return 255.0
    values = reference if valid is None else reference[np.broadcast_to(valid, reference.shape)]
    if values.size == 0:
        return 1.0
    low, high = float(values.min()), float(values.max())
    for white in WHITES:
        slack = _ROUNDING * white
        if low >= -slack and high <= white + slack and high - low >= white / 2:
            return float(white)
    return min(high - low, sys.float_info.max) or 1.0


def psnr_of(mse: float, peak: float) -> float:
    return 20 * math.log10(peak) - 10 * math.log10(mse) if mse else math.inf


def measure(
    reference: NDArray[Any],
    test: NDArray[Any],
    peak: float | None = None,
    valid: Valid = None,
    *,
    with_ssim: bool = True,
) -> Metrics:
    """Compare two arrays of one shape, (height, width, channels)."""
    peak = peak_of(reference, valid) if peak is None else peak
    unit = _unit_for(peak)
    mse, largest = errors(reference, test, unit, valid)
    return Metrics(
        mse=mse * unit * unit,
        rmse=math.sqrt(mse) * unit,
        psnr=psnr_of(mse, peak / unit),
        ssim=ssim(reference, test, peak, valid) if with_ssim else None,
        max_error=largest * unit,
        peak=float(peak),
    )


def psnr(reference: NDArray[Any], test: NDArray[Any], peak: float, valid: Valid = None) -> float:
    unit = _unit_for(peak)
    return psnr_of(errors(reference, test, unit, valid)[0], peak / unit)


def _unit_for(peak: float) -> float:
    """Choose the unit in which errors are counted.

    Squares of very small or large samples would leave float64's range. A power of 2 is exact.
    """
    return 1.0 if 1e-100 < peak < 1e100 else 2.0 ** (math.frexp(peak)[1] - 1)


def errors(
    reference: NDArray[Any], test: NDArray[Any], unit: float = 1, valid: Valid = None
) -> tuple[float, float]:
    """Return the mean squared error and the largest error, counted in `unit`s."""
    rows = max(_STRIP_SAMPLES // reference[0].size, 1)
    chosen = None if valid is None else np.broadcast_to(valid, reference.shape)

    def of_strip(top: int) -> tuple[float, float, int]:
        strip = np.s_[top : top + rows]
        first, second = (
            image[strip] if chosen is None else image[strip][chosen[strip]]
            for image in (reference, test)
        )
        if first.dtype == second.dtype == np.uint8 and unit == 1:  # Eight times as fast.
            sizes = np.maximum(first, second) - np.minimum(first, second)
            total = np.square(sizes, dtype=np.uint16).sum(dtype=np.uint64)
            return float(total), float(sizes.max(initial=0)), sizes.size
        # Float first: unsigned integers would wrap around.
        if unit > 1:  # Or the difference itself could overflow.
            first = first / np.float64(unit)
            second = second / np.float64(unit)
        if first.dtype == second.dtype and first.dtype.name in ("int64", "uint64"):
            # Floats cannot tell large integers apart.
            first, second = (
                np.maximum(first, second).view("u8") - np.minimum(first, second).view("u8"),
                np.zeros(()),
            )
        error = np.subtract(first, second, dtype=np.float64).ravel()
        error = error / unit if unit < 1 else error
        return (
            float(np.einsum("i,i", error, error)),
            float(np.abs(error).max(initial=0)),
            error.size,
        )

    squares, largest, counts = zip(
        *parallel_map(of_strip, range(0, len(reference), rows)), strict=True
    )
    least = sys.float_info.min if max(largest) else 0  # A tiny error's square is rounded to 0.
    return max(sum(squares) / max(sum(counts), 1), least), max(largest)


def ssim(
    reference: NDArray[Any], test: NDArray[Any], peak: float, valid: Valid = None
) -> float | None:
    """Measure the structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004), averaged over
    channels.

    With `valid`, it is averaged over the windows that hold valid samples only.
    """
    height, width, channels = reference.shape
    if min(height, width) < SSIM_WINDOW:
        return None
    chosen = None if valid is None else np.broadcast_to(valid, reference.shape)
    # Tiles that overlap by the window give the same mean in a fraction of the memory.
    overlap = SSIM_WINDOW - 1
    precision = np.float32 if reference.dtype == test.dtype == np.uint8 and peak == 255 else float
    rows, columns = _SSIM_TILE

    def of_tile(corner: tuple[int, int, int]) -> tuple[float, int]:
        top, left, channel = corner
        window = np.s_[top : top + rows + overlap, left : left + columns + overlap, channel]
        pair = np.array([reference[window], test[window]], precision)
        if chosen is not None:
            pair[:, ~chosen[window]] = 0
        pair /= peak
        scores = _similarities(pair)
        if chosen is not None:
            scores = scores[_blurred(~chosen[window] * 1.0) == 0]
        return float(scores.sum(dtype=float)), scores.size

    corners = list(
        product(
            range(0, height - overlap, rows), range(0, width - overlap, columns), range(channels)
        )
    )
    with single_threaded_blas:
        sums, counts = zip(*parallel_map(of_tile, corners, "Measuring"), strict=True)
    return sum(sums) / sum(counts) if sum(counts) else None


def _similarities(pair: NDArray[Any]) -> NDArray[Any]:
    """Find the SSIM of each window of two planes with a peak of 1.

    It works from their sum and their difference, so that rounding hardly touches a score near 1.
    """
    parts = np.empty((2, *pair.shape), pair.dtype)
    np.add(pair[0], pair[1] - 1, out=parts[0, 0])
    np.subtract(pair[0], pair[1], out=parts[0, 1])
    np.square(parts[0], out=parts[1])
    means, variances = moments = _blurred(parts)
    variances -= means * means
    means[0] += 1
    means *= means
    of_sum, of_difference = moments.swapaxes(0, 1)
    of_sum += _STABILISERS.astype(pair.dtype)
    luminance, structure = (of_sum - of_difference) / (of_sum + of_difference)
    return luminance * structure


def _blurred(values: NDArray[Any]) -> NDArray[Any]:
    """Take the Gaussian mean of each whole window, by a small banded matrix, since BLAS is fast."""
    for lay_out in (np.ascontiguousarray, np.asfortranarray):
        # Each pass goes down the columns, then turns the result. Like layouts spare BLAS a copy.
        band = lay_out(_BAND, values.dtype)
        *count, height, width = values.shape
        result = np.empty_like(values, shape=(*count, height - SSIM_WINDOW + 1, width))
        whole = result.shape[-2] // len(_BAND) * len(_BAND)
        if whole:
            windows = sliding_window_view(values, _BAND.shape[1], axis=-2)[
                ..., : whole : len(_BAND), :, :
            ]
            blocks = result[..., :whole, :].reshape(*count, -1, len(_BAND), width)
            np.matmul(band, windows.swapaxes(-1, -2), out=blocks)
        result[..., whole:, :] = (
            band[: result.shape[-2] - whole, : height - whole] @ values[..., whole:, :]
        )
        values = result.swapaxes(-1, -2)
    return values
