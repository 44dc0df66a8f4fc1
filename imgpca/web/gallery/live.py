"""The factors from which a page rebuilds its picture at any k; `static/live.js` reads them."""

import base64
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.packing import to_byte_planes
from imgpca.figures.previews import PREVIEW_SIDE, Area, Pixels, Previews, busiest_area, resize
from imgpca.image.display import cover_of
from imgpca.image.metadata import profiles
from imgpca.reconstruction import Factors
from imgpca.support import wording
from imgpca.support.threads import side_by_side
from imgpca.web.gallery.estimates import estimated_psnrs

# The variance that rounding the factors adds, in levels squared.
_PREVIEW_NOISE = 0.1
_EXACT_NOISE = 1e-4  # So little that the page's PSNR is the table's.
_FLOAT_NOISE = 1e-7
_LARGEST = 2**30
_CUBE_STEPS = 52  # Every fifth level.

Reduce = Callable[[NDArray[Any], int], NDArray[Any]]
"""Turns whole vectors, along the rows (0) or the columns (1), into those of a view."""


class Live(NamedTuple):
    factors: dict[str, Any]
    sizes: list[tuple[int, int]]
    """Height and width of the picture, and of its detail if it has one."""
    kind: str
    """What the download is: the "picture", a "preview" or a "part"."""


def live_of(previews: Previews) -> Live:
    picture = previews.study.picture
    shown = previews.original
    patch = previews.study.fit.patch
    height, width, bands = picture.samples.shape
    size = shown.preview.shape[:2]
    whole = np.s_[0:height, 0:width]
    kind = "picture"
    if size == (height, width):
        is_exact = bands == len(previews.view.channels)
        views = [_part(previews, whole, is_exact=is_exact)]
    elif patch:  # Shrinking would mix the patches.
        found = busiest_area(
            previews.view.show(picture.samples), PREVIEW_SIDE // patch * patch - patch
        )
        areas = (_on_patches(area, patch) for area in (found, previews.crop_area))
        views = [_part(previews, area, is_exact=False) for area in areas]
        kind = "part"
    else:

        def shrunk(vectors: NDArray[Any], axis: int) -> NDArray[Any]:
            return resize(vectors.astype(np.float32), len(vectors), size[axis])

        views = [
            _view(previews, shrunk, shown.preview, shown.preview_alpha),
            _part(previews, previews.crop_area, is_exact=False),
        ]
        kind = "preview"
    variance = previews.study.fit.cumulative_variance.round(8).tolist()
    first = previews.study.fit.channels[0]
    factors = {
        "variance": variance,
        "views": views,
        "colours": _colour_table(previews.view.profile),
        "matrix": {
            "rows": len(first.scores),
            "columns": first.mean.size,
            "channels": bands,
            "pixels": height * width,
            "means": first.mean.size * previews.study.options.center,
        },
        "tabled": {step.k: wording.decibels(step.figures["psnr"]) for step in previews.steps},
        # The page can measure only what it holds.
        "estimates": None if views[0].get("isExact") else estimated_psnrs(previews.study),
    }
    return Live(factors, [(view["height"], view["width"]) for view in views], kind)


def _colour_table(profile: bytes) -> str | None:
    """Make the table that converts a profile's colours.

    The factors are in the picture's own colours. `static/colours.js` turns them into sRGB.
    """
    if not profile:
        return None
    return _differences(profiles.in_srgb(profiles.colour_cube(_CUBE_STEPS), profile))


def _on_patches(area: Area, patch: int) -> Area:
    """Move a corner up and left to the corner of a patch."""
    rows, columns = (slice(s.start - s.start % patch, s.stop - s.start % patch) for s in area)
    return rows, columns


