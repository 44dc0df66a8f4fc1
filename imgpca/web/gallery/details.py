"""Where a page's detail at 1:1 can be moved to; `static/details.js` moves it."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter

from imgpca.figures.study import Pixels, Step, Study
from imgpca.image.display import cover_of
from imgpca.reconstruction import rebuild_picture

_CELLS = (4, 5)  # Along the shorter side, and the longer.


def worst_corner(
    study: Study, step: Step, within: tuple[slice, slice] = np.s_[0:, 0:]
) -> list[int]:
    """The left and top of the detail with the most error, of those centred `within` the map."""
    whole = np.array(study.picture.samples.shape[:2])
    size = np.array(study.original.crop.shape[:2])
    scale = step.error.shape / whole
    # Half the detail's side, so that the worst place lies near its middle.
    energy = uniform_filter((step.error / study.peak) ** 2, np.maximum(size * scale // 2, 1))[
        within
    ]
    centre = np.add(
        np.unravel_index(energy.argmax(), energy.shape), [side.start for side in within]
    )
    return np.clip((centre + 0.5) / scale - size / 2, 0, whole - size).astype(int).tolist()[::-1]


def details_of(study: Study) -> dict[str, Any]:
    """A page holds a small picture whole. Of a large one, it holds each cell's worst detail."""
    height, width = study.picture.samples.shape[:2]
    worst = [worst_corner(study, step) for step in study.steps]
    corners = None
    if study.original.preview.shape[:2] != (height, width):
        middle = study.steps[len(study.steps) // 2]
        counts = _CELLS if height < width else _CELLS[::-1]
        edges = (
            np.unique(np.linspace(0, side, count + 1).astype(int)).tolist()
            for side, count in zip(middle.error.shape, counts, strict=True)
        )
        cells = product(*([slice(*pair) for pair in pairwise(each)] for each in edges))
        found = [*worst, *(worst_corner(study, middle, (rows, columns)) for rows, columns in cells)]
        corners = list(dict.fromkeys(map(tuple, found)))
    return {
        "whole": [width, height],
        "size": study.original.crop.shape[1::-1],
        "worst": worst,
        "corners": corners,
    }


def sheets(
    study: Study, corners: list[tuple[int, int]]
) -> Iterator[tuple[str, Pixels, Pixels | None]]:
    """For the original and each step: its name, then those details one above another, and alpha."""
    height, width = study.original.crop.shape[:2]

    def stacked(whole: Any) -> Any:
        return np.vstack([whole[top : top + height, left : left + width] for left, top in corners])

    cover = cover_of(study.picture)
    alpha = None if cover is None else stacked(cover)
    for step in [None, *study.steps]:
        picture = rebuild_picture(study.decomposition, step.k) if step else study.picture
        shown = study.view.show(stacked(picture.samples))
        yield (
            f"k{step.k}" if step else "original",
            shown if alpha is None else shown * (alpha[:, :, None] > 0),
            alpha,
        )
