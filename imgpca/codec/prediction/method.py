"""The prediction method's entry in the table. Numba is slow to import, so the rest loads later."""

import math

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.sections import Tag
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.image.arrays.patches import mosaic

_SAMPLES = 1 << 15
_LEAST_SHARE = (
    0.6  # Of a sample's estimate. A sample has edges of its own, and little to learn from.
)
_MOST_BANDS = {1: 4, 2: 64, 3: math.inf}  # By effort. Past 4, the block method is tried too.
_LEAST_BITS = 1.5  # Of a budget, for each sample.
_NEARLY_EXACT_PSNR, _NEARLY_EXACT_QUALITY = 50, 97


def suits(request: EncodeRequest) -> bool:
    target = request.target
    if target.is_top_k or request.is_indexed:
        return False
    if target.is_bounded:
        bands = request.picture.samples.shape[2]
        return request.is_exact and bands <= _MOST_BANDS[target.effort]
    is_generous = (
        8 * (target.max_bytes or 0) >= _LEAST_BITS * request.picture.samples.size
        or (target.psnr or 0) >= _NEARLY_EXACT_PSNR
        or (target.quality or 0) >= _NEARLY_EXACT_QUALITY
    )
    return is_generous and request.has_exact_levels and request.picture.is_plain


def describe(components: int, variance_kept: float) -> str:
    return "none: this method is exact, and predicts from the local covariance"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    from imgpca.codec.prediction import tiles

    levels = request.flat_in_gaps
    span = request.grid.span
    if ceiling < levels.nbytes and (sample := mosaic(levels, _SAMPLES)) is not levels:
        room = ceiling / _LEAST_SHARE * sample.size / levels.size
        if tiles.encode(sample, span, room) is None:
            return None
    section = tiles.encode(levels, span, ceiling)
    return CodedSections({Tag.PREDICTION: section}, levels=request.levels) if section else None


def decode(request: DecodeRequest) -> None:
    from imgpca.codec.prediction import tiles

    tiles.decode(request)
