"""Marks a file in an archive as one of the originals, so that restoring leaves it as it is.

A `.pca` file needs that, or it would be decoded. The copy must stay identical, so the marker is a
hidden file beside it. That holds the copy's hash, and so means nothing once another file takes the
name.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from imgpca.api.sources import head_of, origin_of
from imgpca.errors import ImgpcaError

_SUFFIX = ".original"
_LONGEST_NAME = 245
_TEXT = b"imgpca copied the file of this name unchanged. Its hash: "


def marker_of(path: Path) -> Path:
    name = os.fsencode(path.name)
    short = path.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    return path.with_name(f".{short}{_SUFFIX}")


def is_marker(path: Path) -> bool:
    is_named_so = path.name.startswith(".") and path.name.endswith(_SUFFIX)
    return is_named_so and head_of(path).startswith(_TEXT)


def is_marked(path: Path) -> bool:
    with suppress(ImgpcaError):
        is_there = os.path.isfile(marker := marker_of(path)) and os.path.isfile(path)
        return is_there and head_of(marker) == text_for(path)
    return False


def text_for(path: Path) -> bytes:
    return _TEXT + origin_of(path).digest.hex().encode() + b"\n"


def file_marked_by(marker: Path) -> Path | None:
    if not is_marker(marker):
        return None
    beside = (each for each in marker.parent.iterdir() if marker_of(each) == marker)
    return next(filter(is_marked, beside), None)
