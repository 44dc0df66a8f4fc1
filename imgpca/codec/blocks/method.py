"""The block method's entry in the table. Numba is slow to import, so the rest loads when used."""

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.fields import Reader
from imgpca.codec.container.sections import Layout, Sections, Tag
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.support import wording
from imgpca.support.threads import single_threaded_blas


def _tile_size(sections: Sections) -> tuple[int, int]:
    reader = Reader(sections[Tag.CHANNELS])
    reader.number("the dictionary")
    height, width = (_ROOT * reader.number("a tile's side", 1) for _ in range(2))
    return height, width


_ROOT = 16
LAYOUT = Layout(
    dict.fromkeys(b"CSTRx", 1) | dict.fromkeys(b"EQU", 2),
    streams={Tag.TILES: 0, Tag.RESIDUAL: 1},
    tile_size=_tile_size,
)


def suits(request: EncodeRequest) -> bool:
    """Tell whether this method is worth trying.

    An exact file is smaller by prediction, unless there are many bands for PCA to relate.
    """
    return not request.is_exact or request.picture.samples.shape[2] > 4


def describe(components: int, variance_kept: float) -> str:
    return f"{components} across the bands, {wording.share(variance_kept)} of the variance"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    from imgpca.codec.blocks.common.dictionary import CURRENT_DICTIONARY
    from imgpca.codec.blocks.encoder.rates import load_encoder_tables
    from imgpca.codec.blocks.rate_control.targets import encode_to_target

    with single_threaded_blas:
        return encode_to_target(request, load_encoder_tables(CURRENT_DICTIONARY)).coded


def decode(request: DecodeRequest) -> None:
    from imgpca.codec.blocks import decoder

    decoder.decode(request)
