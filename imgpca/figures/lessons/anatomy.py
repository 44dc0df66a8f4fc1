"""One figure of what the codec did in a `.pca` file."""

from collections import Counter
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from imgpca.api.describe import describe
from imgpca.codec.container.header import read_header
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.decoder import decode_picture
from imgpca.codec.file.framing import unpack
from imgpca.codec.samples.grids import read_any_grid
from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, new_figure, show, show_signed
from imgpca.figures.lessons.plots import components_of, draw_components
from imgpca.figures.previews import displayed
from imgpca.image.display import view_of
from imgpca.image.limits import Limits
from imgpca.pca import Matrix
from imgpca.reconstruction import decompose_picture
from imgpca.support.threads import parallel_map

_PLANES_NAMED = 3
_BASES, _VECTORS = 5, 7
_PARTS = {
    Tag.FACTORS: "Scores and components",
    Tag.PATTERNS: "Pixels",
    Tag.CHANNELS: "Colour axes",
    Tag.MASKING: "Steps by region",
    Tag.GRAIN: "Grain",
    Tag.REGION_STEPS: "Steps by region",
    Tag.RESIDUAL: "Exact correction",
    Tag.REMAINDER: "Exact correction",
    Tag.GAPS: "Missing samples",
    Tag.ALPHA: "Alpha",
    Tag.PALETTE: "Palette",
}


def draw_anatomy(data: bytes, name: str, limits: Limits) -> Figure:
    sections = unpack(data)
    facts = describe(data)
    picture = decode_picture(data, limits)
    has_blocks = Tag.TILES in sections and Tag.PALETTE not in sections
    figure = new_figure(15, 9 if has_blocks else 4.8)
    tuned = ", tuned for the eye" if facts.tune == "eye" else ""
    title = f"{drawable(name) or 'A .pca file'}: {facts.method}{tuned}, {facts.bytes:,} bytes"
    figure.suptitle(title, size=14, **as_text())
    cells = figure.subfigures(1 + has_blocks, 3).ravel()  # type: ignore[union-attr]
    show(
        _titled(cells[0], "What it decodes to").add_subplot(), displayed(picture, view_of(picture))
    )
    parts = Counter[str]()
    if has_blocks:
        parts.update(_draw_blocks(list(cells[2:]), sections, picture.is_rgb))
    elif facts.k:
        fit = decompose_picture(picture, min(facts.k, 16 if facts.patch else 4), facts.patch)
        found = components_of(fit, fit.rank, None)
        found = found._replace(vectors=found.vectors[:1]) if facts.patch else found
        draw_components(
            _titled(cells[2], "Its first components"), found, columns=4 if facts.patch else 1
        )
    elif facts.k is None:
        words = "This method is exact, and is not PCA.\nEach pixel is guessed from what followed\n"
        words += "the same surroundings before."
        cells[2].text(0.5, 0.5, words, ha="center", va="center", size=13, linespacing=1.6)
    for tag, payload in sections.items():
        if tag in _PARTS or (chr(tag).islower() and tag != Tag.BOUND):
            parts[_PARTS.get(Tag(tag), "Metadata")] += len(payload)
    parts["Header and the rest"] = len(data) - parts.total()
    _draw_bytes(_titled(cells[1], "Where the bytes went").add_subplot(xlabel="Bytes"), +parts)
    return figure


def _titled(cell: SubFigure, title: str) -> SubFigure:
    cell.suptitle(title, size=12, weight="bold")
    return cell


