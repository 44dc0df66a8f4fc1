"""The top-k method: each channel's scores and components, quantised and packed.

A channel is stored as Σ weight · left ⊗ right / 2^shift, with integer vectors. The first term is
the column means, whose left vector is all ones and is not stored.
"""

import math
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.grid import AnyGrid
from imgpca.codec.container.packing import deflate, inflate_unsigned, to_byte_planes
from imgpca.codec.container.sections import Layout, Sections, Tag
from imgpca.codec.container.tiling import coarsen, inside, overlap, size_of
from imgpca.codec.request import DecodeRequest, EncodeRequest
from imgpca.errors import DamagedFileError
from imgpca.image.arrays.patches import LARGEST_PATCH, from_matrix, matrix_shape
from imgpca.linalg.products import strips
from imgpca.reconstruction import Decomposition, Factors, decompose_for
from imgpca.support import wording

LAYOUT = Layout({Tag.FACTORS: 1, Tag.PATCH: 2}, may_be_part=False)
_ADDED_ERROR = 0.046  # Of the error that dropping components causes: 0.2 dB.
_LEAST_NOISE = 0.004  # In levels squared: so little that rounding removes it.
_EXACT_LIMIT = 1 << 52  # Integers below this add up exactly in float64, in any order.
_LARGEST_SHIFT = 40
_STRIP = 1 << 22


class _Terms(NamedTuple):
    shift: int
    weights: list[int]
    left: NDArray[np.int64]
    """(1 + k, height)."""
    right: NDArray[np.int64]
    """(1 + k, width)."""

    @property
    def is_exact(self) -> bool:
        largest = (np.abs(side).max(axis=1).clip(1).tolist() for side in (self.left, self.right))
        return sum(map(math.prod, zip(self.weights, *largest, strict=True))) < _EXACT_LIMIT

    def levels(self, rows: Any, columns: slice, span: int) -> NDArray[np.float64]:
        # Dividing by a power of 2 is exact, so it can be done first, on the fewer numbers.
        left = self.left[:, rows].T * self.weights / 2**self.shift
        sums = left @ self.right[:, columns].astype(np.float64)
        sums += (1 << self.shift >> 1) / 2**self.shift
        return np.floor(sums, out=sums).clip(0, span, out=sums)


def suits(request: EncodeRequest) -> bool:
    return True


def describe(components: int, variance_kept: float) -> str:
    return f"k = {components}, {wording.share(variance_kept)} of the variance"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections:
    target = request.target
    return store(
        *decompose_for(request.picture, target.k, target.variance, target.patch), request.grid
    )


def store(decomposition: Decomposition, k: int, grid: AnyGrid) -> CodedSections:
    used = decomposition.k_used(k)
    factors = (_pack(_quantise(channel, used, grid)) for channel in decomposition.channels)
    patch = {Tag.PATCH.value: numbers(decomposition.patch)} if decomposition.patch else {}
    return CodedSections(
        {Tag.FACTORS: b"".join(factors), **patch}, used, decomposition.variance_kept(k)
    )


def _quantise(channel: Factors, k: int, grid: AnyGrid) -> _Terms:
    scores = channel.scores[:, :k].astype(np.float64)
    components = channel.components[:k]
    height = len(scores)
    width = len(channel.mean)
    k = len(components)
    lengths = np.linalg.norm(scores, axis=0).clip(1e-300)
    singular_values = lengths / grid.spacing
    dropped = (channel.total_variance - channel.explained_variance[:k].sum()) * (height - 1)
    allowed = max(_ADDED_ERROR * dropped / grid.spacing**2, _LEAST_NOISE * height * width)
    # Scaled by its singular value, each vector's entries all add step²/12 to the squared error.
    step = math.sqrt(12 * allowed / (k * (height + width) + width))
    mean = (channel.mean.astype(np.float64) - grid.zero) / grid.spacing

    for shift in range(_LARGEST_SHIFT, -1, -1):
        mean_step = min(step / math.sqrt(height), 1 + grid.span / 256)
        units = np.array([mean_step, *(step**2 / singular_values)]) * 2.0**shift
        weights = np.rint(units).clip(1)
        scales = np.sqrt(singular_values * 2.0**shift / weights[1:])[:, None]
        left = np.vstack([np.ones(height), scores.T / lengths[:, None] * scales])
        right = np.vstack([mean * 2.0**shift / weights[0], components * scales])
        whole = (np.rint(side).astype(np.int64) for side in (left, right))
        terms = _Terms(shift, [int(weight) for weight in weights], *whole)
        if terms.is_exact:
            return terms
    raise OverflowError("the factors do not fit 52 bits")


