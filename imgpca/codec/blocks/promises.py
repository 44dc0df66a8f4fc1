"""Keeps each target's promise with the block method, judged on the decoded image and whole file."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from imgpca import metrics
from imgpca.codec.blocks import trials
from imgpca.codec.blocks.canvas import STEP
from imgpca.codec.blocks.dictionary import ROOT
from imgpca.codec.blocks.encoder import Encoding, add_residual, encode
from imgpca.codec.blocks.kernel import Array
from imgpca.codec.blocks.layers import REGION_STEP_UNIT, Tiling, coarsen
from imgpca.codec.blocks.search import EFFORTS, Effort
from imgpca.codec.blocks.solver import Attempt, solve
from imgpca.codec.blocks.spectrum import Basis, Spectrum
from imgpca.codec.levels import Grid
from imgpca.codec.target import DEFAULT_QUALITY, Target
from imgpca.errors import TargetError
from imgpca.threads import single_threaded_blas

Wrap: TypeAlias = Callable[[str, int, float, dict[int, bytes]], bytes]

# The step for a peak of 255. Between these points it falls geometrically.
_QUALITY_STEPS = {1: 70.0, 25: 18.0, 50: 8.5, 75: 4.0, 90: 2.0, 100: 0.6}
_SCOUT = Effort(2, 1, 12, 1.6)
_SCOUT_SAMPLES = 1 << 16
_NUDGE = 0.125  # How much a nudged root's step differs: too little to see.
_NEARLY_LOSSLESS = 0.7  # Below this step, a lossless file may be the smaller one.


def keep_promise(samples: Array, grid: Grid, bound: int, target: Target, wrap: Wrap) -> bytes:
    with single_threaded_blas:
        image = _Image(samples, grid, EFFORTS[target.effort], wrap)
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


class _Image:
    """One image, ready to be encoded again and again."""

    def __init__(self, samples: Array, grid: Grid, effort: Effort, wrap: Wrap) -> None:
        self.samples, self.grid, self.effort, self._wrap = samples, grid, effort, wrap
        self.levels, self.peak = grid.levels(samples), metrics.peak_of(samples)
        self.spectrum = Spectrum(self.levels, grid.span)

    def basis_at(self, step: float) -> Basis:
        return trials.best_basis(self.levels, self.grid.span, self.spectrum, step)

    def encode(self, basis: Basis, step: float, effort: Effort, **held: Array) -> Encoding:
        projection = self.spectrum.project(basis, self.spectrum.usable(step))
        return encode(self.levels, self.grid.span, projection, effort, **held)

    def within(self, bound: int) -> Encoding:
        projection = trials.best_split(self.levels, self.grid.span, self.spectrum, bound)
        lossy = encode(self.levels, self.grid.span, projection, self.effort)
        return add_residual(lossy, self.levels, bound)

    def file(self, encoding: Encoding) -> bytes:
        layers = encoding.layers
        count = len(layers.mixing.vectors)
        return self._wrap("blocks", count, encoding.variance_kept, layers.sections())

    def size(self, encoding: Encoding) -> int:
        return len(self.file(encoding))

    def psnr(self, encoding: Encoding) -> float:
        mse, _ = metrics.errors(self.samples, self.grid.samples(encoding.decoded))
        return metrics.psnr_of(mse, self.peak)


class _Search:
    """Finds the step that just keeps a promise, spending one full encoding on it.

    A place is `direction` × the step's logarithm, so that the margin rises with it.
    """

    def __init__(self, image: _Image, direction: int, slope: float, tolerance: float) -> None:
        self._image, self._direction, self._slope, self._window = image, direction, slope, tolerance
        ends = (image.spectrum.finest_step, image.spectrum.coarsest_step)
        low, high = sorted(direction * math.log(step) for step in ends)
        self._limits = (low, high)

    def _step(self, place: float) -> float:
        return self._image.spectrum.usable(math.exp(self._direction * place))

    def _solve(
        self,
        attempt: Callable[[float], Attempt[Encoding]],
        first: Attempt[Encoding],
        *window: float,
    ) -> Attempt[Encoding]:
        low, high = window or (0, self._window)
        tries = 6 if window else 14
        best, slope = solve(
            attempt, first, slope=self._slope, window=(low, high), limits=self._limits, tries=tries
        )
        self._slope = math.sqrt(slope * self._slope)
        return best

    def _corrected(self, attempt: Attempt[Encoding], aim: float) -> float:
        stride = min(max((aim - attempt.margin) / self._slope, -1), 1)
        return min(max(attempt.place + stride, self._limits[0]), self._limits[1])

    def run(
        self,
        first_step: float,
        margin: Callable[[Encoding], float],
        sample_margin: Callable[[trials.Trials, Encoding], float],
        scout_shortfall: float,
    ) -> tuple[Attempt[Encoding], float]:
        """The best attempt and its step. The real effort beats a scout by `scout_shortfall`."""
        image, loose = self._image, 4 * self._window
        sample = trials.Trials(image.levels, image.grid.span, image.spectrum, _SCOUT_SAMPLES)
        basis = image.basis_at(image.spectrum.usable(first_step))

        def on_sample(place: float) -> Attempt[Encoding]:
            trial = sample.encode(basis, self._step(place))
            return Attempt(place, sample_margin(sample, trial), trial)

        def on_image(place: float, effort: Effort = _SCOUT) -> Attempt[Encoding]:
            encoding = image.encode(basis, self._step(place), effort)
            return Attempt(place, margin(encoding), encoding)

        place = self._direction * math.log(image.spectrum.usable(first_step))
        place = self._corrected(self._solve(on_sample, on_sample(place), -loose, loose), 0)
        if not 0.7 < self._step(place) / first_step < 1.4:
            basis = image.basis_at(self._step(place))
        scout = self._solve(on_image, on_image(place), -3 * loose, 3 * loose)
        aim = self._window / 2 - scout_shortfall * (image.effort != EFFORTS[1])
        full = on_image(self._corrected(scout, aim), image.effort)
        del scout

        def held(place: float) -> Attempt[Encoding]:
            # A root coded as before keeps the luck that its search found. So a small change is
            # made by nudging only the last roots of each tile, and not the step of them all.
            change = self._direction * (place - full.place)
            classes, tiling = full.payload.classes, full.payload.layers.tiling
            if abs(change) < _NUDGE and min(tiling.roots) >= 8:
                steps = _nudged_steps(tiling, change / _NUDGE)
                step = self._step(full.place)
                encoding = image.encode(basis, step, image.effort, held=classes, region_steps=steps)
            elif abs(change) < 2 * _NUDGE:
                encoding = image.encode(basis, self._step(place), image.effort, held=classes)
            else:
                return on_image(place, image.effort)
            return Attempt(place, margin(encoding), encoding)

        best = self._solve(held, full)
        if best.margin < 0:  # The tries ran out, or it cannot be done: the far end settles which.
            best = self._solve(held, held(self._limits[1]))
        return best, self._step(best.place)


def _nudged_steps(tiling: Tiling, share: float) -> Array:
    """Region steps with the last `share` of each tile's roots coarser; finer if it is negative."""
    steps = np.full(tiling.roots, STEP // REGION_STEP_UNIT - 1, np.uint8)
    nudged = round(STEP * (1 + math.copysign(_NUDGE, share))) // REGION_STEP_UNIT - 1
    for area in tiling.areas:
        tile = steps[coarsen(area, ROOT)]
        tile.flat[round(tile.size * (1 - abs(share))) :] = nudged
    return steps


def _reach_psnr(image: _Image, psnr: float) -> Encoding:
    level_peak = image.peak / image.grid.spacing

    def margin(reached: float) -> float:
        return min(reached - psnr, 100)  # Finite, for the solver's sake.

    best, step = _Search(image, direction=-1, slope=6.0, tolerance=0.095).run(
        first_step=1.7 * level_peak * 10 ** (-min(psnr, 300) / 20),
        margin=lambda encoding: margin(image.psnr(encoding)),
        sample_margin=lambda on, trial: margin(metrics.psnr_of(on.mse(trial), level_peak)),
        scout_shortfall=0.25,
    )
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


def _fill_bytes(image: _Image, budget: int) -> Encoding:
    smallest = image.encode(Basis.NOTHING, 1, _SCOUT)
    fixed = image.size(smallest)
    if fixed > budget:
        raise TargetError(
            f"{budget} bytes is too few for this image; the smallest file is {fixed} bytes"
        )
    if image.grid.span == 0:
        return smallest

    def margin(size: float) -> float:
        # Without the fixed part, which may be most of the file, the slope is much the same.
        return math.log((budget - fixed + 1) / max(size - fixed + 1, 1))

    bits_per_sample = 8 * (budget - fixed + 1) / image.levels.size
    best, step = _Search(image, direction=1, slope=0.95, tolerance=0.025).run(
        first_step=image.grid.span / 255 * 2 / bits_per_sample**0.8,
        margin=lambda encoding: margin(image.size(encoding)),
        sample_margin=lambda on, trial: margin(fixed + on.bytes(trial)),
        scout_shortfall=0.03,
    )
    if best.margin < 0:
        return smallest
    if step < max(_NEARLY_LOSSLESS, 1.01 * image.spectrum.finest_step):
        lossless = image.within(0)
        if image.size(lossless) <= budget:
            return lossless
    return best.payload
