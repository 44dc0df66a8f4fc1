"""What the bytes are spent on: the least squared error, or the best look."""

import math
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common import appearance
from imgpca.codec.blocks.encoder import perception
from imgpca.codec.blocks.encoder.backgrounds import overshoot
from imgpca.codec.blocks.encoder.effort import EFFORTS
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.blocks.encoder.spectrum import Spectrum
from imgpca.codec.blocks.encoder.vividness import vivid_edge_share
from imgpca.codec.blocks.rate_control.analysed_image import AnalysedImage
from imgpca.codec.container.sections import Tag
from imgpca.codec.jit.kernel import Array
from imgpca.codec.request import EncodeRequest
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.arrays.ranges import robust_range

# The step for a range of 255. Between these points it falls geometrically.
_PSNR_STEPS = {1: 70.0, 25: 20.0, 50: 10.5, 75: 5.5, 90: 2.5, 100: 0.6}
_EYE_STEPS = {1: 40.0, 25: 12.5, 50: 7.0, 75: 3.8, 90: 1.8, 100: 0.45}
_STEP_WITH_GRAIN = 0.87  # Its bits are dearer, and a quality should give about the same size.
_QUALITY_OF_A_BUDGET = 30  # For how far to aim past a ground, before the step is known.
_LEAST_CONTRAST = 1 / 64  # Below this, 16-bit planes would be too coarse for the picture.
_SOME_VIVID_EDGES = 0.002
_MANY_VIVID_EDGES = 0.025  # Flat colour hides no error, so then squared error is the better guide.
_OVERSHOOT_STEPS, _LEAST_OVERSHOOT = 0.5, 1.5


class Tuned(NamedTuple):
    image: AnalysedImage
    step: float
    """The target's quality sets it."""


def plain(
    request: EncodeRequest, tables: EncoderTables, levels: Array | None = None
) -> AnalysedImage:
    levels = request.levels if levels is None else levels
    span = request.grid.span
    effort = EFFORTS[request.target.effort]
    valid = request.picture.valid
    return AnalysedImage(tables, levels, span, Spectrum(levels, span), effort, valid=valid)


def tuned(request: EncodeRequest, tables: EncoderTables) -> Tuned:
    """Tune the image for a target of quality or size."""
    picture = request.picture
    grid = request.grid
    target = request.target
    quality = _QUALITY_OF_A_BUDGET if target.max_bytes else target.quality_or_default
    ends = (0, grid.span)
    used = max(grid.span, 1.0)
    dtype = picture.samples.dtype
    black = -int(grid.zero)
    if request.white:
        used = request.white
    elif dtype == np.uint8:
        ends = (black, black + 255)
        used = 255
    elif dtype.kind != "b":
        ends = (black if dtype == np.uint16 else 0, grid.span)
        low, high = robust_range(request.levels, picture.valid)
        used = high - low or used
    contrast = used / max(ends[1] - ends[0], 1)
    is_for_eye = request.tune == "eye" and contrast >= _LEAST_CONTRAST and grid.span
    vivid = vivid_edge_share(request.levels, *ends) if is_for_eye else 0
    if is_for_eye and vivid < _MANY_VIVID_EDGES:
        visible = picture.visible
        levels = request.levels if visible is None else fill_smoothly(request.levels, visible)
        lift = overshoot(levels, *ends)
        if vivid > _SOME_VIVID_EDGES:
            # Black is coded as a light grey, so no channel is ever near the curve's steep end.
            ends = (ends[0] - 2 * (ends[1] - ends[0]), ends[1])
            contrast /= 3
        step = _step_at(quality, _EYE_STEPS) * contrast
        lift = (
            None if lift is None else lift * (_OVERSHOOT_STEPS * step + _LEAST_OVERSHOOT * contrast)
        )
        seen = perception.perceive(levels, ends, contrast, lift, visible, has_grain=target.grain)
        image = AnalysedImage(
            tables,
            seen.planes,
            appearance.SPAN,
            Spectrum(seen.planes, appearance.SPAN, is_for_eye=True),
            perception.for_the_eye(EFFORTS[target.effort], has_grain=target.grain),
            region_steps=seen.steps,
            sections={Tag.APPEARANCE: seen.appearance.to_bytes()},
            texture=seen.texture,
        )
        return Tuned(image, step * perception.UNIT * (_STEP_WITH_GRAIN if target.grain else 1))

    levels = request.levels
    step = _step_at(quality, _PSNR_STEPS) * used / 255
    if not picture.is_bands and (lift := overshoot(levels, *ends)) is not None and grid.span:
        past = np.rint(lift * (_OVERSHOOT_STEPS * step / 2 + _LEAST_OVERSHOOT)).astype(np.int32)
        levels = np.add(levels, past[:, :, None], dtype=np.int32)
    return Tuned(plain(request, tables, levels), step)


def _step_at(quality: float, steps: dict[int, float]) -> float:
    return math.exp(np.interp(quality, list(steps), np.log(list(steps.values()))))
