"""Writes files whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from imgpca.errors import OutputError, OutputExistsError

_CLOCK_TICKS = (1, 100, 1000, 10**7, 10**9, 2 * 10**9)  # In nanoseconds.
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
        raise already_exists(path)


def already_exists(path: Path) -> OutputExistsError:
    return OutputExistsError(f"{path}: already exists; --force (force=True) replaces it")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{folder}: cannot be made a folder: {error.strerror}") from error


def write_file(path: Path, data: bytes, *, like: Path | None = None) -> None:
    """Write under a temporary name, then rename, so that a failure harms nothing.

    The file takes the modification time of the one that it is `like`, and is no more open.
    """
    with replacing(path, like) as file:
        file.write(data)


def copy_file(source: Path, path: Path) -> None:
    with replacing(path, source, 0o777) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file)


@contextmanager
def replacing(path: Path, like: Path | None = None, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """As `write_file`, for what is written bit by bit."""
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".imgpca-{os.urandom(6).hex()}.tmp")
    _unfinished.add(temporary)
    try:
        model = like.stat() if like and os.path.isfile(like) else None
        mode &= model.st_mode if model else mode
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if model:
            with suppress(OSError):  # Some network shares let nobody set a time.
                os.utime(temporary, ns=(model.st_atime_ns, model.st_mtime_ns))
        temporary.replace(final)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}") from error
    finally:
        _discard(temporary)


def is_up_to_date(output: Path, source: Path) -> bool:
    """Whether `output` has the time of `source`, as nearly as its file system keeps times."""
    kept = output.stat().st_mtime_ns
    wanted = source.stat().st_mtime_ns
    return any(kept % tick == 0 and abs(kept - wanted) < tick for tick in _CLOCK_TICKS)


def discard_unfinished() -> None:
    """For a process that is about to exit while other threads may be writing."""
    for temporary in _unfinished.copy():
        _discard(temporary)


def _discard(temporary: Path) -> None:
    with suppress(OSError):
        temporary.unlink()
    _unfinished.discard(temporary)
