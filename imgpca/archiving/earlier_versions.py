"""Moves whatever is in the way into `earlier versions`. That is how an archive only grows."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from imgpca.api.compressing import SUFFIX
from imgpca.batch import markers
from imgpca.errors import OutputError
from imgpca.support.output import make_folder, sync_folder, write_file
from imgpca.support.walking import Entry, FileType, file_type_of, folded

FOLDER = "earlier versions"
_RUN = re.compile(r"\d{4}(-\d\d){2}_\d\d(-\d\d){2}(_[0-9a-f]+)?(\+\d+)?")
IS_RESERVED = f"an archive sets old files aside in `{FOLDER}`, which you may empty; rename it"


def is_their_folder(folder: Path) -> bool:
    """Tell whether a folder holds earlier versions, which are shown only if it is named."""
    return folder.name == FOLDER


def is_users_own(entry: Entry) -> bool:
    """Tell whether an original would lie among the earlier versions, and be emptied with them.

    The dated folders that restoring gave back are earlier versions already.
    """
    top, *inner = entry.relative.parts
    if folded(top) != FOLDER:
        return False
    is_folder = entry.file_type is FileType.FOLDER
    if not inner:
        return top != FOLDER or not is_folder
    return len(inner) == 1 and not (is_folder and _RUN.fullmatch(inner[0]))


@dataclass(frozen=True)
class EarlierVersions:
    """The folder where one run puts what it finds in its way."""

    archive: Path
    name: str

    @classmethod
    def of_new_run(cls, archive: Path) -> "EarlierVersions":
        # Renaming replaces its target. No other run has this name, so there is none to replace.
        return cls(archive, f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.urandom(4).hex()}")

    def set_aside(self, path: Path, *, with_marker: bool = False) -> Path:
        """Move a file there and return its place. `with_marker` keeps it from being decoded."""
        top = self.archive / FOLDER
        if file_type_of(top) not in (None, FileType.FOLDER):
            raise OutputError(f"is in the way, and {top} is no folder to move it into", path)
        relative = path.relative_to(self.archive)
        runs = (top / (f"{self.name}+{number}" if number > 1 else self.name) for number in count(1))
        run = next(each for each in runs if _has_room(each / relative, with_marker))
        make_folder(run, is_private=True)  # The folders that its files come from may be.
        make_folder((place := run / relative).parent)
        if with_marker:
            write_file(markers.marker_of(place), markers.text_for(path), replaces=False)
        for folder in place.parents[1 : len(relative.parts) + 2]:
            sync_folder(folder)
        try:
            path.rename(place)
        except OSError as error:
            raise OutputError(
                f"is in the way, and cannot be moved: {error.strerror}", path
            ) from error
        with suppress(OutputError):  # It has moved, so the new entry must still take its place.
            sync_folder(place.parent)
        return place


def _has_room(place: Path, with_marker: bool) -> bool:
    """Tell whether a file can go to this place without meeting another.

    `a.jpg` and `a.jpg.pca` would be restored to one name, so they go to separate folders.
    """
    rivals = [str(place), f"{place}{SUFFIX}", str(place).removesuffix(SUFFIX)]
    if with_marker:
        rivals.append(str(markers.marker_of(place)))
    return not any(map(os.path.lexists, rivals))
