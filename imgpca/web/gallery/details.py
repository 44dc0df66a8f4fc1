"""Where a page's detail at 1:1 can be moved to; `static/details.js` moves it."""

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from imgpca.figures.previews import Previews, Step

_CELLS = (3, 5)  # Along the shorter side, and the longer. Both are odd, so that one is central.
_MOST_EXTRA = 5


def _error_energy(previews: Previews, step: Step) -> NDArray[np.floating]:
    """Return the squared error around each pixel of the map."""
    scale = np.divide(step.error.shape, previews.study.picture.samples.shape[:2])
    # Half the detail's side, so that the worst place lies near its middle.
    window = np.maximum(scale * previews.original.crop.shape[:2] // 2, 1)
    # Past the border there is no error. A mirror would count an edge's twice.
    return uniform_filter((step.error / previews.study.peak) ** 2, window, mode="constant")


def _worst_corner(
    previews: Previews, energy: NDArray[np.floating], within: tuple[slice, slice] = np.s_[0:, 0:]
) -> tuple[int, int]:
    """Return the left and top of the detail with the most error, of those centred `within` the
    map.
    """
    whole = np.array(previews.study.picture.samples.shape[:2])
    size = np.array(previews.original.crop.shape[:2])
    part = energy[within]
    centre = np.add(np.unravel_index(part.argmax(), part.shape), [side.start for side in within])
    top, left = np.clip((centre + 0.5) * whole / energy.shape - size / 2, 0, whole - size)
    return int(left), int(top)


def _spread_corners(previews: Previews, energy: NDArray[np.floating]) -> list[tuple[int, int]]:
    """Find the worst detail in the middle of each cell of a lattice, so that they lie apart."""
    counts = _CELLS if energy.shape[0] < energy.shape[1] else _CELLS[::-1]
    middles = (
        [
            slice(int((n + 0.2) * side / count), int((n + 0.8) * side / count) + 1)
            for n in range(count)
        ]
        for side, count in zip(energy.shape, counts, strict=True)
    )
    return [_worst_corner(previews, energy, (rows, columns)) for rows, columns in product(*middles)]


def details_of(previews: Previews) -> dict[str, Any]:
    """List the details that a page holds. It holds a small picture whole."""
    height, width = previews.study.picture.samples.shape[:2]
    energies = [_error_energy(previews, step) for step in previews.steps]
    worst = [_worst_corner(previews, energy) for energy in energies]
    first = (previews.crop_area[1].start, previews.crop_area[0].start)
    corners = None
    if previews.original.preview.shape[:2] != (height, width):
        side = max(previews.original.crop.shape[:2])
        corners = [first]
        # The fewest components miss the subject's outlines, where more miss only fine texture.
        for wanted in (worst[:_MOST_EXTRA], _spread_corners(previews, energies[0])):
            for corner in wanted:
                if all(np.abs(np.subtract(corner, held)).max() >= side for held in corners):
                    corners.append(corner)
    return {
        "whole": [width, height],
        "size": previews.original.crop.shape[1::-1],
        "first": first,
        "worst": worst,
        "corners": corners,
    }


def stacked(whole: NDArray[Any], details: dict[str, Any]) -> NDArray[Any]:
    """Stack those details of a large picture that a page holds, one above another."""
    width, height = details["size"]
    return np.vstack([whole[y : y + height, x : x + width] for x, y in details["corners"]])
