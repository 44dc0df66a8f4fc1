"""From the bytes of a `.pca` file to a picture."""

from imgpca.codec import attachments, top_k
from imgpca.codec.container import Tag, unpack
from imgpca.codec.header import read_header
from imgpca.codec.levels import read_grid
from imgpca.image.limits import Limits, check_top_k
from imgpca.image.picture import Picture


def decode_picture(data: bytes, limits: Limits) -> Picture:
    sections = unpack(data)
    header = read_header(sections[Tag.HEADER])
    limits.check(*header.shape)
    grid = read_grid(sections[Tag.GRID], header.dtype)
    metadata = attachments.read_metadata(sections, header)
    alpha = attachments.read_alpha(sections, header)
    if header.method == "top-k":
        check_top_k(*header.shape[:2])
        levels = top_k.decode(sections[Tag.FACTORS], header.shape, header.components, grid.span)
    else:
        from imgpca.codec.blocks import decoder, layers  # Only this method needs numba.

        levels = decoder.decode(
            layers.read_layers(sections, header.shape, header.components, grid.span)
        )
    return Picture(grid.samples(levels), alpha, header.has_channel_axis, header.is_rgb, metadata)
