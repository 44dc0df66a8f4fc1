"""Floating-point arithmetic that gives the same bits on every machine.

It uses only add, multiply and divide, in a fixed order. Vectors are float32, and all else float64.
"""

from typing import Any

import numpy as np

from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, inlined


@inlined
def vector(array: Array, index: Any) -> lanes.Lanes:
    return lanes.strict(lanes.load(array, index, np.float32))


@inlined
def no_vector() -> lanes.Lanes:
    return lanes.strict(lanes.zeros(np.float32))


@inlined
def dot(first: lanes.Lanes, second: lanes.Lanes) -> float:
    return np.float64(lanes.total(first * second))


@inlined
def held(value: float, low: float, high: float) -> float:
    """Clip a value to the limits, even if it is NaN."""
    value = value if value > low else low
    return value if value < high else high


@inlined
def rough_log2(value: float) -> float:
    """Approximate log2: exactly at powers of two, and linearly between."""
    return float(np.float64(value).view(np.int64) - (1023 << 52)) * 2.0**-52


@inlined
def _growth(size: float) -> float:
    """Return about e to this power, for a size from 0."""
    eighth = size * 0.125
    value = 1 + eighth * (1 + 0.5 * eighth)
    value *= value
    value *= value
    return value * value


@inlined
def rough_exp(value: float) -> float:
    growth = _growth(abs(value))
    return 1 / growth if value < 0 else growth


@inlined
def rough_sigmoid(value: float) -> float:
    tail = 1 / (1 + _growth(abs(value)))
    return tail if value < 0 else 1 - tail
