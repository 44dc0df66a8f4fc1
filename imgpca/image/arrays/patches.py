"""One channel as the matrix that PCA sees: its own rows, or a row for each square patch."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import LimitError
from imgpca.image.limits import check_top_k
from imgpca.support.checks import check_count

LARGEST_PATCH = 64
_SAMPLED_SIDE = 32
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def check_patch(patch: int | None) -> None:
    if patch is not None and check_count(patch, "patch", 2) > LARGEST_PATCH:
        raise ValueError(f"patch must be from 2 to {LARGEST_PATCH}, got {patch}")


def matrix_shape(height: int, width: int, patch: int | None) -> tuple[int, int]:
    """Return the numbers of samples and features, and refuse a matrix that is too large to
    solve.
    """
    if patch is None:
        check_top_k(height, width)
        return height, width
    count = -(-height // patch) * -(-width // patch)
    if count * patch**2 > max(4 * height * width, 1 << 24):
        raise LimitError(f"{width}×{height} is too thin for patches of {patch}; use smaller ones")
    return count, patch**2


def padded(plane: NDArray[Any], unit: int) -> NDArray[Any]:
    """Pad it to whole squares of side `unit`, by repeating the last row and column.

    It may be no copy.
    """
    missing = [(0, -side % unit) for side in plane.shape]
    return np.ascontiguousarray(np.pad(plane, missing, "edge") if any(map(max, missing)) else plane)


def pooled(values: NDArray[Any], side: int) -> NDArray[Any]:
    """Return the mean of each square; `side` is a power of 2."""
    means: NDArray[Any] = values.astype(np.float32, copy=False)
    for _ in range(side.bit_length() - 1):
        pairs = means[..., ::2, :] + means[..., 1::2, :]
        means = (pairs[..., ::2] + pairs[..., 1::2]) / 4
    return means


def to_matrix(channel: NDArray[Any], patch: int | None) -> NDArray[Any]:
    """Turn a channel into a matrix, whose rows are its own rows or its patches.

    Patches go in reading order. The last row and column repeat to fill those at the edge.
    """
    if patch is None:
        return channel
    from skimage.util import view_as_blocks

    return view_as_blocks(padded(channel, patch), (patch, patch)).reshape(-1, patch**2)


def from_matrix(matrix: NDArray[Any], height: int, width: int, patch: int | None) -> NDArray[Any]:
    if patch is None:
        return matrix
    rows = -(-height // patch)
    return (
        matrix.reshape(rows, -1, patch, patch)
        .swapaxes(1, 2)
        .reshape(rows * patch, -1)[:height, :width]
    )


def sample_patches(levels: NDArray[Any], samples: int) -> NDArray[Any]:
    """Pick evenly spread patches that hold about so many samples.

    A small image comes back whole.
    """
    height, width, channels = levels.shape
    if levels.size <= 2 * samples:
        return levels
    rows = min(_SAMPLED_SIDE, height)
    columns = min(_SAMPLED_SIDE, width)
    side = max(round(math.sqrt(samples / (rows * columns * channels))), 1)
    places = np.arange(side * side) + 0.5
    tops = (places / len(places) * (height - rows)).astype(int)
    lefts = (places * _GOLDEN_RATIO % 1 * (width - columns)).astype(int)
    patches = [levels[y : y + rows, x : x + columns] for y, x in zip(tops, lefts, strict=True)]
    return np.vstack([np.hstack(patches[row * side : (row + 1) * side]) for row in range(side)])


def overlapping(samples: NDArray[Any], side: int) -> NDArray[Any]:
    """Return a view of the patch at every pixel: shape (rows, columns, side, side, channels)."""
    return np.moveaxis(
        np.lib.stride_tricks.sliding_window_view(samples, (side, side), (0, 1)), 2, 4
    )


def even_parts(length: int, about: int) -> list[slice]:
    """Cut `length` into slices, all nearly as long as each other and as `about`."""
    count = max(round(length / about), 1)
    return [slice(length * n // count, length * (n + 1) // count) for n in range(count)]
