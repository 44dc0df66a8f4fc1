"""Fits the smoothing filter to the errors of really coded planes."""

import numpy as np

from imgpca.codec.blocks.common import smoothing
from imgpca.codec.blocks.common.canvas import STEP
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array
from scripts.training.descent import descend, selector

_BATCH = 4096
_CENTRE_TAP = int(np.flatnonzero(~smoothing.TAPS.any(axis=1))[0])


def fit_filter(examples: Array, steps: int, random: np.random.Generator) -> smoothing.Filter:
    """A row of `examples` is the decoded taps and the true sample in steps, then the situation."""
    shape = (smoothing.SITUATIONS, lanes.WIDTH)
    nearness = 1 / (1 + (smoothing.TAPS**2).sum(axis=1, keepdims=True))
    details = (random.normal(0, 0.6, (len(nearness), lanes.WIDTH)) * nearness).astype(np.float32)
    # Limits are logarithms. Each table is a shared row plus a row of its own for each situation,
    # so that rare situations borrow from the common ones.
    shared = np.zeros((2, lanes.WIDTH), np.float32)
    shared[0] = np.linspace(-1.5, 0.5, lanes.WIDTH)
    own = np.zeros((2, *shape), np.float32)

    def gradients() -> list[Array]:
        batch = examples[random.integers(len(examples), size=_BATCH)].astype(np.float32)
        rows = batch[:, -1].astype(np.int32)
        around = batch[:, :-2] - batch[:, _CENTRE_TAP, None]
        limits = np.exp(shared[0] + own[0])[rows]
        gains = (shared[1] + own[1])[rows]
        measured = around @ details
        clamped = np.minimum(np.maximum(measured, -limits), limits)
        error = np.einsum("ij,ij->i", clamped, gains) + batch[:, _CENTRE_TAP] - batch[:, -2]
        back = error[:, None] * gains
        passed = back * (clamped == measured)
        situations = selector(rows, smoothing.SITUATIONS)
        slopes = ((back - passed) * clamped, error[:, None] * clamped)
        to_own = np.array([situations @ slope for slope in slopes])
        return [around.T @ passed, to_own.sum(axis=1), to_own + 0.02 * own]

    descend([details, shared, own], gradients, steps, rate=0.01)
    whole = np.rint(details * 2**smoothing.DETAIL_BITS)
    whole[_CENTRE_TAP] -= whole.sum(axis=0)
    limits = np.rint(np.exp(shared[0] + own[0]) * STEP).clip(0, 4095)
    gains = np.rint((shared[1] + own[1]) * 2**smoothing.GAIN_BITS).clip(-4095, 4095)
    return smoothing.Filter(*(table.astype(np.int32) for table in (whole, limits, gains)))
