"""A block's scores in each class's PCA basis, and a quick estimate of what coding them costs."""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.dictionary import COMPONENT_BITS, FALLOFF_BITS, ROOT, Classes
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, Record, compiled, inlined

MOST_CLASSES = 32
_ERROR_FLOOR = 0.3  # The variance, in steps squared, that quantisation leaves anyway.
_QUIET = 0.5  # The mean square below which further components are unlikely to be coded.
_UNIT = 2.0**-COMPONENT_BITS

ANALYSIS = np.dtype(
    [
        ("block", np.float32, ROOT * ROOT),  # In steps, less the border's mean.
        ("border", np.float32, 6 * ROOT),
        # For each class: what its predictor leaves, and the scores of that found so far.
        ("residual", np.float32, (MOST_CLASSES, ROOT * ROOT)),
        ("scores", np.float32, (MOST_CLASSES, ROOT * ROOT)),
        ("found", np.int64, MOST_CLASSES),
        ("energy", np.float64, MOST_CLASSES),
        ("unexplained", np.float64, MOST_CLASSES),
        ("misfit", np.float32, lanes.WIDTH),
    ]
)


class Bases(NamedTuple):
    """The classes of one depth, laid out for the search in panels of 16 columns."""

    predictors: Array
    projectors: Array
    precisions: Array
    """(classes, n², 16): bits for each squared score, if the block has one of 16 contrasts."""
    spread_bits: Array
    """(classes, 16): the rest of the Gaussian code length at those contrasts."""


def lay_out(classes: Classes) -> Bases:
    count, rows, samples = classes.rows.shape

    def panels(matrices: Array) -> Array:
        split = matrices.reshape(count, -1, samples // lanes.WIDTH, lanes.WIDTH)
        return np.ascontiguousarray(split.transpose(0, 2, 1, 3))

    falloff = classes.falloff / (1 << FALLOFF_BITS)
    shape = (np.cumprod(falloff, axis=1) / falloff) ** 2
    shape /= shape.mean(axis=1, keepdims=True)
    variances = shape[:, :, None] * np.geomspace(0.002, 2000, lanes.WIDTH) + _ERROR_FLOOR
    return Bases(
        panels(classes.rows[:, : rows - samples]),
        panels(classes.rows[:, rows - samples :].transpose(0, 2, 1)),
        (0.5 / np.log(2) / variances).astype(np.float32),
        (0.5 * np.log2(variances / _ERROR_FLOOR).sum(axis=1)).astype(np.float32),
    )


@inlined
def _product(vector: Array, panel: Array) -> lanes.Lanes:
    """Compute `vector @ panel`, in four running sums so that the additions overlap."""
    a = b = c = d = lanes.zeros(np.float32)
    for row in range(0, len(panel), 4):
        weights = vector[row:]
        a = a + lanes.load(panel, (row, 0), np.float32) * weights[0]
        b = b + lanes.load(panel, (row + 1, 0), np.float32) * weights[1]
        c = c + lanes.load(panel, (row + 2, 0), np.float32) * weights[2]
        d = d + lanes.load(panel, (row + 3, 0), np.float32) * weights[3]
    return ((a + b) + (c + d)) * _UNIT


@compiled
def predict(analysis: Record, bases: Bases, choice: int) -> None:
    """Subtract a class's prediction from the block."""
    squares = lanes.zeros(np.float32)
    for panel in range(bases.predictors.shape[1]):
        column = panel * lanes.WIDTH
        predicted = _product(analysis.border, bases.predictors[choice, panel])
        residual = lanes.load(analysis.block, column, np.float32) - predicted
        lanes.store(analysis.residual, (choice, column), residual)
        squares = squares + residual * residual
    analysis.energy[choice] = analysis.unexplained[choice] = lanes.total(squares)
    analysis.found[choice] = 0


@compiled
def project(analysis: Record, bases: Bases, choice: int, quiet: float) -> None:
    """Find further scores, 16 at a time, until they and those to come are below `quiet`."""
    samples = bases.projectors.shape[2]
    while analysis.found[choice] < samples:
        column = analysis.found[choice]
        scores = _product(
            analysis.residual[choice], bases.projectors[choice, column // lanes.WIDTH]
        )
        lanes.store(analysis.scores, (choice, column), scores)
        energy = lanes.total(scores * scores)
        analysis.found[choice] += lanes.WIDTH
        # The basis is orthonormal, so the energy that is left needs no further products.
        left = samples - analysis.found[choice]
        analysis.unexplained[choice] = max(analysis.unexplained[choice] - energy, 0) if left else 0
        if energy < quiet * lanes.WIDTH and analysis.unexplained[choice] < quiet * left:
            break


@compiled
def estimate_bits(analysis: Record, bases: Bases, choice: int) -> float:
    """Estimate the block's bits as Gaussian scores of this class, at the contrast that fits
    best.
    """
    predict(analysis, bases, choice)
    project(analysis, bases, choice, _QUIET)
    found = analysis.found[choice]
    samples = bases.projectors.shape[2]
    bits = lanes.load(bases.spread_bits, (choice, 0), np.float32)
    for position in range(found):
        precision = lanes.load(bases.precisions, (choice, position, 0), np.float32)
        bits = bits + precision * analysis.scores[choice, position] ** 2
    typical = min(found + (samples - found) // 4, samples - 1)
    precision = lanes.load(bases.precisions, (choice, typical, 0), np.float32)
    lanes.store(analysis.misfit, 0, bits + precision * analysis.unexplained[choice])
    least = analysis.misfit[0]
    for contrast in range(1, lanes.WIDTH):
        least = min(least, analysis.misfit[contrast])
    return float(least)
