"""Writes files whole or not at all."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import IO

from imgpca.errors import OutputError, OutputExistsError, option, warn
from imgpca.support.attributes import attribute_loss, copy_attributes

_CLOCK_TICKS = (1, 100, 1000, 10**7, 10**9, 2 * 10**9)  # In nanoseconds.
_unfinished: set[Path] = set()


def check_output(path: Path, inputs: Iterable[Path | None] = (), *, force: bool) -> None:
    """Refuse, before any work is done, an output that must not or cannot be written."""
    if not os.path.exists(path):
        if not os.path.isdir(path.parent):
            raise OutputError(f"cannot be written: {path.parent} is not a folder", path)
    elif any(source and os.path.exists(source) and path.samefile(source) for source in inputs):
        raise OutputError("is the input, which is never overwritten", path)
    elif not path.is_file():
        raise OutputError("cannot be written: it is not an ordinary file", path)
    elif not force:
        raise already_exists(path)


def already_exists(path: Path) -> OutputExistsError:
    return OutputExistsError(f"already exists; {option('force', True)} replaces it", path)


def make_folder(folder: Path) -> None:
    """With its parents. `mkdir` would find those by recursion, which a deep tree exhausts."""
    missing = takewhile(lambda each: not os.path.isdir(each), chain([folder], folder.parents))
    try:
        for each in reversed(list(missing)):
            each.mkdir(exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot be made a folder: {error.strerror}", folder) from error


def write_file(path: Path, data: bytes, *, like: Path | None = None, replaces: bool = True) -> None:
    """Write under a temporary name, then rename, so that a failure harms nothing.

    The file takes the modification time of the one that it is `like`, and is no more open.
    """
    with writing(path, like, replaces=replaces) as file:
        file.write(data)


def copy_file(source: Path, path: Path, *, replaces: bool) -> None:
    with writing(path, source, 0o777, replaces=replaces) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file)
    pass_on_attributes(source, path)


def copy_link(source: Path, path: Path) -> None:
    try:
        path.symlink_to(source.readlink(), target_is_directory=source.is_dir())
    except OSError as error:
        raise OutputError(f"cannot be made a link: {error.strerror}", path) from error
    with suppress(OSError, NotImplementedError):
        status = source.lstat()
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)


@contextmanager
def writing(
    path: Path, like: Path | None = None, mode: int = 0o666, *, replaces: bool = True
) -> Iterator[IO[bytes]]:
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
        (_replace if replaces else _name_anew)(temporary, final)
    except FileExistsError as error:
        cause = "was taken meanwhile, by another run or by a name that differs only in case"
        raise OutputExistsError(cause, path) from error
    except OSError as error:
        raise OutputError(f"cannot be written: {error.strerror}", path) from error
    finally:
        _discard(temporary)


def pass_on_attributes(source: Path | None, path: Path) -> None:
    if source and (lost := copy_attributes(source, path)):
        warn(attribute_loss(lost), source)


def _name_anew(temporary: Path, final: Path) -> None:
    """The disk decides whether the name is free, in the same step that takes it."""
    try:
        os.link(temporary, final)
    except FileExistsError:
        raise
    except OSError:  # This disk has no hard links.
        final.touch(exist_ok=False)
        _replace(temporary, final)


def _replace(temporary: Path, final: Path) -> None:
    try:
        temporary.replace(final)
    except PermissionError:  # Windows replaces no file that is read-only.
        remove(final)
        temporary.replace(final)


def remove(path: Path) -> None:
    if os.name == "nt" and not path.is_symlink():
        path.chmod(stat.S_IWRITE)
    path.unlink()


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
        remove(temporary)
    _unfinished.discard(temporary)
