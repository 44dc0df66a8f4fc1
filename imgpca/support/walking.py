"""The one walk through folders. It holds only the listings on the way to the present entry."""

import os
import stat
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple


class FileType(Enum):
    FILE = auto()
    """A link to a file counts too, if links are followed."""
    FOLDER = auto()
    LINK = auto()
    DEVICE = auto()
    """A pipe or a socket counts too, since reading could wait on it for ever."""


class Entry(NamedTuple):
    path: Path
    relative: Path
    """Its place under an output folder."""
    file_type: FileType = FileType.FILE
    is_named: bool = False
    """Given by name, and not found in a folder. So is a folder that cannot be listed."""
    is_hidden: bool = False


def walk(
    inputs: Iterable[str | os.PathLike[str]],
    enters: Callable[[Entry], bool],
    *,
    follows_links: bool = True,
) -> Iterator[tuple[Entry, list[Entry]]]:
    """Yield each entry with its siblings, in the order of their names.

    A folder follows its contents.

    A folder that it never `enters` is left out.
    """
    paths = [Path(path) for path in inputs]
    for path in paths:
        if not os.path.isdir(path):
            yield (named := Entry(path, Path(path.name), is_named=True)), [named]
            continue
        # Beside other inputs a folder keeps its name, so that their trees stay apart.
        top = Entry(path, Path(path.resolve().name if len(paths) > 1 else ""), FileType.FOLDER)
        pending: list[tuple[Entry, list[Entry], bool]] = [(top, [], False)]
        while pending:
            entry, siblings, is_entered = pending.pop()
            if entry.file_type is not FileType.FOLDER or is_entered:
                yield entry, siblings
                continue
            found = [
                each
                for each in _listing_or_itself(entry, follows_links)
                if each.file_type is not FileType.FOLDER or enters(each)
            ]
            if entry is not top and not any(each.is_named for each in found):
                pending.append((entry, siblings, True))
            pending += [(each, found, False) for each in reversed(found)]


def _listing_or_itself(folder: Entry, follows_links: bool) -> list[Entry]:
    try:
        return listing(folder, follows_links=follows_links)
    except OSError:  # Reading it as a file will report why.
        return [folder._replace(file_type=FileType.FILE, is_named=True)]


def top_of(folder: Path) -> Entry:
    return Entry(folder, Path(), FileType.FOLDER)


def listing(folder: Entry, *, follows_links: bool = False) -> list[Entry]:
    """List what is in a folder, in the order of the names."""
    entries = []
    for name in sorted(os.listdir(folder.path)):
        path = folder.path / name
        file_type = file_type_of(path, follows_links=follows_links) or FileType.FILE
        is_hidden = folder.is_hidden or name.startswith(".")
        entries.append(Entry(path, folder.relative / name, file_type, is_hidden=is_hidden))
    return entries


def file_type_of(path: Path, *, follows_links: bool = False) -> FileType | None:
    """Return the type of what is at a path, or None if nothing is there."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return None
    if stat.S_ISLNK(mode):
        return FileType.FILE if follows_links and os.path.isfile(path) else FileType.LINK
    return (
        FileType.FILE
        if stat.S_ISREG(mode)
        else FileType.FOLDER
        if stat.S_ISDIR(mode)
        else FileType.DEVICE
    )


def identity(path: Path) -> object:
    """Return a key that is equal for all names of one file, or None if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    # Some network drives give every file the inode 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def is_same_file(first: Path, second: Path | None) -> bool:
    return (
        second is not None and (found := identity(first)) is not None and found == identity(second)
    )


def lies_in(path: Path, folder: Path) -> bool:
    """Tell whether a path is the folder or is under it, however a disk lets them be spelt."""
    real = path.resolve()
    return any(is_same_file(folder, each) for each in (real, *real.parents))


def folded(name: str) -> str:
    """Return a form that is equal for names which some disks cannot tell apart."""
    return unicodedata.normalize("NFC", name).casefold()


def is_visible_file(entry: Entry) -> bool:
    """Tell whether an entry is a file that is not hidden.

    A broken link counts, since it may be a picture that has gone missing.
    """
    is_broken = entry.file_type is FileType.LINK and not os.path.exists(entry.path)
    return (entry.file_type is FileType.FILE or is_broken) and not entry.is_hidden
