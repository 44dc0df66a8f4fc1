"""One image rebuilt at several ks: the measurements and previews that grids and galleries show."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca import metrics
from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_top_k
from imgpca.image.display import View, cover_of, flatten, view_of
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.image.resizing import fitted_size
from imgpca.linalg.products import strips
from imgpca.reconstruction import Decomposition, last_saving_k, rebuild_picture
from imgpca.support.checks import check_count
from imgpca.support.threads import side_by_side

DEFAULT_KS = (10, 30, 50, 100, 500)
_KS_OF_8_BY_8 = (1, 3, 6, 10, 20)  # With so few features, the usual ks would all look perfect.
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
    metrics: metrics.Metrics
    """These are the metrics of the exact reconstruction."""
    variance_kept: float
    file_bytes: int
    file_psnr: float
    """The file's factors are quantised, so this is a little lower than the reconstruction's."""
    shown: Shown
    error: NDArray[np.floating]
    """The root mean square over the samples behind each pixel of the preview."""
    numbers: int

    def figures(self) -> dict[str, Any]:
        """They go by the names of their columns in `metrics.csv`."""
        file = {"bytes": self.file_bytes, "file_psnr": self.file_psnr, "numbers": self.numbers}
        return {"k": self.k, **vars(self.metrics), "variance_kept": self.variance_kept, **file}

    def to_json(self) -> dict[str, Any]:
        return metrics.for_json(self.figures())


@dataclass(frozen=True, eq=False)
class Study:
    picture: Picture
    decomposition: Decomposition
    view: View
    crop_area: Area
    original: Shown
    steps: list[Step]
    counted: metrics.Valid
    """The samples that are measured."""

    @property
    def figures(self) -> list[dict[str, Any]]:
        return [step.figures() for step in self.steps]

    @property
    def last_saving_k(self) -> int:
        return last_saving_k(self.decomposition)

    @property
    def peak(self) -> float:
        return metrics.peak_of(self.picture.samples)

    @property
    def error_limit(self) -> float:
        """The top of the one scale that all the error maps share."""
        worst = self.steps[0].error
        return float(np.percentile(worst, 99.5) or worst.max() or 1)

    @property
    def summary(self) -> str:
        height, width, channels = self.picture.samples.shape
        kind = "RGB" if self.picture.is_rgb else "grey" if channels == 1 else f"{channels} bands"
        side = self.decomposition.patch
        patches = f", in {side}×{side} patches" if side else ""
        alpha = "" if self.picture.alpha is None else " with alpha"
        centring = "" if self.decomposition._is_centred else ", not centred"
        return f"{width}×{height}, {kind}{alpha}, {self.picture.samples.dtype}{patches}{centring}"


def check_ks(ks: int | Iterable[int] | None, patch: int | None = None) -> list[int]:
    """They are returned in order, and each once. None stands for the usual ones."""
    if ks is None:
        ks = [math.ceil(k * patch / 8) for k in _KS_OF_8_BY_8] if patch else DEFAULT_KS
    checked = sorted({check_count(k, "k", 0) for k in (ks if isinstance(ks, Iterable) else [ks])})
    if not checked:
        raise ValueError("ks must hold at least one k")
    return checked


def study_of(
    picture: Picture,
    decomposition: Decomposition,
    ks: list[int],
    counted: metrics.Valid,
    keep: Callable[[int, Picture], None] | None = None,
) -> Study:
    """`keep` is handed each k and its picture at full size, which the study does not hold."""
    # A turned photo is only a view of its file's rows, which is slow to read again and again.
    picture = replace(picture, samples=np.ascontiguousarray(picture.samples))
    view = view_of(picture)
    peak = metrics.peak_of(picture.samples)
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

    def step(k: int) -> Step:
        whole = rebuild_picture(decomposition, k)
        if keep:
            keep(k, whole)
        rebuilt = whole.samples
        file = encode_top_k(picture, decomposition, k)
        decoded = decode_picture(file, Limits(picture.samples.size)).samples
        squares = _squared_error(picture.samples, rebuilt, peak)
        return Step(
            k,
            metrics.measure(picture.samples, rebuilt, peak, counted),
            decomposition.variance_kept(k),
            len(file),
            metrics.psnr(picture.samples, decoded, peak, counted),
            shown(view.show(rebuilt)),
            np.sqrt(shrink(squares if alpha is None else squares * (alpha > 0))) * np.float64(peak),
            decomposition.numbers_stored(k),
        )

    # The largest k takes longest, so it starts first.
    distinct = sorted({decomposition.k_used(k) for k in ks})
    return Study(
        picture,
        decomposition,
        view,
        area,
        shown(pixels),
        side_by_side(step, distinct[::-1])[::-1],
        counted,
    )


def _squared_error(
    original: NDArray[Any], rebuilt: NDArray[Any], peak: float
) -> NDArray[np.float32]:
    """Each pixel's mean over its channels, as a share of the peak's square."""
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
    """The ends of a logarithmic axis of MSE. Near the rank the error falls without end."""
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
    """Opaque 8-bit grey, shape (height, width), or RGB. Where it is clear, a chequerboard."""
    flat = shrink(flatten(view.show(picture.samples), cover_of(picture), checks=True), side)
    return flat if flat.shape[2] == 3 else flat[:, :, 0]


def shrink(image: NDArray[Any], side: int = PREVIEW_SIDE) -> NDArray[Any]:
    return resize(image, *fitted_size(image.shape[0], image.shape[1], side))


def resize(image: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    """It resizes by averaging, which is linear: resizing the factors gives the resized picture."""
    if image.shape[:2] == (height, width):
        return image
    if image.ndim == 3 and (image.dtype != np.uint8 or image.shape[2] != 3):
        return np.dstack([resize(image[:, :, c], height, width) for c in range(image.shape[2])])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BOX))


def busiest_area(pixels: Pixels, side: int = CROP_SIDE) -> Area:
    """Of a lattice of windows, the one with the strongest edges: it shows errors best."""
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
