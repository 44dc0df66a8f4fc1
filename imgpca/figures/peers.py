"""Other formats, at the settings that every comparison in this project uses."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.api import compressing, decompressing
from imgpca.codec.target import EffortLevel, Tuning
from imgpca.image.pillow import saved


@dataclass(frozen=True)
class Codec:
    name: str
    settings: Sequence[float]
    """A rate-distortion curve is measured at these."""
    encode: Callable[[NDArray[np.uint8], Any], bytes]
    decode: Callable[[bytes], NDArray[Any]] = field(default=decompressing.decode)
    note: str = ""
    encode_exactly: Callable[[NDArray[np.uint8]], bytes] | None = None
    """Its lossless mode, if it has one."""


def pillow_codec(
    name: str, form: str, settings: Sequence[float], note: str = "", **options: Any
) -> Codec:
    def encode(pixels: NDArray[np.uint8], setting: Any) -> bytes:
        quality = {"quality_layers": [setting]} if form == "JPEG2000" else {"quality": setting}
        return saved(Image.fromarray(pixels), form, **quality, **options)

    def decode(data: bytes) -> NDArray[Any]:
        return np.asarray(Image.open(io.BytesIO(data)))

    return Codec(name, settings, encode, decode, note)


def avif(speed: int, **options: Any) -> Codec:
    return pillow_codec(
        f"AVIF (speed {speed})", "AVIF", (20, 35, 50, 65, 80, 90), speed=speed, **options
    )


def blocks(effort: EffortLevel = 2, tune: Tuning = "psnr", *, grain: bool = False) -> Codec:
    return Codec(
        ".pca, with grain" if grain else ".pca, blocks",
        (6, 22, 42, 62, 78, 90) if tune == "psnr" else (10, 25, 40, 60, 75, 90, 96),
        lambda pixels, quality: compressing.encode(
            pixels, quality=quality, effort=effort, tune=tune, grain=grain
        ),
        encode_exactly=partial(compressing.encode, max_error=0),
    )


def _exact_avif(pixels: NDArray[np.uint8]) -> bytes:
    """Encode an exact AVIF. Pillow would convert the colours, which rounds them."""
    import imagecodecs

    return bytes(imagecodecs.avif_encode(pixels, 100, speed=6))


FOR_PSNR = {"subsampling": "4:4:4", "advanced": {"tune": "psnr"}}
JPEG = pillow_codec(
    "JPEG", "JPEG", (10, 20, 35, 50, 70, 85, 92, 97), "with optimised tables", optimize=True
)
WEBP = replace(
    pillow_codec("WebP", "WEBP", (3, 15, 35, 60, 80, 90, 97), "at its most thorough", method=6),
    encode_exactly=lambda pixels: saved(
        Image.fromarray(pixels), "WEBP", lossless=True, quality=100
    ),
)
AVIF = replace(
    avif(6, note="with full colour detail, tuned for PSNR", **FOR_PSNR), encode_exactly=_exact_avif
)
