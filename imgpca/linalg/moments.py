"""The mean and the covariance of rows that arrive in batches."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.errors import LimitError, SampleError
from imgpca.linalg.dataframes import Names, as_matrix, check_finite, check_table, column_names
from imgpca.linalg.products import add_product, mirrored, strips

MAX_COLUMNS = 16_384  # Their covariance takes 2.1 GB.


class Moments(NamedTuple):
    samples: int
    mean: NDArray[np.float64]
    covariance: NDArray[np.float64]
    names: Names


class _Sums:
    """Sums of rows and of their products, counted from a point among the data.

    Counted from zero, they would cancel to nothing on data that lies far from there (Chan, Golub
    and LeVeque, 1983). The point is a median, so that a constant column is exactly zero.
    """

    def __init__(self, first_rows: NDArray[Any]) -> None:
        count, columns = first_rows.shape
        if columns > MAX_COLUMNS:
            raise LimitError(
                f"{columns:,} columns is over the limit of {MAX_COLUMNS:,} for batches;"
                " use fit_pca, which has no limit, or fewer columns"
            )
        some = np.sort(first_rows[:: count // 16 + 1], axis=0)
        self.origin = some[len(some) // 2].astype(np.float64)
        self.samples = 0
        self.total = np.zeros(columns)
        self.products = np.zeros((columns, columns))

    def add(self, rows: NDArray[Any]) -> None:
        for strip in strips(*rows.shape):
            with np.errstate(invalid="ignore", over="ignore"):
                part = rows[strip] - self.origin
                add_product(self.products, part)
                self.total += np.ones(len(part)) @ part
        if not np.isfinite(self.total).all():  # Quicker than looking at every value.
            check_finite(rows)
            raise SampleError("its values are too large to add up; scale them")
        self.samples += len(rows)

    def moments(self, names: Names) -> Moments:
        offset = self.total / self.samples
        covariance = mirrored(self.products)
        for rows in strips(*covariance.shape):
            covariance[rows] -= np.outer(offset[rows], self.total)
        covariance /= max(self.samples - 1, 1)
        return Moments(self.samples, self.origin + offset, covariance, names)


def moments_of(batches: Iterable[ArrayLike]) -> Moments:
    sums = None
    names = None
    for number, batch in enumerate(batches):
        names = names if sums else column_names(batch)
        try:
            rows = check_table(as_matrix(batch, names), may_be_empty=True)
            if len(rows) == 0:
                continue
            sums = sums or _Sums(rows)
            if rows.shape[1] != len(sums.origin):
                raise ValueError(f"it has {rows.shape[1]} columns, not {len(sums.origin)}")
            sums.add(rows)
        except (TypeError, ValueError) as error:
            error.args = (f"batch {number}: {error}",)
            raise
    if sums is None:
        raise ValueError("the batches hold no rows")
    return sums.moments(names)
