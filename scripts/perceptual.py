"""Measures of how a decoded photo looks. Each rises with quality, and has a window for BD-rates."""

import subprocess
import tempfile
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.measure import block_reduce

import imgpca

Pixels = NDArray[np.uint8]
Measure = tuple[Callable[[Pixels, Pixels], float], tuple[float, float]]
_LUMA = (0.299, 0.587, 0.114)
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _on_files(measure: Callable[[str, str], float], *images: Pixels) -> float:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{name}.ppm" for name in "ab"]
        for path, pixels in zip(paths, images, strict=True):
            Image.fromarray(pixels).save(path)
        return float(measure(*paths))


def ssimulacra2(reference: Pixels, test: Pixels) -> float:
    from ssimulacra2 import compute_ssimulacra2

    return _on_files(compute_ssimulacra2, reference, test)


def butteraugli(reference: Pixels, test: Pixels) -> float:
    """Minus the logarithm of its 3-norm, from libjxl's `butteraugli_main`."""

    def run(*paths: str) -> float:
        output = subprocess.check_output(["butteraugli_main", *paths], stderr=subprocess.DEVNULL)
        return float(output.split()[-1])

    return -np.log(_on_files(run, reference, test) + 1e-9)


def texture(reference: Pixels, test: Pixels) -> float:
    """How well each 8×8 cell keeps the strength of its finest detail. Blur does not flatter it."""

    def strength(pixels: Pixels) -> NDArray[np.float64]:
        luma = pixels[: len(pixels) // 8 * 8, : pixels.shape[1] // 8 * 8] @ _LUMA
        return np.sqrt(block_reduce((luma - gaussian_filter(luma, 1)) ** 2, 8, np.mean))

    return -20 * np.log10(np.abs(np.log((strength(reference) + 1) / (strength(test) + 1))).mean())


def ms_ssim(reference: Pixels, test: Pixels) -> float:
    """Of luma (Wang, Simoncelli and Bovik, 2003), as -10·log10(1 - MS-SSIM)."""
    x = reference @ _LUMA / 255
    y = test @ _LUMA / 255
    product = 1.0
    for weight in _SCALE_WEIGHTS:
        a, b, squares, both = (
            gaussian_filter(part, 1.5, truncate=3.5)[5:-5, 5:-5]
            for part in (x, y, x * x + y * y, x * y)
        )
        scores = (2 * (both - a * b) + 0.03**2) / (squares - a * a - b * b + 0.03**2)
        if weight == _SCALE_WEIGHTS[-1]:
            scores *= (2 * a * b + 0.01**2) / (a * a + b * b + 0.01**2)
        product *= scores.mean() ** weight
        x, y = (
            block_reduce(part[: len(part) & ~1, : part.shape[1] & ~1], 2, np.mean)
            for part in (x, y)
        )
    return -10 * np.log10(1 - product + 1e-9)


def psnr(reference: Pixels, test: Pixels) -> float:
    return imgpca.compare(reference, test).psnr


def ssim(reference: Pixels, test: Pixels) -> float:
    """As -10·log10(1 - SSIM)."""
    return -10 * np.log10(1 - (imgpca.compare(reference, test).ssim or 0) + 1e-9)


PLAIN: dict[str, Measure] = {"PSNR": (psnr, (30, 42)), "SSIM": (ssim, (7, 17))}
BY_EYE: dict[str, Measure] = {
    "SSIMULACRA 2": (ssimulacra2, (30, 85)),
    "Butteraugli": (butteraugli, (-np.log(2.5), -np.log(0.5))),
    "MS-SSIM": (ms_ssim, (10, 25)),
    "Texture": (texture, (10, 40)),
    "PSNR": PLAIN["PSNR"],
}
