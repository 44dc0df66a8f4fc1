"""The first two scores, with the loadings as arrows (Gabriel, 1971)."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable
from imgpca.pca import PCA, Matrix

_MOST_ARROWS = 12
_MOST_LABELS = 150
_ARROW = "#b3261e"
_DIRECTIONS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))
_DISTANCES = (3, 10, 20, 32)  # In points.


def draw_biplot(axes: Axes, pca: PCA, scores: Matrix, labels: Sequence[object] | None) -> None:
    names = [drawable(label) for label in labels or ()]
    groups = list(dict.fromkeys(names))
    if groups and len(groups) <= min(len(COLOURS) + 2, len(names) / 2):  # Classes, and not names.
        for number, group in enumerate(groups):
            chosen = scores[np.equal(names, group)]
            axes.scatter(
                chosen[:, 0],
                chosen[:, 1],
                s=14,
                color=COLOURS[number % len(COLOURS)],
                marker="o^"[number // len(COLOURS)],
            )
        for text in axes.legend(axes.collections[-len(groups) :], groups).get_texts():
            text.set(**as_text())
        names = []
    else:
        axes.scatter(scores[:, 0], scores[:, 1], s=14, color=COLOURS[0])

    loadings = pca.components[:2].T
    longest = np.argsort(-np.hypot(*loadings.T), kind="stable")[:_MOST_ARROWS]
    # One factor for both axes, so that an arrow points the way that its variable grows.
    reach = np.abs(scores).max(axis=0).clip(1e-9) / np.abs(loadings).max(axis=0).clip(1e-9)
    tips = loadings[longest] * 0.85 * reach.min()
    for tip in tips:
        axes.annotate(
            "", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": _ARROW, "shrinkA": 0}
        )
    axes.update_datalim(np.vstack([tips, [0, 0]]))
    axes.margins(0.1)
    first, second = pca.explained_variance_ratio[:2]
    axes.set(xlabel=f"Component 1 ({first:.1%})", ylabel=f"Component 2 ({second:.1%})")
    axes.spines[["top", "right"]].set_visible(False)

    features = pca.feature_names or [f"column {n}" for n in range(len(loadings))]
    notes = [(drawable(features[n]), tip, _ARROW, 10) for n, tip in zip(longest, tips, strict=True)]
    notes += [
        (name, at, "black", 8) for name, at in zip(names[:_MOST_LABELS], scores, strict=False)
    ]
    _place(axes, notes, scores)


def _place(axes: Axes, notes: list[tuple[str, Matrix, str, int]], points: Matrix) -> None:
    """Put each label at the nearest free place, with a line to its point if that is far."""
    axes.figure.get_figure(root=True).draw_without_rendering()
    taken = [Bbox([at - 3, at + 3]) for at in axes.transData.transform(points[:_MOST_LABELS])]
    scale = axes.figure.dpi / 72
    for words, point, colour, size in notes:
        at = (float(point[0]), float(point[1]))
        style: dict[str, Any] = {
            "size": size,
            "color": colour,
            "ha": "center",
            "va": "center",
        } | as_text()
        probe = axes.text(*at, words, **style)
        box = probe.get_window_extent().padded(1)
        probe.remove()
        # An arrow's name goes beyond its tip.
        directions = sorted(
            _DIRECTIONS, key=lambda d: -np.dot(d, point) / np.hypot(*d) * (colour == _ARROW)
        )
        options = [
            (np.multiply(direction, np.divide(box.size, 2) + distance * scale), distance)
            for distance, direction in product(_DISTANCES, directions)
        ]

        def crowding(shift: Matrix, box: Bbox = box) -> int:
            moved = box.translated(*shift)
            return moved.count_overlaps(taken) + 4 - axes.bbox.count_contains(moved.corners())

        shift, distance = min(options, key=lambda option: crowding(option[0]))
        taken.append(box.translated(*shift))
        line = (
            {"arrowstyle": "-", "color": COLOURS[4], "linewidth": 0.5, "shrinkA": 0}
            if distance > _DISTANCES[0]
            else None
        )
        axes.annotate(
            words, at, tuple(shift / scale), textcoords="offset points", arrowprops=line, **style
        ).set_in_layout(False)
