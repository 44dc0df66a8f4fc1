"""Runs large jobs side by side, as far as the cores and a bound on memory allow."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from typing import Generic, TypeVar

from imgpca.support.threads import awaited, share_of_cores, stop_signal, thread_count

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job(Generic[Result]):
    weight: int
    """A measure of the memory that the job takes."""
    run: Callable[[], Result]


def within_memory(
    jobs: Iterable[Job[Result]], count: int, room: int
) -> Generator[Result, None, None]:
    """Run `count` jobs side by side, and yield their results in order.

    A job that weighs more than the `room` runs alone.
    """
    cores = thread_count()
    stop = threading.Event()
    results = deque[Future[Result]]()
    running: dict[Future[Result], int] = {}

    def run(job: Job[Result]) -> Result:
        stop_signal.set(stop)
        beside = min(count, max(room // max(job.weight, 1), 1))
        with share_of_cores(max(cores // beside, 1)):
            return job.run()

    pool = ThreadPoolExecutor(cores)
    try:
        for job in jobs:
            while running and (len(running) == cores or sum(running.values()) + job.weight > room):
                for future in wait(running, 0.2, return_when=FIRST_COMPLETED).done:
                    del running[future]
            results.append(pool.submit(copy_context().run, run, job))
            running[results[-1]] = job.weight
            while results and results[0].done():
                yield awaited(results.popleft())
        while results:
            yield awaited(results.popleft())
    finally:
        stop.set()
        pool.shutdown(wait=False)  # A solver may take many seconds to notice.
