"""Writes files whole or not at all."""

import errno
import os
import re
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import IO

from imgpca.errors import OutputError, OutputExistsError, option, warn
from imgpca.support.attributes import attribute_loss, copy_attributes
from imgpca.support.walking import is_same_file

LOCK = ".imgpca-lock.tmp"
_TEMPORARY = re.compile(r"\.imgpca-(lock|[0-9a-f]+)\.tmp")
# Windows would take these for a device or a hidden stream, or would cut their ends off.
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\0-\x1f]|[. ]$|^(CON|PRN|AUX|NUL|COM\d|LPT\d)(\.|$)', re.I)
_LONGEST_NAME, _LONGEST_PATH = 255, 259  # On Windows.
_unfinished: set[Path] = set()
_permissions: ContextVar[int] = ContextVar("permissions", default=0o777)


@contextmanager
def no_more_open_than(sources: Iterable[object]) -> Iterator[None]:
    """Give the files that are written within no permission that any of these files lacks."""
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
    _check_name(path)
    if not os.path.exists(path):
        if not os.path.isdir(path.parent):
            raise OutputError(f"cannot be written: {path.parent} is not a folder", path)
    elif any(is_same_file(path, source) for source in inputs):
        raise OutputError("is the input, which is never overwritten", path)
    elif not path.is_file():
        raise OutputError("cannot be written: it is not an ordinary file", path)
    elif not force:
        raise already_exists(path)


def _check_name(path: Path) -> None:
    if os.name == "nt" and path.name != ".." and _NOT_ON_WINDOWS.search(path.name):
        raise OutputError("cannot be written: Windows allows no such name", path)


def _cause(error: OSError, path: Path) -> str | None:
    """Put the cause of a failed write in words.

    Windows says of a path that is too long only that it is not there.
    """
    return "its path is too long" if is_name_too_long(path) else error.strerror


def already_exists(path: Path) -> OutputExistsError:
    return OutputExistsError(f"already exists; {option('force', True)} replaces it", path)


