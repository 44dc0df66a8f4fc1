"""Keeps each target's promise with the block method, judged on the decoded image and whole file."""

import math

import numpy as np

from imgpca.codec.blocks.encoder.effort import EFFORTS
from imgpca.codec.blocks.encoder.spectrum import Basis, Spectrum
from imgpca.codec.blocks.encoder.tables import EncoderTables
from imgpca.codec.blocks.encoder.tiles import Encoding
from imgpca.codec.blocks.rate_control.forecast import forecast
from imgpca.codec.blocks.rate_control.passes import Passes
from imgpca.codec.blocks.rate_control.step_search import Goal, find_step
from imgpca.codec.blocks.rate_control.trials import best_basis, best_split
from imgpca.codec.request import Coded, Request
from imgpca.codec.target import DEFAULT_QUALITY
from imgpca.errors import TargetError
from imgpca.support.threads import single_threaded_blas

# The step for a peak of 255. Between these points it falls geometrically.
_QUALITY_STEPS = {1: 70.0, 25: 20.0, 50: 10.5, 75: 5.5, 90: 2.5, 100: 0.6}
_NEARLY_LOSSLESS = 0.7  # Below this step, a lossless file may be the smaller one.


def keep_promise(request: Request, tables: EncoderTables) -> Coded:
    target, span = request.target, request.grid.span
    with single_threaded_blas:
        spectrum = Spectrum(request.levels, span)
        image = Passes(tables, request.levels, span, spectrum, EFFORTS[target.effort])
        if target.max_error is not None:
            return _stay_within(request, image, float(target.max_error)).coded
        if target.psnr is not None:
            return _reach_psnr(request, image, float(target.psnr)).coded
        if target.max_bytes is not None:
            return _fill_bytes(request, image, int(target.max_bytes)).coded
        steps = np.log(list(_QUALITY_STEPS.values()))
        log_step = np.interp(target.quality or DEFAULT_QUALITY, list(_QUALITY_STEPS), steps)
        step = spectrum.usable(math.exp(log_step) * (request.peak / request.grid.spacing) / 255)
        return image.at_step(best_basis(image, step), step).coded


def _within(image: Passes, bound: int) -> Encoding:
    return image.within(best_split(image, bound), bound)


def _stay_within(request: Request, image: Passes, max_error: float) -> Encoding:
    encoding = _within(image, request.bound)
    if (largest := request.largest_error(encoding.decoded)) > max_error:
        raise TargetError(f"max_error={max_error:g} cannot be kept: a sample is off by {largest:g}")
    return encoding


def _reach_psnr(request: Request, image: Passes, psnr: float) -> Encoding:
    level_peak = request.peak / request.grid.spacing

    def margin(encoding: Encoding) -> float:
        return min(request.psnr(encoding.decoded) - psnr, 100)  # Finite, for the solver's sake.

    goal = Goal(margin, tolerance=0.098, direction=-1, usual_slope=6.0, first_pass_shortfall=None)
    foretold = forecast(image.levels, image.spectrum)
    margins = 20 * math.log10(level_peak) - 10 * np.log10(foretold.mse) - psnr
    best, step = find_step(image, goal, foretold.steps, margins)
    if best.margin >= 0:
        if step > _NEARLY_LOSSLESS:
            return best.payload
        lossless = _within(image, 0)
        is_better = (
            request.file_size(lossless.coded) < request.file_size(best.payload.coded)
            and request.psnr(lossless.decoded) >= psnr
        )
        return lossless if is_better else best.payload

    # The blocks cannot get so close, but the residual layer can. Its error is about uniform.
    bound = int(math.sqrt(3) * level_peak * 10 ** (-psnr / 20))
    for allowed in dict.fromkeys((bound * 9 // 10, bound // 2, 0)):
        encoding = _within(image, min(allowed, image.span))
        if request.psnr(encoding.decoded) >= psnr:
            return encoding
    nearest = math.floor(request.psnr(encoding.decoded) * 100) / 100
    raise TargetError(f"psnr={psnr:g} is too high for these samples; the most is {nearest} dB")


def _fill_bytes(request: Request, image: Passes, budget: int) -> Encoding:
    smallest = image.at_step(Basis.NOTHING, 1)
    fixed = request.file_size(smallest.coded)
    if fixed > budget:
        raise TargetError(
            f"{budget} bytes is too few for this image; the smallest file is {fixed} bytes"
        )
    if image.span == 0:
        return smallest

    # Without the fixed part, which may be most of the file, the slope is much the same.
    room = math.log(budget - fixed + 1)

    def margin(encoding: Encoding) -> float:
        return room - math.log(max(request.file_size(encoding.coded) - fixed + 1, 1))

    shortfall = 0 if image.effort == EFFORTS[1] else 0.02
    goal = Goal(
        margin, tolerance=0.03, direction=1, usual_slope=0.95, first_pass_shortfall=shortfall
    )
    foretold = forecast(image.levels, image.spectrum)
    best, step = find_step(image, goal, foretold.steps, room - np.log1p(foretold.bytes))
    if best.margin < 0:
        return smallest
    if step < max(_NEARLY_LOSSLESS, 1.01 * image.spectrum.finest_step):
        lossless = _within(image, 0)
        if request.file_size(lossless.coded) <= budget:
            return lossless
    return best.payload
