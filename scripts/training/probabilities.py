"""Fits the entropy model's networks, and the encoder's table of bits, to traced decisions."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from imgpca.codec.blocks.common import context, network, syntax
from imgpca.codec.blocks.encoder import trellis
from imgpca.codec.entropy.logistic import SIGMOID
from imgpca.codec.jit.kernel import Array
from scripts.training.descent import descend, selector

TRACE_WIDTH = network.CONTEXT_SIZE + 1
"""A traced decision is its context, then 2 × its number + its outcome."""

_BATCH = 2048
_CENTRE = 2.5  # Measures are shifted by this while training, which conditions the descent.
_WEIGHT_ROWS = network.KINDS * network.DECISIONS_PER_KIND
_LABELS = np.arange(network.CONTEXT_SIZE - network.MEASURES)


class Networks:
    """Both networks in floating point. Feature 0 is always 1, so its weight is a bias."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self.layers = np.zeros((2, network.LAYER_ROWS, network.FEATURES), np.float32)
        shape = (2, network.MEASURES, network.FEATURES)
        self.layers[:, : network.MEASURES] = random.normal(0, 0.1, shape)
        self.layers[network.BLOCK_NETWORK, network.BLOCK_MEASURES : network.MEASURES] = 0
        self.layers[:, network.MEASURES : network.MEASURES + network.KINDS] = 0.3
        self.weights = np.zeros((_WEIGHT_ROWS, network.FEATURES), np.float32)

    def fit(self, trace: Array, steps: int) -> None:
        of_scores = trace[:, -1] // 2 >= syntax.MAGNITUDE
        self._fit_one(self.layers[network.BLOCK_NETWORK], trace[~of_scores], steps)
        self._fit_one(self.layers[network.SCORE_NETWORK], trace[of_scores], steps)

    def _fit_one(self, layer: Array, trace: Array, steps: int) -> None:
        used = trace[:, : network.MEASURES].any(axis=0).astype(np.float32)

        def gradients() -> list[Array]:
            batch = trace[self._random.integers(len(trace), size=_BATCH)].astype(np.int32)
            measures = batch[:, : network.MEASURES].astype(np.float32) / network.MEASURE_UNIT
            measures = (measures - _CENTRE) * used
            label_rows = batch[:, network.MEASURES : -1] + _LABELS * network.LABEL_VALUES
            labels = selector(label_rows, network.LAYER_ROWS - network.MEASURES)
            sums = measures @ layer[: network.MEASURES] + labels.T @ layer[network.MEASURES :]
            features = sums.clip(0, network.FEATURE_LIMIT / 2**network.FEATURE_BITS)
            features[:, 0] = 1
            rows = batch[:, network.KIND] * network.DECISIONS_PER_KIND + batch[:, -1] // 2
            weights = self.weights[rows]
            error = expit(np.einsum("ij,ij->i", features, weights)) - batch[:, -1] % 2
            error = error.astype(np.float32)[:, None]
            back = error * weights * (features == sums)
            to_layer = np.vstack([measures.T @ back, labels @ back]) + 0.003 * layer
            to_weights = selector(rows, _WEIGHT_ROWS) @ (error * features)
            return [to_layer, to_weights + 0.003 * self.weights * to_weights.any(axis=1)[:, None]]

        descend([layer, self.weights], gradients, steps, rate=0.01)

    def to_integers(self) -> dict[str, Array]:
        layers = self.layers.copy()
        kinds = slice(network.MEASURES, network.MEASURES + network.KINDS)
        layers[:, kinds] -= _CENTRE * layers[:, : network.MEASURES].sum(axis=1, keepdims=True)
        layers[:, :, 0] = 0
        layers[:, kinds, 0] = 1
        weights = np.rint(self.weights * 2**network.WEIGHT_BITS)
        weights = weights.clip(-network.WEIGHT_LIMIT, network.WEIGHT_LIMIT)
        return {
            "layer": np.rint(layers * 2**network.LAYER_BITS).clip(-32767, 32767).astype(np.int16),
            "weights": weights.astype(np.int32).reshape(network.KINDS, -1, network.FEATURES),
            "sigmoid": SIGMOID,
        }


def fit_rates(trace: Array) -> Array:
    """The trellis's table, from how often each decision went each way; a guess where unseen."""
    trace = trace[trace[:, -1] // 2 >= syntax.MAGNITUDE]
    unary = syntax.CONTEXT_SETS * syntax.BINS
    shape = (network.KINDS, trellis.POSITION_BINS, trellis.SIZE_BINS, unary + syntax.LAST_SIZES, 2)
    cells = (
        trace[:, network.KIND],
        np.minimum(trace[:, context.POSITION] >> 2, trellis.POSITION_BINS - 1),
        np.minimum(trace[:, context.EXPECTED] >> 1, trellis.SIZE_BINS - 1),
        trace[:, -1] // 2 - syntax.MAGNITUDE,
        trace[:, -1] % 2,
    )
    counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=np.prod(shape))
    counts = gaussian_filter(counts.reshape(shape).astype(float), (0, 0.4, 0.7, 0, 0))

    mean_magnitude = 2.0 ** (np.arange(trellis.SIZE_BINS)[:, None] / 4 - 9) + 0.05
    guess = np.where(np.arange(shape[3]) < unary, mean_magnitude / (1 + mean_magnitude), 0.15)
    for pooled in (counts.sum(axis=(0, 1), keepdims=True), counts):
        guess = (pooled[..., 1] + 4 * guess) / (pooled.sum(axis=-1) + 4)
    guess = guess.clip(1e-3, 1 - 1e-3)
    yes = -np.log2(guess)
    no = -np.log2(1 - guess)

    by_set = (*shape[:3], syntax.CONTEXT_SETS, syntax.BINS)
    climb = np.pad(yes[..., :unary].reshape(by_set).cumsum(axis=-1), [(0, 0)] * 4 + [(1, 0)])
    stop = np.pad(no[..., :unary].reshape(by_set), [(0, 0)] * 4 + [(0, 1)])
    magnitudes = (climb + stop).reshape(*shape[:3], -1)
    return np.concatenate([magnitudes, yes[..., unary:], no[..., unary:]], -1).astype(np.float32)
