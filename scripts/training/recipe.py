"""The whole of training: cluster blocks, then let the encoder and the tables improve each other."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from imgpca.codec.blocks.common.canvas import STEP
from imgpca.codec.blocks.common.dictionary import (
    CLASS_BITS,
    CURRENT_DICTIONARY,
    DEPTHS,
    ROOT,
    Dictionary,
)
from imgpca.codec.blocks.common.smoothing import Filter
from imgpca.codec.blocks.encoder.rates import EncoderTables
from imgpca.codec.jit.kernel import Array
from imgpca.support.threads import parallel_map, single_threaded_blas
from scripts.training import classes, examples
from scripts.training.filters import fit_filter
from scripts.training.photos import CROP, Photos
from scripts.training.probabilities import TRACE_WIDTH, Networks, fit_rates

_log = logging.getLogger("imgpca")
_TYPICAL_CONTRAST = (1.3, 2.0, 3.5)  # In steps, of the blocks that end up at each depth.
_MEMORY = 0.6  # How much of the earlier rounds' blocks a refit keeps.


@dataclass(frozen=True)
class Schedule:
    crops: int = 240
    """Coded in each round."""
    clustering_rounds: int = 10
    coding_rounds: int = 12
    descent_steps: int = 3000


def train(paths: list[Path], schedule: Schedule, seed: int) -> EncoderTables:
    random = np.random.default_rng(seed)
    photos = Photos(paths, random)
    networks = Networks(random)
    fits = [_cluster(photos, depth, schedule, random) for depth in range(DEPTHS)]
    moments = [classes.Moments(ROOT >> depth, len(fits[depth])) for depth in range(DEPTHS)]
    rates = fit_rates(np.empty((0, TRACE_WIDTH), np.uint8))

    for index in range(schedule.coding_rounds):
        is_last = index == schedule.coding_rounds - 1
        crops = [photos.draw() for _ in range(schedule.crops * (3 if is_last else 1))]
        code = partial(examples.code_crop, tables=_assemble(fits, networks, rates, {}))
        coded, traces = zip(*parallel_map(code, crops), strict=True)
        trace = np.concatenate(traces)
        del traces
        _log.info("coding round %d: %d decisions", index + 1, len(trace))
        networks.fit(trace, schedule.descent_steps * (10 if is_last else 1))
        rates = fit_rates(trace)
        # The last round leaves the classes alone, so that the networks fit them as they ship.
        for depth in range(0 if is_last else DEPTHS):
            blocks = [examples.chosen_blocks(plane, depth) for crop in coded for plane in crop]
            moments[depth].sums *= _MEMORY
            rows, labels = (np.concatenate(part) for part in zip(*blocks, strict=True))
            moments[depth].add(rows, labels, fits[depth])
            fits[depth] = moments[depth].fit()

    del trace
    filters = []
    for planes in ([crop[0] for crop in coded], [plane for crop in coded for plane in crop[1:]]):
        rows = np.concatenate([examples.smoothing_examples(p, 8000, random) for p in planes])
        with single_threaded_blas:
            filters.append(fit_filter(rows, 10 * schedule.descent_steps, random))
    stacked = zip(Filter._fields, zip(*filters, strict=True), strict=True)
    smoothing = {f"smoothing_{name}": np.array(tables) for name, tables in stacked}
    return _assemble(fits, networks, rates, smoothing)


def _cluster(
    photos: Photos, depth: int, schedule: Schedule, random: np.random.Generator
) -> list[classes.Fit]:
    """First classes, from uncoded blocks whose borders have noise in place of coding error."""
    side = ROOT >> depth
    count = 1 << CLASS_BITS[depth]
    drawn = []
    for _ in range(2 * schedule.crops):
        plane = photos.draw()[0]
        noisy = (plane + random.normal(0, 0.25, plane.shape)) * STEP
        corners = random.integers(1, CROP // side, (1000, 2)) * side
        rows = examples.cut_blocks(plane, noisy, np.unique(corners, axis=0), depth)
        contrast = np.log(rows[:, -side * side :].std(axis=1) / _TYPICAL_CONTRAST[depth] + 1e-6)
        drawn.append(rows[random.random(len(rows)) < np.exp(-0.5 * (contrast / 1.1) ** 2)])
    rows = np.concatenate(drawn)
    _log.info("clustering %d blocks of side %d", len(rows), side)

    fits: list[classes.Fit] = []
    labels = classes.first_labels(rows[:, -side * side :].reshape(-1, side, side), count)
    for _ in range(schedule.clustering_rounds):
        if fits:
            labels = classes.likeliest_labels(rows, fits)
        moments = classes.Moments(side, count)
        moments.add(rows, labels, fits)
        fits = moments.fit()
    return fits


def _assemble(
    fits: list[list[classes.Fit]], networks: Networks, rates: Array, smoothing: dict[str, Array]
) -> EncoderTables:
    tables = networks.to_integers() | smoothing
    for depth, depth_fits in enumerate(fits):
        side = ROOT >> depth
        tables[f"rows{side}"], tables[f"falloff{side}"] = classes.to_integers(depth_fits)
    return EncoderTables(Dictionary(CURRENT_DICTIONARY, tables), rates)
