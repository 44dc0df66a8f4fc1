"""Reads only what is asked for of a `.pca` file: a region, a smaller size, or what damage left."""

from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, whole_area
from imgpca.codec.decoder import decode_area
from imgpca.codec.file.framing import read_preview, unpack
from imgpca.codec.salvage import salvage
from imgpca.errors import ImgpcaError, UnreadableFileError, UnsupportedFileError
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.image.resizing import cropped, fitted_size, resized, shrunk
from imgpca.support.checks import check_count

Box: TypeAlias = tuple[int, int, int, int]


class _RegionError(ImgpcaError, ValueError):
    """A region that is wrong for this file only, so in a batch the others go on."""


@dataclass(frozen=True)
class Excerpt:
    region: Box | None = None
    size: int | None = None
    salvage: bool = False
    grain: bool = True

    def __post_init__(self) -> None:
        if self.size is not None:
            check_count(self.size, "size")
        if self.region is not None:
            if np.shape(self.region) != (4,):
                raise ValueError(f"region must be (left, top, right, bottom), got {self.region!r}")
            left, top, right, bottom = (check_count(each, "region", 0) for each in self.region)
            if left >= right or top >= bottom:
                raise ValueError(f"region {self.region} is empty; it is (left, top, right, bottom)")
            object.__setattr__(self, "region", (left, top, right, bottom))

    def area_in(self, height: int, width: int) -> Area:
        if self.region is None:
            return whole_area(height, width)
        left, top, right, bottom = self.region
        if right > width or bottom > height:
            raise _RegionError(f"region {self.region} does not lie in the {width}×{height} image")
        return slice(top, bottom), slice(left, right)

    def of(self, picture: Picture) -> Picture:
        """Cut it from a picture that is already decoded."""
        if self.region is not None:
            picture = cropped(picture, self.area_in(*picture.samples.shape[:2]))
        return shrunk(picture, self.size)


class Decoded(NamedTuple):
    picture: Picture
    """Its metadata still describes the whole image."""
    area: Area
    whole: tuple[int, int]
    is_salvaged: bool


def decode_excerpt(data: bytes, limits: Limits, excerpt: Excerpt) -> Decoded:
    def area_in(header: Header) -> Area:
        return excerpt.area_in(*header.shape[:2])

    is_salvaged = False
    try:
        sections = unpack(data)
        header = read_header(sections[Tag.HEADER])
        picture = _from_preview(sections, header, limits, excerpt)
        picture = picture or decode_area(
            sections, limits, area_in(header), with_grain=excerpt.grain
        )
    except UnreadableFileError as error:
        if not excerpt.salvage or isinstance(error, UnsupportedFileError):
            raise
        picture, header = salvage(data, limits, area_in, with_grain=excerpt.grain)
        is_salvaged = True
    height, width, _ = header.shape
    return Decoded(shrunk(picture, excerpt.size), area_in(header), (height, width), is_salvaged)


def _from_preview(
    sections: Sections, header: Header, limits: Limits, excerpt: Excerpt
) -> Picture | None:
    if excerpt.size is None or excerpt.region is not None or Tag.PREVIEW not in sections:
        return None
    inner, small = read_preview(sections)
    if max(small.shape[:2]) < excerpt.size:
        return None
    limits.check(*header.shape)
    size = fitted_size(*header.shape[:2], excerpt.size)
    axes = read_axes(sections, header)
    return replace(
        resized(decode_area(inner, limits), *size),
        has_channel_axis=header.has_channel_axis,
        is_rgb=header.is_rgb,
        metadata=read_metadata(sections, header),
        axes=axes and axes.with_size(*size),
    )
