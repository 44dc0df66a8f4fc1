"""Which pictures an album holds, and the bytes that a browser is given for each."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from imgpca.api.loading import load
from imgpca.api.sources import PathLike, find_pictures, head_of, is_copy, is_pca, open_source
from imgpca.errors import UnreadableFileError, collect_warnings, option
from imgpca.image.display import cover_of, view_of
from imgpca.image.formats import format_of
from imgpca.image.intake import Intake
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
    original: Path | None = None
    """The file that it was made from, if the two are to be compared."""

    @property
    def is_converted(self) -> bool:
        form = format_of(head_of(self.path))
        return not is_pca(self.path) if form is None else form.name not in _IN_BROWSERS

    def content(self, limits: Limits) -> bytes:
        if self.original and not os.path.lexists(self.path):
            raise UnreadableFileError("it is not in the archive", self.original)
        if self.is_converted:
            with collect_warnings():  # The copy is only to look at.
                picture = load(self.path, Intake(limits))
                return shown_copy(picture, may_be_lossy=bool(picture.lossy_source))
        return self.file()

    def file(self) -> bytes:
        with open_source(self.path) as file:
            return file.read()

    def to_json(self, place: str) -> dict[str, Any]:
        """`place` is where the page finds its content."""
        entry = {"name": self.name, "place": place, "bytes": _size_of(self.path)}
        if self.original:
            entry["originalBytes"] = _size_of(self.original)
        return entry | {"isConverted": self.is_converted}


def _size_of(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


class Album(NamedTuple):
    title: str
    items: list[Item]
    limits: Limits
    compares: bool = False


def find_album(
    inputs: Sequence[PathLike],
    limits: Limits,
    *,
    recursive: bool,
    originals: PathLike | None = None,
    title: str | None = None,
) -> Album:
    for path in (*inputs, *filter(None, [originals])):
        if not os.path.exists(path):
            raise UnreadableFileError("No such file or directory", path)
    found = _paired(Path(*inputs), Path(originals)) if originals else _items(inputs, recursive)
    items: dict[str, Item] = {}
    for item in found:
        name = wording.printable(item.name)
        stem, suffix = os.path.splitext(name)
        numbers = count(2)
        while name.casefold() in items:  # Some disks do not tell cases apart.
            name = f"{stem} ({next(numbers)}){suffix}"
        items[name.casefold()] = item._replace(name=name)
    if inputs and not items:
        raise UnreadableFileError(
            f"no pictures were found; {option('recursive', True)} looks in subfolders"
        )
    usual = "Album" if inputs else "imgpca viewer"
    if len(inputs) == 1 and os.path.isdir(inputs[0]):
        usual = Path(inputs[0]).resolve().name or usual
    return Album(title or usual, list(items.values()), limits, bool(originals))


def _items(inputs: Sequence[PathLike], recursive: bool) -> Iterator[Item]:
    def is_own(folder: Path) -> bool:
        return folder.name == PICTURES and is_site(folder.parent, "album")

    for entry in find_pictures(inputs, recursive=recursive, avoid=is_own):
        yield Item(entry.relative.as_posix(), entry.path)


def _paired(archive: Path, originals: Path) -> list[Item]:
    """As `verify` pairs them. An original that the archive lacks is listed too."""
    if originals.is_dir() and not archive.is_dir():
        raise UnreadableFileError(f"one file cannot be the archive of {originals}", archive)
    items = {item.path: item for item in _items([archive], True)}
    for name, original, _ in _items([originals], True):
        copy, compressed = (
            (archive / name, archive / f"{name}.pca") if archive.is_dir() else (archive, archive)
        )
        is_copied = copy in items and (compressed not in items or is_copy(copy, original))
        path = copy if is_copied else compressed
        items[path] = items.get(path, Item(name, path))._replace(original=original)
    return list(items.values())


def shown_copy(picture: Picture, *, may_be_lossy: bool) -> bytes:
    """In 8 bits and in a format that browsers read, with a note of what is shown."""
    view = view_of(picture)
    metadata = Metadata(exif=picture.metadata.exif)
    if picture.is_plain:
        colour = picture.metadata.png_colour
        metadata = replace(metadata, profile=picture.metadata.profile, png_colour=colour)
    if view.note:
        look = {"bands": view.channels, "black": view.black, "white": view.white}
        text = json.dumps({"note": view.note, "look": look | {"isStretched": not picture.is_plain}})
        note = chunks.Chunk(b"tEXt", f"Shown as\0{text}\n".encode())
        metadata = replace(metadata, png_chunks=chunks.join([note]))
    samples = view.show(picture.samples)
    shown = Picture(
        samples, alpha=cover_of(picture), is_rgb=samples.shape[2] == 3, metadata=metadata
    )
    if may_be_lossy and shown.alpha is None and not (view.note or metadata.png_colour):
        return encode_image(shown, ".jpg", quality=_JPEG_QUALITY)
    return encode_image(shown, ".png")
