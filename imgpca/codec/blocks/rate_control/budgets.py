"""Fits a file into a number of bytes: one that was asked for, or a share of a lossy source."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from imgpca.codec.blocks.common.region_steps import masked_steps
from imgpca.codec.blocks.encoder import perception
from imgpca.codec.blocks.encoder.spectrum import Basis
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep
from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.blocks.rate_control.forecast import Forecast, forecast
from imgpca.codec.blocks.rate_control.step_search import Goal, Try, find_step
from imgpca.codec.blocks.rate_control.trials import NEARLY_LOSSLESS, best_basis, within_bound
from imgpca.codec.blocks.rate_control.tuning import plain
from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.request import EncodeRequest
from imgpca.errors import TargetError
from imgpca.image.picture import LossySource

_SHARE_OF_A_LOSSY_SOURCE = 0.9
_LEAST_SHARE_OF_ITS_PIXELS = 0.6
_UNSEEN_COARSENING = 1.35  # Of the step: about 5 points of SSIMULACRA 2.
_FORECAST_ERROR = 1.25
_MASKING_FADE = (2, 16)  # Budgets, in multiples of its table, with none of it and with all.


def shrink_source(
    request: EncodeRequest, image: AnalysedImage, step: float, source: LossySource
) -> CodedSections:
    """The default quality, unless that would spend more bytes than the source on its artefacts."""
    budget = int(_SHARE_OF_A_LOSSY_SOURCE * source.file_bytes)
    fixed = _fixed_size(request, image)
    usual = cache(lambda: image.at_step(best_basis(image, step), step).coded)
    foretold = forecast(image)
    if (
        np.interp(step, foretold.steps, foretold.bytes) < _FORECAST_ERROR * (budget - fixed)
        and request.file_size(usual()) <= budget
    ):
        return usual()
    if budget - fixed >= _LEAST_SHARE_OF_ITS_PIXELS * source.pixel_bytes:
        best, found = _search_size(request, image, foretold, budget, fixed)
        if found < step and request.file_size(usual()) <= budget:
            return usual()
        # A JPEG's artefacts are what is lost. The newer formats leave none to spare.
        if best.margin >= 0 and (source.format == "JPEG" or found <= _UNSEEN_COARSENING * step):
            note = f"the quality is lowered to stay within 90% of the {source.format}; -q sets one"
            return best.payload.coded._replace(notes=(note,))
    if request.file_size(usual()) <= budget:
        return usual()
    note = (
        f"the quality is kept, though the file is over 90% of the {source.format}: less would show"
    )
    return usual()._replace(notes=(note,))


def _fixed_size(request: EncodeRequest, image: AnalysedImage) -> int:
    """About the bytes that no step changes."""
    steps = image.region_steps.sections() if image.region_steps else {}
    return request.file_size(CodedSections(image.sections | steps))


def _search_size(
    request: EncodeRequest, image: AnalysedImage, foretold: Forecast, budget: int, fixed: int
) -> tuple[Try, float]:
    # Without the fixed part, which may be most of the file, the slope is much the same.
    room = math.log(budget - fixed + 1)

    def margin(encoding: EncodingAtStep) -> float:
        return room - math.log(max(request.file_size(encoding.coded) - fixed + 1, 1))

    # From the training photos. For the eye, a first pass drops scores that the real one keeps.
    shortfall, gain = (-0.02, 0.88) if image.is_for_eye else (0.02, 1)
    shortfall *= request.target.effort > 1
    goal = Goal(
        margin, tolerance=0.03, direction=1, usual_slope=0.95, first_pass_shortfall=shortfall
    )
    return find_step(image, goal, foretold.steps, room - np.log1p(gain * foretold.bytes))


def _with_affordable_masking(
    request: EncodeRequest, image: AnalysedImage, budget: int
) -> AnalysedImage:
    """The table of masking fades in with the budget. All at once, its cost would be a step down."""
    if image.region_steps is None:
        return image
    bare = _fixed_size(request, replace(image, region_steps=None))
    tables = (budget - bare) / max(_fixed_size(request, image) - bare, 1)
    share = np.interp(math.log(max(tables, 1)), np.log(_MASKING_FADE), (0, 1))
    notches = image.region_steps.notches
    # Lower rows lag, so that the notches do not all round up at the same budget.
    shares = (1.4 * share - np.linspace(0, 0.4, len(notches))).clip(0, 1)
    faded = np.rint(notches * shares[:, None]).astype(np.int32)
    return replace(image, region_steps=masked_steps(faded))


def fill_bytes(request: EncodeRequest, image: AnalysedImage, budget: int) -> EncodingAtStep:
    image = _with_affordable_masking(request, image, budget)
    fixed = _fixed_size(request, image)
    if fixed < budget and image.span:
        best, step = _search_size(request, image, forecast(image), budget, fixed)
        unit = perception.UNIT if image.is_for_eye else 1
        if best.margin >= 0 and step >= max(
            NEARLY_LOSSLESS * unit, 1.01 * image.spectrum.finest_step
        ):
            return best.payload
        if best.margin >= 0:
            lossless = within_bound(plain(request, image.tables), 0)
            return lossless if request.file_size(lossless.coded) <= budget else best.payload
    smallest = plain(request, image.tables).at_step(Basis.NOTHING, 1)  # One flat colour.
    if (size := request.file_size(smallest.coded)) > budget:
        raise TargetError(
            f"{budget} bytes is too few for this image; the smallest file is {size} bytes"
        )
    return smallest
