"""Finds the step that just keeps a promise, spending about one full encoding on it.

A forecast gives the start, perhaps corrected by a quick first pass, and the real effort lands
close. The rest is made up by nudging the step of the last few roots, with the others' choices held.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from imgpca.codec.blocks.common.dictionary import CELL, ROOT
from imgpca.codec.blocks.common.region_steps import RegionSteps
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep
from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.blocks.rate_control.solver import Attempt, solve, tighter
from imgpca.codec.blocks.rate_control.trials import best_basis
from imgpca.codec.container.tiling import coarsen
from imgpca.codec.jit.kernel import Array

Try: TypeAlias = Attempt[EncodingAtStep]

_NUDGE = 0.125  # How much a nudged root's step differs: too little to see.
_FEWEST_ROOTS_TO_NUDGE = 8
_FIRST_PASS_REACH = 0.25  # In the step's logarithm: from this near, the slope is trusted.


class Goal(NamedTuple):
    """A place is `direction` × the step's logarithm, so that the margin rises with it."""

    margin: Callable[[EncodingAtStep], float]
    """How far an encoding exceeds the promise; negative if it breaks it."""
    tolerance: float
    direction: int
    usual_slope: float
    first_pass_shortfall: float | None = None
    """How far a first pass's margin falls below the real one; None to trust the forecast."""


def find_step(image: AnalysedImage, goal: Goal, steps: Array, margins: Array) -> Try:
    """Search for the step that just meets the goal, starting from the `margins` foretold at
    `steps`.
    """
    places = goal.direction * np.log(steps)[:: goal.direction]
    margins = margins[:: goal.direction]
    start = float(np.interp(0, margins, places))
    limits = (places[0], places[-1])
    slope = float(np.interp(start, places, np.gradient(margins, places)))
    slope = min(max(slope, goal.usual_slope / 3), 2 * goal.usual_slope)

    def step_at(place: float) -> float:
        return image.spectrum.usable(math.exp(goal.direction * place))

    def encode(place: float, analysed: AnalysedImage = image) -> Try:
        encoding = analysed.at_step(basis, step_at(place))
        return Attempt(place, goal.margin(encoding), encoding)

    def approach(attempt: Callable[[float], Try], first: Try, low: float, high: float) -> Try:
        return solve(attempt, first, slope=slope, window=(low, high), limits=limits, tries=12)

    def nudged(place: float) -> Try:
        share = float(np.clip(goal.direction * (place - full.place) / _NUDGE, -1, 1))
        encoding = image.at_step(basis, step_at(full.place), *_nudge(full.payload, share))
        return Attempt(place, goal.margin(encoding), encoding)

    basis = best_basis(image, step_at(start))
    if goal.first_pass_shortfall is not None:
        aim = goal.tolerance / 2 - goal.first_pass_shortfall
        reach = _FIRST_PASS_REACH * slope
        quickly = partial(encode, analysed=replace(image, effort=image.effort.hurried()))
        first = approach(quickly, quickly(start), aim - reach, aim + reach)
        start = float(np.clip(first.place + np.clip((aim - first.margin) / slope, -1, 1), *limits))
        del first

    best = full = approach(encode, encode(start), -_NUDGE * slope, _NUDGE * slope)
    can_nudge = math.prod(full.payload.stored.tiling.squares(ROOT)) >= _FEWEST_ROOTS_TO_NUDGE
    if can_nudge and abs(full.margin) <= _NUDGE * slope:
        best = approach(nudged, full, 0, goal.tolerance)
    if not 0 <= best.margin <= goal.tolerance:
        best = tighter(best, approach(encode, full, 0, goal.tolerance), 0)
    if best.margin < 0:  # The tries ran out, or it cannot be done: the far end settles which.
        best = approach(encode, encode(limits[1]), 0, goal.tolerance)
    return best


def _nudge(encoding: EncodingAtStep, share: float) -> tuple[Array, RegionSteps]:
    """Make the last `share` of each tile's roots coarser, or finer if it is negative.

    Returns the classes to hold, and the steps.
    """
    stored = encoding.stored
    classes = encoding.planes.classes
    is_nudged = np.zeros(stored.tiling.squares(ROOT), bool)
    for area in stored.tiling.areas:
        tile = is_nudged[coarsen(area, ROOT)]
        tile.flat[round(tile.size * (1 - abs(share))) :] = True
    cells = is_nudged.repeat(ROOT // CELL, axis=0).repeat(ROOT // CELL, axis=1)
    held = np.where(cells[: classes.shape[1], : classes.shape[2]], -1, classes)
    return held, stored.region_steps.scaled(np.exp(is_nudged * math.copysign(_NUDGE, share)))
