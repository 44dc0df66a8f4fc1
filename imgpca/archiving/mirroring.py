"""What archiving, restoring and verifying share: going through one tree, beside its mirror."""

import os
import stat
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from imgpca.api.sources import PathLike, is_copy, naming, open_source
from imgpca.batch.pool import FileResult, Step, refusal, result_of, run_in_order
from imgpca.errors import ImgpcaError, OutputError, UnreadableFileError
from imgpca.support.attributes import copy_attributes
from imgpca.support.output import Draft, make_folder, only_run_in, pass_on_attributes, sync_folder
from imgpca.support.walking import Entry, FileType, file_type_of, lies_in, listing, top_of, walk

NO_DEVICES = "it is a pipe, a socket or a device, which an archive cannot hold"
Visit = Iterator[Step | Entry]
"""The work for one folder. An entry among it is a subfolder, whose own work comes there."""


def descend(top: Path, visit: Callable[[Entry], Visit]) -> Iterator[Step]:
    """Walk a tree and yield its steps. There is no recursion, which a deep tree would exhaust.

    A folder that fails is one refusal.
    """
    pending = [(top, visit(top_of(top)))]
    while pending:
        folder, steps = pending[-1]
        try:
            step = next(steps, None)
        except ImgpcaError as error:
            step = refusal(folder, error.cause if error.path is None else str(error))
        if step is None:
            pending.pop()
        elif isinstance(step, Entry):
            pending.append((step.path, visit(step)))
        else:
            yield step


def entries_in(folder: Entry) -> list[Entry]:
    try:
        return listing(folder)
    except OSError as error:
        raise UnreadableFileError(f"the folder cannot be read: {error.strerror}") from error


def files_under(top: PathLike) -> Iterator[Entry]:
    found = walk([top], lambda _: True, follows_links=False)
    return (entry for entry, _ in found if entry.file_type is not FileType.FOLDER)


def check_apart(folder: PathLike, output: PathLike) -> None:
    if not os.path.isdir(folder):
        raise UnreadableFileError("it is not a folder", folder)
    if lies_in(Path(folder), Path(output)) or lies_in(Path(output), Path(folder)):
        raise OutputError(f"must lie apart from {folder}, so that neither holds the other", output)


def is_same(entry: Entry, copy: Path) -> bool:
    """Tell whether `copy` is the same link, or a file with the same bytes."""
    if file_type_of(copy) is not entry.file_type:
        return False
    if entry.file_type is FileType.LINK:
        return copy.readlink() == entry.path.readlink()
    return is_copy(copy, entry.path)


def leads_to(link: Entry, place: Path) -> bool:
    """Tell whether an original has been replaced by a link to what the archive holds of it."""
    is_held = link.file_type is FileType.LINK and file_type_of(place) in (
        FileType.FILE,
        FileType.FOLDER,
    )
    return is_held and os.path.realpath(link.path) == os.path.realpath(place)


def copy_into(draft: Draft, entry: Entry) -> None:
    if entry.file_type is FileType.LINK:
        return draft.copy_link(entry.path)
    with draft.open(entry.path, 0o777) as file:
        return file.writelines(_blocks_of(entry.path))


def _blocks_of(path: Path) -> Iterator[bytes]:
    """Read a file in pieces. As a generator, it keeps its errors apart from the writer's."""
    with naming(path), open_source(path) as file:
        yield from iter(partial(file.read, 1 << 20), b"")


def pass_on_status(source: Path, kept: Path) -> None:
    """Copy a file's mode, date and attributes, which can change while its bytes do not."""
    pass_on_attributes(source, kept)
    with suppress(OSError):  # Some disks keep no modes, and some let nobody set a date.
        wanted, found = source.stat(), kept.stat()
        if wanted.st_mtime_ns != found.st_mtime_ns:
            os.utime(kept, ns=(wanted.st_atime_ns, wanted.st_mtime_ns))
        if (wanted.st_mode ^ found.st_mode) & 0o777:
            kept.chmod(wanted.st_mode & 0o777)


@contextmanager
def alone_in(mirror: Path, source: Path) -> Iterator[None]:
    """Make the folder that mirrors `source` if it is new, and keep other runs out of it."""
    if not os.path.isdir(mirror):
        open_mirror(source, mirror)
    with only_run_in(mirror):
        yield
        status = mirror.stat()
    with suppress(OSError):  # Removing the lock has changed its date.
        os.utime(mirror, ns=(status.st_atime_ns, status.st_mtime_ns))


def run_alone(
    plan: Iterator[Step], source: Path, mirror: Path, executor: Executor | None
) -> Iterator[FileResult]:
    with alone_in(mirror, source):
        yield from run_in_order(plan, executor=executor)


def open_mirror(source: Path, mirror: Path) -> None:
    """Make a folder with its source's mode, before anything is put in it.

    Its owner may always write.
    """
    make_folder(mirror, is_private=True)
    with suppress(OSError):
        special = stat.S_IMODE(mirror.stat().st_mode) & ~0o777
        mirror.chmod(special | source.stat().st_mode & 0o777 | 0o700)


def close_mirror(source: Path, mirror: Path) -> FileResult | None:
    """Give a finished folder its source's date and attributes, and sync it to the disk."""
    with suppress(OSError):
        copy_attributes(source, mirror)
        status = source.stat()
        os.utime(mirror, ns=(status.st_atime_ns, status.st_mtime_ns))
    return synced(source, mirror)


def synced(source: Path, mirror: Path) -> FileResult | None:
    try:
        sync_folder(mirror)
    except OutputError as error:
        return result_of(source, "failed", str(error))
    return None
