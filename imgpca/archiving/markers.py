"""Marks a `.pca` file in an archive as one of the originals, so that restoring leaves it as it is.

The copy must stay identical, so the marker is a hidden file beside it. That holds the copy's hash,
and so means nothing once another file takes the name.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from imgpca.api.sources import head_of, is_pca, origin_of
from imgpca.errors import ImgpcaError
from imgpca.support.output import write_file
from imgpca.support.walking import Entry, Sort

_SUFFIX = ".original"
_LONGEST_NAME = 245
_TEXT = b"imgpca copied the file of this name unchanged. Its hash: "


def marker_of(path: Path) -> Path:
    name = os.fsencode(path.name)
    short = path.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    return path.with_name(f".{short}{_SUFFIX}")


def mark_if_needed(original: Entry, copy: Path) -> None:
    if original.sort is Sort.FILE:
        source = original.path
        would_be_restored = is_pca(source) and not original.is_hidden
        # A marker among the originals is copied by a task of its own.
        if (would_be_restored or is_marker(source)) and not (is_marked(source) or is_marked(copy)):
            write_file(marker_of(copy), _text_for(copy))


def is_marker(path: Path) -> bool:
    is_named_so = path.name.startswith(".") and path.name.endswith(_SUFFIX)
    return is_named_so and head_of(path).startswith(_TEXT)


def is_marked(path: Path) -> bool:
    with suppress(ImgpcaError):
        return os.path.isfile(marker_of(path)) and head_of(marker_of(path)) == _text_for(path)
    return False


def _text_for(path: Path) -> bytes:
    return _TEXT + origin_of(path).digest.hex().encode() + b"\n"
