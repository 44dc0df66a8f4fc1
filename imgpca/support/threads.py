"""How many cores a call may use, and running work on them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import count
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_allowed: ContextVar[int | None] = ContextVar("allowed", default=None)
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)
Watcher = Callable[[str, int, int], None]
"""Is told a stage's name, how many of its parts are done, and how many there are."""
stage_watcher: ContextVar[Watcher | None] = ContextVar("stage_watcher", default=None)


def thread_count() -> int:
    """Return this call's share of the cores: all that the process may use, or `IMGPCA_THREADS`."""
    if allowed := _allowed.get():
        return allowed
    if setting := os.environ.get("IMGPCA_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"IMGPCA_THREADS must be a whole number from 1, got {setting!r}")
        return int(setting)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def limit_threads(cores: int) -> Iterator[None]:
    token = _allowed.set(cores)
    try:
        yield
    finally:
        _allowed.reset(token)


@contextmanager
def part_of_stage(done: int, total: int) -> Iterator[None]:
    """Tell whoever watches that the stage within goes on from `done` parts of a larger one."""
    watcher = stage_watcher.get()
    token = stage_watcher.set(watcher and (lambda name, more, _: watcher(name, done + more, total)))
    try:
        yield
    finally:
        stage_watcher.reset(token)


def check_stop(signal: threading.Event | None) -> None:
    if signal is not None and signal.is_set():
        raise CancelledError


def awaited(future: Future[Result]) -> Result:
    """Wait for a result in short spells, since on Windows Ctrl-C cannot end a wait."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.2)
    return future.result()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
) -> list[Result]:
    """Map on threads, for work that releases the GIL. A `stage` is named to whoever watches."""
    signal = stop_signal.get()
    watcher = stage_watcher.get() if stage else None
    done = count(1)

    def run(item: Item) -> Result:
        check_stop(signal)
        result = function(item)
        if watcher:
            watcher(stage, next(done), len(items))
        return result

    if watcher:
        watcher(stage, 0, len(items))
    workers = min(thread_count(), len(items))
    if workers <= 1:
        return [run(item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(run, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@cache
def _blas_libraries(has_scipy: bool) -> list[Any]:
    """List the BLAS libraries. SciPy brings its own, which is seen only once it is loaded."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # From 3.8 on, threadpoolctl ignores every other thread until this one lets go.
    if hasattr(library, "clear_controlling_thread"):
        library.clear_controlling_thread()


class _SingleThreadedBlas:
    """Keeps BLAS off the cores that our own threads use.

    The setting belongs to the process, so the first user sets it and the last restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._before: dict[str, tuple[Any, int]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
        self.include_new_libraries()

    def include_new_libraries(self) -> None:
        """Limit the BLAS that `scipy.linalg` brings too. Call this after importing that."""
        has_scipy = hasattr(sys.modules.get("scipy.linalg"), "eigh")  # Not while it is loading.
        with self._lock:
            for library in _blas_libraries(has_scipy) if self._users else ():
                if library.filepath not in self._before:
                    self._before[library.filepath] = (library, library.num_threads)
                    _set_threads(library, 1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._restore()

    def _restore(self) -> None:
        for library, before in self._before.values():
            if library.num_threads == 1:  # Or the program has set another number since.
                _set_threads(library, before)
        self._before.clear()

    def reset_after_fork(self) -> None:
        """Start afresh in a forked child, where the threads that held the lock would never let
        go.
        """
        self._lock = threading.Lock()
        self._users = 0
        self._restore()


single_threaded_blas = _SingleThreadedBlas()


@contextmanager
def share_of_cores(cores: int) -> Iterator[None]:
    """Give work that runs beside other work this many cores, BLAS included."""
    with single_threaded_blas if cores < thread_count() else nullcontext(), limit_threads(cores):
        yield


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map large pieces of work that could each use every core, and let them share the cores.

    Each runs in the caller's context, so that its warnings and its permissions are the caller's.
    """
    share = max(thread_count() // max(len(items), 1), 1)
    context = copy_context()

    def run(item: Item) -> Result:
        with share_of_cores(share):
            return function(item)

    return parallel_map(lambda item: context.copy().run(run, item), items)


class _FreeCore:
    """Lets in as many threads at once as there are cores, for work on other libraries' threads."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._running = 0
        self._forks_waiting = 0

    def __enter__(self) -> None:
        with self._changed:
            cores = thread_count()
            self._changed.wait_for(lambda: self._running < cores and not self._forks_waiting)
            self._running += 1

    def __exit__(self, *_: object) -> None:
        self._change(running=-1)

    def pause(self) -> None:
        """Wait until none is inside. Work that a fork cut off would hold its locks for ever."""
        with self._changed:
            self._forks_waiting += 1
            self._changed.wait_for(lambda: self._running == 0)

    def resume(self) -> None:
        self._change(forks_waiting=-1)

    def _change(self, running: int = 0, forks_waiting: int = 0) -> None:
        with self._changed:
            self._running += running
            self._forks_waiting += forks_waiting
            self._changed.notify_all()


free_core = _FreeCore()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_threaded_blas.reset_after_fork)
    os.register_at_fork(
        before=free_core.pause, after_in_parent=free_core.resume, after_in_child=free_core.reset
    )