def _pack(terms: _Terms) -> bytes:
    head = numbers(len(terms.weights) - 1, terms.shift, *terms.weights)
    return head + _pack_vectors(terms.left[1:]) + _pack_vectors(terms.right)


def _pack_vectors(vectors: NDArray[np.int64]) -> bytes:
    """Pack the eigenvectors into bytes.

    The leading vectors are smooth, so they are stored as differences; later ones are noise.
    """
    differences = np.diff(vectors, axis=1, prepend=0)
    gains = np.log1p(np.abs(vectors)).sum(axis=1) - np.log1p(np.abs(differences)).sum(axis=1)
    smooth = int(np.cumsum([0, *gains]).argmax())
    values = np.vstack([differences[:smooth], vectors[smooth:]])
    folded = (values << 1) ^ (values >> 63)
    folded = folded.astype(np.min_scalar_type(int(folded.max(initial=0))))
    planes = to_byte_planes(folded)
    # Short blocks of plain Huffman codes follow the vectors' falling size best.
    tried = (
        deflate(planes, how, size) for how in (zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE) for size in (4, 7)
    )
    return numbers(smooth, folded.itemsize) + chunk(min(tried, key=len))


def patch_of(sections: Sections) -> int | None:
    if Tag.PATCH not in sections:
        return None
    return Reader(sections[Tag.PATCH]).number("a patch's side", 2, LARGEST_PATCH)


def decode(request: DecodeRequest) -> None:
    height, width, channels = request.header.shape
    patch = patch_of(request.sections)
    all_terms = _read_channels(request, matrix_shape(height, width, patch))
    side = patch or 1
    # In squares of the patch's side, which without patches are single pixels.
    rows, columns = coarsen(request.area, side)
    across = -(-width // side)
    for strip in strips(
        rows.stop - rows.start, side * side * (columns.stop - columns.start) * channels, _STRIP
    ):
        lines = range(rows.start + strip.start, rows.start + strip.stop)
        covered = np.s_[
            lines.start * side : lines.stop * side, columns.start * side : columns.stop * side
        ]
        levels = np.empty((*size_of(covered), channels), np.min_scalar_type(request.span))
        for channel, terms in enumerate(all_terms):
            if patch:
                places = np.add.outer(
                    np.multiply(lines, across), range(columns.start, columns.stop)
                )
                matrix = terms.levels(places.ravel(), slice(None), request.span)
            else:
                matrix = terms.levels(covered[0], columns, request.span)
            levels[:, :, channel] = from_matrix(matrix, *size_of(covered), patch)
        piece = overlap(covered, request.area)
        request.deliver(piece, levels[inside(piece, covered)])


def _read_channels(request: DecodeRequest, shape: tuple[int, int]) -> list[_Terms]:
    reader = Reader(request.sections[Tag.FACTORS])
    channels = request.header.shape[2]
    found: list[_Terms] = []
    try:
        while len(found) < channels:
            found.append(_read_terms(reader, *shape, min(request.header.components, *shape)))
    except DamagedFileError:
        if not (found and request.damage.tiles_in(Tag.FACTORS)):
            raise
    return found + found[-1:] * (channels - len(found))  # Salvage repeats the last whole channel.


def _read_terms(reader: Reader, height: int, width: int, most: int) -> _Terms:
    k = reader.number("k", 0, most)
    shift = reader.number("the shift", 0, _LARGEST_SHIFT)
    weights = [reader.number("a weight", 1, _EXACT_LIMIT) for _ in range(k + 1)]
    left = np.vstack([np.ones(height, np.int64), _read_vectors(reader, k, height)])
    terms = _Terms(shift, weights, left, _read_vectors(reader, k + 1, width))
    if not terms.is_exact:
        raise damaged("the factors are too large")
    return terms


def _read_vectors(reader: Reader, count: int, length: int) -> NDArray[np.int64]:
    smooth = reader.number("the smooth vectors", 0, count)
    width = reader.number("a value's size")
    if width not in (1, 2, 4, 8):
        raise damaged(f"a value's size is {width}")
    folded = inflate_unsigned(reader.chunk(), count * length, width).reshape(count, length)
    if int(folded.max(initial=0)) * length >= 2**62:
        raise damaged("the factors are too large")
    values = folded.astype(np.int64)
    values = (values >> 1) ^ -(values & 1)
    values[:smooth] = values[:smooth].cumsum(axis=1)
    return values
