"""Gradient descent by Adam (Kingma and Ba, 2015), for the small networks."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csc_array

from imgpca.codec.jit.kernel import Array


def descend(
    parameters: Sequence[Array], gradients: Callable[[], Sequence[Array]], steps: int, rate: float
) -> None:
    """Improve `parameters` in place; `gradients` draws a new batch at each call."""
    means = [np.zeros_like(parameter) for parameter in parameters]
    squares = [np.zeros_like(parameter) for parameter in parameters]
    for step in range(1, steps + 1):
        schedule = min(step / 100, 1) * (1 - step / (steps + 1))
        size = rate * schedule * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for values, slope, mean, square in zip(
            parameters, gradients(), means, squares, strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope * slope - square)
            values -= size * mean / (np.sqrt(square) + 1e-3)


def selector(rows: Array, count: int) -> csc_array:
    """The 0/1 matrix (count, examples) that marks the table rows which each example looks up."""
    rows = rows.reshape(len(rows), -1)
    starts = np.arange(len(rows) + 1) * rows.shape[1]
    return csc_array((np.ones(rows.size, np.float32), rows.ravel(), starts), (count, len(rows)))
