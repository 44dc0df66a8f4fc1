"""From the bytes of a `.pca` file to a picture, or to any area of it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.alpha import has_empty_alpha, read_alpha
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.fields import Reader, damaged
from imgpca.codec.container.grid import read_grid
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.palette import read_palette
from imgpca.codec.container.photos import read_photos
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, inside, overlap, size_of, whole_area
from imgpca.codec.file.framing import read_part, read_preview, unpack
from imgpca.codec.methods import method_of
from imgpca.codec.request import Damage, DecodeRequest
from imgpca.codec.samples.gaps import read_nodata, with_gaps
from imgpca.codec.samples.grids import read_any_grid
from imgpca.codec.samples.remainder import add_remainder
from imgpca.image.arrays.gaps import avoid_nodata
from imgpca.image.limits import Limits
from imgpca.image.picture import Palette, Picture


def decode_picture(data: bytes, limits: Limits) -> Picture:
    return decode_area(unpack(data), limits)


def decode_in_full(data: bytes, limits: Limits) -> Picture:
    """Decode the picture, and check that its preview decodes too."""
    sections = unpack(data)
    picture = decode_area(sections, limits)
    if Tag.PREVIEW in sections:
        inner, _ = read_preview(sections)
        decode_area(inner, limits)
    return picture


def decode_area(
    sections: Sections,
    limits: Limits,
    area: Area | None = None,
    damage: Damage | None = None,
    *,
    with_grain: bool = True,
) -> Picture:
    """Decode an area, or by default the whole.

    The metadata is the file's, so it describes the whole in any case.
    """
    header = read_header(sections[Tag.HEADER])
    method_of(header.method)
    limits.check(*header.shape)
    height, width, _ = header.shape
    metadata = read_metadata(sections, header)
    decode = _decode_indexed if Tag.PALETTE in sections else _decode_samples
    area = area or whole_area(height, width)
    sections = sections if with_grain else _without_grain(sections)
    picture = decode(sections, header, area, damage or Damage())
    if Tag.PHOTOS in sections:
        _lay_photos(picture.samples, sections, header, area, with_grain)
    return replace(picture, metadata=metadata)


def _without_grain(sections: Sections) -> Sections:
    return Sections({tag: content for tag, content in sections.items() if tag != Tag.GRAIN})


def _decode_part(part: Sections, area: Area) -> NDArray[Any]:
    return _decode_samples(part, read_header(part[Tag.HEADER]), area, Damage()).samples


def _lay_photos(
    page: NDArray[Any], sections: Sections, header: Header, area: Area, with_grain: bool
) -> None:
    for photo in read_photos(sections, header):
        shared = overlap(photo.area, area)
        if min(size_of(shared)):
            part = read_part(photo.part, header, (*size_of(photo.area), header.shape[2]))
            part = part if with_grain else _without_grain(part)
            samples = _decode_part(part, inside(shared, photo.area))
            under = page[inside(shared, area)]
            np.copyto(under, samples, where=(under == photo.key).all(axis=2, keepdims=True))


def _decode_samples(sections: Sections, header: Header, area: Area, damage: Damage) -> Picture:
    channels = header.shape[2]
    grid = read_any_grid(sections, header)
    nodata = read_nodata(sections, header.dtype)
    axes = read_axes(sections, header)
    method = method_of(header.method)
    is_inside = header.has_alpha and method.layout.holds_alpha and has_empty_alpha(sections)
    is_inside = is_inside and header.dtype in (np.uint8, np.uint16)
    alpha = None
    if is_inside:
        alpha = np.empty(size_of(area), header.dtype)
    elif header.has_alpha and Tag.CODED_ALPHA in sections:
        part = read_part(sections[Tag.CODED_ALPHA], header, (*header.shape[:2], 1))
        alpha = _decode_part(part, area)[:, :, 0]
    elif header.has_alpha:
        alpha = read_alpha(sections, header, area)
    samples = np.empty((*size_of(area), channels), header.dtype)

    def keep(piece: Area, levels: NDArray[Any]) -> None:
        samples[inside(piece, area)] = avoid_nodata(grid.samples(levels[:, :, :channels]), nodata)
        if is_inside and alpha is not None:
            alpha[inside(piece, area)] = levels[:, :, -1]

    method.module.decode(DecodeRequest(sections, header, grid.span, area, keep, damage))
    picture = Picture(
        add_remainder(samples, sections, header, area),
        alpha=alpha,
        has_channel_axis=header.has_channel_axis,
        is_rgb=header.is_rgb,
        nodata=nodata,
        axes=axes and axes.with_size(*size_of(area)),
    )
    return with_gaps(picture, sections, header, area)


def _decode_indexed(sections: Sections, header: Header, area: Area, damage: Damage) -> Picture:
    if Tag.AXES in sections:
        raise damaged("a palette has no axes of its own")
    colours = read_palette(sections[Tag.PALETTE], header)
    height, width, channels = header.shape
    grid = read_grid(Reader(sections[Tag.GRID]), np.min_scalar_type(len(colours) - 1))
    if grid.origin + grid.span >= len(colours):
        raise damaged("an index is past the palette's end")
    pages = (channels + header.has_alpha) // colours.shape[1]
    indices = np.empty((*size_of(area), pages), grid.dtype)

    def keep(piece: Area, levels: NDArray[Any]) -> None:
        indices[inside(piece, area)] = grid.samples(levels[:, :, :pages])

    coded = replace(header, shape=(height, width, pages))
    request = DecodeRequest(sections, coded, grid.span, area, keep, damage)
    method_of(header.method).module.decode(request)
    palette = Palette(indices, colours)
    bands = palette.expand()
    alpha = bands[:, :, -1] if header.has_alpha else None
    return Picture(
        bands[:, :, :channels],
        alpha=alpha,
        has_channel_axis=header.has_channel_axis,
        is_rgb=header.is_rgb,
        palette=palette,
    )
