"""The block method's entry in the table. Numba is slow to import, so the rest loads when used."""

from typing import Any

from numpy.typing import NDArray

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.header import Header
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.request import EncodeRequest
from imgpca.support import wording


def suits(request: EncodeRequest) -> bool:
    return not request.target.is_top_k and not request.is_indexed


def describe(components: int, variance_kept: float) -> str:
    return f"{components} across the bands, {wording.share(variance_kept)} of the variance"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    from imgpca.codec.blocks.common.dictionary import CURRENT_DICTIONARY
    from imgpca.codec.blocks.encoder.rates import load_encoder_tables
    from imgpca.codec.blocks.rate_control.promises import keep_promise

    return keep_promise(request, load_encoder_tables(CURRENT_DICTIONARY), ceiling)


def decode(sections: Sections, header: Header, span: int) -> NDArray[Any]:
    from imgpca.codec.blocks import decoder
    from imgpca.codec.blocks.common import appearance
    from imgpca.codec.blocks.common.stored_blocks import read_stored_blocks

    if Tag.APPEARANCE not in sections:
        return decoder.decode(read_stored_blocks(sections, header.shape, header.components, span))
    look = appearance.read_appearance(sections[Tag.APPEARANCE], header.shape[2])
    stored = read_stored_blocks(sections, header.shape, header.components, appearance.SPAN)
    return look.render(decoder.decode(stored, is_planar=True).transpose(2, 0, 1), span)
