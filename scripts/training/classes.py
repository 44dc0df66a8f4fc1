"""Fits the classes: for each, a predictor from the border and the PCA of what it leaves."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.dictionary import (
    COMPONENT_BITS,
    FALLOFF_BITS,
    PREDICTOR_BITS,
    Classes,
)
from imgpca.codec.blocks.common.prediction import border_size
from imgpca.codec.jit.kernel import Array
from imgpca.pca import principal_axes

_NOISE = 0.3  # What quantisation leaves, in steps squared: no class gains by fitting below it.
_SHRINKAGE = 0.01
_BATCH = 8192


class Fit(NamedTuple):
    predictor: Array
    variances: Array
    components: Array


class Moments:
    """For each class, the weighted sum of outer products of [border, block] examples."""

    def __init__(self, side: int, count: int) -> None:
        self.border = border_size(side)
        self.sums = np.zeros((count, *[self.border + side * side] * 2))

    def add(self, examples: Array, labels: Array, fits: list[Fit] | None) -> None:
        """Bits grow with the logarithm of a block's energy, so it weighs the inverse of that."""
        for label in np.unique(labels):
            members = examples[labels == label]
            residual = members[:, self.border :]
            if fits:
                residual = residual - members[:, : self.border] @ fits[label].predictor
            members = members / np.sqrt((residual**2).mean(axis=1, keepdims=True) + _NOISE)
            self.sums[label] += members.T @ members

    def fit(self) -> list[Fit]:
        shared = _SHRINKAGE * self.sums.mean(axis=0)
        return [self._fit_one(sums + shared) for sums in self.sums]

    def _fit_one(self, sums: Array) -> Fit:
        border = slice(self.border)
        block = slice(self.border, None)
        ridge = 1e-5 * np.trace(sums[border, border]) / self.border * np.eye(self.border)
        predictor = np.linalg.solve(sums[border, border] + ridge, sums[border, block])
        variances, components = principal_axes(sums[block, block] - sums[block, border] @ predictor)
        variances = variances / variances.mean() + 1e-6
        return Fit(*(table.astype(np.float32) for table in (predictor, variances, components)))


def first_labels(blocks: Array, count: int) -> Array:
    """Three quarters of the classes by gradient direction; undirected blocks by roughness."""
    down, across = np.gradient(blocks, axis=(1, 2))
    doubled_angle = ((across + 1j * down) ** 2).mean(axis=(1, 2))
    energy = (across**2 + down**2).mean(axis=(1, 2)) + 1e-6
    directed = 3 * count // 4
    labels = np.rint(np.angle(doubled_angle) / (2 * np.pi) * directed).astype(int) % directed
    undirected = np.abs(doubled_angle) / energy < 0.3
    roughness = (energy / (blocks.var(axis=(1, 2)) + 1e-6))[undirected]
    rank = roughness.argsort().argsort()
    labels[undirected] = directed + rank * (count - directed) // len(rank)
    return labels


def likeliest_labels(examples: Array, fits: list[Fit]) -> Array:
    """The class in which each example's scores are the likeliest Gaussians, at any contrast."""
    contrasts = np.geomspace(0.03, 300, 9, dtype=np.float32)
    costs = np.empty((len(fits), len(examples)), np.float32)
    for label, fit in enumerate(fits):
        to_scores = np.vstack([-fit.predictor @ fit.components.T, fit.components.T])
        variances = fit.variances[:, None] * contrasts + _NOISE
        for start in range(0, len(examples), _BATCH):
            scores = examples[start : start + _BATCH] @ to_scores
            lengths = scores**2 @ (1 / variances) + np.log(variances).sum(axis=0)
            costs[label, start : start + _BATCH] = lengths.min(axis=1)
    return costs.argmin(axis=0)


def to_integers(fits: list[Fit]) -> Classes:
    rows = [
        np.vstack([fit.predictor * 2**PREDICTOR_BITS, fit.components * 2**COMPONENT_BITS])
        for fit in fits
    ]
    deviations = np.sqrt([fit.variances for fit in fits])
    falloff = np.pad(deviations[:, 1:] / deviations[:, :-1], ((0, 0), (0, 1)), constant_values=1)
    tables = (np.array(rows), falloff * 2**FALLOFF_BITS)
    return Classes(*(np.rint(table).clip(-32767, 32767).astype(np.int16) for table in tables))
