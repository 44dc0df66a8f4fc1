"""Finds the step that just keeps a promise, spending about one full encoding on it.

A forecast gives the start, perhaps corrected by a quick scout, and the real effort lands close. The
rest is made up by nudging the step of the last few roots, with the others' choices held.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.canvas import STEP
from imgpca.codec.blocks.dictionary import CELL, ROOT
from imgpca.codec.blocks.encoder import Encoding
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.layers import REGION_STEP_UNIT, coarsen
from imgpca.codec.blocks.search import EFFORTS, Effort
from imgpca.codec.blocks.solver import Attempt, solve
from imgpca.codec.blocks.subject import Subject

_NUDGE = 0.125  # How much a nudged root's step differs: too little to see.
_FEWEST_ROOTS_TO_NUDGE = 32
_SCOUT_REACH = 0.25  # In the step's logarithm: from this near, the slope is trusted.


class Goal(NamedTuple):
    """A place is `direction` × the step's logarithm, so that the margin rises with it."""

    margin: Callable[[Encoding], float]
    """How far an encoding exceeds the promise; negative if it breaks it."""
    tolerance: float
    direction: int
    usual_slope: float
    scout_shortfall: float | None
    """How far the lowest effort's margin falls below the real one; None to trust the forecast."""


def find_step(
    image: Subject, goal: Goal, steps: Array, margins: Array
) -> tuple[Attempt[Encoding], float]:
    """The best attempt and its step, starting from the `margins` foretold at `steps`."""
    places, margins = goal.direction * np.log(steps)[:: goal.direction], margins[:: goal.direction]
    start, limits = float(np.interp(0, margins, places)), (places[0], places[-1])
    slope = float(np.interp(start, places, np.gradient(margins, places)))
    slope = min(max(slope, goal.usual_slope / 3), 2 * goal.usual_slope)

    def step_at(place: float) -> float:
        return image.spectrum.usable(math.exp(goal.direction * place))

    def encode(place: float, effort: Effort = EFFORTS[1], **held: Array) -> Attempt[Encoding]:
        encoding = image.encode(basis, step_at(place), effort, **held)
        return Attempt(place, goal.margin(encoding), encoding)

    basis = image.basis_at(step_at(start))
    if goal.scout_shortfall is not None:
        aim, reach = goal.tolerance / 2 - goal.scout_shortfall, _SCOUT_REACH * slope
        near = (aim - reach, aim + reach)
        scout, slope = solve(
            encode, encode(start), slope=slope, window=near, limits=limits, tries=8
        )
        start = float(np.clip(scout.place + np.clip((aim - scout.margin) / slope, -1, 1), *limits))
        del scout
    full = encode(start, image.effort)

    def adjust(place: float) -> Attempt[Encoding]:
        nonlocal full
        share = goal.direction * (place - full.place) / _NUDGE
        if abs(share) >= 1 or math.prod(full.payload.layers.tiling.roots) < _FEWEST_ROOTS_TO_NUDGE:
            full = encode(place, image.effort)
            return full
        return encode(full.place, image.effort, **_nudge(full.payload, share))._replace(place=place)

    def settle(first: Attempt[Encoding]) -> Attempt[Encoding]:
        return solve(
            adjust, first, slope=slope, window=(0, goal.tolerance), limits=limits, tries=20
        )[0]

    best = settle(full)
    if best.margin < 0:  # The tries ran out, or it cannot be done: the far end settles which.
        best = settle(adjust(limits[1]))
    return best, step_at(best.place)


def _nudge(encoding: Encoding, share: float) -> dict[str, Array]:
    """Make the last `share` of each tile's roots coarser, or finer if it is negative."""
    tiling, classes = encoding.layers.tiling, encoding.planes.classes
    is_nudged = np.zeros(tiling.roots, bool)
    for area in tiling.areas:
        tile = is_nudged[coarsen(area, ROOT)]
        tile.flat[round(tile.size * (1 - abs(share))) :] = True
    steps = np.where(is_nudged, round(STEP * math.exp(math.copysign(_NUDGE, share))), STEP)
    cells = is_nudged.repeat(ROOT // CELL, axis=0).repeat(ROOT // CELL, axis=1)
    return {
        "region_steps": np.rint(steps / REGION_STEP_UNIT - 1).astype(np.uint8),
        "held": np.where(cells[: classes.shape[1], : classes.shape[2]], -1, classes),
    }
