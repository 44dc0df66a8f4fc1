"""The pictures of one image's page."""

import zlib
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.figures.colours import ERROR_COLOURS
from imgpca.figures.previews import Pixels, Previews, Step, resize, shrink
from imgpca.image.display import cover_of, to_bytes
from imgpca.image.pillow import saved
from imgpca.support.threads import side_by_side
from imgpca.web.gallery.details import stacked

Save = Callable[[str, bytes], None]
SMALL_SIDE = 480
_LAYERS = 6
_ERROR_SHADES = 64
_ILLUSTRATION_QUALITY = 90


def webp(
    pixels: Pixels, alpha: Pixels | None = None, *, is_exact: bool = True, effort: int = 1
) -> bytes:
    """Encode pixels as WebP.

    At a low effort, exact WebP is a quarter smaller than PNG, and as quick.
    """
    array = np.atleast_3d(pixels) if alpha is None else np.dstack([pixels, alpha])
    image = Image.fromarray(array[:, :, 0] if array.shape[2] == 1 else array)
    quality = 0 if is_exact else _ILLUSTRATION_QUALITY
    return saved(image, "WEBP", lossless=is_exact, quality=quality, method=effort)


def heat_map(shares: NDArray[Any], alpha: Pixels | None = None) -> bytes:
    """Encode an error map as a PNG.

    Where a pixel can be seen at all, its error is opaque, or the checks would read as error.
    """
    colours = matplotlib.colormaps[ERROR_COLOURS](np.linspace(0, 1, _ERROR_SHADES), bytes=True)
    shades = np.rint(shares.clip(0, 1) * (_ERROR_SHADES - 1)).astype(np.uint8)
    image = Image.fromarray(shades if alpha is None else np.where(alpha, shades, _ERROR_SHADES))
    image.putpalette(np.vstack([colours, np.zeros(4, np.uint8)]).tobytes(), "RGBA")
    return saved(image, "PNG", compress_level=1, compress_type=zlib.Z_RLE)


def save_pictures(
    previews: Previews, wholes: dict[int, NDArray[Any]], details: dict[str, Any], save: Save
) -> None:
    """Save a page's pictures.

    `wholes` has each k's samples at full size, if the picture is too large to be held whole.
    """
    alpha = previews.original.preview_alpha
    cover = cover_of(previews.study.picture)
    limit = previews.error_limit

    def save_version(step: Step | None) -> None:
        stem, shown = (f"k{step.k}", step.shown) if step else ("original", previews.original)
        save(f"{stem}.webp", webp(shown.preview, alpha))
        if step:
            save(f"{stem}-error.png", heat_map(step.error / limit, alpha))
        if details["corners"]:
            samples = stacked(wholes[step.k] if step else previews.study.picture.samples, details)
            seen = None if cover is None else stacked(cover, details)
            save(f"{stem}-crop.webp", webp(shown.crop, shown.crop_alpha))
            save(f"{stem}-details.webp", webp(previews.view.show(samples), seen, effort=0))

    side_by_side(save_version, [None, *previews.steps])
    small = [
        shrink(part, SMALL_SIDE) for part in (previews.original.preview, alpha) if part is not None
    ]
    save("thumbnail.webp", webp(*small, is_exact=False))
    save("scale.png", heat_map(np.linspace(0, 1, 256)[None]))


def save_layers(previews: Previews, save: Save) -> list[float]:
    """Save the first components, as patches or as the pictures that they add, and return their
    shares.
    """
    decomposition = previews.study.fit
    patch = previews.study.fit.patch
    height, width = (
        (patch, patch) if patch else shrink(previews.original.preview, SMALL_SIDE).shape[:2]
    )
    alpha = previews.original.preview_alpha
    alpha = None if alpha is None or patch else resize(alpha, height, width)
    count = min(_LAYERS * (2 if patch else 1), decomposition.rank)
    for index in range(count):
        layer = np.zeros((height, width, len(previews.view.channels)), np.float32)
        for place, channel in enumerate(decomposition.channels[c] for c in previews.view.channels):
            if index >= len(channel.components):
                continue
            vector = channel.components[index].astype(np.float32)
            if patch:  # Signs are arbitrary, and opposite ones would show as colour.
                vector = vector.reshape(patch, patch)
                layer[:, :, place] = vector * np.copysign(1, np.vdot(vector, layer[:, :, 0]))
            else:
                scores = channel.scores[:, index, None] / (
                    previews.view.white - previews.view.black
                )
                layer[:, :, place] = resize(scores.astype(np.float32), height, 1) * resize(
                    vector[None], 1, width
                )
        save(
            f"layer{index + 1}.webp",
            webp(
                to_bytes(0.5 + layer / (2 * np.abs(layer).max() or 1)), alpha, is_exact=bool(patch)
            ),
        )
    return list(np.diff(decomposition.cumulative_variance)[:count])
