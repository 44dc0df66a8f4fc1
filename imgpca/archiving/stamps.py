"""What `archive` notes in each `.pca` file, so that a later run can tell if it is out of date."""

import struct
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from imgpca.api.sources import head_of, open_source
from imgpca.codec.container.sections import Sections, Tag
from imgpca.image.formats import BY_NAME, format_of
from imgpca.image.formats.jpeg import segments

_PHOTO = struct.Struct("<f?")  # The quality, or 0 for exact; and whether it has grain.
_ALL_PHOTOS = b"P"
_CHECKED = b"A"


class Stamp(NamedTuple):
    quality: float | None
    """0 for a photo that is kept exactly, and None for an image that is no photo."""
    grain: bool = False
    all_photos: bool = False
    """Whether the user asked for lossless photos to become lossy."""
    is_checked: bool = True
    """Whether its round trip was checked. The first archives' were not."""

    @classmethod
    def of(cls, sections: Sections) -> "Stamp | None":
        """Read a file's stamp. One that `archive` did not make has none."""
        body = sections.get(Tag.OPTIONS)
        if body in (b"", _CHECKED):
            return cls(None, is_checked=bool(body))
        # The stamp of `compress` is as long, but does not end in a bool.
        if body is None or len(body) < _PHOTO.size or body[_PHOTO.size - 1] > 1:
            return None
        flags = body[_PHOTO.size :]
        quality, grain = _PHOTO.unpack_from(body)
        return cls(quality, grain, _ALL_PHOTOS in flags, _CHECKED in flags)

    def to_bytes(self) -> bytes:
        photo = b"" if self.quality is None else _PHOTO.pack(self.quality, self.grain)
        return photo + _ALL_PHOTOS * self.all_photos + _CHECKED

    def has_quality(self, quality: float, grain: bool) -> bool:
        return self.to_bytes().startswith(_PHOTO.pack(quality, grain))

    def is_lossy_unasked(self, original: Path) -> bool:
        """Tell whether the file is lossy, though its original is no JPEG and nobody asked."""
        return bool(self.quality) and not self.all_photos and not is_lossy_jpeg(original)


def is_lossy_jpeg(path: Path) -> bool:
    if format_of(head_of(path)) is not BY_NAME["JPEG"]:
        return False
    with open_source(path) as file:
        found = (each.marker for each in segments.split(file.read()))
    return not set(takewhile(segments.SCAN.__ne__, found)) & segments.LOSSLESS_FRAMES
