"""Both `.pca` methods against JPEG, WebP and AVIF on one image."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from imgpca import metrics
from imgpca.api import compressing
from imgpca.api.describe import describe
from imgpca.codec.encoder import encode_top_k
from imgpca.figures import peers
from imgpca.figures.previews import Area, Pixels
from imgpca.image.picture import from_bands
from imgpca.reconstruction import decompose_picture
from imgpca.support.threads import side_by_side

LARGEST_SIDE = 1536
_JPEG_QUALITY = 15  # Its size is the common budget: low enough for the differences to show.
_USUAL_JPEG_QUALITY = 75  # Its PSNR is the common quality.
_HIGHEST_PSNR = 50.0


class Entry(NamedTuple):
    """One file."""

    name: str
    """The name of its format, and for a `.pca` file of the method that it really uses."""
    bytes: int
    psnr: float
    crop: Pixels


class Entrant(NamedTuple):
    name: str
    note: str
    curve: list[Entry]
    """Its lossy files, the smallest first."""
    exact: Entry | None
    at_budget: Entry
    """Its best file within the common budget, or its smallest."""
    at_quality: Entry | None
    """Its smallest file that reaches the common PSNR."""


class CodecComparison(NamedTuple):
    entrants: list[Entrant]
    psnr: float
    """The common quality."""

    @property
    def ranking(self) -> list[Entry]:
        """The files that reach the common quality, the smallest first."""
        return sorted(filter(None, (each.at_quality for each in self.entrants)), key=_size)


def _size(entry: Entry) -> int:
    return entry.bytes


@dataclass(frozen=True, eq=False)
class _Judge:
    pixels: Pixels
    area: Area = field(repr=False)

    def entry(self, codec: peers.Codec, file: bytes) -> Entry:
        decoded = codec.decode(file)
        if decoded.ndim > self.pixels.ndim:  # WebP has no grey.
            decoded = decoded[:, :, 1]
        name = f".pca, {describe(file).method}" if codec.name.startswith(".pca") else codec.name
        return Entry(
            name, len(file), metrics.psnr(self.pixels, decoded, 255), decoded[self.area].copy()
        )


def top_k_codec(pixels: Pixels) -> peers.Codec:
    picture = from_bands(pixels)
    decomposition = decompose_picture(picture)
    ks = np.unique(np.geomspace(2, max(decomposition.rank * 0.6, 2), 8).round().astype(int))
    return peers.Codec(
        ".pca, top-k", ks.tolist(), lambda _, k: encode_top_k(picture, decomposition, k)
    )


def _thinned(codec: peers.Codec) -> peers.Codec:
    """Keep only a few of a slow codec's settings, since the two files that compete lie on its
    curve too.
    """
    return replace(codec, settings=(*codec.settings[:-1:3], codec.settings[-1]))


def compare_codecs(pixels: Pixels, area: Area) -> CodecComparison:
    """Compare the codecs at equal bytes, and at equal quality.

    `pixels` is 8-bit grey, shape (height, width), or RGB. Each file's crop is of that `area`.
    """
    judge = _Judge(pixels, area)
    budget = len(peers.JPEG.encode(pixels, _JPEG_QUALITY))
    usual = judge.entry(peers.JPEG, peers.JPEG.encode(pixels, _USUAL_JPEG_QUALITY))
    quality = min(usual.psnr, _HIGHEST_PSNR)

    def entrant(
        codec: peers.Codec, note: str, curve: list[Entry], fitting: Entry, reaching: Entry | None
    ) -> Entrant:
        lossless = (
            [judge.entry(codec, codec.encode_exactly(pixels))] if codec.encode_exactly else []
        )
        curve = list({each.bytes: each for each in (*curve, fitting, reaching) if each}.values())
        exact = min((e for e in (*curve, *lossless) if e.psnr == math.inf), key=_size, default=None)
        lossy = sorted((each for each in curve if each.psnr < math.inf), key=_size)
        if exact and exact.bytes <= max(budget, fitting.bytes):
            fitting = exact
        smallest = min(filter(None, (reaching, exact)), key=_size, default=None)
        methods = sorted({each.name for each in lossy or curve})
        return Entrant(" or ".join(methods), note, lossy, exact, fitting, smallest)

    def by_targets() -> Entrant:
        codec = _thinned(peers.blocks())
        files = [codec.encode(pixels, setting) for setting in codec.settings]
        files.append(compressing.encode(pixels, max_bytes=budget, tune="psnr"))
        files.append(compressing.encode(pixels, psnr=quality))
        *curve, fitting, reaching = (judge.entry(codec, file) for file in files)
        return entrant(codec, "tuned for PSNR", curve, fitting, reaching)

    def by_searching(codec: peers.Codec, highest: int = 100) -> Entrant:
        @cache
        def at(setting: int) -> Entry:
            return judge.entry(codec, codec.encode(pixels, setting))

        known = [int(setting) for setting in codec.settings]
        too_large = _first_to_reach(
            math.log(budget + 1), lambda s: math.log(at(s).bytes), known, highest
        )
        first = _first_to_reach(quality, lambda setting: at(setting).psnr, known, highest)
        reaching = at(first) if first <= highest else None
        return entrant(codec, codec.note, list(map(at, known)), at(max(too_large - 1, 1)), reaching)

    # The slowest start first.
    entries: list[Callable[[], Entrant]] = [
        by_targets,
        lambda: by_searching(_thinned(peers.AVIF)),
        lambda: by_searching(peers.WEBP),
        lambda: by_searching(top_k_codec(pixels), min(pixels.shape[:2])),
        lambda: by_searching(peers.JPEG),
    ]
    blocks, avif, webp, top_k, jpeg = side_by_side(operator.call, entries)
    return CodecComparison([blocks, top_k, jpeg, webp, avif], quality)


def _first_to_reach(
    goal: float, measure: Callable[[int], float], known: Iterable[int], highest: int
) -> int:
    """Find the lowest setting from 1 whose rising `measure` reaches the goal, or `highest + 1`.

    The `known` settings cost nothing more, and a line through two is nearer than their middle.
    """
    known = [setting for setting in known if setting <= highest]
    above = min((each for each in known if measure(each) >= goal), default=highest + 1)
    below = max((each for each in known if each < above), default=0)
    while above - below > 1:
        share = 0.5
        if below and above <= highest and measure(above) < math.inf:
            share = (goal - measure(below)) / (measure(above) - measure(below))
        guess = min(max(below + round(share * (above - below)), below + 1), above - 1)
        below, above = (below, guess) if measure(guess) >= goal else (guess, above)
    return above