def make_folder(folder: Path, *, is_private: bool = False) -> None:
    """Make it with its parents.

    `mkdir` would find those by recursion, which a deep tree exhausts.
    """
    # On Windows, 0o700 would set an access list that shuts other accounts out for good.
    mode = 0o700 if is_private and os.name != "nt" else 0o777
    missing = takewhile(lambda each: not os.path.isdir(each), chain([folder], folder.parents))
    for each in reversed(list(missing)):
        _check_name(each)
        try:
            each.mkdir(mode if each == folder else 0o777, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot be made a folder: {_cause(error, each)}", folder) from error


def write_file(path: Path, data: bytes, *, like: Path | None = None, replaces: bool = True) -> None:
    """Write under a temporary name, then rename, so that a failure harms nothing.

    The file takes the modification time of the one that it is `like`, and is no more open.
    """
    with writing(path, like, replaces=replaces) as file:
        file.write(data)


@contextmanager
def writing(path: Path, like: Path | None = None, *, replaces: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that is written bit by bit, and is otherwise as `write_file` makes it."""
    with Draft(path, follows_links=True) as draft:
        with draft.open(like) as file:
            yield file
        draft.publish(replaces=replaces)


class Draft:
    """A file under a temporary name, beside its `path`. It is removed unless it is published."""

    def __init__(self, path: Path, *, follows_links: bool = False) -> None:
        _check_name(path)
        self.path = path
        self._final = Path(os.path.realpath(path)) if follows_links else path
        self._temporary = self._final.with_name(temporary_name(self._final.name))

    def __enter__(self) -> "Draft":
        _unfinished.add(self._temporary)
        return self

    def __exit__(self, *_: object) -> None:
        _discard(self._temporary)

    @contextmanager
    def open(self, like: Path | None = None, mode: int = 0o666) -> Iterator[IO[bytes]]:
        """Open it for writing. Once the block ends, it is whole on the disk."""
        with self._reporting():
            model = like.stat() if like and os.path.isfile(like) else None
            mode &= _permissions.get() & (model.st_mode if model else mode)
            if os.name == "nt":  # There it hides nothing, and would only make the file read-only.
                mode |= stat.S_IWRITE
            with open(self._temporary, "xb", opener=partial(os.open, mode=mode)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
        if model:
            with suppress(OSError):  # Some network shares let nobody set a time.
                os.utime(self._temporary, ns=(model.st_atime_ns, model.st_mtime_ns))

    def copy_link(self, source: Path) -> None:
        try:
            self._temporary.symlink_to(source.readlink(), target_is_directory=source.is_dir())
        except OSError as error:
            raise OutputError(f"cannot be made a link: {error.strerror}", self.path) from error
        with suppress(OSError, NotImplementedError):
            status = source.lstat()
            times = (status.st_atime_ns, status.st_mtime_ns)
            os.utime(self._temporary, ns=times, follow_symlinks=False)

    def publish(self, *, replaces: bool = False) -> None:
        """Give it its own name."""
        with self._reporting():
            (replace_file if replaces else _name_anew)(self._temporary, self._final)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except FileExistsError as error:
            cause = "was taken meanwhile, by another run or by a name that differs only in case"
            raise OutputExistsError(cause, self.path) from error
        except OSError as error:
            raise OutputError(
                f"cannot be written: {_cause(error, self.path)}", self.path
            ) from error


def temporary_name(name: str) -> str:
    """Make a new name for unfinished work. It begins the same for every try at one output."""
    return f"{_temporary_prefix(name)}{os.urandom(4).hex()}.tmp"


def _temporary_prefix(name: str) -> str:
    return f".imgpca-{zlib.crc32(os.fsencode(name)):08x}"


def discard_earlier_tries(path: Path) -> None:
    """Remove what killed runs had written of this output."""
    final = Path(os.path.realpath(path))
    for each in final.parent.glob(f"{_temporary_prefix(final.name)}????????.tmp"):
        _discard(each)


@contextmanager
def only_run_in(folder: Path) -> Iterator[None]:
    """Refuse if another run is writing to the folder. The system releases a killed run's lock."""
    import filelock

    lock = filelock.FileLock(folder / LOCK, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise OutputError("another run is writing to it; wait for that to end", folder) from error
    except OSError as error:
        raise OutputError(f"cannot be written: {error.strerror}", folder) from error
    with ExitStack() as held:
        held.callback(lock.release)
        held.callback(_discard, folder / LOCK)
        yield


def pass_on_attributes(source: Path | None, path: Path) -> None:
    if source and (lost := copy_attributes(source, path)):
        warn(attribute_loss(lost), source)


def _name_anew(temporary: Path, final: Path) -> None:
    """Rename a file, but never over another.

    The disk decides whether the name is free, in the same step that takes it.
    """
    try:
        os.link(temporary, final, follow_symlinks=os.link not in os.supports_follow_symlinks)
    except FileExistsError:
        raise
    except OSError:  # This disk has no hard links.
        if os.path.lexists(final):
            raise FileExistsError from None
        temporary.rename(final)


def replace_file(temporary: Path, final: Path) -> None:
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


def remove_tree(folder: Path) -> None:
    for path in folder.rglob("*") if os.name == "nt" else ():
        path.chmod(stat.S_IWRITE)
    shutil.rmtree(folder)


def is_temporary(path: Path) -> bool:
    """Tell whether a path is named like a draft or a lock, which a killed run leaves behind."""
    return bool(_TEMPORARY.fullmatch(path.name))


def is_name_too_long(path: Path) -> bool:
    if sys.platform == "win32":
        is_long = len(os.path.abspath(path)) > _LONGEST_PATH and not _allows_long_paths()
        return is_long or len(path.name) > _LONGEST_NAME
    try:
        os.lstat(path)
    except OSError as error:
        return error.errno == errno.ENAMETOOLONG
    return False


if sys.platform == "win32":
    import winreg

    def _allows_long_paths() -> bool:
        place = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
        return False


def sync_folder(folder: Path) -> None:
    """Flush a folder to the disk, since a new name is safe only once its folder is."""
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
    """Remove all drafts, for a process that is about to exit while other threads may be writing."""
    for temporary in _unfinished.copy():
        _discard(temporary)


def _discard(temporary: Path) -> None:
    with suppress(OSError):
        remove(temporary)
    _unfinished.discard(temporary)
