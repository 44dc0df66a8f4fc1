"""Finds the files that inputs stand for, and where each belongs in a mirrored tree."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from imgpca.api.sources import PathLike, head_of
from imgpca.codec.container.sections import MAGIC
from imgpca.image.formats import BY_SUFFIX, format_of


class Entry(NamedTuple):
    path: Path
    relative: Path
    """Its place under an output folder."""
    is_named: bool
    """Given by name, rather than found in a folder."""
    is_hidden: bool = False


def find_files(
    inputs: Iterable[PathLike],
    *,
    recursive: bool,
    avoid: Callable[[Path], bool] = lambda _: False,
    everything: bool = False,
) -> Iterator[Entry]:
    """Folders that `avoid` picks are passed over unless they are named.

    So are hidden files and links to folders, unless `everything` is wanted. Then folders are
    entries too, each after its contents.
    """

    def walk(folder: Path, place: Path, is_hidden: bool) -> Iterator[Entry]:
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            yield Entry(folder, place, True)  # Reading it as a file will report why.
            return
        for name in (name for name in names if everything or not name.startswith(".")):
            entry = Entry(folder / name, place / name, False, is_hidden or name.startswith("."))
            if not os.path.isdir(entry.path):
                if os.path.isfile(entry.path) or not os.path.exists(entry.path):  # No devices.
                    yield entry
            elif recursive and not avoid(entry.path):
                if not entry.path.is_symlink():
                    yield from walk(entry.path, entry.relative, entry.is_hidden)
                if everything:
                    yield entry

    paths = [Path(path) for path in inputs]
    for path in paths:
        if not os.path.isdir(path):
            yield Entry(path, Path(path.name), True)
        else:
            # Beside other inputs a folder keeps its name, so that their trees stay apart.
            yield from walk(path, Path(path.resolve().name if len(paths) > 1 else ""), False)


def is_image(path: Path) -> bool:
    """By content, or by name: a broken photo is a failure to report, not a file to pass over."""
    return path.suffix.lower() in BY_SUFFIX or format_of(head_of(path)) is not None


def is_pca(path: Path) -> bool:
    return path.suffix.lower() == ".pca" or head_of(path).startswith(MAGIC)


def pair_files(
    first: Path, second: Path, *, recursive: bool
) -> Iterator[tuple[Path | None, Path | None]]:
    """The images of two mirrored trees, side by side. One without a partner has None there."""
    left, right = (
        {
            entry.relative: entry.path
            for entry in find_files([top], recursive=recursive)
            if is_image(entry.path) or is_pca(entry.path)
        }
        for top in (first, second)
    )
    pairs: dict[Path, Path] = {}
    # Equal names come first, so that `a.jpg.png` is taken for a restored `a.jpg` only if it is
    # free.
    for one, other in ((0, 0), (0, 1), (1, 0), (1, 1)):
        taken = set(pairs.values())
        free = {_source_name(name, other): name for name in right if name not in taken}
        for name in left:
            if name not in pairs and (partner := free.pop(_source_name(name, one), None)):
                pairs[name] = partner
    yield from (
        (path, right[pairs[name]] if name in pairs else None) for name, path in left.items()
    )
    taken = set(pairs.values())
    yield from ((None, path) for name, path in right.items() if name not in taken)


def _source_name(name: Path, is_converted: int) -> Path:
    """Without the suffix that a conversion added."""
    return name.with_suffix("") if is_converted else name
