"""Which pictures an album holds, and the bytes that a browser is given for each."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from imgpca.api.loading import load
from imgpca.api.sources import PathLike, find_pictures, head_of, is_image, is_pca, open_source
from imgpca.archiving import earlier_versions
from imgpca.archiving.verifying import Check, plan_checks
from imgpca.batch.pool import FileResult, FileWork
from imgpca.errors import UnreadableFileError, collect_warnings, option
from imgpca.image.formats import format_of
from imgpca.image.limits import Limits
from imgpca.image.read_options import ReadOptions
from imgpca.support import wording
from imgpca.support.walking import walk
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

    @property
    def is_absent(self) -> bool:
        """Whether the archive holds nothing for this original."""
        return isinstance(self.check, Check) and self.check.source is None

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
        """Describe the item for the page, which finds its content at `place`."""
        size, date = _size_and_date(self.path)
        entry = {"name": self.name, "place": place, "bytes": size, "date": date}
        if self.original:
            entry["originalBytes"] = _size_and_date(self.original)[0]
            entry["bytes"] = size if self.is_picture and self.path != self.original else 0
        return entry | {"isConverted": self.is_converted, "isOther": not self.is_picture}


def _size_and_date(path: Path) -> tuple[int, int]:
    """Return the size in bytes and the modification time in milliseconds."""
    with suppress(OSError):
        return path.stat().st_size, 1000 * int(path.stat().st_mtime)
    return 0, 0


class Album(NamedTuple):
    title: str
    items: list[Item]
    limits: Limits
    compared: tuple[Path, ...] = ()
    """The archive and its originals, if it shows the one against the other."""
    state: str = ""
    """The `state_of` those two, from before they were listed."""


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
    state = state_of(compared)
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
    return Album(title or usual, list(items.values()), limits, compared, state)


def state_of(tops: Sequence[Path]) -> str:
    """Hash the names, sizes and times of all in these folders, so that any change shows."""
    digest = hashlib.sha256()
    for entry, _ in walk(tops, lambda _: True, follows_links=False):
        digest.update(os.fsencode(entry.path))
        with suppress(OSError):
            found = entry.path.lstat()
            digest.update(b"%d %d %d" % (found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return digest.hexdigest()


def count_left_out(album: Album, inputs: Sequence[PathLike]) -> tuple[int, int]:
    """Count the pictures in subfolders that were not entered, and those that have no original."""
    entered = sum(1 for _ in _items(inputs, recursive=True)) if album.compared else len(album.items)
    everything = sum(1 for _ in find_pictures(inputs, recursive=True, avoid=_is_published))
    paired = sum(item.is_picture and item.path != item.original for item in album.items)
    return everything - entered, entered - paired


def _is_published(folder: Path) -> bool:
    return folder.name == PICTURES and is_site(folder.parent, "album")


def _items(inputs: Sequence[PathLike], recursive: bool) -> Iterator[Item]:
    def avoids(folder: Path) -> bool:
        return _is_published(folder) or earlier_versions.is_their_folder(folder)

    for entry in find_pictures(inputs, recursive=recursive, avoid=avoids):
        yield Item(entry.relative.as_posix(), entry.path)


def _paired(archive: Path, originals: Path, limits: Limits) -> list[Item]:
    """List the pictures that still have an original, and all else that `verify` checks."""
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
    return [*(item for item in pictures.values() if item.original), *others]
