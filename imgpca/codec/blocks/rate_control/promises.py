"""Keeps each target's promise with the block method, judged on the decoded image and whole file."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from imgpca.codec.blocks.encoder import perception
from imgpca.codec.blocks.encoder.spectrum import Basis
from imgpca.codec.blocks.encoder.tables import EncoderTables
from imgpca.codec.blocks.encoder.tiles import Encoding
from imgpca.codec.blocks.rate_control.forecast import forecast
from imgpca.codec.blocks.rate_control.passes import Passes, mosaic
from imgpca.codec.blocks.rate_control.step_search import Goal, Try, find_step
from imgpca.codec.blocks.rate_control.trials import best_basis, best_split
from imgpca.codec.blocks.rate_control.tuning import plain, tuned
from imgpca.codec.container.envelope import Envelope
from imgpca.codec.container.sections import Tag
from imgpca.codec.jit.kernel import Array
from imgpca.codec.request import Coded, Request
from imgpca.codec.target import Target
from imgpca.errors import TargetError
from imgpca.image.picture import LossySource, Picture
from imgpca.support.threads import single_threaded_blas

_NEARLY_LOSSLESS = 0.7  # Below this step, a lossless file may be the smaller one.
_SHARE_OF_A_LOSSY_SOURCE = 0.9
_LEAST_SHARE_OF_ITS_PIXELS = 0.6
_UNSEEN_COARSENING = 1.35  # Of the step: about 5 points of SSIMULACRA 2.
_FORECAST_ERROR = 1.25
# The least that a file takes, as a share of its sample's estimate. A sample has edges of its own.
_LEAST_LOSSY, _LEAST_BOUNDED = 0.38, 0.7


def keep_promise(request: Request, tables: EncoderTables, ceiling: float) -> Coded | None:
    """A `ceiling` other than the target's own is the size of an exact file that is already made."""
    target = request.target
    if ceiling < (target.max_bytes or math.inf):
        if target.max_bytes:  # Only another exact file would be better.
            request = replace(request, target=Target(max_error=0, effort=target.effort))
        if _least_size(request, tables) > ceiling:
            return None
    return _encode(request, tables)


def _least_size(request: Request, tables: EncoderTables) -> float:
    """A low estimate, from a sample; 0 for an image so small that none is needed."""
    picture = request.picture
    wanted = max(picture.samples.size // 40, 1 << 15)
    samples = mosaic(picture.samples, wanted)
    if samples is picture.samples:
        return 0
    gaps = picture.gaps and picture.gaps._replace(labels=mosaic(picture.gaps.labels, wanted))
    sample = Picture(samples, None, True, picture.is_rgb, gaps=gaps)
    envelope, target = Envelope(sample, {}), replace(request.target, effort=1)
    if target.is_bounded:  # Without trials, which would take longer than they save.
        image = plain(Request(sample, target, request.grid, request.bounds, envelope), tables)
        coded = image.within(image.spectrum.project(Basis.NOTHING, 1), request.bounds).coded
        return (
            _LEAST_BOUNDED
            * sum(map(len, coded.sections.values()))
            * picture.samples.size
            / samples.size
        )
    coded = _encode(Request(sample, target, request.grid, request.bounds, envelope), tables)
    return _LEAST_LOSSY * len(coded.sections[Tag.TILES]) * picture.samples.size / samples.size


def _encode(request: Request, tables: EncoderTables) -> Coded:
    target = request.target
    with single_threaded_blas:
        if target.is_bounded:
            encoding = _within(plain(request, tables), request.bounds)
            return encoding.coded._replace(levels=encoding.decoded)
        if target.psnr is not None:
            return _reach_psnr(request, plain(request, tables), float(target.psnr)).coded
        image, step = tuned(request, tables)
        if target.max_bytes is not None:
            return _fill_bytes(request, image, int(target.max_bytes)).coded
        step = image.spectrum.usable(step)
        if target.quality is None and request.picture.lossy_source:
            return _shrink(request, image, step, request.picture.lossy_source)
        return image.at_step(best_basis(image, step), step).coded


def _shrink(request: Request, image: Passes, step: float, source: LossySource) -> Coded:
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
        best, found = _search_size(request, image, budget, fixed)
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


def _within(image: Passes, bound: Array | int) -> Encoding:
    return image.within(best_split(image, bound), bound)


def _reach_psnr(request: Request, image: Passes, psnr: float) -> Encoding:
    level_peak = request.peak / request.grid.spacing

    def margin(encoding: Encoding) -> float:
        return min(request.psnr(encoding.decoded) - psnr, 100)  # Finite, for the solver's sake.

    goal = Goal(margin, tolerance=0.098, direction=-1, usual_slope=6.0, first_pass_shortfall=None)
    foretold = forecast(image)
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


def _smallest(request: Request, image: Passes) -> Encoding:
    """One flat colour."""
    return plain(request, image.tables).at_step(Basis.NOTHING, 1)


def _fixed_size(request: Request, image: Passes) -> int:
    """About the bytes that no step changes."""
    steps = image.region_steps.sections() if image.region_steps else {}
    return request.file_size(Coded(image.sections | steps))


def _search_size(request: Request, image: Passes, budget: int, fixed: int) -> tuple[Try, float]:
    # Without the fixed part, which may be most of the file, the slope is much the same.
    room = math.log(budget - fixed + 1)

    def margin(encoding: Encoding) -> float:
        return room - math.log(max(request.file_size(encoding.coded) - fixed + 1, 1))

    # Measured on the training photos. For the eye, a first pass drops scores that the real one
    # keeps.
    shortfall, gain = (-0.02, 0.88) if image.sections else (0.02, 1)
    shortfall *= request.target.effort > 1
    goal = Goal(
        margin, tolerance=0.03, direction=1, usual_slope=0.95, first_pass_shortfall=shortfall
    )
    foretold = forecast(image)
    return find_step(image, goal, foretold.steps, room - np.log1p(gain * foretold.bytes))


def _fill_bytes(request: Request, image: Passes, budget: int) -> Encoding:
    fixed = _fixed_size(request, image)
    if image.sections and fixed > budget / 3 + request.file_size(Coded({})):
        # The eye's own tables would take too much of so few bytes.
        image = plain(request, image.tables)
        fixed = _fixed_size(request, image)
    if fixed < budget and image.span:
        best, step = _search_size(request, image, budget, fixed)
        unit = perception.UNIT if image.sections else 1
        if best.margin >= 0 and step >= max(
            _NEARLY_LOSSLESS * unit, 1.01 * image.spectrum.finest_step
        ):
            return best.payload
        if best.margin >= 0:
            lossless = _within(plain(request, image.tables), 0)
            return lossless if request.file_size(lossless.coded) <= budget else best.payload
    smallest = _smallest(request, image)
    if (size := request.file_size(smallest.coded)) > budget:
        raise TargetError(
            f"{budget} bytes is too few for this image; the smallest file is {size} bytes"
        )
    return smallest
