"""The patterns method's entry in the table, and the quick look that decides whether to try it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.alpha import has_empty_alpha
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.fields import damaged
from imgpca.codec.container.sections import Layout, Tag
from imgpca.codec.container.tiling import Area
from imgpca.codec.request import DecodeRequest, EncodeRequest

LAYOUT = Layout({Tag.PATTERNS: 2}, streams={Tag.PATTERNS: 5}, holds_alpha=True)
_LOOKED_AT = 1 << 15
_FEW_GREYS, _FEW_COLOURS = 64, 256
_LEAST_FLAT_SHARE = 0.3
_NEARLY_EXACT = 90
_STRETCH = 48  # So many pixels that nearly all differ from their neighbours are part of a photo.
_MOST_IN_PHOTOS = 0.25
_LEAST_REPEATS = {True: 0.15, False: 0.7}  # By whether an exact file is wanted anyway.
_WINDOW = 8
_QUICK_PIXELS = 1 << 18
_SEARCHED_PIXELS = 1 << 21


def suits(request: EncodeRequest) -> bool:
    picture = request.picture
    target = request.target
    if request.is_indexed:
        return True
    pixels = _some_rows(request.flat_in_gaps, is_stack=picture.is_bands)
    here = pixels[1, :, 1:]
    left = pixels[1, :, :-1]
    above = pixels[0, :, 1:]
    few = _FEW_COLOURS if picture.is_rgb else _FEW_GREYS
    if len(np.unique(pixels)) <= min(few, pixels.size // 16):
        return True
    is_exact = not target.may_tune or target.quality_or_default > _NEARLY_EXACT
    if _repeated_share(request.levels) >= _LEAST_REPEATS[is_exact]:
        return True
    is_flat = (here == left) & (here == above) & (here == pixels[0, :, :-1])
    if picture.valid is not None:  # A gap is flat, but no sign of a drawing.
        is_flat = is_flat & (here != 0)
    if is_flat.size == 0 or is_flat.mean() < _LEAST_FLAT_SHARE:
        return False
    if is_exact:
        return True
    # What exactness costs on a photo must be won back on the text and lines around it.
    changes = ((here != left) & (here != above))[:, : here.shape[1] // _STRETCH * _STRETCH]
    in_photos = _STRETCH * np.count_nonzero(changes.reshape(-1, _STRETCH).mean(axis=1) > 0.95)
    return bool(in_photos <= _MOST_IN_PHOTOS * np.count_nonzero(~is_flat))


def _repeated_share(levels: NDArray[Any]) -> float:
    """Measure how much of the detail has occurred before, as in a tiled texture or a sprite sheet.

    It compares the windows at places that their own samples pick, so any period is found.
    """
    band = levels[: _SEARCHED_PIXELS // levels.shape[1] + 2, :, levels.shape[2] // 2]
    band = np.ascontiguousarray(band, np.uint8 if band.dtype == bool else None)
    if len(band) < 2 or band.shape[1] <= _WINDOW:
        return 0
    here = band[:-1, :-_WINDOW]
    after = band[:-1, 1 : 1 - _WINDOW]
    is_picked = ((here + 5 * after + 11 * band[1:, :-_WINDOW]) & 127 == 1) & (here != after)
    rows, columns = np.divmod(np.flatnonzero(is_picked), here.shape[1])
    if len(rows) <= _WINDOW:
        return 0
    hashes = np.zeros(len(rows), np.int64)
    for down, right in np.ndindex(2, _WINDOW):
        hashes = hashes * 1_000_003 + band[rows + down, columns + right]
    return 1 - len(np.unique(hashes)) / len(hashes)


def _some_rows(levels: NDArray[Any], *, is_stack: bool) -> NDArray[np.int64]:
    """Pick pairs of neighbouring rows, one integer a pixel: shape (2, pairs, width)."""
    height, width, channels = levels.shape
    count = max(_LOOKED_AT // width, 16)
    rows = np.unique(np.linspace(0, height - 1, count + 2).astype(int)[1:-1])
    pairs = np.array([np.maximum(rows - 1, 0), rows])
    if is_stack:
        return levels[pairs, :, np.arange(len(rows)) * 7 % channels].astype(np.int64)
    return levels[pairs].astype(np.int64) @ (1 << 20 * np.arange(channels))


def describe(components: int, variance_kept: float) -> str:
    return "none: this method is exact, and is not PCA"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    from imgpca.codec.patterns import tiles  # Numba is slow to import.

    picture = request.picture
    levels = request.flat_in_gaps
    alpha = picture.alpha if picture.is_plain else None
    found = []
    if alpha is not None and np.ptp(alpha):
        both = np.dstack([levels, alpha])
        if section := tiles.encode(both, both.shape[2], ceiling):
            found.append({Tag.ALPHA.value: b"", Tag.PATTERNS: section})
    if alpha is None or not np.ptp(alpha) or alpha.size <= _QUICK_PIXELS:  # Then with alpha apart.
        section = tiles.encode(levels, 1 if picture.is_bands else levels.shape[2], ceiling)
        found += [{Tag.PATTERNS: section}] if section else []
    tried = [CodedSections(sections) for sections in found]
    return min(tried, key=request.file_size) if len(tried) > 1 else next(iter(tried), None)


def decode(request: DecodeRequest) -> None:
    from imgpca.codec.patterns import tiles

    height, width, channels = request.header.shape

    def deliver(piece: Area, levels: NDArray[Any]) -> None:
        if levels[:, :, :channels].max() > request.span:
            if not request.damage.cut:
                raise damaged("a level is past the grid's end")
            levels[:, :, :channels] = np.minimum(levels[:, :, :channels], np.int64(request.span))
        request.deliver(
            piece,
            levels.astype(np.result_type(levels, np.min_scalar_type(request.span)), copy=False),
        )

    shape = (height, width, channels + has_empty_alpha(request.sections))
    tiles.decode(request.sections[Tag.PATTERNS], shape, request.area, deliver, request.damage)
