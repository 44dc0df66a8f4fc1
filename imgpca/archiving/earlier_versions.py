"""Moves whatever is in the way into `earlier versions`. That is how an archive only grows."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from imgpca.api.compressing import SUFFIX
from imgpca.batch import markers
from imgpca.errors import OutputError
from imgpca.support.output import make_folder, sync_folder, write_file
from imgpca.support.walking import FileType, file_type_of

FOLDER = "earlier versions"


@dataclass(frozen=True)
class EarlierVersions:
    """This is where one run puts what it finds in its way."""

    archive: Path
    name: str
    """Its date and time. No other run's folder begins with that."""

    @classmethod
    def of_new_run(cls, archive: Path) -> "EarlierVersions":
        names = _numbered(time.strftime("%Y-%m-%d_%H-%M-%S"), "_")
        return cls(archive, next(n for n in names if not os.path.lexists(archive / FOLDER / n)))

    def set_aside(self, path: Path, *, with_marker: bool = False) -> Path:
        """Returns its new place. `with_marker` is for a file that must not be decoded there."""
        top = self.archive / FOLDER
        if file_type_of(top) not in (None, FileType.FOLDER):
            raise OutputError(f"is in the way, and {top} is no folder to move it into", path)
        relative = path.relative_to(self.archive)
        runs = (top / name for name in _numbered(self.name, "+"))
        run = next(each for each in runs if _has_room(each / relative, with_marker))
        make_folder(run, 0o700)  # The folders that its files come from may be private.
        make_folder((place := run / relative).parent)
        if with_marker:
            write_file(markers.marker_of(place), markers.text_for(path), replaces=False)
        try:
            path.rename(place)
        except OSError as error:
            raise OutputError(
                f"is in the way, and cannot be moved: {error.strerror}", path
            ) from error
        for folder in place.parents[: len(relative.parts) + 1]:
            sync_folder(folder)
        return place


def _numbered(name: str, joint: str) -> Iterator[str]:
    yield name
    yield from (f"{name}{joint}{number}" for number in count(2))


def _has_room(place: Path, with_marker: bool) -> bool:
    """`a.jpg` and `a.jpg.pca` would be restored to one name, so they go to separate folders."""
    rivals = [str(place), f"{place}{SUFFIX}", str(place).removesuffix(SUFFIX)]
    if with_marker:
        rivals.append(str(markers.marker_of(place)))
    return not any(map(os.path.lexists, rivals))
