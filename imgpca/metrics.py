"""How far one image is from another."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.support.threads import parallel_map

SSIM_WINDOW = 11
_STRIP_SAMPLES = 1 << 19


@dataclass(frozen=True)
class Metrics:
    """Errors over all samples but alpha, in the samples' own units."""

    mse: float
    rmse: float
    psnr: float
    """In decibels; infinite for identical images."""
    ssim: float | None
    """None where a side is under 11 pixels."""
    max_error: float

    def to_json(self) -> dict[str, Any]:
        """Strict JSON has no infinity, so an exact image's PSNR is None."""
        return {name: None if value == math.inf else value for name, value in vars(self).items()}


def peak_of(reference: NDArray[Any]) -> float:
    """255 for uint8. Otherwise the real range, so that 12 bits in a 16-bit file count as 12."""
    if reference.dtype == np.uint8:
        return 255.0
    return float(reference.max()) - float(reference.min()) or 1.0


def psnr_of(mse: float, peak: float) -> float:
    return 20 * math.log10(peak) - 10 * math.log10(mse) if mse else math.inf


def measure(reference: NDArray[Any], test: NDArray[Any], peak: float | None = None) -> Metrics:
    """Compare two arrays of one shape, (height, width, channels)."""
    peak = peak_of(reference) if peak is None else peak
    unit = _unit_for(peak)
    mse, largest = errors(reference, test, unit)
    figures = (mse * unit * unit, math.sqrt(mse) * unit, psnr_of(mse, peak / unit))
    return Metrics(*figures, ssim(reference, test, peak), largest * unit)


def psnr(reference: NDArray[Any], test: NDArray[Any], peak: float) -> float:
    unit = _unit_for(peak)
    return psnr_of(errors(reference, test, unit)[0], peak / unit)


def largest_error(reference: NDArray[Any], test: NDArray[Any], peak: float) -> float:
    return errors(reference, test, _unit_for(peak))[1] * _unit_for(peak)


def _unit_for(peak: float) -> float:
    """Squares of very small or large samples would leave float64's range. A power of 2 is exact."""
    return 1.0 if 1e-100 < peak < 1e100 else 2.0 ** (math.frexp(peak)[1] - 1)


def errors(reference: NDArray[Any], test: NDArray[Any], unit: float = 1) -> tuple[float, float]:
    """The mean squared error and the largest error, counted in `unit`s."""
    rows = max(_STRIP_SAMPLES // reference[0].size, 1)

    def of_strip(top: int) -> tuple[float, float]:
        # Float first: unsigned integers would wrap around.
        error = np.subtract(reference[top : top + rows], test[top : top + rows], dtype=np.float64)
        error = error.ravel() if unit == 1 else error.ravel() / unit
        return float(np.einsum("i,i", error, error)), float(max(error.max(), -error.min()))

    squares, largest = zip(*parallel_map(of_strip, range(0, len(reference), rows)), strict=True)
    return sum(squares) / reference.size, abs(max(largest))


def ssim(reference: NDArray[Any], test: NDArray[Any], peak: float) -> float | None:
    """Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004), averaged over channels."""
    height, width, channels = reference.shape
    if min(height, width) < SSIM_WINDOW:
        return None
    from skimage.metrics import structural_similarity  # Slow to import.

    # Strips that overlap by the window give the same mean in a fraction of the memory.
    overlap = SSIM_WINDOW - 1
    rows = max(_STRIP_SAMPLES // width, 4 * overlap)

    def of_strip(strip: tuple[int, int]) -> float:
        channel, top = strip
        window = np.s_[top : top + rows + overlap, :, channel]
        first, second = (image[window].astype(np.float64) / peak for image in (reference, test))
        mean = structural_similarity(
            first,
            second,
            data_range=1,
            gaussian_weights=True,
            sigma=1.5,
            use_sample_covariance=False,
        )
        return float(mean) * (len(first) - overlap)

    strips = [(c, top) for c in range(channels) for top in range(0, height - overlap, rows)]
    return sum(parallel_map(of_strip, strips)) / (channels * (height - overlap))
