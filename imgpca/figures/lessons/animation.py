"""The picture sharpening as k grows, as a GIF, a WebP or an APNG."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from imgpca import metrics
from imgpca.figures.study import displayed
from imgpca.image.display import view_of
from imgpca.image.picture import Picture
from imgpca.image.pillow import saved
from imgpca.reconstruction import decompose_picture, rebuild_picture
from imgpca.support import wording

FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".gif": ("GIF", {}),
    ".webp": ("WEBP", {"quality": 85}),
    ".png": ("PNG", {}),
    ".apng": ("PNG", {}),
}
_SIDES = (256, 512)
_FRAMES, _LARGEST_K = 14, 200
_CAPTION = 58
_MILLISECONDS = 450


def check_suffix(suffix: str) -> None:
    if suffix.lower() not in FORMATS:
        raise ValueError(f"an animation's name must end in {', '.join(FORMATS)}, not {suffix!r}")


def animation(
    picture: Picture, ks: list[int] | None, patch: int | None, suffix: str
) -> tuple[bytes, list[int]]:
    """The file, and the k of each frame."""
    fit = decompose_picture(picture, max(ks[-1], 1) if ks else _LARGEST_K, patch)
    view = view_of(picture)
    wanted = ks or np.geomspace(1, max(fit.rank, 1), _FRAMES).round().astype(int).tolist()
    used = sorted({fit.k_used(k) for k in wanted})
    peak = metrics.peak_of(picture.samples)
    frames = []
    for k in used:
        rebuilt = rebuild_picture(fit, k)
        psnr = metrics.psnr(picture.samples, rebuilt.samples, peak, picture.valid)
        stored = wording.ratio(fit.numbers_stored(k) / picture.samples.size)
        quality = f"PSNR {psnr:.1f} dB" if np.isfinite(psnr) else "exact"
        caption = f"k = {k}     {quality}\n{stored} of the numbers"
        frames.append(_frame(displayed(rebuilt, view, _SIDES[1]), caption))
    form, options = FORMATS[suffix.lower()]
    times = [_MILLISECONDS] * (len(frames) - 1) + [4 * _MILLISECONDS]
    return saved(
        frames[0],
        form,
        save_all=True,
        append_images=frames[1:],
        duration=times if frames[1:] else times[0],
        loop=0,
        **options,
    ), used


def _frame(pixels: Any, caption: str) -> Image.Image:
    zoom = max(_SIDES[0] // max(pixels.shape[:2]), 1)
    image = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    frame = Image.new(image.mode, (max(image.width, _SIDES[0]), image.height + _CAPTION), "white")
    frame.paste(image, ((frame.width - image.width) // 2, 0))
    ImageDraw.Draw(frame).text((10, image.height + 6), caption, "black", font_size=19)
    return frame
