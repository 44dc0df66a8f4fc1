"""Many files at once. One that fails is reported, and the rest go on."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from imgpca.codec.target import DEFAULT_EFFORT, Target
from imgpca.errors import ImgpcaError, OutputExistsError, collect_warnings
from imgpca.files import single as files
from imgpca.files.describe import read_pca
from imgpca.files.folders import Entry, find_files, is_image, is_pca
from imgpca.files.output import check_output, make_folder, write_file
from imgpca.files.sources import PathLike, naming
from imgpca.support import threads
from imgpca.support.checks import check_count

_AHEAD = 256  # Files handed to an executor at a time, so memory does not grow with their number.


@dataclass(frozen=True)
class FileResult:
    input: Path
    output: Path | None
    status: str
    """"ok", "skipped", "exists" (its output was already there) or "failed"."""
    error: str | None = None
    """The reason, for any status but "ok"."""
    report: files.Report | None = None
    warnings: tuple[str, ...] = ()


class Task(NamedTuple):
    """One file's work. It is plain data, so that it can be sent to another process."""

    entry: Entry
    output: Path
    makes_folders: bool


Work: TypeAlias = Callable[[Task], FileResult]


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
    max_error: float | None = None,
    effort: int = DEFAULT_EFFORT,
    gray: bool = False,
    strip: bool = False,
    max_pixels: int | None = None,
    recursive: bool = False,
    skip_if_larger: bool = False,
    force: bool = False,
) -> Iterator[FileResult]:
    """Compress files and folders into `folder` (None: beside each), yielding results in order.

    The work happens as you iterate: on this machine's cores, or on `executor`, one core to a file.
    Targets are `encode`'s. An output that exists is left alone unless `force` is set.
    """
    target = Target(k, variance, quality, psnr, max_bytes, max_error, effort)
    settings = files.Settings(target, gray, strip, max_pixels)
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    tasks = plan(paths, None if folder is None else Path(folder), files.SUFFIX, recursive=recursive)
    work = partial(compress_one, settings=settings, force=force, skip_if_larger=skip_if_larger)
    return run(work, tasks, executor=executor)


def plan(
    inputs: Iterable[PathLike], folder: Path | None, suffix: str, *, recursive: bool
) -> list[Task]:
    """A task for each file, whose output mirrors it under `folder` with `suffix` added."""
    avoided = folder and folder.resolve()
    entries = find_files(inputs, recursive=recursive, avoid=lambda path: path.resolve() == avoided)
    return [
        Task(
            entry,
            Path(f"{folder / entry.relative if folder else entry.path}{suffix}"),
            bool(folder),
        )
        for entry in entries
    ]


def compress_one(
    task: Task, *, settings: files.Settings, force: bool, skip_if_larger: bool
) -> FileResult:
    source, output = task.entry.path, task.output
    if not task.entry.is_named and not is_image(source):
        cause = "already a .pca file" if is_pca(source) else "not an image"
        return FileResult(source, None, "skipped", f"{source}: {cause}")
    if os.path.lexists(output) or not task.makes_folders:
        check_output(output, [source], force=force)
    data, report = files.encode_and_measure(source, settings)
    if skip_if_larger and report.ratio < 1:
        return FileResult(source, None, "skipped", files.skipped_as_larger(source, report), report)
    make_folder(output.parent)
    write_file(output, data)
    files.warn_if_larger(source, report)
    return FileResult(source, output, "ok", report=replace(report, output=output))


def plan_restoring(
    inputs: Iterable[PathLike], folder: Path | None, *, recursive: bool
) -> list[Task]:
    """As `plan`. Names are settled here, so that two files which want the same one are caught."""
    tasks = plan(inputs, folder, "", recursive=recursive)
    for index, task in enumerate(tasks):
        if task.entry.is_named or is_pca(task.entry.path):
            try:
                output = files.restored_path(task.output, read_pca(task.entry.path))
            except ImgpcaError:
                continue  # Reported when its turn comes.
            tasks[index] = task._replace(output=output)
    return tasks


def decompress_one(task: Task, *, max_pixels: int | None, force: bool) -> FileResult:
    source = task.entry.path
    if not task.entry.is_named and not is_pca(source):
        return FileResult(source, None, "skipped", f"{source}: not a .pca file")
    with naming(source):
        files.natural_suffix(read_pca(source))  # A damaged file fails before a folder is made.
    if task.makes_folders:
        make_folder(task.output.parent)
    return FileResult(
        source, files.decompress(source, task.output, max_pixels=max_pixels, force=force), "ok"
    )


def run(
    work: Work, tasks: Sequence[Task], *, executor: Executor | None = None, jobs: int | None = None
) -> Iterator[FileResult]:
    cores = threads.thread_count()
    workers = max(min(cores if jobs is None else check_count(jobs, "jobs"), len(tasks)), 1)
    stop, pending = threading.Event(), deque[tuple[Task, Future[FileResult]]]()
    claimed: dict[Path, Path] = {}
    with ExitStack() as cleanup:
        if executor is None:
            # Threads suffice: the kernels release the GIL, and they are compiled only once.
            executor = pool = ThreadPoolExecutor(
                workers, initializer=threads.stop_signal.set, initargs=(stop,)
            )
            cleanup.callback(pool.shutdown, wait=False)
            share = max(min(cores, jobs or cores) // workers, 1)
        else:
            share = 1
        cleanup.callback(lambda: [future.cancel() for _, future in pending])
        cleanup.callback(stop.set)
        for task in tasks:
            source = task.entry.path
            if (first := claimed.setdefault(task.output, source)) is source:
                pending.append((task, executor.submit(_attempt, work, task, share)))
            else:
                clash = Future[FileResult]()
                cause = f"{source}: its output {task.output} is also that of {first}"
                clash.set_result(FileResult(source, None, "failed", cause))
                pending.append((task, clash))
            if len(pending) >= _AHEAD:
                yield _collect(*pending.popleft())
        while pending:
            yield _collect(*pending.popleft())


def _attempt(work: Work, task: Task, share: int) -> FileResult:
    with ExitStack() as stack:
        if share < threads.thread_count():
            stack.enter_context(threads.single_threaded_blas)
        stack.enter_context(threads.limit_threads(share))
        messages = stack.enter_context(collect_warnings())
        try:
            return replace(work(task), warnings=tuple(messages))
        except OutputExistsError as error:
            return FileResult(task.entry.path, task.output, "exists", str(error))
        except ImgpcaError as error:
            return FileResult(task.entry.path, None, "failed", str(error))


def _collect(task: Task, future: Future[FileResult]) -> FileResult:
    try:
        return future.result()
    except CancelledError:
        raise
    except Exception as error:  # Out of memory, or a lost worker: the other files still count.
        cause = f"{task.entry.path}: {type(error).__name__}: {error}"
        return FileResult(task.entry.path, None, "failed", cause)
