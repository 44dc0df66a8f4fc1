"""Keeps each target's promise with the block method, judged on the decoded image and whole file."""

import math
from dataclasses import replace

import numpy as np

from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.spectrum import Basis
from imgpca.codec.blocks.encoder.tiles import EncodingAtStep
from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.blocks.rate_control.budgets import fill_bytes, shrink_source
from imgpca.codec.blocks.rate_control.forecast import forecast
from imgpca.codec.blocks.rate_control.step_search import Goal, find_step
from imgpca.codec.blocks.rate_control.trials import NEARLY_LOSSLESS, best_basis, within_bound
from imgpca.codec.blocks.rate_control.tuning import plain, tuned
from imgpca.codec.container.envelope import CodedSections, Envelope
from imgpca.codec.container.sections import Tag
from imgpca.codec.request import EncodeRequest
from imgpca.codec.target import Target
from imgpca.errors import TargetError
from imgpca.image.arrays.patches import mosaic
from imgpca.image.picture import Picture
from imgpca.support.threads import single_threaded_blas

# The least that a file takes, as a share of its sample's estimate. A sample has edges of its own.
_LEAST_LOSSY, _LEAST_BOUNDED = 0.38, 0.7


def keep_promise(
    request: EncodeRequest, tables: EncoderTables, ceiling: float
) -> CodedSections | None:
    """A `ceiling` other than the target's own is the size of an exact file that is already made."""
    target = request.target
    if ceiling < (target.max_bytes or math.inf):
        if target.max_bytes:  # Only another exact file would be better.
            request = replace(request, target=Target(max_error=0, effort=target.effort))
        if _least_size(request, tables) > ceiling:
            return None
    return _encode(request, tables)


def _least_size(request: EncodeRequest, tables: EncoderTables) -> float:
    """A low estimate, from a sample; 0 for an image so small that none is needed."""
    picture = request.picture
    wanted = max(picture.samples.size // 40, 1 << 15)
    samples = mosaic(picture.samples, wanted)
    if samples is picture.samples:
        return 0
    scale = picture.samples.size / samples.size
    gaps = picture.gaps and picture.gaps._replace(labels=mosaic(picture.gaps.labels, wanted))
    sample = Picture(samples, None, True, picture.is_rgb, gaps=gaps)
    target = replace(request.target, effort=1)
    trial = EncodeRequest(sample, target, request.grid, request.bounds, Envelope(sample, {}))
    if target.is_bounded:  # Without trials, which would take longer than they save.
        image = plain(trial, tables)
        coded = image.within(image.spectrum.project(Basis.NOTHING, 1), request.bounds).coded
        return _LEAST_BOUNDED * scale * sum(map(len, coded.sections.values()))
    coded = _encode(trial, tables)
    return _LEAST_LOSSY * scale * len(coded.sections[Tag.TILES])


def _encode(request: EncodeRequest, tables: EncoderTables) -> CodedSections:
    target = request.target
    with single_threaded_blas:
        if target.is_bounded:
            encoding = within_bound(plain(request, tables), request.bounds)
            return encoding.coded._replace(levels=encoding.decoded)
        if target.psnr is not None:
            return _reach_psnr(request, plain(request, tables), float(target.psnr)).coded
        image, step = tuned(request, tables)
        if target.max_bytes is not None:
            return fill_bytes(request, image, int(target.max_bytes)).coded
        step = image.spectrum.usable(step)
        if target.quality is None and request.picture.lossy_source:
            return shrink_source(request, image, step, request.picture.lossy_source)
        return image.at_step(best_basis(image, step), step, is_measured=False).coded


def _reach_psnr(request: EncodeRequest, image: AnalysedImage, psnr: float) -> EncodingAtStep:
    level_peak = request.peak / request.grid.spacing

    def margin(encoding: EncodingAtStep) -> float:
        return min(request.psnr(encoding.decoded) - psnr, 100)  # Finite, for the solver's sake.

    goal = Goal(margin, tolerance=0.098, direction=-1, usual_slope=6.0, first_pass_shortfall=None)
    foretold = forecast(image)
    margins = 20 * math.log10(level_peak) - 10 * np.log10(foretold.mse) - psnr
    best, step = find_step(image, goal, foretold.steps, margins)
    if best.margin >= 0:
        if step > NEARLY_LOSSLESS:
            return best.payload
        lossless = within_bound(image, 0)
        is_better = (
            request.file_size(lossless.coded) < request.file_size(best.payload.coded)
            and request.psnr(lossless.decoded) >= psnr
        )
        return lossless if is_better else best.payload

    # The blocks cannot get so close, but the residual layer can. Its error is about uniform.
    bound = int(math.sqrt(3) * level_peak * 10 ** (-psnr / 20))
    for allowed in dict.fromkeys((bound * 9 // 10, bound // 2, 0)):
        encoding = within_bound(image, min(allowed, image.span))
        if request.psnr(encoding.decoded) >= psnr:
            return encoding
    raise TargetError(f"psnr={psnr:g} is finer than the samples' grid")
