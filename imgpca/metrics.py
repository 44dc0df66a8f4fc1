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
        return vars(self) | {"psnr": self.psnr if math.isfinite(self.psnr) else None}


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
    mse, max_error = errors(reference, test)
    return Metrics(mse, math.sqrt(mse), psnr_of(mse, peak), ssim(reference, test, peak), max_error)


def errors(reference: NDArray[Any], test: NDArray[Any]) -> tuple[float, float]:
    """The mean squared error and the largest error."""
    rows = max(_STRIP_SAMPLES // reference[0].size, 1)

    def of_strip(top: int) -> tuple[float, float]:
        # Float first: unsigned integers would wrap around.
        error = np.subtract(reference[top : top + rows], test[top : top + rows], dtype=np.float64)
        error = error.ravel()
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
