"""One image, ready to be encoded again and again, and judged as a whole file."""

from collections.abc import Callable
from typing import TypeAlias

from imgpca import metrics
from imgpca.codec.blocks import trials
from imgpca.codec.blocks.encoder import Encoding, add_residual, encode
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.search import Effort
from imgpca.codec.blocks.spectrum import Basis, Spectrum
from imgpca.codec.levels import Grid

Wrap: TypeAlias = Callable[[str, int, float, dict[int, bytes]], bytes]
"""From a method's name, components, variance kept and sections to the bytes of a file."""


class Subject:
    def __init__(self, samples: Array, grid: Grid, effort: Effort, wrap: Wrap) -> None:
        self.samples, self.grid, self.effort, self._wrap = samples, grid, effort, wrap
        self.levels, self.peak = grid.levels(samples), metrics.peak_of(samples)
        self.spectrum = Spectrum(self.levels, grid.span)

    def basis_at(self, step: float) -> Basis:
        return trials.best_basis(self.levels, self.grid.span, self.spectrum, step)

    def encode(self, basis: Basis, step: float, effort: Effort, **held: Array) -> Encoding:
        projection = self.spectrum.project(basis, self.spectrum.usable(step))
        return encode(self.levels, self.grid.span, projection, effort, **held)

    def within(self, bound: int) -> Encoding:
        projection = trials.best_split(self.levels, self.grid.span, self.spectrum, bound)
        lossy = encode(self.levels, self.grid.span, projection, self.effort)
        return add_residual(lossy, self.levels, bound)

    def file(self, encoding: Encoding) -> bytes:
        layers = encoding.layers
        count = len(layers.mixing.vectors)
        return self._wrap("blocks", count, encoding.variance_kept, layers.sections())

    def size(self, encoding: Encoding) -> int:
        return len(self.file(encoding))

    def psnr(self, encoding: Encoding) -> float:
        mse, _ = metrics.errors(self.samples, self.grid.samples(encoding.decoded))
        return metrics.psnr_of(mse, self.peak)
