"""Writes files whole or not at all."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from imgpca.errors import OutputError, OutputExistsError

_unfinished: set[Path] = set()


def check_output(path: Path, inputs: Iterable[Path | None] = (), *, force: bool) -> None:
    """Refuse, before any work is done, an output that must not or cannot be written."""
    if not os.path.exists(path):
        if not os.path.isdir(path.parent):
            raise OutputError(f"{path}: cannot be written: {path.parent} is not a folder")
    elif any(source and os.path.exists(source) and path.samefile(source) for source in inputs):
        raise OutputError(f"{path}: is the input, which is never overwritten")
    elif not path.is_file():
        raise OutputError(f"{path}: cannot be written: it is not an ordinary file")
    elif not force:
        raise OutputExistsError(f"{path}: already exists; --force (force=True) replaces it")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{folder}: cannot be made a folder: {error.strerror}") from error


def write_file(path: Path, data: bytes) -> None:
    """Write under a temporary name, then rename, so that a failure harms nothing."""
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".imgpca-{secrets.token_hex(6)}.tmp")
    _unfinished.add(temporary)
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(final)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        _discard(temporary)


def discard_unfinished() -> None:
    """For a process that is about to exit while other threads may be writing."""
    for temporary in _unfinished.copy():
        _discard(temporary)


def _discard(temporary: Path) -> None:
    with suppress(OSError):
        temporary.unlink()
    _unfinished.discard(temporary)
