"""Finds the step that just keeps a promise, spending about one full encoding on it.

A forecast gives the start, perhaps corrected by a quick scout, and the real effort lands close. The
rest is made up by nudging the step of the last few roots, with the others' choices held.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from imgpca.codec.blocks.canvas import STEP
from imgpca.codec.blocks.dictionary import CELL, ROOT
from imgpca.codec.blocks.encoder import Encoding
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.layers import REGION_STEP_UNIT, coarsen
from imgpca.codec.blocks.search import Effort
from imgpca.codec.blocks.solver import Attempt, solve, tighter
from imgpca.codec.blocks.subject import Subject

Try: TypeAlias = Attempt[Encoding]

_NUDGE = 0.125  # How much a nudged root's step differs: too little to see.
_FEWEST_ROOTS_TO_NUDGE = 8
_SCOUT = Effort(2, 1, 12, 1.6)
_SCOUT_REACH = 0.25  # In the step's logarithm: from this near, the slope is trusted.


class Goal(NamedTuple):
    """A place is `direction` × the step's logarithm, so that the margin rises with it."""

    margin: Callable[[Encoding], float]
    """How far an encoding exceeds the promise; negative if it breaks it."""
    tolerance: float
    direction: int
    usual_slope: float
    scout_shortfall: float | None
    """How far a scout's margin falls below the real one; None to trust the forecast."""


def find_step(image: Subject, goal: Goal, steps: Array, margins: Array) -> tuple[Try, float]:
    """The best attempt and its step, starting from the `margins` foretold at `steps`."""
    places, margins = goal.direction * np.log(steps)[:: goal.direction], margins[:: goal.direction]
    start, limits = float(np.interp(0, margins, places)), (places[0], places[-1])
    slope = float(np.interp(start, places, np.gradient(margins, places)))
    slope = min(max(slope, goal.usual_slope / 3), 2 * goal.usual_slope)

    def step_at(place: float) -> float:
        return image.spectrum.usable(math.exp(goal.direction * place))

    def encode(place: float, effort: Effort = image.effort, **held: Array) -> Try:
        encoding = image.encode(basis, step_at(place), effort, **held)
        return Attempt(place, goal.margin(encoding), encoding)

    def approach(attempt: Callable[[float], Try], first: Try, low: float, high: float) -> Try:
        return solve(attempt, first, slope=slope, window=(low, high), limits=limits, tries=12)

    def nudged(place: float) -> Try:
        share = float(np.clip(goal.direction * (place - full.place) / _NUDGE, -1, 1))
        return encode(full.place, image.effort, **_nudge(full.payload, share))._replace(place=place)

    basis = image.basis_at(step_at(start))
    if goal.scout_shortfall is not None:
        aim, reach = goal.tolerance / 2 - goal.scout_shortfall, _SCOUT_REACH * slope
        quickly = partial(encode, effort=_SCOUT)
        scout = approach(quickly, quickly(start), aim - reach, aim + reach)
        start = float(np.clip(scout.place + np.clip((aim - scout.margin) / slope, -1, 1), *limits))
        del scout

    best = full = approach(encode, encode(start), -_NUDGE * slope, _NUDGE * slope)
    can_nudge = math.prod(full.payload.layers.tiling.roots) >= _FEWEST_ROOTS_TO_NUDGE
    if can_nudge and abs(full.margin) <= _NUDGE * slope:
        best = approach(nudged, full, 0, goal.tolerance)
    if not 0 <= best.margin <= goal.tolerance:
        best = tighter(best, approach(encode, full, 0, goal.tolerance), 0)
    if best.margin < 0:  # The tries ran out, or it cannot be done: the far end settles which.
        best = approach(encode, encode(limits[1]), 0, goal.tolerance)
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
