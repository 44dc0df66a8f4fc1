"""Marks a `.pca` file in an archive as one of the originals, so that restoring leaves it as it is.

The copy must stay identical, so the marker is a hidden file beside it. That holds the copy's hash,
and so means nothing once another file takes the name.
"""

import os
from contextlib import suppress
from pathlib import Path

from imgpca.api.sources import head_of, origin_of
from imgpca.errors import ImgpcaError
from imgpca.support.output import write_file

_SUFFIX = ".original"
_TEXT = b"imgpca copied the file of this name unchanged. Its hash: "


def marker_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{_SUFFIX}")


def mark(path: Path) -> None:
    write_file(marker_of(path), _text_for(path))


def is_marker(path: Path) -> bool:
    is_named_so = path.name.startswith(".") and path.name.endswith(_SUFFIX)
    return is_named_so and head_of(path).startswith(_TEXT)


def is_marked(path: Path) -> bool:
    with suppress(ImgpcaError):
        return os.path.isfile(marker_of(path)) and head_of(marker_of(path)) == _text_for(path)
    return False


def _text_for(path: Path) -> bytes:
    return _TEXT + origin_of(path).digest.hex().encode() + b"\n"
