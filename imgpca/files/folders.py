"""Finds the files that inputs stand for, and where each belongs in a mirrored tree."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from imgpca.codec.container.sections import MAGIC
from imgpca.files.sources import PathLike
from imgpca.image.loader import HEAD_SIZE, SUFFIXES, format_of


class Entry(NamedTuple):
    path: Path
    relative: Path
    """Its place under an output folder."""
    is_named: bool
    """Given by name, rather than found in a folder."""


def find_files(
    inputs: Iterable[PathLike], *, recursive: bool, avoid: Callable[[Path], bool]
) -> Iterator[Entry]:
    """Hidden files, and folders that `avoid` picks, are passed over unless they are named."""
    paths = [Path(path) for path in inputs]
    for path in paths:
        if not os.path.isdir(path):
            yield Entry(path, Path(path.name), True)
        else:
            # Beside other inputs a folder keeps its name, so that their trees stay apart.
            top = Path(path.resolve().name if len(paths) > 1 else "")
            yield from _walk(path, top, recursive, avoid)


def _walk(
    folder: Path, place: Path, recursive: bool, avoid: Callable[[Path], bool]
) -> Iterator[Entry]:
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        yield Entry(folder, place, True)  # Reading it as a file will report why.
        return
    for name in names:
        path = folder / name
        if not os.path.isdir(path):
            if os.path.isfile(path) or not os.path.exists(path):  # No pipes or devices.
                yield Entry(path, place / name, False)
        elif recursive and not path.is_symlink() and not avoid(path):
            yield from _walk(path, place / name, recursive, avoid)


def is_image(path: Path) -> bool:
    """By content, or by name: a broken photo is a failure to report, not a file to pass over."""
    return bool(SUFFIXES.fullmatch(path.suffix) or format_of(_head(path)))


def is_pca(path: Path) -> bool:
    return path.suffix.lower() == ".pca" or _head(path).startswith(MAGIC)


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_SIZE)
    except OSError:
        return b""
