"""What the benchmark scripts share: BD-rates, timing and tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from scipy.interpolate import PchipInterpolator

from imgpca.figures import peers

Curve = Sequence[tuple[float, float]]
"""Pairs of quality and bytes."""


def bd_rate(test: Curve, reference: Curve, window: tuple[float, float]) -> float:
    """The mean change in bytes at equal quality, in percent, where both curves cover `window`."""
    fits = []
    for curve in (test, reference):
        finite = sorted({q: size for q, size in curve if np.isfinite(q)}.items())
        if len(finite) < 2:
            return np.nan
        qualities, sizes = np.array(finite).T
        fits.append(PchipInterpolator(qualities, np.log(sizes)))
    low = max(window[0], *(fit.x[0] for fit in fits))
    high = min(window[1], *(fit.x[-1] for fit in fits))
    if low >= high:
        return np.nan
    gap = (fits[0].integrate(low, high) - fits[1].integrate(low, high)) / (high - low)
    return float(100 * np.expm1(gap))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs: anything else on the machine only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_turns(
    works: Mapping[str, Callable[[], object]], rounds: int, pause: float = 0
) -> dict[str, float]:
    """The best time of each. They take turns, so that a slow spell falls on all alike."""

    def timed(work: Callable[[], object]) -> float:
        time.sleep(pause)  # BLAS's threads spin for a while after their last work.
        return seconds(work, 1)

    times = [[timed(work) for work in works.values()] for _ in range(rounds)]
    return dict(zip(works, np.min(times, axis=0), strict=True))


def percent(value: float) -> str:
    return "n/a" if np.isnan(value) else f"{value:+.1f}%".replace("-", "−")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def run_command(*arguments: object, **environment: str) -> tuple[float, float]:
    """Seconds and peak megabytes of one command."""
    # Through a small launcher, because a child's peak starts from its parent's size.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "imgpca", *map(str, arguments), "--quiet", "-f"]
    start = time.perf_counter()
    kibibytes = subprocess.check_output(
        [sys.executable, "-S", "-c", launcher, *command], env=os.environ | environment
    )
    return time.perf_counter() - start, int(kibibytes) * 1024 / 1e6


JPEG_2000 = peers.pillow_codec(
    "JPEG 2000",
    "JPEG2000",
    (28, 31, 34, 37, 40, 44),
    irreversible=True,
    mct=1,
    no_jp2=True,
    quality_mode="dB",
)
