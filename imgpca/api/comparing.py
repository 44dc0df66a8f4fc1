"""Measures one picture against another that may differ in anything: scale, alpha or gaps."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import SampleError
from imgpca.image.picture import Picture, from_bands
from imgpca.metrics import WHITES, Metrics, measure, peak_of, psnr_of

_LOOKED_AT = 1 << 16


def compare_pictures(reference: Picture, test: Picture, data_range: float | None = None) -> Metrics:
    reference, test = _arranged_alike(reference, test)
    _check_scales(reference, test)
    valid = None
    if reference.gaps or test.gaps:
        valid = _valid(reference) & _valid(test)
    peak = data_range or peak_of(reference.samples, valid)
    metrics = measure(reference.samples, test.samples, peak, valid)
    count = reference.samples.size if valid is None else int(valid.sum())
    if valid is not None and (moved := _count_of_other_gaps(reference, test)):
        wholly_wrong = replace(metrics, rmse=peak, ssim=metrics.ssim and 0, max_error=peak)
        metrics = _pooled(metrics, wholly_wrong, moved / (count + moved), peak)
        count += moved
    if reference.alpha is None and test.alpha is None:
        return metrics
    first, second = _opacity(reference, peak), _opacity(test, peak)
    of_alpha = measure(first, second, peak)
    both = _pooled(metrics, of_alpha, first.size / (count + first.size), peak)
    # Alpha that is nearly right must not make the colours seem closer than they are.
    worse = both if both.psnr < metrics.psnr else metrics
    ssim = (
        metrics.ssim if both.ssim is None or metrics.ssim is None else min(both.ssim, metrics.ssim)
    )
    return replace(worse, ssim=ssim, max_error=both.max_error)


def _arranged_alike(reference: Picture, test: Picture) -> tuple[Picture, Picture]:
    """Give two pictures the same arrangement of axes and alpha.

    One of them may know which channel is alpha, or which axes are rows. An array cannot say.
    """
    shapes = (reference.samples.shape, test.samples.shape)
    axes = [each.axes and (each.axes.shape, each.axes.plane) for each in (reference, test)]
    if shapes[0] == shapes[1] and axes[0] == axes[1]:
        return reference, test
    sizes = (reference.array().shape, test.array().shape)
    if sizes[0] == sizes[1] and (reference.gaps or test.gaps) and not any(axes):
        return from_bands(reference.array()), from_bands(test.array())  # Alpha can have no gaps.
    if sizes[0] == sizes[1]:
        is_first = reference.alpha is not None or (reference.axes and test.alpha is None)
        return (reference, _like(test, reference)) if is_first else (_like(reference, test), test)
    if shapes[0] != shapes[1]:
        raise ValueError(f"the images differ in shape: {sizes[0]} and {sizes[1]}")
    return reference, test


def _like(picture: Picture, other: Picture) -> Picture:
    bands = other.axes.to_bands(picture.array()) if other.axes else picture.array()
    return from_bands(bands, has_alpha=other.alpha is not None)


def _check_scales(reference: Picture, test: Picture) -> None:
    """Refuse two images whose samples are on different scales.

    The samples decide, since floats may hold any scale, and uint16 may hold 8 bits.
    """
    first, second = (
        np.abs(each.samples.flat[:: each.samples.size // _LOOKED_AT | 1].astype(np.float64))
        for each in (reference, test)
    )
    # Half as much again leaves room for a reconstruction that overshoots.
    whites = [next((w for w in WHITES if each.max() <= 1.5 * w), 0) for each in (first, second)]
    if not all(whites) or whites[0] == whites[1]:
        return
    darker, brighter = sorted((float(first.mean()), float(second.mean())))
    ratio = brighter / darker if darker else 0
    types = (reference.samples.dtype, test.samples.dtype)
    are_floats = types[0].kind == types[1].kind == "f"
    if (200 < ratio < 320) if are_floats else (ratio > 8 and types[0] != types[1]):
        raise SampleError(
            f"the images are on different scales, {types[0]} from 0 to {whites[0]} and"
            f" {types[1]} from 0 to {whites[1]}; convert one of them first"
        )


def _valid(picture: Picture) -> NDArray[np.bool_]:
    return np.broadcast_to(True if picture.valid is None else picture.valid, picture.samples.shape)


def _count_of_other_gaps(reference: Picture, test: Picture) -> int:
    """Count the samples at which the images' gaps disagree.

    Only one image may know that a value means missing, so equal values agree unless masked.
    """
    where = ~(_valid(reference) & _valid(test))
    first, second = (each.bands()[:, :, : where.shape[2]][where] for each in (reference, test))
    is_masked = np.zeros(len(first), bool)
    for each in (reference, test):
        if each.gaps and each.gaps.is_masked:
            is_masked |= each.gaps.mask(each.nodata)[where]
    is_in_both = ~(_valid(reference) | _valid(test))[where]
    are_equal = (first == second) | (np.isnan(first) & np.isnan(second))
    return int(np.count_nonzero(~np.where(is_masked, is_in_both, are_equal)))


def _opacity(picture: Picture, peak: float) -> NDArray[Any]:
    """Return alpha on a scale from 0 to `peak`. A picture without alpha is opaque."""
    if (alpha := picture.alpha) is None:
        return np.full((*picture.samples.shape[:2], 1), float(peak))
    full = (
        np.iinfo(alpha.dtype).max if alpha.dtype.kind in "iu" else 255 if alpha.max() > 1.5 else 1
    )
    return alpha[:, :, None] * np.float64(peak) / full


def _pooled(first: Metrics, second: Metrics, share: float, peak: float) -> Metrics:
    """Combine two sets of metrics, where `second` has this share of the samples."""
    rmse = math.hypot(first.rmse * math.sqrt(1 - share), second.rmse * math.sqrt(share))
    ssim = None
    if first.ssim is not None and second.ssim is not None:
        ssim = first.ssim * (1 - share) + second.ssim * share
    largest = max(first.max_error, second.max_error)
    psnr = psnr_of((rmse / peak) ** 2, 1)
    return Metrics(mse=rmse * rmse, rmse=rmse, psnr=psnr, ssim=ssim, max_error=largest, peak=peak)
