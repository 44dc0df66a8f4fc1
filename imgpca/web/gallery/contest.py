"""Both `.pca` methods against JPEG, WebP and AVIF on one image."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from imgpca import metrics
from imgpca.api import compressing
from imgpca.api.describe import describe
from imgpca.codec.encoder import encode_top_k
from imgpca.figures import peers
from imgpca.figures.study import Pixels, busiest_area
from imgpca.image.picture import from_bands
from imgpca.reconstruction import decompose_picture

LARGEST_SIDE = 1536
_JPEG_QUALITY = 15  # Its size is the common budget: low enough for the differences to show.
_USUAL_JPEG_QUALITY = 75  # Its PSNR is the common quality.
_HIGHEST_PSNR = 50.0


@dataclass(frozen=True, eq=False)
class Entrant:
    codec: peers.Codec
    curve: list[tuple[int, float]]
    """Bytes and PSNR."""
    bytes: int
    """Of its best file within the common budget, or its smallest."""
    psnr: float
    crop: Pixels
    bytes_at_quality: int | None
    """Of its smallest file that reaches the common PSNR, if any does."""


class Contest(NamedTuple):
    entrants: list[Entrant]
    psnr: float
    """The common quality."""

    @property
    def ranking(self) -> list[Entrant]:
        """Those that reach the common quality, the smallest first."""
        reached = [entrant for entrant in self.entrants if entrant.bytes_at_quality]
        return sorted(reached, key=lambda entrant: entrant.bytes_at_quality or 0)


def top_k_codec(pixels: Pixels) -> peers.Codec:
    picture = from_bands(pixels)
    decomposition = decompose_picture(picture)
    ks = np.unique(np.geomspace(2, max(decomposition.rank * 0.6, 2), 8).round().astype(int))
    return peers.Codec(
        ".pca, top-k", ks.tolist(), lambda _, k: encode_top_k(picture, decomposition, k)
    )


def hold_contest(pixels: Pixels) -> Contest:
    """`pixels` is 8-bit grey, shape (height, width), or RGB."""
    area = busiest_area(pixels)
    budget = len(peers.JPEG.encode(pixels, _JPEG_QUALITY))

    def judge(codec: peers.Codec, file: bytes) -> tuple[float, Pixels]:
        decoded = codec.decode(file)
        decoded = decoded[:, :, 1] if decoded.ndim > pixels.ndim else decoded  # WebP has no grey.
        return metrics.psnr_of(metrics.errors(pixels, decoded)[0], 255), decoded

    usual = peers.JPEG.encode(pixels, _USUAL_JPEG_QUALITY)
    quality = min(judge(peers.JPEG, usual)[0], _HIGHEST_PSNR)

    def enter(codec: peers.Codec, settings: Sequence[int] = ()) -> Entrant:
        encode = cache(partial(codec.encode, pixels))
        files = [encode(setting) for setting in codec.settings]
        exact = [codec.encode_exactly(pixels)] if codec.encode_exactly else []
        files += exact
        curve = sorted({(len(file), judge(codec, file)[0]) for file in files})
        if settings:
            fitting = bisect_right(settings, budget, key=lambda setting: len(encode(setting)))
            file = encode(settings[max(fitting - 1, 0)])
            first = bisect_left(settings, quality, key=lambda each: judge(codec, encode(each))[0])
            reaching = encode(settings[first]) if first < len(settings) else None
        else:
            file = compressing.encode(pixels, max_bytes=budget, tune="psnr")
            reaching = compressing.encode(pixels, psnr=quality)
            methods = sorted({describe(each).method for each in (*files[:-1], file, reaching)})
            codec = replace(codec, name=f".pca, {' or '.join(methods)}", note="tuned for PSNR")
        file = next((each for each in exact if len(each) <= max(budget, len(file))), file)
        psnr, decoded = judge(codec, file)
        size = min((len(each) for each in (reaching, *exact) if each), default=None)
        return Entrant(codec, curve, len(file), psnr, decoded[area], size)

    entrants = [
        enter(peers.blocks()),
        enter(top_k_codec(pixels), range(1, min(pixels.shape[:2]) + 1)),
        *(enter(codec, range(1, 101)) for codec in (peers.JPEG, peers.WEBP, peers.AVIF)),
    ]
    return Contest(entrants, quality)
