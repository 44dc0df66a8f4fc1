"""The picture sharpening as k grows, as a GIF, a WebP or an APNG."""

from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike
from imgpca.figures.previews import displayed
from imgpca.image.display import view_of
from imgpca.image.pillow import saved
from imgpca.study.options import StudyOptions
from imgpca.study.rebuilt import Rebuilt
from imgpca.study.reconstructions import Reconstructions
from imgpca.support import wording

FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    ".gif": ("GIF", {}),
    ".webp": ("WEBP", {"quality": 85}),
    ".png": ("PNG", {}),
    ".apng": ("PNG", {}),
}
_SIDES = (256, 512)
_FRAMES, _LARGEST_K = 14, 200
_REFINING = 2
_CAPTION = 58
_MILLISECONDS = 450


def check_suffix(suffix: str) -> None:
    if suffix.lower() not in FORMATS:
        raise ValueError(f"an animation's name must end in {', '.join(FORMATS)}, not {suffix!r}")


def animation(image: ImageLike, options: StudyOptions, suffix: str) -> tuple[bytes, list[int]]:
    """Return the file, and the k of each frame."""
    picture = load(image, options.read_options)
    study = Reconstructions(picture, replace(options, given_ks=options.given_ks or [_LARGEST_K]))
    if not options.given_ks:
        spread = np.geomspace(1, max(study.ks[-1], 1), _FRAMES).round().astype(int).tolist()
        study.ks = sorted(set(map(study.fit.k_used, spread)))
    view = view_of(study.picture)
    form, saving = FORMATS[suffix.lower()]

    def frame_of(at: Rebuilt) -> Image.Image:
        frame = _frame(displayed(at.picture, view, _SIDES[1]), caption_of(study, at))
        return _dithered(frame) if form == "GIF" and frame.mode == "RGB" else frame

    frames = study.each(frame_of)
    times = [_MILLISECONDS] * (len(frames) - 1) + [4 * _MILLISECONDS]
    return saved(
        frames[0],
        form,
        save_all=True,
        append_images=frames[1:],
        duration=times if frames[1:] else times[0],
        loop=0,
        **saving,
    ), study.ks


def caption_of(study: Reconstructions, at: Rebuilt) -> str:
    psnr, ratio = study.row(at, ("psnr", "ratio")).values()
    quality = f"PSNR {wording.decibels(psnr, study.peak)}" if np.isfinite(psnr) else "exact"
    return f"k = {at.k}: {wording.ratio(1 / ratio)} of the numbers\n{quality}"


def _dithered(frame: Image.Image) -> Image.Image:
    """Choose 256 colours, and spread their error. Without that, smooth shading turns to bands."""
    palette = frame.resize((frame.width // 2, frame.height // 2), Image.Resampling.NEAREST)
    return frame.quantize(
        palette=palette.quantize(method=Image.Quantize.MEDIANCUT, kmeans=_REFINING)
    )


def _frame(pixels: Any, caption: str) -> Image.Image:
    zoom = max(_SIDES[0] // max(pixels.shape[:2]), 1)
    image = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    frame = Image.new(image.mode, (max(image.width, _SIDES[0]), image.height + _CAPTION), "white")
    frame.paste(image, ((frame.width - image.width) // 2, 0))
    ImageDraw.Draw(frame).text((10, image.height + 6), caption, "black", font_size=17)
    return frame
