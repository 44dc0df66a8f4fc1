"""Simulates cameras, so that `denoise` can be tuned and shown on pictures that we may publish."""

import io
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

Floats = NDArray[np.float64]
_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]])
_WHITE_BALANCE = np.array([2, 1, 1.6])
_FLARE = 0.006
_BELL = np.outer([1, 2, 1], [1, 2, 1])[:, :, None] * 1.0


@dataclass(frozen=True)
class Camera:
    photons: float
    """How many a white pixel collects."""
    read_noise: float = 2
    lens_blur: float = 0.9
    saturation: float = 1.5
    """How far its colour matrix pulls the sensor's colours apart."""
    shares_green: bool = True
    """Whether demosaicing lends green's detail to red and blue, or is bilinear."""
    luma_smoothing: float = 0.4
    coring: float = 0.5
    """Detail that is weaker than this, in units of the usual detail, is mostly removed."""
    chroma_blur: float = 1.5
    sharpening: float = 0.5
    quality: int = 95
    subsampling: int = 2

    @classmethod
    def random(cls, dice: np.random.Generator) -> "Camera":
        return cls(
            photons=10 ** dice.uniform(2.3, 3.7),
            read_noise=dice.uniform(1, 4),
            lens_blur=dice.uniform(0.5, 1.5),
            saturation=dice.uniform(1, 1.8),
            shares_green=dice.random() < 0.75,
            luma_smoothing=dice.uniform(0, 0.9),
            coring=dice.choice([0, 0.5, 1, 1.5]),
            chroma_blur=dice.choice([0, 1, 2, 3, 5]),
            sharpening=dice.uniform(0, 1),
            quality=dice.integers(75, 99),
            subsampling=dice.integers(3),
        )

    def shoot(
        self, scene: NDArray[np.uint8], dice: np.random.Generator
    ) -> tuple[bytes, NDArray[np.uint8]]:
        """Return the camera's JPEG of a scene, and the picture that it would give without noise."""
        light = ndimage.gaussian_filter((scene / 255) ** 2.2, self.lens_blur, axes=(0, 1))
        light = _saturated(_FLARE + 0.9 * light, 1 / self.saturation) / _WHITE_BALANCE
        counts = dice.normal(dice.poisson(light * self.photons), self.read_noise)
        file = io.BytesIO()
        options = {"quality": int(self.quality), "subsampling": int(self.subsampling)}
        Image.fromarray(self._developed(counts / self.photons)).save(file, "JPEG", **options)
        return file.getvalue(), replace(self, coring=0)._developed(light)

    def _developed(self, light: Floats) -> NDArray[np.uint8]:
        linear = _saturated(self._demosaiced(light * _WHITE_BALANCE), self.saturation).clip(0, 1)
        shown = np.where(linear < 0.018, 4.5 * linear, 1.099 * linear**0.45 - 0.099)  # Rec. 709.
        luma, *chroma = np.moveaxis(shown @ _TO_YCC.T, 2, 0)
        luma = luma + self.luma_smoothing * (ndimage.gaussian_filter(luma, 1) - luma)
        detail = luma - ndimage.gaussian_filter(luma, 2)
        energy = ndimage.gaussian_filter(detail**2, 3) + 1e-12
        luma = luma - detail / (1 + energy / (self.coring**2 * np.median(energy) + 1e-18))
        luma = luma + self.sharpening * (luma - ndimage.gaussian_filter(luma, 1.3))
        planes = [luma, *(ndimage.gaussian_filter(each, self.chroma_blur) for each in chroma)]
        colours = np.dstack(planes) @ np.linalg.inv(_TO_YCC).T
        return (255 * colours.clip(0, 1)).round().astype(np.uint8)

    def _demosaiced(self, light: Floats) -> Floats:
        y, x = np.indices(light.shape[:2]) % 2
        sites = np.dstack([y + x == 0, y + x == 1, y + x == 2])

        def filled(values: Floats) -> Floats:
            spread, weights = (ndimage.convolve(a * 1.0, _BELL) for a in (values * sites, sites))
            return np.where(sites, values, spread / weights)

        green = filled(light)[:, :, 1:2] * self.shares_green
        return green + filled(light - green)


def _saturated(colours: Floats, gain: float) -> Floats:
    grey = colours.mean(axis=2, keepdims=True)
    return grey + gain * (colours - grey)
