"""Meets each kind of target with the block method."""

import math
from dataclasses import replace

import numpy as np

from imgpca import metrics
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.spectrum import Basis
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep
from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.blocks.rate_control.forecast import forecast
from imgpca.codec.blocks.rate_control.step_search import Goal, find_step
from imgpca.codec.blocks.rate_control.trials import best_basis, within_bound
from imgpca.codec.blocks.rate_control.tuning import plain, tuned
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.request import EncodeRequest, similarity
from imgpca.errors import option

_STEP_OF_QUALITY_10 = 2.4  # Over the step that `tuned` gives for a budget.
_MOST_FOR_THE_EYE = 0.15  # The share of a budget that the sections of that tuning may take.


def encode_to_target(request: EncodeRequest, tables: EncoderTables) -> EncodingAtStep:
    target = request.target
    if target.is_bounded:
        return within_bound(plain(request, tables), request.bounds)
    if target.psnr:
        return _reach_psnr(request, plain(request, tables), target.psnr)
    if target.ssim:
        return _reach_ssim(request, plain(request, tables), target.ssim)
    if target.max_bytes:
        return _fill_budget(request, tables, target.max_bytes)
    image, step = tuned(request, tables)
    step = image.spectrum.usable(step)
    return image.at_step(best_basis(image, step), step, is_measured=False)


def _reach_psnr(request: EncodeRequest, image: AnalysedImage, psnr: float) -> EncodingAtStep:
    def margin(encoding: EncodingAtStep) -> float:
        decoded = request.samples_of(encoding.decoded)
        found = metrics.psnr(request.picture.samples, decoded, request.peak, request.picture.valid)
        return min(found - psnr, 100)  # Finite, for the solver's sake.

    foretold = forecast(image)
    margins = (
        20 * math.log10(request.peak / request.grid.spacing) - 10 * np.log10(foretold.mse) - psnr
    )
    goal = Goal(margin, tolerance=0.098, direction=-1, usual_slope=6.0)
    return find_step(image, goal, foretold.steps, margins).payload


def _reach_ssim(request: EncodeRequest, image: AnalysedImage, ssim: float) -> EncodingAtStep:
    def decibels(score: float) -> float:
        """Put an SSIM on a scale where it moves with the step much as PSNR does."""
        return -10 * math.log10(max(1 - score, 1e-9))

    def margin(encoding: EncodingAtStep) -> float:
        found = similarity(request.picture, request.samples_of(encoding.decoded))
        return decibels(found) - decibels(ssim)

    foretold = forecast(image)
    lost = foretold.dissimilarity(request.peak / request.grid.spacing)
    margins = np.array([decibels(1 - each) for each in lost]) - decibels(ssim)
    tolerance = min(decibels(ssim + 0.0029) - decibels(ssim), 1)
    goal = Goal(margin, tolerance, direction=-1, usual_slope=5.0, first_pass_shortfall=0.25)
    return find_step(image, goal, foretold.steps, margins).payload


def _fill_budget(request: EncodeRequest, tables: EncoderTables, budget: int) -> EncodingAtStep:
    """Encode as well as the budget allows. If nothing fits, return the smallest file."""
    image, usual_step = tuned(request, tables)
    masking = image.region_steps.sections() if image.region_steps else {}
    bare = request.file_size(CodedSections({}))
    fixed = request.file_size(CodedSections(image.sections | masking))
    if fixed - bare > _MOST_FOR_THE_EYE * (budget - bare):
        untuned = replace(request.target, tune="psnr", grain=False)
        image, usual_step = tuned(replace(request, target=untuned), tables)
        fixed = bare
    if fixed < budget and image.span:
        # Without the fixed part, which may be most of the file, the slope is much the same.
        room = math.log(budget - fixed + 1)

        def margin(encoding: EncodingAtStep) -> float:
            return room - math.log(max(request.file_size(encoding.coded) - fixed + 1, 1))

        foretold = forecast(image)
        # From the training photos. For the eye, a first pass drops scores that the real one keeps.
        shortfall, gain = (-0.02, 0.88) if image.is_for_eye else (0.02, 1)
        margins = room - np.log1p(gain * foretold.bytes)
        goal = Goal(
            margin,
            tolerance=0.03,
            direction=1,
            usual_slope=0.95,
            first_pass_shortfall=shortfall if request.target.effort > 1 else 0,
        )
        if (best := find_step(image, goal, foretold.steps, margins)).margin >= 0:
            is_poor = math.exp(best.place) > _STEP_OF_QUALITY_10 * usual_step
            return _with_warning(best.payload) if is_poor else best.payload
    flat = plain(request, tables).at_step(Basis.NOTHING, 1)
    return _with_warning(flat) if image.span else flat


def _with_warning(encoding: EncodingAtStep) -> EncodingAtStep:
    note = (
        "so few bytes force a quality under 10, which shows as blotches;"
        f" a smaller {option('size')} would look cleaner"
    )
    return replace(encoding, notes=(note,))
