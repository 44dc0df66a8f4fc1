"""The one walk through folders. It holds only the listings on the way to the present entry."""

import os
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple


class Sort(Enum):
    FILE = auto()
    """Or a link to one, if links are followed."""
    FOLDER = auto()
    LINK = auto()
    DEVICE = auto()
    """Or a pipe or a socket, which reading could wait on for ever."""


class Entry(NamedTuple):
    path: Path
    relative: Path
    """Its place under an output folder."""
    sort: Sort = Sort.FILE
    is_named: bool = False
    """Given by name, and not found in a folder. So is a folder that cannot be listed."""
    is_hidden: bool = False


def walk(
    inputs: Iterable[str | os.PathLike[str]],
    enters: Callable[[Entry], bool],
    *,
    follows_links: bool = True,
) -> Iterator[tuple[Entry, list[Entry]]]:
    """Each entry in the order of their names, with its siblings. A folder follows its contents.

    A folder that it never `enters` is left out.
    """
    paths = [Path(path) for path in inputs]
    for path in paths:
        if not os.path.isdir(path):
            yield (named := Entry(path, Path(path.name), is_named=True)), [named]
            continue
        # Beside other inputs a folder keeps its name, so that their trees stay apart.
        top = Entry(path, Path(path.resolve().name if len(paths) > 1 else ""), Sort.FOLDER)
        pending: list[tuple[Entry, list[Entry], bool]] = [(top, [], False)]
        while pending:
            entry, siblings, is_entered = pending.pop()
            if entry.sort is not Sort.FOLDER or is_entered:
                yield entry, siblings
                continue
            listing = [
                each
                for each in _listing(entry, follows_links)
                if each.sort is not Sort.FOLDER or enters(each)
            ]
            if entry is not top and not any(each.is_named for each in listing):
                pending.append((entry, siblings, True))
            pending += [(each, listing, False) for each in reversed(listing)]


def _listing(folder: Entry, follows_links: bool) -> Iterator[Entry]:
    try:
        names = sorted(os.listdir(folder.path))
    except OSError:  # Reading it as a file will report why.
        yield folder._replace(sort=Sort.FILE, is_named=True)
        return
    for name in names:
        is_hidden = folder.is_hidden or name.startswith(".")
        path = folder.path / name
        yield Entry(
            path, folder.relative / name, _sort_of(path, follows_links), is_hidden=is_hidden
        )


def _sort_of(path: Path, follows_links: bool) -> Sort:
    if os.path.isfile(path) and (follows_links or not os.path.islink(path)):
        return Sort.FILE
    if os.path.islink(path):
        return Sort.LINK
    if os.path.isdir(path):
        return Sort.FOLDER
    return Sort.DEVICE if os.path.exists(path) else Sort.FILE


def is_visible_file(entry: Entry) -> bool:
    """A broken link counts, since it may be a picture that has gone missing."""
    is_broken = entry.sort is Sort.LINK and not os.path.exists(entry.path)
    return (entry.sort is Sort.FILE or is_broken) and not entry.is_hidden