def _draw_bytes(axes: Axes, parts: Counter[str]) -> None:
    bars = axes.barh(list(parts), list(parts.values()), color=COLOURS[0])
    axes.bar_label(bars, [f"{size:,}" for size in parts.values()], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.18)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_blocks(cells: list[SubFigure], sections: Sections, is_rgb: bool) -> dict[str, int]:
    """Draw a file's blocks, and return the bytes of each plane."""
    # Numba is slow to import.
    from imgpca.codec.blocks.common import appearance, dictionary
    from imgpca.codec.blocks.common.stored_blocks import read_stored_blocks
    from imgpca.codec.blocks.decoder import decode_tile, joined

    header = read_header(sections[Tag.HEADER])
    is_for_eye = Tag.APPEARANCE in sections
    span = appearance.SPAN if is_for_eye else read_any_grid(sections, header).span
    stored = read_stored_blocks(sections, header.shape, header.components, span)
    tiles = parallel_map(partial(decode_tile, stored), range(stored.tiling.count))
    planes = joined(tiles, stored.tiling.whole)
    sizes = np.sum([tile.plane_bytes for tile in tiles], axis=0)
    vectors = stored.mixing.vectors[:_PLANES_NAMED] * 1.0
    if is_for_eye and is_rgb:  # Near grey, RGB changes as the cones' cube roots do.
        look = appearance.read_appearance(sections[Tag.APPEARANCE], 3)
        vectors = vectors @ look.to_roots.T @ appearance.CONES_TO_RGB.T
    _draw_axes(_titled(cells[0], "Its colour axes: PCA across the channels"), vectors, is_rgb)
    if len(planes.classes) == 0:
        cells[2].text(0.5, 0.5, "No blocks: the exact correction does it all", ha="center")
        return {}

    classes = planes.classes[0]
    depths = np.searchsorted(dictionary.FIRST_CLASS, classes, "right") - 1
    sides = [dictionary.ROOT >> depth for depth in range(dictionary.DEPTHS)]
    shades = ("#dbe9fb", "#5b9be8", "#123f78")
    show(
        _titled(cells[1], "Block sizes in the first plane").add_subplot(),
        depths,
        cmap=ListedColormap(shades),
        vmax=2,
        interpolation="nearest",
    )
    keys = [
        Patch(color=shades[d], label=f"{n}×{n}: {np.mean(depths == d):.0%}")
        for d, n in enumerate(sides)
    ]
    cells[1].legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)

    commonest = [number for number, _ in Counter(classes.ravel().tolist()).most_common(_BASES)]
    ranks = np.full(dictionary.CLASS_COUNT, _BASES)
    ranks[commonest] = range(len(commonest))
    colours = [*COLOURS[:4], COLOURS[6], "#e4e4e4"]
    axes = _titled(cells[2], "Block classes: the commonest five").add_subplot(
        xlabel="Each has its own predictor and its own PCA basis"
    )
    show(axes, ranks[classes], cmap=ListedColormap(colours), vmax=_BASES, interpolation="nearest")
    rows = _titled(cells[3], "Their bases: the first eigenvectors").subplots(_BASES, _VECTORS)
    for row, number, colour in zip(rows, commonest, colours, strict=False):
        depth = int(np.searchsorted(dictionary.FIRST_CLASS, number, "right")) - 1
        side = sides[depth]
        basis = stored.dictionary.classes[depth].rows[
            number - dictionary.FIRST_CLASS[depth], -side * side :
        ]
        for axes, vector in zip(row, basis, strict=False):
            show_signed(axes, vector.reshape(side, side))
        row[0].set_ylabel(
            f"{side}×{side}\n{np.mean(classes == number):.0%}", color=colour, weight="bold"
        )
    for axes in rows[len(commonest) :].flat:
        axes.set_axis_off()
    named = {f"Plane {n + 1}": int(size) for n, size in enumerate(sizes[:_PLANES_NAMED])}
    return named | {"Later planes": int(sizes[_PLANES_NAMED:].sum())}


def _draw_axes(cell: SubFigure, vectors: Matrix, is_rgb: bool) -> None:
    if len(vectors) == 0 or vectors.shape[1] == 1:
        cell.text(0.5, 0.5, "None: each channel is coded alone", ha="center")
        return
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    if not is_rgb:
        axes = cell.add_subplot(xlabel="Band", ylabel="Weight")
        axes.plot(units.T, label=[f"Plane {n + 1}" for n in range(len(units))])
        axes.legend(frameon=False)
        return
    for number, unit in enumerate(units, 1):
        ramp = 0.5 + np.linspace(-0.5, 0.5, 256)[None, :, None] * unit / np.abs(unit).max().clip(
            1e-9
        )
        title = f"Plane {number}: R {unit[0]:+.2f}, G {unit[1]:+.2f}, B {unit[2]:+.2f}"
        show(cell.add_subplot(len(units), 1, number), ramp, title)
