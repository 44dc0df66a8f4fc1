"""How deep, float or many-band samples are shown in 8 bits."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.image.arrays.ranges import robust_range
from imgpca.image.metadata import profiles
from imgpca.image.picture import Picture

_CHECKER = 8


@dataclass(frozen=True)
class View:
    """Chosen once from the original, so that every version of an image is shown alike."""

    channels: tuple[int, ...]
    black: float
    white: float
    note: str
    """Says what is shown, unless that is simply the picture."""
    profile: bytes = b""
    """The picture's own. Figures and pages carry none, so its colours are converted to sRGB."""

    def show(self, samples: NDArray[Any]) -> NDArray[np.uint8]:
        """Convert samples (height, width, channels) to 8-bit grey or sRGB, with a channel axis."""
        scaled = self.scaled(samples)
        return profiles.in_srgb(scaled, self.profile) if self.profile else scaled

    def scaled(self, samples: NDArray[Any]) -> NDArray[np.uint8]:
        """Convert samples to 8 bits as `show` does, but in the picture's own colour space."""
        chosen = samples if len(self.channels) == samples.shape[2] else samples[:, :, self.channels]
        if chosen.dtype == np.uint8 and (self.black, self.white) == (0, 255):
            return chosen
        return to_bytes((chosen.astype(np.float64) - self.black) / (self.white - self.black))


def to_bytes(shares: NDArray[Any]) -> NDArray[np.uint8]:
    return np.rint(shares.clip(0, 1) * 255).astype(np.uint8)


def channels_shown(picture: Picture) -> tuple[int, ...]:
    count = picture.samples.shape[2]
    if count > 3:
        return 5 * count // 6, count // 2, count // 6
    return (0, 1, 2) if count == 3 else (0,)


def view_of(picture: Picture) -> View:
    count = picture.samples.shape[2]
    notes = []
    profile = b"" if picture.is_bands else picture.metadata.profile
    profile = b"" if profiles.means_srgb(profile) else profile
    channels = channels_shown(picture)
    if count == 2:
        notes.append("band 1 of 2")
    elif picture.is_bands:
        red, green, blue = (channel + 1 for channel in channels)
        notes.append(f"bands {red}, {green} and {blue} of {count} as red, green and blue")

    if picture.gaps is not None:
        notes.append("missing samples as a chequerboard")
    if picture.samples.dtype in (np.uint8, bool):
        white = 255.0 if picture.samples.dtype == np.uint8 else 1.0
        return View(channels, 0.0, white, "; ".join(notes), profile)
    visible = picture.visible
    if visible is not None and picture.gaps:
        visible = visible[:, :, channels]
    low, high = robust_range(picture.samples[:, :, channels], visible)
    # Most of a usual scale means an ordinary picture, which keeps its own brightness.
    usual = 1.0 if picture.samples.dtype.kind == "f" else 65535.0 if picture.is_plain else 0.0
    if 0 <= low < high <= usual and high - low > usual / 4:
        black = 0.0
        white = usual
    else:
        black, white = (low, high) if high > low else (low - abs(low) - 1, low + abs(low) + 1)
    notes.append(f"{black:.5g} to {white:.5g} as black to white")
    return View(channels, black, white, "; ".join(notes), profile if white == usual else b"")


def opacity(alpha: NDArray[Any]) -> NDArray[np.uint8]:
    if alpha.dtype == np.uint8:
        return alpha
    return to_bytes(alpha / (1 if alpha.dtype.kind in "fb" else np.iinfo(alpha.dtype).max))


def cover_of(picture: Picture) -> NDArray[np.uint8] | None:
    """Return how opaque each pixel is. One that is missing in a band that is shown is clear."""
    cover = None if picture.alpha is None else opacity(picture.alpha)
    if picture.valid is None:
        return cover
    is_there = picture.valid[:, :, channels_shown(picture)].all(axis=2)
    return np.where(is_there, 255 if cover is None else cover, 0).astype(np.uint8)


def flatten(
    shown: NDArray[np.uint8], alpha: NDArray[Any] | None, *, checks: bool
) -> NDArray[np.uint8]:
    """Lay 8-bit samples over white, or over a chequerboard."""
    if alpha is None:
        return shown
    side = max(_CHECKER, max(alpha.shape) // 48)
    rows, columns = np.ogrid[: alpha.shape[0], : alpha.shape[1]]
    ground = (255 - 40 * checks * ((rows // side + columns // side) % 2)).astype(np.float32)
    cover = (opacity(alpha) / np.float32(255))[:, :, None]
    return np.rint(shown * cover + ground[:, :, None] * (1 - cover)).astype(np.uint8)
