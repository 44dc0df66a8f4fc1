"""Many files at once. One that fails is reported, and the rest go on."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from imgpca.api.compressing import Settings
from imgpca.api.folders import find_files
from imgpca.api.operations import Compression
from imgpca.api.pool import FileResult, FileWork, Observer, run_in_order
from imgpca.api.sources import PathLike
from imgpca.api.tasks import BatchOperation, FileTask
from imgpca.codec.target import DEFAULT_EFFORT, Target


def compress_many(
    inputs: PathLike | Iterable[PathLike],
    folder: PathLike | None,
    *,
    executor: Executor | None = None,
    k: int | None = None,
    variance: float | None = None,
    quality: float | None = None,
    psnr: float | None = None,
    max_bytes: int | None = None,
    max_error: float | Sequence[float] | None = None,
    relative_error: float | None = None,
    effort: int = DEFAULT_EFFORT,
    tune: str | None = None,
    patch: int | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    gray: bool = False,
    size: int | None = None,
    strip: bool = False,
    max_pixels: int | None = None,
    recursive: bool = False,
    skip_if_larger: bool = False,
    force: bool = False,
    update: bool = False,
    copy_rest: bool = False,
) -> Iterator[FileResult]:
    """Compress files and folders. The work happens as you iterate, and a failure stops nothing.

    Parameters
    ----------
    inputs : path or iterable of paths
        Image files, and folders of them.
    folder : path or None
        Where the inputs' tree is mirrored. With None, each output goes beside its input.
    executor : concurrent.futures.Executor, optional
        Where the files are compressed, one core to a file. By default, on this machine's cores.
    k, variance, quality, psnr, max_bytes, max_error, relative_error : optional
        The target, as in `encode`.
    effort, tune, patch, channel_axis, nodata, gray, size, strip, max_pixels : optional
        As in `encode`.
    recursive : bool
        Look in subfolders too.
    skip_if_larger : bool
        Write no `.pca` for a file that would grow.
    force : bool
        Replace every output that exists.
    update : bool
        Replace an output that was not made from its input as that is now. Without this or `force`,
        such an output is a failure.
    copy_rest : bool
        Copy all that is not compressed, so that the mirror is complete.

    Yields
    ------
    result : FileResult
        One for each file, in order.

    Examples
    --------
    >>> for result in imgpca.compress_many("images/camera.png", "small", quality=60):
    ...     print(result.status, result.output.name)
    ok camera.png.pca
    """
    target = Target(
        k, variance, quality, psnr, max_bytes, max_error, effort, tune, patch, relative_error
    )
    settings = Settings(target, gray, strip, max_pixels, channel_axis, nodata, size)
    operation = Compression(settings, skip_if_larger, force=force, update=update)
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    output = None if folder is None else Path(folder)
    return run(
        operation,
        plan(operation, paths, output, recursive=recursive, copy_rest=copy_rest),
        executor=executor,
    )


class Plan(NamedTuple):
    tasks: list[FileTask]
    folders: Sequence[tuple[Path, Path]] = ()
    """Each input folder whose mirror must exist even if it is empty, and that mirror."""


def plan(
    operation: BatchOperation,
    inputs: Iterable[PathLike],
    folder: Path | None,
    *,
    recursive: bool,
    copy_rest: bool,
) -> Plan:
    """A task for each file, whose output mirrors it under `folder`.

    Names are settled here, so that two files which want the same one are caught.
    """
    if copy_rest and folder is None:
        raise ValueError("copying the rest needs an output folder")
    avoided = folder and folder.resolve()
    tasks = []
    folders = []
    for entry in find_files(
        inputs,
        recursive=recursive,
        avoid=lambda path: path.resolve() == avoided,
        everything=copy_rest,
    ):
        mirrored = folder / entry.relative if folder else entry.path
        is_folder = not entry.is_named and os.path.isdir(entry.path)
        if is_folder and not entry.path.is_symlink():
            folders.append((entry.path, mirrored))
            continue
        is_taken = entry.is_named or (
            not entry.is_hidden and not is_folder and operation.takes(entry.path)
        )
        output = operation.output_for(entry.path, mirrored) if is_taken else None
        copy = mirrored if copy_rest else None
        tasks.append(FileTask(entry, output, copy, makes_folders=bool(folder)))
    return Plan(operation.settle_names(tasks), folders)


def _clashes(tasks: Sequence[FileTask]) -> dict[int, str]:
    """Why a task must not run: its output is another's, or is a file that this run reads."""

    def identity(path: Path) -> tuple[int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino

    inputs = {key: task for task in tasks if not task.piped and (key := identity(task.entry.path))}
    claimed: dict[Path, FileTask] = {}
    causes = {}
    for number, task in enumerate(tasks):
        source = task.entry.path
        for path in filter(None, () if task.send else (task.output, task.copy)):
            other = inputs.get(identity(path))  # type: ignore[arg-type]
            # Beside its inputs, a run finds its own earlier outputs, and may replace them.
            if (
                other
                and other is not task
                and (other.output or other.copy or other.entry.path != path)
            ):
                causes[number] = (
                    f"{source}: its output {path} is the input {other.entry.path},"
                    " which is never overwritten"
                )
            elif (first := claimed.setdefault(Path(os.path.realpath(path)), task)) is not task:
                causes[number] = f"{source}: its output {path} is also that of {first.entry.path}"
    return causes


def _finish_folders(folders: Sequence[tuple[Path, Path]]) -> None:
    for source, mirror in folders:
        with suppress(OSError):  # The files in it have been reported one by one.
            mirror.mkdir(parents=True, exist_ok=True)
            status = source.stat()
            mirror.chmod(stat.S_IMODE(mirror.stat().st_mode) & (status.st_mode | 0o7700))
            os.utime(mirror, ns=(status.st_atime_ns, status.st_mtime_ns))


def run(
    operation: BatchOperation,
    planned: Plan,
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    observer: Observer | None = None,
) -> Iterator[FileResult]:
    clashes = _clashes(planned.tasks)
    work = [
        FileWork(
            task.entry.path,
            partial(FileResult, task.entry.path, None, "failed", clashes[number])
            if number in clashes
            else partial(operation, task),
        )
        for number, task in enumerate(planned.tasks)
    ]
    yield from run_in_order(work, executor=executor, jobs=jobs, observer=observer)
    _finish_folders(planned.folders)
