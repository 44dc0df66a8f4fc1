"""Keeps each target's promise with the block method, judged on the decoded image and whole file."""

import math

import numpy as np

from imgpca.codec.blocks.encoder import Encoding
from imgpca.codec.blocks.forecast import forecast
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.search import EFFORTS
from imgpca.codec.blocks.spectrum import Basis
from imgpca.codec.blocks.step_search import Goal, find_step
from imgpca.codec.blocks.subject import Subject, Wrap
from imgpca.codec.levels import Grid
from imgpca.codec.target import DEFAULT_QUALITY, Target
from imgpca.errors import TargetError
from imgpca.threads import single_threaded_blas

# The step for a peak of 255. Between these points it falls geometrically.
_QUALITY_STEPS = {1: 70.0, 25: 20.0, 50: 10.5, 75: 5.5, 90: 2.5, 100: 0.6}
_NEARLY_LOSSLESS = 0.7  # Below this step, a lossless file may be the smaller one.


def keep_promise(samples: Array, grid: Grid, bound: int, target: Target, wrap: Wrap) -> bytes:
    with single_threaded_blas:
        image = Subject(samples, grid, EFFORTS[target.effort], wrap)
        if target.max_error is not None:
            return image.file(image.within(bound))
        if target.psnr is not None:
            return image.file(_reach_psnr(image, float(target.psnr)))
        if target.max_bytes is not None:
            return image.file(_fill_bytes(image, int(target.max_bytes)))
        steps = np.log(list(_QUALITY_STEPS.values()))
        log_step = np.interp(target.quality or DEFAULT_QUALITY, list(_QUALITY_STEPS), steps)
        step = image.spectrum.usable(math.exp(log_step) * image.peak / grid.spacing / 255)
        return image.file(image.encode(image.basis_at(step), step, image.effort))


def _reach_psnr(image: Subject, psnr: float) -> Encoding:
    level_peak = image.peak / image.grid.spacing

    def margin(encoding: Encoding) -> float:
        return min(image.psnr(encoding) - psnr, 100)  # Finite, for the solver's sake.

    goal = Goal(margin, tolerance=0.098, direction=-1, usual_slope=6.0, scout_shortfall=None)
    foretold = forecast(image.levels, image.spectrum)
    margins = 20 * math.log10(level_peak) - 10 * np.log10(foretold.mse) - psnr
    best, step = find_step(image, goal, foretold.steps, margins)
    if best.margin >= 0:
        if step > _NEARLY_LOSSLESS:
            return best.payload
        lossless = image.within(0)
        is_better = image.size(lossless) < image.size(best.payload) and image.psnr(lossless) >= psnr
        return lossless if is_better else best.payload

    # The blocks cannot get so close, but the residual layer can. Its error is about uniform.
    bound = int(math.sqrt(3) * level_peak * 10 ** (-psnr / 20))
    for allowed in dict.fromkeys((bound * 9 // 10, bound // 2, 0)):
        encoding = image.within(min(allowed, image.grid.span))
        if image.psnr(encoding) >= psnr:
            return encoding
    nearest = math.floor(image.psnr(encoding) * 100) / 100
    raise TargetError(f"psnr={psnr:g} is too high for these samples; the most is {nearest} dB")


def _fill_bytes(image: Subject, budget: int) -> Encoding:
    smallest = image.encode(Basis.NOTHING, 1, EFFORTS[1])
    fixed = image.size(smallest)
    if fixed > budget:
        raise TargetError(
            f"{budget} bytes is too few for this image; the smallest file is {fixed} bytes"
        )
    if image.grid.span == 0:
        return smallest

    # Without the fixed part, which may be most of the file, the slope is much the same.
    room = math.log(budget - fixed + 1)

    def margin(encoding: Encoding) -> float:
        return room - math.log(max(image.size(encoding) - fixed + 1, 1))

    shortfall = 0 if image.effort == EFFORTS[1] else 0.02
    goal = Goal(margin, tolerance=0.03, direction=1, usual_slope=0.95, scout_shortfall=shortfall)
    foretold = forecast(image.levels, image.spectrum)
    best, step = find_step(image, goal, foretold.steps, room - np.log1p(foretold.bytes))
    if best.margin < 0:
        return smallest
    if step < max(_NEARLY_LOSSLESS, 1.01 * image.spectrum.finest_step):
        lossless = image.within(0)
        if image.size(lossless) <= budget:
            return lossless
    return best.payload
