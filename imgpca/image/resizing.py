"""A part of a picture, or a picture at another size."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.arrays.gaps import avoid_nodata
from imgpca.image.guessing import is_class_map
from imgpca.image.metadata.reframing import reframed
from imgpca.image.picture import Loss, Picture
from imgpca.image.privacy import without_hidden_colours


def fitted_size(height: int, width: int, side: int) -> tuple[int, int]:
    """Return the height and width at which the longer side is `side`, or less if it already is."""
    scale = min(side / max(height, width), 1)
    return max(round(height * scale), 1), max(round(width * scale), 1)


def cropped(picture: Picture, area: tuple[Any, ...]) -> Picture:
    """Take the rows and columns of this index. Metadata is left as it is."""
    samples = picture.samples[area]
    return replace(
        picture,
        samples=samples,
        alpha=None if picture.alpha is None else picture.alpha[area],
        palette=picture.palette and picture.palette._replace(indices=picture.palette.indices[area]),
        gaps=picture.gaps and picture.gaps._replace(labels=picture.gaps.labels[area]),
        axes=picture.axes and picture.axes.with_size(*samples.shape[:2]),
        lossy_source=None,
    )


def with_reframed_metadata(
    picture: Picture, whole: tuple[int, int], area: tuple[slice, slice]
) -> Picture:
    """Restate the metadata of a picture that shows only that `area` of the `whole`."""
    metadata, lost = reframed(picture.metadata, whole, area, picture.samples.shape[:2])
    losses = [Loss(f"not kept in a crop or at another size: {lost}")] if lost else []
    return replace(picture, metadata=metadata, losses=(*picture.losses, *losses))


def shrunk(picture: Picture, side: int | None) -> Picture:
    height, width, _ = picture.samples.shape
    return resized(picture, *fitted_size(height, width, side)) if side else picture


def shrunk_with_metadata(picture: Picture, side: int | None) -> Picture:
    """Shrink a picture, and let its DPI, its place on a map and the like follow the pixels."""
    if (small := shrunk(picture, side)) is picture:
        return picture
    height, width, _ = picture.samples.shape
    return with_reframed_metadata(small, (height, width), np.s_[0:height, 0:width])


def resized(picture: Picture, height: int, width: int) -> Picture:
    """Resize by the Lanczos filter, or a map of classes by its nearest sample.

    Neither clear pixels nor missing samples bleed into the rest. Metadata is left as it is.
    """
    old_height, old_width, channels = picture.samples.shape
    if (height, width) == (old_height, old_width):
        return picture
    rows = (np.arange(height) * 2 + 1) * old_height // (2 * height)
    columns = (np.arange(width) * 2 + 1) * old_width // (2 * width)
    nearest = np.ix_(rows, columns)
    if is_class_map(picture):
        return without_hidden_colours(cropped(picture, nearest))
    size = (width, height)
    source = picture.samples
    gaps = picture.gaps
    if gaps:
        source = fill_smoothly(source, gaps.labels == 0)
        gaps = gaps._replace(labels=gaps.labels[nearest])
    weights = None
    alpha = picture.alpha
    if alpha is not None:
        if alpha.min() != alpha.max() or not alpha.any():
            shares = alpha.clip(0).astype(np.float32) / np.float32(alpha.max() or 1)
            weights = (shares, _filtered(shares, size))
        alpha = _resized_band(alpha, size, None)
    samples = np.dstack([_resized_band(source[:, :, c], size, weights) for c in range(channels)])
    if alpha is not None:
        samples[alpha == 0] = 0
    axes = picture.axes and picture.axes.with_size(height, width)
    changed = picture.with_samples(avoid_nodata(samples, picture.nodata))
    return replace(changed, alpha=alpha, gaps=gaps, axes=axes, lossy_source=None)


def _filtered(band: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    return np.asarray(Image.fromarray(band).resize(size, Image.Resampling.LANCZOS, reducing_gap=3))


def _resized_band(
    band: NDArray[Any], size: tuple[int, int], weights: tuple[NDArray[Any], NDArray[Any]] | None
) -> NDArray[Any]:
    """Resize one band. `weights` are each pixel's opacity, before and after."""
    if band.dtype == np.uint8 and weights is None:
        return _filtered(band, size)
    if weights is not None:  # Even the range must not depend on what is hidden.
        is_seen = weights[0] > 0
        band = np.where(is_seen, band, band.flat[is_seen.argmax()] * is_seen.any())
    low = band.min()
    high = band.max()
    # Pillow filters in float32, so the samples go through it as shares of their own range.
    half_range = float(high) / 2 - float(low) / 2
    shares = ((band / np.float64(2) - float(low) / 2) / (half_range or 1)).astype(np.float32)
    if weights is None:
        shares = _filtered(shares, size)
    else:
        shares = _filtered(shares * weights[0], size) / weights[1].clip(1e-6)
    halves = shares.clip(0, 1) * np.float64(half_range)
    values = float(low) + halves + halves
    with np.errstate(invalid="ignore", over="ignore"):  # At a type's very ends; clipped below.
        rounded = (values if band.dtype.kind == "f" else np.rint(values)).astype(band.dtype)
    return np.where(shares >= 1, high, rounded.clip(low, high))
