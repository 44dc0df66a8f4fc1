"""Which pictures an album holds, and the bytes that a browser is given for each."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from imgpca.api.sources import PathLike, find_pictures, head_of, load, open_source
from imgpca.errors import UnreadableFileError, collect_warnings, option
from imgpca.image.display import cover_of, view_of
from imgpca.image.formats import format_of
from imgpca.image.limits import Limits
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture
from imgpca.image.writing import encode_image
from imgpca.support import wording
from imgpca.web.staging import is_site

PICTURES = "pictures"
_IN_BROWSERS = ("JPEG", "PNG", "WebP", "AVIF", "GIF", "BMP")
_JPEG_QUALITY = 90


class Item(NamedTuple):
    name: str
    """Its path in the album. No other has it."""
    path: Path

    @property
    def is_converted(self) -> bool:
        form = format_of(head_of(self.path))
        return form is not None and form.name not in _IN_BROWSERS

    def content(self, limits: Limits) -> bytes:
        if self.is_converted:
            with collect_warnings():  # The copy is only to look at.
                return _converted(load(self.path, limits))
        with open_source(self.path) as file:
            return file.read()

    def to_json(self, place: str) -> dict[str, Any]:
        """`place` is where the page finds its content."""
        size = 0
        with suppress(OSError):
            size = self.path.stat().st_size
        return {"name": self.name, "place": place, "bytes": size, "isConverted": self.is_converted}


class Album(NamedTuple):
    title: str
    items: list[Item]
    limits: Limits


def find_album(inputs: Sequence[PathLike], limits: Limits, *, recursive: bool) -> Album:
    def is_own(folder: Path) -> bool:
        return folder.name == PICTURES and is_site(folder.parent, "album")

    for path in inputs:
        if not os.path.exists(path):
            raise UnreadableFileError("No such file or directory", path)
    items: dict[str, Item] = {}
    for entry in find_pictures(inputs, recursive=recursive, avoid=is_own):
        name = wording.printable(entry.relative.as_posix())
        stem, suffix = os.path.splitext(name)
        numbers = count(2)
        while name.casefold() in items:  # Some disks do not tell cases apart.
            name = f"{stem} ({next(numbers)}){suffix}"
        items[name.casefold()] = Item(name, entry.path)
    if inputs and not items:
        raise UnreadableFileError(
            f"no pictures were found; {option('recursive', True)} looks in subfolders"
        )
    title = "Album" if inputs else "imgpca viewer"
    if len(inputs) == 1 and os.path.isdir(inputs[0]):
        title = Path(inputs[0]).resolve().name or title
    return Album(title, list(items.values()), limits)


def _converted(picture: Picture) -> bytes:
    view = view_of(picture)
    metadata = Metadata(exif=picture.metadata.exif)
    if picture.is_plain:
        colour = picture.metadata.png_colour
        metadata = replace(metadata, profile=picture.metadata.profile, png_colour=colour)
    if view.note:
        note = chunks.Chunk(b"tEXt", f"Shown as\0{view.note}\n".encode())
        metadata = replace(metadata, png_chunks=chunks.join([note]))
    samples = view.show(picture.samples)
    shown = Picture(
        samples, alpha=cover_of(picture), is_rgb=samples.shape[2] == 3, metadata=metadata
    )
    is_photo = picture.lossy_source and shown.alpha is None and not view.note
    if is_photo and not metadata.png_colour:
        return encode_image(shown, ".jpg", quality=_JPEG_QUALITY)
    return encode_image(shown, ".png")
