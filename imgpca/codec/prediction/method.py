"""The prediction method's entry in the table. Numba is slow to import, so the rest loads later."""

import math

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.sections import Layout, Tag
from imgpca.codec.request import DecodeRequest, EncodeRequest

LAYOUT = Layout({Tag.PREDICTION: 3}, streams={Tag.PREDICTION: 2})
_MOST_BANDS = {1: 4, 2: 64, 3: math.inf}  # By effort. Past 4, the block method is tried too.


def suits(request: EncodeRequest) -> bool:
    bands = request.picture.samples.shape[2]
    return (
        request.is_exact and not request.is_indexed and bands <= _MOST_BANDS[request.target.effort]
    )


def describe(components: int, variance_kept: float) -> str:
    return "none: this method is exact, and predicts from the local covariance"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    from imgpca.codec.prediction import tiles

    section = tiles.encode(request.flat_in_gaps, request.grid.span, ceiling)
    return CodedSections({Tag.PREDICTION: section}) if section else None


def decode(request: DecodeRequest) -> None:
    from imgpca.codec.prediction import tiles

    tiles.decode(request)
