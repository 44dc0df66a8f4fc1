"""Puts a method's sections into a whole file."""

import struct
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from imgpca.codec.container.alpha import attach_alpha
from imgpca.codec.container.axes import attach_axes
from imgpca.codec.container.header import Header
from imgpca.codec.container.metadata import attach_metadata
from imgpca.codec.container.palette import palette_bytes
from imgpca.codec.container.sections import Tag, pack
from imgpca.codec.container.tile_checks import with_checks
from imgpca.image.picture import Picture

AlphaCoder = Callable[[Picture], dict[int, bytes]]


class CodedSections(NamedTuple):
    sections: dict[int, bytes]
    components: int = 0
    variance_kept: float = 1.0
    notes: tuple[str, ...] = ()
    """Warnings, to be given if this is the file that is written."""
    levels: Any = None
    """What it decodes to. Only a target with a bound needs this."""


class Envelope:
    """The sections that are the same for every attempt at one picture."""

    def __init__(
        self,
        picture: Picture,
        sections: dict[int, bytes],
        max_error: float | None = None,
        alpha: AlphaCoder = attach_alpha,
    ) -> None:
        self._picture = picture
        self._alpha = alpha
        self._shared = sections | attach_metadata(picture.metadata) | attach_axes(picture)
        if picture.palette:
            self._shared[Tag.PALETTE] = palette_bytes(picture.palette.colours)
        if max_error is not None:
            self._shared[Tag.BOUND] = struct.pack("<d", max_error)

    def seal(self, method: int, coded: CodedSections) -> bytes:
        picture = self._picture
        height, width, channels = picture.samples.shape
        flags = (picture.has_channel_axis, picture.alpha is not None, picture.is_rgb)
        dtype = picture.samples.dtype
        shape = (height, width, channels)
        header = Header(method, dtype, shape, *flags, coded.components, coded.variance_kept)
        alpha = {} if picture.palette or Tag.ALPHA in coded.sections else self._alpha_sections
        sections = {Tag.HEADER: header.to_bytes(), **self._shared, **alpha, **coded.sections}
        return pack(with_checks(sections))

    @cached_property
    def _alpha_sections(self) -> dict[int, bytes]:
        return self._alpha(self._picture)
