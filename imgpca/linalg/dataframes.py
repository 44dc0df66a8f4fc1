"""Any table as a matrix of floats. A DataFrame is known by its columns, so pandas is not needed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imgpca.errors import SampleError

Names = tuple[str, ...] | None


def column_names(table: object) -> Names:
    columns = getattr(table, "columns", None)
    return None if columns is None else tuple(map(str, columns))


def as_matrix(table: ArrayLike, names: Names = None) -> NDArray[Any]:
    """Convert a table to a matrix of numbers.

    With `names`, a DataFrame gives those columns, in that order.
    """
    if np.ma.is_masked(table):
        raise SampleError(
            f"{np.ma.count_masked(table)} of its entries are masked, and PCA needs every value;"
            " drop those rows with np.ma.compress_rows, or fill them"
        )
    own = column_names(table)
    if own is None:
        return np.asarray(table)
    if missing := [name for name in names or () if name not in own]:
        raise ValueError(f"the table lacks the columns {missing}; it has {list(own)}")
    places = range(len(own)) if names in (None, own) else map(own.index, names or ())
    values = np.asarray(table)
    columns = []
    for place in places:
        try:
            columns.append(_numbers(values[:, place]))
        except (TypeError, ValueError):
            cause = f"the column {own[place]!r} is not numeric, or has gaps"
            raise SampleError(f"{cause}; drop it, fill it, or make it the index") from None
    return np.array(columns).T


def _numbers(column: NDArray[Any]) -> NDArray[np.float64]:
    numbers = column.astype(np.float64)
    if column.dtype.kind not in "buifO" or not np.isfinite(numbers).all():
        raise TypeError
    return numbers


def checked_matrix(table: ArrayLike) -> NDArray[Any]:
    data = check_table(as_matrix(table))
    check_finite(data)
    return data


def check_table(data: NDArray[Any], *, may_be_empty: bool = False) -> NDArray[Any]:
    if data.dtype.kind not in "buifO":
        raise TypeError(f"the matrix must hold real numbers, not {data.dtype}")
    if data.ndim != 2 or data.shape[1] == 0 or not (len(data) or may_be_empty):
        raise ValueError(f"expected a matrix with rows and columns, got shape {data.shape}")
    return data.astype(np.float64) if data.dtype.kind == "O" or data.itemsize > 8 else data


def check_finite(values: NDArray[np.generic]) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        first = tuple(int(i) for i in np.unravel_index(finite.argmin(), values.shape))
        count = finite.size - np.count_nonzero(finite)
        subject = "1 sample is" if count == 1 else f"{count} samples are"
        raise SampleError(f"{subject} NaN or infinite, the first at {first}; replace them first")
