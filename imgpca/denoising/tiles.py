"""Both stages over a picture of any size, a tile at a time."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from imgpca.bands import Area
from imgpca.denoising.groups import by_groups
from imgpca.denoising.one_basis import by_one_basis
from imgpca.image.arrays.filling import doubled
from imgpca.image.arrays.patches import even_parts, padded, pooled
from imgpca.linalg.products import strips
from imgpca.pca import Matrix
from imgpca.support.threads import parallel_map, part_of_stage, thread_count

SMALLEST_SIDE = 8
_TILE = 300
_MARGIN = 12
_FADE = 20
_ROWS_AT_ONCE = 32
_TILES_FOR_A_CORE = 8  # They are held until a whole batch is done.
# In units of the noise: the contrasts past which single, and then double, precision would fail.
_SINGLE_CONTRAST = 200
_MOST_CONTRAST = 1e5


class Recipe(NamedTuple):
    first_side: int
    passes: tuple[tuple[int, float], ...]
    """Each pass of the second stage has a side for its patches, and a noise that it assumes."""


# A patch holds all of its channels, so in colour a smaller one has as many values.
_GREY = Recipe(SMALLEST_SIDE, ((8, 0.5), (6, 0.6)))
_COLOUR = Recipe(6, ((6, 0.5), (4, 0.7)))


def blended(
    work: Callable[[Area], Matrix], shape: tuple[int, ...], wanted: Area
) -> Iterator[tuple[Area, Matrix]]:
    """Do the work on overlapping tiles, and yield the `wanted` area in strips from the top.

    Tiles fade into each other, since two may disagree a little on a plain ground. They lie where
    they would for the whole picture, so a part comes out as it does in the whole.
    """
    rows, columns = (_spans(length, part) for length, part in zip(shape, wanted, strict=True))
    results = _in_batches(work, rows, columns)
    left, right = columns[0].area.start, columns[-1].area.stop
    across = slice(wanted[1].start - left, wanted[1].stop - left)
    carried = None
    for row in rows:
        top, strip = row.area.start, None
        for column, result in zip(columns, results, strict=False):
            if strip is None:
                strip = np.zeros((len(result), right - left, result.shape[2]), np.float32)
            weights = np.outer(row.weights, column.weights)[:, :, None]
            strip[:, column.area.start - left : column.area.stop - left] += result * weights
        assert strip is not None
        if carried is not None:
            strip[: len(carried)] += carried
        end = row.area.stop - (0 if row.area.stop == shape[0] else 2 * _MARGIN)
        carried, last = strip[end - top :].copy(), min(end, wanted[0].stop)
        for start in range(max(top, wanted[0].start), last, _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, last)
            yield (slice(start, stop), wanted[1]), strip[start - top : stop - top, across]


def _in_batches(
    work: Callable[[Area], Matrix], rows: list["_Span"], columns: list["_Span"]
) -> Iterator[Matrix]:
    tiles = [(row.area, column.area) for row, column in product(rows, columns)]
    for some in strips(len(tiles), 1, _TILES_FOR_A_CORE * thread_count()):
        with part_of_stage(some.start, len(tiles)):
            results = parallel_map(lambda t: work(t).astype(np.float32), tiles[some], "Denoising")
        while results:
            yield results.pop(0)


class _Span(NamedTuple):
    """Where a tile lies along one axis, and its share of each place there."""

    area: slice
    weights: Matrix


def _spans(length: int, wanted: slice) -> list[_Span]:
    rising = np.clip(0.5 + (np.arange(2 * _MARGIN) + 0.5 - _MARGIN) / _FADE, 0, 1)
    spans = []
    for own in even_parts(length, _TILE):
        start, stop = max(own.start - _MARGIN, 0), min(own.stop + _MARGIN, length)
        weights = np.ones(stop - start, np.float32)
        if own.start > 0:
            weights[: len(rising)] = rising
        if own.stop < length:
            weights[-len(rising) :] = rising[::-1]
        if start < wanted.stop and wanted.start < stop:
            spans.append(_Span(slice(start, stop), weights))
    return spans


def noise_in(tile: Matrix, effort: int, at_half_size: float = 0) -> Matrix:
    """Find what to subtract from a tile, shape (height, width, channels), whose noise has σ = 1."""
    noisy = (tile - np.median(tile[::4, ::4], axis=(0, 1))).clip(-_MOST_CONTRAST, _MOST_CONTRAST)
    precision = np.float32 if np.abs(noisy).max() < _SINGLE_CONTRAST else np.float64
    noisy = np.ascontiguousarray(noisy, precision)
    recipe = _GREY if tile.shape[2] == 1 else _COLOUR
    estimate = by_one_basis(noisy, recipe.first_side)
    if effort > 1:
        for side, noise in recipe.passes:
            estimate = by_groups(noisy, estimate, side, noise)
    height, width, _ = tile.shape
    if at_half_size and min(height, width) >= 2 * SMALLEST_SIDE:  # A blotch is wider than a patch.
        half = np.dstack([pooled(padded(plane, 2), 2) for plane in np.moveaxis(estimate, 2, 0)])
        left = noise_in(half / at_half_size, 1) * at_half_size
        estimate -= np.dstack(
            [doubled(plane)[:height, :width] for plane in np.moveaxis(left, 2, 0)]
        )
    return noisy - estimate
