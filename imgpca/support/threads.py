"""How many cores a call may use, and running work on them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import count
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_allowed: ContextVar[int | None] = ContextVar("allowed", default=None)
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)
Watcher = Callable[[str, int, int], None]
"""Is told a stage's name, how many of its parts are done, and how many there are."""
stage_watcher: ContextVar[Watcher | None] = ContextVar("stage_watcher", default=None)


def thread_count() -> int:
    """This call's share of the cores: all that the process may use, or `IMGPCA_THREADS`."""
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


def check_stop(signal: threading.Event | None) -> None:
    if signal is not None and signal.is_set():
        raise CancelledError


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], stage: str = ""
) -> list[Result]:
    """`map` on threads, for work that releases the GIL. A `stage` is named to whoever watches."""
    signal, watcher, done = stop_signal.get(), stage_watcher.get() if stage else None, count(1)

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
def _blas(has_scipy: bool) -> ThreadpoolController:
    """SciPy brings a BLAS of its own, which is seen only once it is loaded."""
    return ThreadpoolController()


class _SingleThreadedBlas:
    """Keeps BLAS off the cores that our own threads use.

    The setting belongs to the process, so the first user sets it and the last restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._restore.enter_context(
                    _blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas")
                )
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._restore.close()


single_threaded_blas = _SingleThreadedBlas()
