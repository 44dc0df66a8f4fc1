"""Random crops of the training photos, as the planes that the encoder would see."""

from pathlib import Path

import numpy as np
from PIL import Image

from imgpca.codec.jit.kernel import Array
from imgpca.pca import fit_pca

CROP = 384
_REDUCTIONS = (1, 2, 3)
_STEPS = (2.0, 24.0)  # From about 46 to 28 dB.


class Photos:
    def __init__(self, paths: list[Path], random: np.random.Generator) -> None:
        self._random = random
        self._photos = []
        for path in paths:
            with Image.open(path) as photo:
                rgb = photo.convert("RGB")
            for reduction in _REDUCTIONS:
                size = (rgb.width // reduction, rgb.height // reduction)
                if min(size) >= CROP:
                    self._photos.append(np.asarray(rgb.resize(size, Image.Resampling.LANCZOS)))
        if not self._photos:
            raise ValueError(f"training needs photos of at least {CROP} pixels a side")

    def draw(self) -> Array:
        """A crop, flipped and transposed at random: (3, CROP, CROP), in steps of a random size."""
        random = self._random
        photo = self._photos[random.integers(len(self._photos))]
        top, left = (random.integers(side - CROP + 1) for side in photo.shape[:2])
        crop = photo[top : top + CROP, left : left + CROP].astype(np.float32)
        crop = np.rot90(crop[:: random.choice((1, -1))], int(random.integers(4)))
        colours = fit_pca((crop[::4, 1::4] - crop[::4, ::4]).reshape(-1, 3)).components
        colours = colours * random.choice((1, -1), size=(3, 1))
        planes = (crop - crop.mean(axis=(0, 1))) @ colours.T
        step = np.exp(random.uniform(*np.log(_STEPS)))
        return np.ascontiguousarray(planes.transpose(2, 0, 1) / step, dtype=np.float32)
