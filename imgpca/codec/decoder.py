"""From the bytes of a `.pca` file to a picture."""

from imgpca.codec.container import attachments
from imgpca.codec.container.grid import read_grid
from imgpca.codec.container.header import read_header
from imgpca.codec.container.sections import Tag, unpack
from imgpca.codec.methods import method_of
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture


def decode_picture(data: bytes, limits: Limits) -> Picture:
    sections = unpack(data)
    header = read_header(sections[Tag.HEADER])
    method = method_of(header.method)
    limits.check(*header.shape)
    grid = read_grid(sections[Tag.GRID], header.dtype)
    metadata = attachments.read_metadata(sections, header)
    alpha = attachments.read_alpha(sections, header)
    levels = method.coding.decode(sections, header, grid.span)
    return Picture(grid.samples(levels), alpha, header.has_channel_axis, header.is_rgb, metadata)
