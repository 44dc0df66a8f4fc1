"""Puts a method's sections into a whole file."""

import struct
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from imgpca.codec.container.alpha import attach_alpha
from imgpca.codec.container.axes import attach_axes
from imgpca.codec.container.header import Header
from imgpca.codec.container.metadata import attach_metadata
from imgpca.codec.container.palette import palette_bytes
from imgpca.codec.container.sections import Tag
from imgpca.image.picture import Picture


class Assembler(NamedTuple):
    """The steps that need the table of methods, which the encoder lends to the code below it."""

    pack: Callable[[dict[int, bytes]], bytes]
    encode_alpha: Callable[[Picture], dict[int, bytes]] = attach_alpha


class CodedSections(NamedTuple):
    sections: dict[int, bytes]
    components: int = 0
    variance_kept: float = 1.0
    notes: tuple[str, ...] = ()
    """Warnings, if this is the file that is chosen."""


class Envelope:
    """The sections that are the same for every attempt at one picture."""

    def __init__(
        self,
        picture: Picture,
        sections: dict[int, bytes],
        assembler: Assembler,
        max_error: float | None = None,
    ) -> None:
        self._picture = picture
        self._assembler = assembler
        self.shared = sections | attach_metadata(picture.metadata) | attach_axes(picture)
        if picture.palette:
            self.shared[Tag.PALETTE] = palette_bytes(picture.palette.colours)
        if max_error is not None:
            self.shared[Tag.BOUND] = struct.pack("<d", max_error)

    def seal(self, method: int, coded: CodedSections) -> bytes:
        picture = self._picture
        height, width, channels = picture.samples.shape
        flags = (picture.has_channel_axis, picture.alpha is not None, picture.is_rgb)
        dtype = picture.samples.dtype
        shape = (height, width, channels)
        header = Header(method, dtype, shape, *flags, coded.components, coded.variance_kept)
        alpha = {} if picture.palette or Tag.ALPHA in coded.sections else self._alpha_sections
        sections = {Tag.HEADER: header.to_bytes(), **self.shared, **alpha, **coded.sections}
        return self._assembler.pack(sections)

    @cached_property
    def _alpha_sections(self) -> dict[int, bytes]:
        return self._assembler.encode_alpha(self._picture)
