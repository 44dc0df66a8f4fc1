"""What is measured at each k. The terminal, CSV, LaTeX, JSON and HTML follow this one table."""

import math
from collections.abc import Callable, Iterable
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np

from imgpca.linalg.products import strips
from imgpca.study.rebuilt import Rebuilt
from imgpca.support import wording

_STRIP = 1 << 16  # In samples, which then fit in a core's cache.


class In(Flag):
    """Where a column is shown. CSV and JSON have every one."""

    FILES_ONLY = 0
    PRINT = auto()
    """The terminal and LaTeX, which have little room."""
    PAGES = auto()
    """An image's page in a gallery, and a notebook."""
    INDEX = auto()
    """A gallery's table of all its images."""


class Column(NamedTuple):
    heading: str
    measure: Callable[[Rebuilt], Any]
    text: Callable[[Any], str] = wording.error
    shown: In = In.PRINT | In.PAGES | In.INDEX


def _ratio(at: Rebuilt) -> float:
    numbers = at.fit.numbers_stored(at.k)
    return at.original.samples.size / numbers if numbers else math.inf


def _mean_absolute_error(at: Rebuilt) -> float:
    first, second = at.original.samples, at.picture.samples
    total, count = 0.0, 0
    for rows in strips(len(first), first[0].size, _STRIP):
        sizes = np.abs(np.subtract(first[rows], second[rows], dtype=float))
        if at.counted is not None:
            sizes = sizes[np.broadcast_to(at.counted[rows], sizes.shape)]
        total, count = total + float(sizes.sum()), count + sizes.size
    return total / max(count, 1)


def _frobenius(at: Rebuilt) -> float:
    """Compute ‖A − Aₖ‖ / ‖A‖. Both are over the same samples, so their means will do."""
    return at.errors.rmse / at.magnitude if at.magnitude else 0.0


# Programs read the CSV by position, so a new column goes last.
COLUMNS = {
    "k": Column("k", lambda at: at.k, str),
    "mse": Column("MSE", lambda at: at.errors.mse, shown=In.PRINT | In.PAGES),
    "rmse": Column("RMSE", lambda at: at.errors.rmse, shown=In.FILES_ONLY),
    "psnr": Column("PSNR", lambda at: at.errors.psnr, wording.decibels),
    "ssim": Column("SSIM", Rebuilt.ssim, wording.similarity),
    "max_error": Column("Largest error", lambda at: at.errors.max_error, shown=In.FILES_ONLY),
    "variance_kept": Column("Variance kept", lambda at: at.fit.variance_kept(at.k), wording.share),
    "bytes": Column("File size", lambda at: len(at.file), wording.size),
    "file_psnr": Column("File’s PSNR", Rebuilt.file_psnr, wording.decibels, In.PAGES | In.INDEX),
    "numbers": Column("Numbers stored", lambda at: at.fit.numbers_stored(at.k), "{:,}".format),
    "ratio": Column("Ratio", _ratio, wording.to_one, In.PRINT | In.PAGES),
    "mae": Column("MAE", _mean_absolute_error, shown=In.PAGES),
    "frobenius": Column("Relative error", _frobenius, shown=In.PAGES),
    "peak": Column("Peak", lambda at: at.peak, shown=In.FILES_ONLY),
}


def names_in(place: In) -> list[str]:
    return [name for name, column in COLUMNS.items() if place in column.shown]


def check_columns(names: Iterable[str]) -> list[str]:
    checked = list(names)
    if unknown := [name for name in checked if name not in COLUMNS]:
        raise ValueError(f"there is no column {unknown[0]!r}; choose from {', '.join(COLUMNS)}")
    return checked
