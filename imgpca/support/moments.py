"""The mean and the covariance of rows that arrive in batches."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.errors import LimitError, SampleError
from imgpca.support.dataframes import Names, as_matrix, check_finite, check_table, column_names
from imgpca.support.products import add_product, mirrored, strips
from imgpca.support.threads import parallel_map, single_threaded_blas, thread_count

MAX_COLUMNS = 16_384  # Their covariance takes 2.1 GB.
_FEW_COLUMNS = 512
_CACHED = 1 << 17  # So many float64 fit in a core's own cache.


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
        if rows.shape[1] > _FEW_COLUMNS or rows.size <= _CACHED:
            for strip in strips(*rows.shape):
                self.total += self._add_products(rows[strip], self.products)
        else:
            self._add_on_threads(rows)
        if not np.isfinite(self.total).all():  # Quicker than looking at every value.
            check_finite(rows)
            raise SampleError("its values are too large to add up; scale them")
        self.samples += len(rows)

    def _add_on_threads(self, rows: NDArray[Any]) -> None:
        """With few columns, BLAS's own threads gain little, and converting is much of the work."""

        def sums_of(share: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
            products = np.zeros_like(self.products)
            parts = strips(len(share), share.shape[1], _CACHED)
            return np.sum(
                [self._add_products(share[part], products) for part in parts], 0
            ), products

        with single_threaded_blas:
            for total, products in parallel_map(sums_of, np.array_split(rows, thread_count())):
                self.total += total
                self.products += products

    def _add_products(self, rows: NDArray[Any], products: NDArray[Any]) -> NDArray[Any]:
        """Returns the sum of the rows."""
        part = rows.astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            part -= self.origin
            add_product(products, part)
            return np.ones(len(part)) @ part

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
