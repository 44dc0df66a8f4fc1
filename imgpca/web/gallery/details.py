"""Where a page's detail at 1:1 can be moved to; `static/details.js` moves it."""

from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from imgpca.figures.study import Step, Study

_CELLS = (4, 5)  # Along the shorter side, and the longer.


def _error_energy(study: Study, step: Step) -> NDArray[np.floating]:
    """The squared error around each pixel of the map."""
    scale = np.divide(step.error.shape, study.picture.samples.shape[:2])
    # Half the detail's side, so that the worst place lies near its middle.
    window = np.maximum(scale * study.original.crop.shape[:2] // 2, 1)
    # Past the border there is no error. A mirror would count an edge's twice.
    return uniform_filter((step.error / study.peak) ** 2, window, mode="constant")


def _worst_corner(
    study: Study, energy: NDArray[np.floating], within: tuple[slice, slice] = np.s_[0:, 0:]
) -> tuple[int, int]:
    """The left and top of the detail with the most error, of those centred `within` the map."""
    whole = np.array(study.picture.samples.shape[:2])
    size = np.array(study.original.crop.shape[:2])
    part = energy[within]
    centre = np.add(np.unravel_index(part.argmax(), part.shape), [side.start for side in within])
    top, left = np.clip((centre + 0.5) * whole / energy.shape - size / 2, 0, whole - size)
    return int(left), int(top)


def details_of(study: Study) -> dict[str, Any]:
    """A page holds a small picture whole. Of a large one, it holds each cell's worst detail."""
    height, width = study.picture.samples.shape[:2]
    energies = [_error_energy(study, step) for step in study.steps]
    worst = [_worst_corner(study, energy) for energy in energies]
    first = (study.crop_area[1].start, study.crop_area[0].start)
    corners = None
    if study.original.preview.shape[:2] != (height, width):
        middle = energies[len(energies) // 2]
        counts = _CELLS if height < width else _CELLS[::-1]
        edges = (
            np.unique(np.linspace(0, side, count + 1).astype(int)).tolist()
            for side, count in zip(middle.shape, counts, strict=True)
        )
        cells = product(*([slice(*pair) for pair in pairwise(each)] for each in edges))
        found = [
            first,
            *worst,
            *(_worst_corner(study, middle, (rows, columns)) for rows, columns in cells),
        ]
        corners = list(dict.fromkeys(found))
    return {
        "whole": [width, height],
        "size": study.original.crop.shape[1::-1],
        "first": first,
        "worst": worst,
        "corners": corners,
    }


def stacked(whole: NDArray[Any], details: dict[str, Any]) -> NDArray[Any]:
    """Those details of a large picture that a page holds, one above another."""
    width, height = details["size"]
    return np.vstack([whole[y : y + height, x : x + width] for x, y in details["corners"]])
