"""Runs work on many files at once, and yields the results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from imgpca.api.report import Report
from imgpca.errors import ImgpcaError, collect_warnings
from imgpca.support import threads
from imgpca.support.checks import check_count

_AHEAD = 256  # Files handed to an executor at a time, so memory does not grow with their number.


@dataclass(frozen=True)
class FileResult:
    """What happened to one file of a batch.

    Attributes
    ----------
    input : Path
        The file. For `verify`, the original.
    output : Path or None
        What was written or found for it.
    status : str
        "ok", "copied", "skipped", "failed", or "exists" if its output was already there.
    error : str or None
        Why it was not compressed, or did not pass.
    report : Report or None
        The size and the error of its `.pca` file.
    warnings : tuple of str
        All that was not kept.
    unsupported_format : str or None
        For an image that was passed over because imgpca cannot read its format: that format.
    reason : str or None
        Why `archive_folder` copied an image, and did not compress it.
    set_aside : Path or None
        Where `archive_folder` moved an earlier version that was in the way.
    """

    input: Path
    output: Path | None
    status: str
    error: str | None = None
    report: Report | None = None
    warnings: tuple[str, ...] = ()
    unsupported_format: str | None = None
    reason: str | None = None
    set_aside: Path | None = None

    def __repr__(self) -> str:
        return f"<FileResult {self.status}: {self.error or f'{self.input} → {self.output}'}>"


def result_of(path: Path, status: str, cause: str, **more: Any) -> FileResult:
    """Make a result for a file that has no output."""
    return FileResult(path, None, status, f"{path}: {cause}", **more)


class FileWork(NamedTuple):
    path: Path
    run: Callable[[], FileResult]
    """The work itself. It must pickle, so that another process can run it."""


Step = FileWork | Callable[[], FileResult | None]
"""A plain function runs here, once all the work before it is done."""


def refusal(path: Path, cause: str) -> FileWork:
    return FileWork(path, partial(result_of, path, "failed", cause))


class Observer(NamedTuple):
    """What a command line wants to know beside the results."""

    stage: threads.Watcher | None = None
    finished: Callable[[FileResult], None] | None = None
    """Is told each result as soon as it is ready, from any thread, and so in any order."""


def run_in_order(
    steps: Iterable[Step],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    observer: Observer | None = None,
) -> Iterator[FileResult]:
    """Run the steps side by side, and yield their results in order.

    A file that fails is a result like any other, and the rest go on.
    """
    observer = observer or Observer()
    cores = threads.thread_count()
    steps = iter(steps)
    first = list(islice(steps, cores if jobs is None else check_count(jobs, "jobs")))
    workers = max(len(first), 1)
    stop = threading.Event()
    pending = deque[tuple[Step, Future[FileResult] | None]]()
    with ExitStack() as cleanup:
        share = 1
        if executor is None:
            # Threads suffice: the kernels release the GIL, and they are compiled only once.
            executor = ThreadPoolExecutor(
                workers, initializer=_start_worker, initargs=(stop, observer.stage)
            )
            cleanup.callback(executor.shutdown, wait=False)
            share = max(min(cores, jobs or cores) // workers, 1)
        cleanup.callback(lambda: [future.cancel() for _, future in pending if future])
        cleanup.callback(stop.set)
        for step in chain(first, steps):
            future = None
            if isinstance(step, FileWork):
                future = _submit(executor, step, share, observer.finished)
            pending.append((step, future))
            if len(pending) >= _AHEAD:
                yield from _collect(*pending.popleft())
        while pending:
            yield from _collect(*pending.popleft())


def _submit(executor: Executor, *arguments: Any) -> Future[FileResult]:
    try:
        return executor.submit(_attempt, *arguments)
    except BrokenExecutor as error:  # It lost a worker, and takes no more work.
        failed = Future[FileResult]()
        failed.set_exception(error)
        return failed


def _start_worker(stop: threading.Event, watcher: threads.Watcher | None) -> None:
    threads.stop_signal.set(stop)
    threads.stage_watcher.set(watcher)


def _attempt(work: FileWork, share: int, tell: Callable[[FileResult], None] | None) -> FileResult:
    with threads.share_of_cores(share), collect_warnings() as messages:
        try:
            result = replace(work.run(), warnings=tuple(map(str, messages)))
        except ImgpcaError as error:
            result = FileResult(work.path, None, "failed", str(error))
    if tell:
        tell(result)
    return result


def _collect(step: Step, future: Future[FileResult] | None) -> Iterator[FileResult]:
    if not isinstance(step, FileWork):
        yield from filter(None, [step()])
        return
    assert future is not None
    try:
        result = threads.awaited(future)
    except CancelledError:
        raise
    except Exception as error:  # Out of memory, or a lost worker: the other files still count.
        result = result_of(step.path, "failed", f"{type(error).__name__}: {error}")
    yield result