def _part(previews: Previews, area: Area, *, is_exact: bool) -> dict[str, Any]:
    """Pack an area at 1:1: in the samples' own units if it `is_exact`, and otherwise in 8 bits."""
    picture = previews.study.picture
    patch = previews.study.fit.patch
    cover = cover_of(previews.study.picture)

    def cut(vectors: NDArray[Any], axis: int) -> NDArray[Any]:
        if not patch:
            return vectors[:, area[axis]]
        if axis == 1:
            return vectors
        by_place = vectors.reshape(len(vectors), -(-len(picture.samples) // patch), -1)
        rows, columns = (slice(side.start // patch, -(-side.stop // patch)) for side in area)
        return by_place[:, rows, columns].reshape(len(vectors), -1)

    alpha = None if cover is None else cover[area]
    if not is_exact:
        return _view(previews, cut, previews.view.show(picture.samples[area]), alpha)
    is_float = picture.samples.dtype.kind == "f"
    peak = previews.study.peak
    zero, gain = (previews.view.black, 255 / peak) if is_float else (0, 1)
    original = (
        picture.samples
        if picture.samples.dtype == np.uint8
        else ((picture.samples - np.float64(zero)) * gain).astype("<f4")
    )
    units = _Units(zero, gain, _FLOAT_NOISE if is_float else _EXACT_NOISE)
    return _view(previews, cut, original, alpha, units) | {
        "isExact": True,
        "peak": peak * gain,
        "gaps": None
        if previews.study.counted is None
        else _packed(
            np.moveaxis(
                ~np.broadcast_to(previews.study.counted, picture.samples.shape), 2, 0
            ).tobytes()
        ),
        "limits": None if is_float else picture.type_range,
        "shown": [(end - zero) * gain for end in (previews.view.black, previews.view.white)],
    }


class _Units(NamedTuple):
    zero: float
    gain: float
    noise: float


def _view(
    previews: Previews,
    reduce: Reduce,
    original: NDArray[Any],
    alpha: Pixels | None,
    units: _Units | None = None,
) -> dict[str, Any]:
    view = previews.view
    units = units or _Units(view.black, 255 / (view.white - view.black), _PREVIEW_NOISE)
    return {
        "height": len(original),
        "width": original.shape[1],
        "patch": previews.study.fit.patch or 0,
        "channels": side_by_side(
            lambda c: _channel(previews.study.fit.channels[c], reduce, units), view.channels
        ),
        "original": _differences(original)
        if original.dtype == np.uint8
        else _packed(np.moveaxis(original, 2, 0).tobytes()),
        "isDeep": original.dtype != np.uint8,
        "alpha": None if alpha is None else _packed(alpha.tobytes()),
    }


def _channel(factors: Factors, reduce: Reduce, units: _Units) -> dict[str, Any]:
    """Pack one channel's factors. Its matrix is mean + Σ weights[i] · left[i] ⊗ right[i]."""
    mean = reduce(((factors.mean - units.zero) * units.gain)[None], 1)[0]
    sides = [
        reduce(vectors, axis) if len(vectors) else np.zeros((0, 1))
        for axis, vectors in enumerate((factors.scores.T * units.gain, factors.components))
    ]
    lengths = [np.linalg.norm(side, axis=1).clip(1e-12) for side in sides]
    rank = len(sides[0])
    height = sides[0].shape[1]
    width = sides[1].shape[1]
    # As in the top-k file: scaled by its layer's strength, every vector suits the same step.
    step = (12 * units.noise * height * width / (max(rank, 1) * (height + width))) ** 0.5
    scales = np.minimum(lengths[0] * lengths[1] / step, _LARGEST).clip(1e-3)
    left, right = (
        np.rint(side * (scales / length)[:, None]).astype(np.int64)
        for side, length in zip(sides, lengths, strict=True)
    )
    return {
        "mean": [round(float(value), 5) for value in mean],
        "weights": (lengths[0] * lengths[1] / scales**2).tolist(),
        **{
            name: _packed(to_byte_planes(((side << 1) ^ (side >> 63)).astype(np.uint32)))
            for name, side in (("left", left), ("right", right))
        },
    }


def _differences(pixels: Pixels) -> str:
    """Pack pixels as differences modulo 256: between channels, and then between samples."""
    planes = np.diff(np.moveaxis(pixels, 2, 0), axis=0, prepend=np.uint8(0))
    return _packed(np.diff(planes.ravel(), prepend=np.uint8(0)).tobytes())


def _packed(data: bytes) -> str:
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()
