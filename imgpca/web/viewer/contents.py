"""Which pictures an album holds, and the bytes that a browser is given for each."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from imgpca.api.loading import load
from imgpca.api.sources import PathLike, find_pictures, head_of, is_image, is_pca, open_source
from imgpca.archiving.verifying import Check, plan_checks
from imgpca.batch.pool import FileResult, FileWork
from imgpca.errors import UnreadableFileError, collect_warnings, option
from imgpca.image.formats import format_of
from imgpca.image.limits import Limits
from imgpca.image.read_options import ReadOptions
from imgpca.support import wording
from imgpca.web.staging import is_site
from imgpca.web.viewer.copies import IN_BROWSERS, shown_copy

PICTURES = "pictures"


class Item(NamedTuple):
    name: str
    """Its path in the album. No other has it."""
    path: Path
    """If the archive lacks it, the original's."""
    original: Path | None = None
    """The file that it was made from, if the two are to be compared."""
    check: Callable[[], FileResult | None] | None = None
    """What `verify` does for that original."""
    is_picture: bool = True
    """Any other entry of the originals is shown only if it fails."""

    @property
    def is_converted(self) -> bool:
        if not self.is_picture:
            return False
        form = format_of(head_of(self.path))
        return not is_pca(self.path) if form is None else form.name not in IN_BROWSERS

    def content(self, limits: Limits) -> bytes:
        if self.is_converted and self.path != self.original:
            with collect_warnings():  # The copy is only to look at.
                picture = load(self.path, ReadOptions(limits))
                return shown_copy(picture, may_be_lossy=bool(picture.lossy_source))
        return self.file()

    def file(self) -> bytes:
        if not self.is_picture:
            raise UnreadableFileError("it is not a picture", self.original)
        if self.path == self.original:
            raise UnreadableFileError("it is not in the archive", self.original)
        with open_source(self.path) as file:
            return file.read()

    def to_json(self, place: str) -> dict[str, Any]:
        """`place` is where the page finds its content."""
        size, date = _size_and_date(self.path)
        entry = {"name": self.name, "place": place, "bytes": size, "date": date}
        if self.original:
            entry["originalBytes"] = _size_and_date(self.original)[0]
            entry["bytes"] = size if self.is_picture and self.path != self.original else 0
        return entry | {"isConverted": self.is_converted, "isOther": not self.is_picture}


def _size_and_date(path: Path) -> tuple[int, int]:
    """They are in bytes, and in milliseconds."""
    with suppress(OSError):
        return path.stat().st_size, 1000 * int(path.stat().st_mtime)
    return 0, 0


class Album(NamedTuple):
    title: str
    items: list[Item]
    limits: Limits
    compared: tuple[Path, ...] = ()
    """The archive and its originals, if it shows the one against the other."""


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
    compared = (
        tuple(Path(os.path.abspath(each)) for each in (*inputs, originals)) if originals else ()
    )
    found = _paired(compared[0], compared[1], limits) if originals else _items(inputs, recursive)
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
    return Album(title or usual, list(items.values()), limits, compared)


def _items(inputs: Sequence[PathLike], recursive: bool) -> Iterator[Item]:
    def is_own(folder: Path) -> bool:
        return folder.name == PICTURES and is_site(folder.parent, "album")

    for entry in find_pictures(inputs, recursive=recursive, avoid=is_own):
        yield Item(entry.relative.as_posix(), entry.path)


def _paired(archive: Path, originals: Path, limits: Limits) -> list[Item]:
    """The archive's pictures, and an item for every other thing that `verify` checks."""
    if originals.is_dir() and not archive.is_dir():
        raise UnreadableFileError(f"one file cannot be the archive of {originals}", archive)
    pictures = {item.path: item for item in _items([archive], True)}
    others = []
    top = originals if originals.is_dir() else originals.parent
    for step in plan_checks(archive, originals, False, limits):
        path, check = step if isinstance(step, FileWork) else (originals, step)
        source = check.source if isinstance(check, Check) else None
        if source and (item := pictures.get(source.entry.path)):
            pictures[item.path] = item._replace(original=path, check=check)
        else:
            name = path.relative_to(top).as_posix() if top in path.parents else path.name
            is_missing = (
                isinstance(check, Check) and not source and path.is_file() and is_image(path)
            )
            others.append(Item(name, path, path, check, is_picture=is_missing))
    return [*pictures.values(), *others]
