"""The one image type that the rest of the package works on."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import SampleError
from imgpca.image.metadata import NO_METADATA, Metadata
from imgpca.support.tables import check_finite

_LUMA = np.array([19595, 38470, 7471]) / 65536  # Rec. 601, with Pillow's rounding.


class Palette(NamedTuple):
    """The numbers that a file stored, which may mean more than their colours do."""

    indices: NDArray[Any]
    """Shape (height, width, pages)."""
    colours: NDArray[Any]
    """Shape (entries, channels), alpha included."""

    def expand(self) -> NDArray[Any]:
        return self.colours[self.indices].reshape(*self.indices.shape[:2], -1)


class LossySource(NamedTuple):
    format: str
    file_bytes: int
    pixel_bytes: int
    """The file's, without its metadata."""


@dataclass(frozen=True, eq=False)
class Picture:
    samples: NDArray[Any]
    """Shape (height, width, channels), without alpha. Never written to."""
    alpha: NDArray[Any] | None
    has_channel_axis: bool
    is_rgb: bool
    metadata: Metadata = NO_METADATA
    palette: Palette | None = None
    """Another form of exactly these samples."""
    lossy_source: LossySource | None = None

    def array(self) -> NDArray[Any]:
        """As users see it: alpha last, and (height, width) if that is how it came."""
        if self.alpha is not None:
            return np.dstack([self.samples, self.alpha])
        return self.samples if self.has_channel_axis else self.samples[:, :, 0]

    @property
    def is_bands(self) -> bool:
        return self.samples.shape[2] > 1 and not self.is_rgb

    @property
    def is_plain(self) -> bool:
        """Grey or RGB in 8 or 16 bits, as PNG holds."""
        return self.samples.dtype in (np.uint8, np.uint16) and not self.is_bands

    @property
    def visible(self) -> NDArray[np.bool_] | None:
        """Shape (height, width, 1); None if all of it is."""
        return None if self.alpha is None or self.alpha.all() else self.alpha[:, :, None] != 0

    def pixels(self) -> NDArray[Any]:
        """As image libraries want it: contiguous, and with no axis for a lone channel."""
        return np.ascontiguousarray(replace(self, has_channel_axis=self.is_rgb).array())

    @property
    def type_range(self) -> tuple[float, float]:
        """What results are clipped to. Wider types act as the 16-bit one that fits."""
        dtype = self.samples.dtype
        if dtype.kind == "b":
            return 0, 1
        if dtype.kind == "f":
            return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
        if dtype.itemsize > 2:
            dtype = np.dtype(np.int16 if self.samples.min() < 0 else np.uint16)
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)

    def with_samples(self, samples: NDArray[Any]) -> "Picture":
        return replace(self, samples=samples, palette=None)

    def from_lossy(self, form: str, file_bytes: int, pixel_bytes: int | None = None) -> "Picture":
        carried = len(self.metadata.profile + self.metadata.exif + self.metadata.xmp)
        source = LossySource(form, file_bytes, pixel_bytes or file_bytes - carried)
        return replace(self, lossy_source=source)

    def to_gray(self) -> "Picture":
        """Luma for colour, and the mean of the bands otherwise."""
        channels = self.samples.shape[2]
        if channels == 1:
            return self
        weights = _LUMA if self.is_rgb else np.full(channels, 1 / channels)
        gray = np.einsum("yxc,c->yx", self.samples, weights)
        if self.samples.dtype.kind != "f":
            gray = np.floor(gray + 0.5)
        samples = gray.astype(self.samples.dtype)[:, :, None]
        return Picture(
            samples, self.alpha, False, False, self.metadata.for_gray(), None, self.lossy_source
        )


def from_array(
    array: NDArray[Any],
    metadata: Metadata | None = None,
    *,
    has_alpha: bool | None = None,
    is_rgb: bool | None = None,
) -> Picture:
    """Check an array. Unless told, the last of 2 or 4 uint8 channels is alpha, and 3 are RGB."""
    check_array(array.shape, array.dtype)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.dtype.kind == "f":
        check_finite(array)
    elif array.dtype.itemsize > 2:
        low, high = int(array.min()), int(array.max())
        if low < -(2**15) or high >= (2**15 if low < 0 else 2**16):
            raise SampleError(
                f"{array.dtype} samples from {low} to {high} do not fit 16 bits; convert to float"
            )
    samples, alpha = np.atleast_3d(array), None
    if has_alpha is None:
        has_alpha = array.dtype == np.uint8 and samples.shape[2] in (2, 4)
    if has_alpha:
        samples, alpha = samples[:, :, :-1], samples[:, :, -1]
    is_rgb = samples.shape[2] == 3 and is_rgb is not False
    return Picture(samples, alpha, array.ndim == 3, is_rgb, metadata or NO_METADATA)


def check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[int, int, int]:
    """Height, width and channels, if an array of this shape and type can be an image."""
    if dtype.kind not in "buif" or dtype.itemsize > 8:
        raise TypeError(f"samples must be integers, floats or bools, not {dtype}")
    if len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(f"an image has shape (H, W) or (H, W, C), none of them 0; got {shape}")
    return shape[0], shape[1], shape[2] if len(shape) == 3 else 1
