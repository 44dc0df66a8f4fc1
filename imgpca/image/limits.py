"""How large an image may be. Readers check its stated size before they decode or allocate."""

from dataclasses import dataclass

from imgpca.errors import LimitError, option
from imgpca.support.checks import check_count

MAX_PIXELS = 178_956_970  # Where Pillow refuses.
MAX_SAMPLES = 1_000_000_000
MAX_BANDS = 16_384
MAX_TOP_K_SIDE = 8192
METADATA_LIMIT = 1 << 26  # In bytes, for each kind.


@dataclass(frozen=True)
class Limits:
    max_pixels: int | None = None
    for_top_k: bool = False

    def __post_init__(self) -> None:
        check_max_pixels(self.max_pixels)

    def check(self, height: int, width: int, channels: int) -> None:
        pixels = self.max_pixels or MAX_PIXELS
        samples = max(MAX_SAMPLES, MAX_SAMPLES * pixels // MAX_PIXELS)
        way_round = f"raise it with {option('max_pixels')}"
        if height * width > pixels:
            raise LimitError(
                f"{width}×{height} is over the limit of {pixels:,} pixels; {way_round}"
            )
        if height * width * channels > samples:
            raise LimitError(
                f"{width}×{height}×{channels} is over the limit of {samples:,} samples; {way_round}"
            )
        if channels > MAX_BANDS:
            raise LimitError(
                f"{channels} bands is over the limit of {MAX_BANDS:,}; split the stack"
            )
        if self.for_top_k:
            check_top_k(height, width)


def check_max_pixels(max_pixels: int | None) -> None:
    if max_pixels is not None:
        check_count(max_pixels, "max_pixels")


def check_top_k(height: int, width: int) -> None:
    if min(height, width) > MAX_TOP_K_SIDE:
        raise LimitError(
            f"{width}×{height} is over the top-k limit of {MAX_TOP_K_SIDE:,} pixels on the shorter"
            " side; shrink the image, or compress it by quality, PSNR or size"
        )


def pca_limits(max_pixels: int | None, patch: int | None, size: int | None = None) -> Limits:
    """Return the limits for reading an image that is to be decomposed.

    Top-k's own limit spares patches, which have few features, and an image that is shrunk first.
    """
    return Limits(max_pixels, for_top_k=not (patch or size))
