"""The block method's entry in the table. Numba is slow to import, so the rest loads when used."""

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.support import wording


def suits(request: EncodeRequest) -> bool:
    return not (request.target.is_top_k or request.is_indexed or request.is_for_prediction)


def describe(components: int, variance_kept: float) -> str:
    return f"{components} across the bands, {wording.share(variance_kept)} of the variance"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    from imgpca.codec.blocks.common.dictionary import CURRENT_DICTIONARY
    from imgpca.codec.blocks.encoder.rates import load_encoder_tables
    from imgpca.codec.blocks.rate_control.promises import keep_promise

    return keep_promise(request, load_encoder_tables(CURRENT_DICTIONARY), ceiling)


def decode(request: DecodeRequest) -> None:
    from imgpca.codec.blocks import decoder

    decoder.decode(request)
