"""Sums of matrix products, formed a strip at a time so that no second copy of the data is held."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_STRIP = 1 << 23  # In numbers.
_PANEL = 1024


def strips(count: int, length: int, size: int = _STRIP) -> Iterator[slice]:
    """Yield ranges that cover `count` lines of this `length`, with about `size` numbers in each."""
    lines = max(size // max(length, 1), 1)
    return (slice(start, min(start + lines, count)) for start in range(0, count, lines))


def sum_of_products(parts: Iterable[NDArray[Any]], side: int, dtype: Any) -> NDArray[Any]:
    """Return the sum of `part.T @ part`, shape (side, side)."""
    total = np.zeros((side, side), dtype)
    for part in parts:
        add_product(total, part)
    return mirrored(total)


def add_product(total: NDArray[Any], part: NDArray[Any]) -> None:
    """Add `part.T @ part` to the lower triangle. By panels, since `total` may be huge."""
    for start in range(0, len(total), _PANEL):
        panel = slice(start, start + _PANEL)
        columns = part[:, panel]
        total[panel, panel] += columns.T @ columns
        total[panel, :start] += columns.T @ part[:, :start]


def mirrored(total: NDArray[Any]) -> NDArray[Any]:
    """Complete, in place, what `add_product` has built."""
    for start in range(0, len(total), _PANEL):
        panel = slice(start, start + _PANEL)
        total[:start, panel] = total[panel, :start].T
    return total
