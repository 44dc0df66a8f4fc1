"""From the bytes of a `.pca` file to a picture."""

from dataclasses import replace

import numpy as np

from imgpca.codec.container import attachments
from imgpca.codec.container.fields import damaged
from imgpca.codec.container.grid import read_grid
from imgpca.codec.container.header import read_header
from imgpca.codec.container.palette import read_palette
from imgpca.codec.container.sections import Tag, unpack
from imgpca.codec.methods import method_of
from imgpca.image.limits import Limits
from imgpca.image.picture import Palette, Picture


def decode_picture(data: bytes, limits: Limits) -> Picture:
    sections = unpack(data)
    header = read_header(sections[Tag.HEADER])
    method = method_of(header.method)
    limits.check(*header.shape)
    metadata = attachments.read_metadata(sections, header)
    if Tag.PALETTE not in sections:
        grid = read_grid(sections[Tag.GRID], header.dtype)
        is_inside = attachments.holds_alpha(sections)
        alpha = None if is_inside else attachments.read_alpha(sections, header)
        levels = method.coding.decode(sections, header, grid.span)
        if is_inside and header.has_alpha:
            alpha = levels[:, :, -1].astype(header.dtype)
        samples = grid.samples(levels[:, :, : header.shape[2]])
        return Picture(samples, alpha, header.has_channel_axis, header.is_rgb, metadata)

    colours, (height, width, channels) = read_palette(sections[Tag.PALETTE], header), header.shape
    grid = read_grid(sections[Tag.GRID], np.min_scalar_type(len(colours) - 1))
    if grid.origin + grid.span >= len(colours):
        raise damaged("an index is past the palette's end")
    coded = replace(
        header, shape=(height, width, (channels + header.has_alpha) // colours.shape[1])
    )
    palette = Palette(
        grid.samples(method.coding.decode(sections, coded, grid.span)[:, :, : coded.shape[2]]),
        colours,
    )
    bands = palette.expand()
    alpha = bands[:, :, -1] if header.has_alpha else None
    return Picture(
        bands[:, :, :channels], alpha, header.has_channel_axis, header.is_rgb, metadata, palette
    )
