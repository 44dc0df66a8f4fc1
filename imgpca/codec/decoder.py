"""From the bytes of a `.pca` file to a picture."""

from dataclasses import replace

import numpy as np

from imgpca.codec.container.alpha import holds_alpha, read_alpha
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.fields import Reader, damaged
from imgpca.codec.container.grid import read_grid
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.palette import read_palette
from imgpca.codec.container.sections import Sections, Tag, unpack
from imgpca.codec.methods import Method, method_of
from imgpca.codec.samples.gaps import read_nodata, with_gaps
from imgpca.codec.samples.grids import read_any_grid
from imgpca.codec.samples.remainder import add_remainder
from imgpca.image.arrays.gaps import step_off
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Palette, Picture


def decode_picture(data: bytes, limits: Limits) -> Picture:
    sections = unpack(data)
    header = read_header(sections[Tag.HEADER])
    method = method_of(header.method)
    limits.check(*header.shape)
    metadata = read_metadata(sections, header)
    if Tag.PALETTE in sections:
        return _decode_indexed(sections, header, method, metadata)
    grid = read_any_grid(sections, header)
    is_inside = holds_alpha(sections)
    alpha = None if is_inside else read_alpha(sections, header)
    levels = method.module.decode(sections, header, grid.span)
    if is_inside and header.has_alpha:
        alpha = levels[:, :, -1].astype(header.dtype)
    nodata = read_nodata(sections, header.dtype)
    axes = read_axes(sections, header)
    samples = add_remainder(
        step_off(grid.samples(levels[:, :, : header.shape[2]]), nodata), sections
    )
    picture = Picture(
        samples, alpha, header.has_channel_axis, header.is_rgb, metadata, nodata=nodata, axes=axes
    )
    return with_gaps(picture, sections)


def _decode_indexed(
    sections: Sections, header: Header, method: Method, metadata: Metadata
) -> Picture:
    if Tag.AXES in sections:
        raise damaged("a palette has no axes of its own")
    colours = read_palette(sections[Tag.PALETTE], header)
    height, width, channels = header.shape
    grid = read_grid(Reader(sections[Tag.GRID]), np.min_scalar_type(len(colours) - 1))
    if grid.origin + grid.span >= len(colours):
        raise damaged("an index is past the palette's end")
    coded = replace(
        header, shape=(height, width, (channels + header.has_alpha) // colours.shape[1])
    )
    palette = Palette(
        grid.samples(method.module.decode(sections, coded, grid.span)[:, :, : coded.shape[2]]),
        colours,
    )
    bands = palette.expand()
    alpha = bands[:, :, -1] if header.has_alpha else None
    return Picture(
        bands[:, :, :channels], alpha, header.has_channel_axis, header.is_rgb, metadata, palette
    )
