"""Writes files whole or not at all."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import IO

from imgpca.errors import OutputError, OutputExistsError, option, warn
from imgpca.support.attributes import attribute_loss, copy_attributes
from imgpca.support.walking import is_same_file

_TEMPORARY = re.compile(r"\.imgpca-[0-9a-f]+\.tmp")
_unfinished: set[Path] = set()
_permissions: ContextVar[int] = ContextVar("permissions", default=0o777)


@contextmanager
def no_more_open_than(sources: Iterable[object]) -> Iterator[None]:
    """No file that is written within gets a permission that any of these files lacks."""
    mode = _permissions.get()
    for source in sources:
        if isinstance(source, str | os.PathLike) and os.path.isfile(source):
            mode &= os.stat(source).st_mode
    token = _permissions.set(mode)
    try:
        yield
    finally:
        _permissions.reset(token)


def check_output(path: Path, inputs: Iterable[Path | None] = (), *, force: bool) -> None:
    """Refuse, before any work is done, an output that must not or cannot be written."""
    if not os.path.exists(path):
        if not os.path.isdir(path.parent):
            raise OutputError(f"cannot be written: {path.parent} is not a folder", path)
    elif any(is_same_file(path, source) for source in inputs):
        raise OutputError("is the input, which is never overwritten", path)
    elif not path.is_file():
        raise OutputError("cannot be written: it is not an ordinary file", path)
    elif not force:
        raise already_exists(path)


def already_exists(path: Path) -> OutputExistsError:
    return OutputExistsError(f"already exists; {option('force', True)} replaces it", path)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Make it with its parents.

    `mkdir` would find those by recursion, which a deep tree exhausts.
    """
    missing = takewhile(lambda each: not os.path.isdir(each), chain([folder], folder.parents))
    try:
        for each in reversed(list(missing)):
            each.mkdir(mode if each == folder else 0o777, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot be made a folder: {error.strerror}", folder) from error


def write_file(path: Path, data: bytes, *, like: Path | None = None, replaces: bool = True) -> None:
    """Write under a temporary name, then rename, so that a failure harms nothing.

    The file takes the modification time of the one that it is `like`, and is no more open.
    """
    with writing(path, like, replaces=replaces) as file:
        file.write(data)


def copy_file(source: Path, path: Path) -> None:
    """Copy it to a name that is free."""
    with writing(path, source, 0o777, replaces=False) as file, source.open("rb") as original:
        shutil.copyfileobj(original, file)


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
    """It does what `write_file` does, for a file that is written bit by bit."""
    final = Path(os.path.realpath(path))
    temporary = final.with_name(f".imgpca-{os.urandom(6).hex()}.tmp")
    _unfinished.add(temporary)
    try:
        model = like.stat() if like and os.path.isfile(like) else None
        mode &= _permissions.get() & (model.st_mode if model else mode)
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
        if os.path.lexists(final):
            raise FileExistsError from None
        temporary.rename(final)


def _replace(temporary: Path, final: Path) -> None:
    try:
        temporary.replace(final)
    except PermissionError:
        if os.name != "nt":
            raise
        final.chmod(stat.S_IWRITE)  # Windows replaces no file that is read-only.
        temporary.replace(final)


def remove(path: Path) -> None:
    if os.name == "nt" and not path.is_symlink():
        path.chmod(stat.S_IWRITE)
    path.unlink()


def is_temporary(path: Path) -> bool:
    """Whether it has the name of a file that `writing` has not finished."""
    return bool(_TEMPORARY.fullmatch(path.name))


def sync_folder(folder: Path) -> None:
    """A new name is on the disk only once its folder is."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:  # Windows and some network shares cannot do it at all.
        if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise OutputError(f"cannot be written: {error.strerror}", folder) from error


def discard_unfinished() -> None:
    """This is for a process that is about to exit while other threads may be writing."""
    for temporary in _unfinished.copy():
        _discard(temporary)


def _discard(temporary: Path) -> None:
    with suppress(OSError):
        remove(temporary)
    _unfinished.discard(temporary)
