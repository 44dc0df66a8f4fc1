"""A study's pictures as grids and galleries show them: in 8 bits, and no larger than a screen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.image.display import View, cover_of, flatten, view_of
from imgpca.image.picture import Picture
from imgpca.image.resizing import fitted_size
from imgpca.linalg.products import strips
from imgpca.study.columns import COLUMNS
from imgpca.study.rebuilt import Rebuilt
from imgpca.study.reconstructions import Reconstructions
from imgpca.study.tables import Row

PREVIEW_SIDE = 1024
CROP_SIDE = 256
_MOST_LABELLED = 8
_CACHED_SAMPLES = 1 << 16

Area: TypeAlias = tuple[slice, slice]
Pixels: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Shown:
    """A picture in 8 bits, whole but perhaps smaller, and a detail of it at 1:1."""

    preview: Pixels
    crop: Pixels
    preview_alpha: Pixels | None
    crop_alpha: Pixels | None


@dataclass(frozen=True, eq=False)
class Step:
    k: int
    figures: Row
    shown: Shown
    error: NDArray[np.floating]
    """The root mean square over the samples behind each pixel of the preview."""


@dataclass(frozen=True, eq=False)
class Previews:
    study: Reconstructions
    view: View
    crop_area: Area
    original: Shown
    steps: list[Step]

    @cached_property
    def error_limit(self) -> float:
        """The top of the one scale that all the error maps share."""
        worst = self.steps[0].error
        return float(np.percentile(worst, 99.5) or worst.max() or 1)


def previews_of(
    study: Reconstructions,
    columns: Sequence[str] = tuple(COLUMNS),
    keep: Callable[[Rebuilt], None] | None = None,
) -> Previews:
    """Rebuild each k once, for its preview, its figures and whatever `keep` does with it."""
    picture, peak = study.picture, study.peak
    view = view_of(picture)
    pixels = view.show(picture.samples)
    alpha = cover_of(picture)
    area = busiest_area(pixels if alpha is None else pixels * (alpha[:, :, None] > 0))
    alphas = (None, None) if alpha is None else (shrink(alpha), alpha[area])

    def shown(whole: Pixels) -> Shown:
        if alpha is None:
            return Shown(shrink(whole), whole[area].copy(), *alphas)
        # Weighted by opacity, so that hidden colours neither bleed into the edge nor are saved.
        cover = alpha[:, :, None].astype(np.float32)
        preview = np.rint(shrink(whole * cover) / shrink(cover).clip(1e-6)).astype(np.uint8)
        return Shown(preview, whole[area] * (alpha[area][:, :, None] > 0), *alphas)

    def step(at: Rebuilt) -> Step:
        if keep:
            keep(at)
        rebuilt = at.picture.samples
        squares = _squared_error(picture.samples, rebuilt, peak)
        error = np.sqrt(shrink(squares if alpha is None else squares * (alpha > 0)))
        return Step(
            at.k, study.row(at, columns), shown(view.show(rebuilt)), error * np.float64(peak)
        )

    return Previews(study, view, area, shown(pixels), study.each(step))


def _squared_error(
    original: NDArray[Any], rebuilt: NDArray[Any], peak: float
) -> NDArray[np.float32]:
    """Return each pixel's mean squared error, as a share of the peak's square."""
    height, width, channels = original.shape
    squares = np.empty((height, width), np.float32)
    precision = np.result_type(original.dtype, np.float32) if original.itemsize < 4 else float
    for rows in strips(height, width * channels, _CACHED_SAMPLES):
        shares = np.subtract(original[rows], rebuilt[rows], dtype=precision)
        shares /= peak
        shares *= shares
        squares[rows] = shares @ np.full(channels, 1 / channels, precision)
    return squares


def error_span(curve: NDArray[np.floating], measured: Iterable[float]) -> tuple[float, float]:
    """Return the ends of a logarithmic axis of MSE. Near the rank the error falls without end."""
    errors = [each for each in (*curve, *measured) if each] or [1]
    return max(min(errors) / 3, max(errors) / 1e7), 3 * max(errors)


def mark_labels(measured: Mapping[int, float], bottom: float) -> dict[int, str]:
    """Name the measured ks, unless they would crowd. Of those below the axis, only the first is."""
    labels = {}
    for k, mse in measured.items() if len(measured) <= _MOST_LABELLED else ():
        labels[k] = f"{k}" if mse >= bottom else f"{k}, nearly exact" if mse else f"{k}, exact"
        if mse < bottom:
            break
    return labels


def displayed(picture: Picture, view: View, side: int = PREVIEW_SIDE) -> Pixels:
    """Return a picture as opaque 8-bit grey or RGB, with a chequerboard where it is clear."""
    flat = shrink(flatten(view.show(picture.samples), cover_of(picture), checks=True), side)
    return flat if flat.shape[2] == 3 else flat[:, :, 0]


def shrink(image: NDArray[Any], side: int = PREVIEW_SIDE) -> NDArray[Any]:
    return resize(image, *fitted_size(image.shape[0], image.shape[1], side))


def resize(image: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """Resize by averaging. That is linear, so resizing the factors gives the resized picture."""
    if image.shape[:2] == (height, width):
        return image
    if image.ndim == 3 and (image.dtype != np.uint8 or image.shape[2] != 3):
        return np.dstack([resize(image[:, :, c], height, width) for c in range(image.shape[2])])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX))


def busiest_area(pixels: Pixels, side: int = CROP_SIDE) -> Area:
    """Find the window with the strongest edges, since that shows errors best."""
    height, width = pixels.shape[:2]
    rows = min(side, height)
    columns = min(side, width)

    def contrast(area: Area) -> float:
        window = pixels[area].astype(np.float32)
        return float((np.diff(window, axis=0) ** 2).sum() + (np.diff(window, axis=1) ** 2).sum())

    tops, lefts = (
        np.linspace(0, room, 9).astype(int).tolist() for room in (height - rows, width - columns)
    )
    return max((np.s_[y : y + rows, x : x + columns] for y in tops for x in lefts), key=contrast)
