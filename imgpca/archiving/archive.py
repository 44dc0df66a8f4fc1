"""Archiving a folder so that nothing in it is lost, and restoring it."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from imgpca.api.compressing import SUFFIX
from imgpca.api.restoring import ORIGINAL, Restoring
from imgpca.api.sources import PathLike, is_copy, is_image, origin_of, read_pca
from imgpca.archiving import markers
from imgpca.archiving.deciding import Kept, Policy
from imgpca.archiving.decompression import Decompression
from imgpca.archiving.planning import Plan
from imgpca.archiving.pool import FileResult, run_in_order
from imgpca.archiving.tasks import FileTask, Operation
from imgpca.codec.container.metadata import read_origin
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.file.framing import unpack
from imgpca.errors import (
    DamagedFileError,
    ImgpcaError,
    OutputError,
    UnreadableFileError,
    about,
)
from imgpca.support.output import pass_on_attributes, remove
from imgpca.support.walking import Entry, Sort


def archive_folder(
    folder: PathLike,
    output: PathLike,
    *,
    quality: float | None = None,
    lossless: bool = False,
    grain: bool = True,
    executor: Executor | None = None,
) -> Iterator[FileResult]:
    """Mirror a folder, at any depth, in fewer bytes. The work happens as you iterate.

    A photo becomes a lossy `.pca` file, if that saves a third. A screenshot, a drawing or a set of
    measurements becomes an exact one, if that is smaller. All else is copied, and so is any file
    that would lose something. So `verify` passes the result.

    Running it again brings the archive up to date, and replaces the earlier version of a file that
    has changed. A file that is no longer among the originals stays in the archive.

    Parameters
    ----------
    folder : path
        The originals, which are never changed.
    output : path
        The archive. Neither folder may lie in the other.
    quality : float, optional
        For photos, from 1 to 100. The default is 75.
    lossless : bool
        Keep photos exactly too.
    grain : bool
        Whether lossy photos get grain, as in `encode`.
    executor : concurrent.futures.Executor, optional
        Where the files are compressed. By default, on this machine's cores.

    Yields
    ------
    result : FileResult
        One for each file, with the status "ok", "copied", "exists" or "failed". An image that was
        copied has a `reason`.

    Examples
    --------
    >>> for result in imgpca.archive_folder("images", "kept"):
    ...     print(result.status, result.output.name)
    copied README.md
    ok astronaut.png.pca
    ok camera.png.pca
    ok hubble.png.pca
    """
    plan = plan_archive(folder, output, Policy(quality, lossless, grain))
    return run_in_order(plan, executor=executor)


def restore_folder(
    archive: PathLike, output: PathLike, *, executor: Executor | None = None
) -> Iterator[FileResult]:
    """Give back the tree that `archive_folder` was given, with its names and its formats.

    The work happens as you iterate. A file that is already in `output` is never replaced.

    Parameters
    ----------
    archive : path
    output : path
        Where the tree goes.
    executor : concurrent.futures.Executor, optional
        Where the files are restored. By default, on this machine's cores.

    Yields
    ------
    result : FileResult
        One for each file, with the status "ok", "copied", "exists" or "failed".

    Examples
    --------
    >>> _ = list(imgpca.archive_folder("images", "kept"))
    >>> [result.output.name for result in imgpca.restore_folder("kept", "back")]
    ['README.md', 'astronaut.png', 'camera.png', 'hubble.png']
    """
    return run_in_order(plan_restoring(archive, output), executor=executor)


def plan_archive(folder: PathLike, output: PathLike, policy: Policy) -> Plan:
    return _plan(Archiving(policy), folder, output)


def plan_restoring(archive: PathLike, output: PathLike, max_pixels: int | None = None) -> Plan:
    restoring = Restoring(ORIGINAL, max_pixels=max_pixels, expects_loss=True)
    return _plan(Restoration(restoring), archive, output)


def _plan(operation: Operation, folder: PathLike, output: PathLike) -> Plan:
    if not os.path.isdir(folder):
        raise UnreadableFileError("it is not a folder", folder)
    first, second = Path(folder).resolve(), Path(output).resolve()
    if first.is_relative_to(second) or second.is_relative_to(first):
        raise OutputError(f"must lie apart from {folder}, so that neither holds the other", output)
    return Plan(operation, folder, output, recursive=True, copy_rest=True)


@dataclass(frozen=True)
class Restoration(Decompression):
    is_faithful: ClassVar[bool] = True

    def __call__(self, task: FileTask) -> FileResult:
        result = super().__call__(task)
        return result if result.status == "failed" else replace(result, error=None)


@dataclass(frozen=True)
class Archiving(Operation):
    """Each original has two places in the archive, with and without `.pca`, and uses one."""

    policy: Policy
    is_faithful: ClassVar[bool] = True

    def takes(self, entry: Entry, is_file: bool) -> bool:
        # Even what is no image now may have been one.
        return entry.sort is not Sort.FOLDER and not entry.is_hidden

    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        return [Path(f"{mirrored}{SUFFIX}")]

    def clear_way(self, folder: Entry, mirror: Path) -> None:
        compressed = Path(f"{mirror}{SUFFIX}")
        with suppress(OSError):  # The folder's files will then fail, each with its cause.
            if os.path.islink(mirror) or os.path.isfile(mirror):
                remove(mirror)
            if not os.path.lexists(f"{folder.path}{SUFFIX}") and _made_here(compressed) is not None:
                remove(compressed)

    def __call__(self, task: FileTask) -> FileResult:
        assert task.copy is not None
        source = task.entry.path
        earlier = _made_here(task.output) if task.output in task.earlier else None
        if task.output in task.earlier and earlier is None:
            task = task._replace(output=None, cause=f"its name is taken: by {task.output}")
        with about(source):
            if earlier and task.entry.sort is Sort.FILE and self._is_current(earlier, source):
                result = FileResult(source, task.output, "exists")
            else:
                result = self._keep(task, has_earlier=earlier is not None)
            assert result.output is not None
            for stale in (each for each in (task.copy, task.output) if each != result.output):
                if stale in task.earlier:
                    _remove_place(stale)
            if result.status == "exists" and task.entry.sort is Sort.FILE:
                _refresh(source, result.output)
            if result.output == task.copy:
                markers.mark_if_needed(task.entry, task.copy)
        return result

    def _is_current(self, earlier: Sections, source: Path) -> bool:
        origin = read_origin(earlier) if Tag.ORIGIN in earlier else None
        is_as_asked = earlier.get(Tag.ARCHIVED_AS) in (b"", self.policy.stamp)
        return bool(is_as_asked and origin and origin.is_same_file(origin_of(source)))

    def _keep(self, task: FileTask, has_earlier: bool) -> FileResult:
        assert task.copy is not None
        source = task.entry.path
        kept = Kept()
        if task.entry.sort is Sort.FILE and task.output:
            kept = self.policy.decide(source)
        elif task.entry.sort is Sort.FILE and is_image(source):
            kept = Kept(reason=task.cause or "it is hidden")
        if has_earlier and isinstance(kept.error, DamagedFileError):
            # That may be all that is left of the picture.
            raise ImgpcaError(f"{kept.error.cause}; {task.output} is left as it is")
        if task.copy in task.earlier and os.path.isdir(task.copy) and not os.path.islink(task.copy):
            _remove_place(task.copy)
            task = task._replace(earlier=tuple(set(task.earlier) - {task.copy}))
        if kept.data and kept.report:
            task.deliver(kept.data)
            return FileResult(
                source, task.output, "ok", report=replace(kept.report, output=task.output)
            )
        if task.copy in task.earlier:
            if _is_same(task.entry, task.copy):
                return FileResult(source, task.copy, "exists", reason=kept.reason)
            if task.entry.sort is Sort.LINK or task.copy.is_symlink():
                remove(task.copy)
        task.make_copy()
        return FileResult(source, task.copy, "copied", reason=kept.reason)


def _made_here(path: Path | None) -> Sections | None:
    """Its sections, if it stands for another file and so may be replaced. Damaged, it has none."""
    if path is None or os.path.islink(path) or not os.path.isfile(path) or markers.is_marked(path):
        return None
    try:
        return unpack(read_pca(path))
    except UnreadableFileError:
        return Sections()


def _is_same(original: Entry, copy: Path) -> bool:
    if original.sort is Sort.LINK or copy.is_symlink():
        are_links = original.sort is Sort.LINK and copy.is_symlink()
        return are_links and copy.readlink() == original.path.readlink()
    return is_copy(copy, original.path)


def _remove_place(path: Path) -> None:
    """A folder goes only if it is empty, since its files' originals may have been deleted."""
    try:
        if os.path.isdir(path) and not os.path.islink(path):
            path.rmdir()
        elif os.path.lexists(path):
            remove(path)
    except OSError as error:
        raise OutputError(
            f"is in the way, and cannot be removed: {error.strerror}", path
        ) from error


def _refresh(source: Path, kept: Path) -> None:
    """A file's date and attributes can change while its bytes do not."""
    pass_on_attributes(source, kept)
    with suppress(OSError):
        if (wanted := source.stat().st_mtime_ns) != kept.stat().st_mtime_ns:
            os.utime(kept, ns=(wanted, wanted))
