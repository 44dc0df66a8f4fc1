"""A table of integers, coded as a small lossless image so that neighbours predict each other."""

import numpy as np

from imgpca.codec.container.fields import Reader, chunk
from imgpca.codec.jit.kernel import Array
from imgpca.codec.residual.layer import Residual


def pack_table(table: Array, low: int, high: int) -> bytes:
    if not table.any():
        return chunk(b"")
    wanted = np.ascontiguousarray(np.atleast_2d(table)[None] - low, np.int32)
    start = np.full(wanted.shape, -low, np.int32)
    return chunk(Residual(high - low, 0).encode(start, wanted)[0])


def read_table(reader: Reader, shape: tuple[int, int], low: int, high: int) -> Array:
    values = np.full((1, *shape), -low, np.int32)
    if stream := reader.chunk():
        Residual(high - low, 0).decode(values, stream)
    return values[0] + low
