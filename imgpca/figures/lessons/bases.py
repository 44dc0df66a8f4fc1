"""Why one basis beats another: columns, patches and the DCT, by numbers stored and by bytes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import EngFormatter
from scipy import fft

from imgpca import metrics
from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_top_k
from imgpca.figures import peers
from imgpca.figures.colours import COLOURS
from imgpca.figures.drawing import as_text, drawable, new_figure, show_signed
from imgpca.figures.previews import PREVIEW_SIDE, Pixels, displayed
from imgpca.image.arrays.patches import to_matrix
from imgpca.image.display import view_of
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture, from_bands
from imgpca.pca import Matrix
from imgpca.reconstruction import Decomposition, Factors, decompose_picture, rebuild_picture

SIDE = 8
_SHOWN = 16
_MARKED = 10
_PATCH_KS = (1, 2, 3, 4, 6, 8, _MARKED, 15, 21, 28, 36, 43, 49)
_HIGHEST_PSNR = 50


class Point(NamedTuple):
    k: float
    cost: int
    psnr: float


def dct_basis(side: int) -> Matrix:
    """Return the DCT's waves as rows, shape (side², side²), in JPEG's zigzag order from coarse
    to fine.
    """
    down, across = np.divmod(np.arange(side * side), side)
    order = np.lexsort((np.where((down + across) % 2, down, across), down + across))
    impulses = np.eye(side * side)[order].reshape(-1, side, side)
    return fft.idctn(impulses, axes=(1, 2), norm="ortho").reshape(side * side, -1)


def in_dct(patches: Decomposition) -> Decomposition:
    """Express the same patches in the DCT, which is known in advance, has no mean and fits
    nothing.
    """
    waves = dct_basis(SIDE)
    scores = to_matrix(patches._picture.samples[:, :, 0], SIDE) @ waves.T
    energy = (scores**2).mean(axis=0)
    return replace(
        patches, channels=(Factors(np.zeros(SIDE**2), scores, waves, energy, energy.sum()),)
    )


def curves_of(
    pixels: Pixels,
) -> tuple[dict[str, list[Point]], dict[str, list[Point]], Decomposition]:
    """Measure PSNR against numbers stored and against bytes, and return the patches' PCA too.

    `pixels` is grey.
    """
    picture = from_bands(pixels)
    columns = decompose_picture(picture)
    patches = decompose_picture(picture, patch=SIDE)
    dct = in_dct(patches)

    def psnr(rebuilt: Pixels) -> float:
        return metrics.psnr(picture.samples, np.atleast_3d(rebuilt), 255)

    def by_numbers(fit: Decomposition, k: int) -> Point:
        count = k * len(fit.channels[0].scores) if fit is dct else fit.numbers_stored(k)
        return Point(k, count, psnr(rebuild_picture(fit, k).samples))

    def by_bytes(fit: Decomposition, k: int) -> Point:
        file = encode_top_k(picture, fit, k)
        return Point(k, len(file), psnr(decode_picture(file, Limits()).samples))

    def by_setting(codec: peers.Codec) -> list[Point]:
        files = {setting: codec.encode(pixels, setting) for setting in codec.settings}
        return [Point(each, len(file), psnr(codec.decode(file))) for each, file in files.items()]

    column_ks = np.unique(
        np.geomspace(1, max(0.8 * columns.rank, 1), 14).round().astype(int)
    ).tolist()
    patch_ks = sorted({patches.k_used(k) for k in _PATCH_KS})
    numbers = {
        "PCA of the columns": [by_numbers(columns, k) for k in column_ks],
        f"PCA of {SIDE}×{SIDE} patches": [by_numbers(patches, k) for k in patch_ks],
        "DCT of the same patches": [by_numbers(dct, k) for k in _PATCH_KS],
    }
    sizes = {
        "Top-k of the columns": [by_bytes(columns, k) for k in column_ks],
        "Top-k of the patches": [by_bytes(patches, k) for k in patch_ks],
        "JPEG": by_setting(peers.JPEG),
        "imgpca's codec": by_setting(peers.blocks()),
    }
    return numbers, sizes, patches


def draw_bases(original: Picture, name: str) -> Figure:
    grey = original.to_gray()
    view = view_of(grey)
    pixels = np.ascontiguousarray(displayed(grey, view))
    numbers, sizes, patches = curves_of(pixels)
    is_shrunk = max(original.samples.shape[:2]) > PREVIEW_SIDE
    notes = [
        f"{drawable(name) or 'One picture'} in three bases",
        "" if grey is original else "in grey",
        f"shrunk to {pixels.shape[1]}×{pixels.shape[0]}" if is_shrunk else "",
        view.note,
    ]
    figure = new_figure(13, 10)
    figure.suptitle("; ".join(filter(None, notes)), size=14, **as_text())
    cells = figure.subfigures(2, 2, height_ratios=(1.05, 1)).ravel()  # type: ignore[union-attr]
    axes = _chart(
        cells[0], numbers, "By the numbers stored", "Numbers stored (the DCT's basis is free)"
    )
    axes.axvline(pixels.size, color=COLOURS[4], linestyle=":")
    axes.text(
        pixels.size, 0.03, "The picture itself ", ha="right", transform=axes.get_xaxis_transform()
    )
    _chart(cells[1], sizes, "By the bytes of a real file", "Bytes")
    for cell, vectors, label in (
        (cells[2], patches.components[0], list(numbers)[1]),
        (cells[3], dct_basis(SIDE), list(numbers)[2]),
    ):
        marked = [point.psnr for point in numbers[label] if point.k == _MARKED]
        result = f": {_MARKED} give {marked[0]:.1f} dB" if marked and np.isfinite(marked[0]) else ""
        cell.suptitle(label + result, size=12)
        for number, each in enumerate(cell.subplots(4, _SHOWN // 4).flat):
            if number < len(vectors):
                show_signed(each, vectors[number].reshape(SIDE, SIDE), str(number + 1))
            else:
                each.set_axis_off()
    return figure


def _chart(cell: SubFigure, curves: dict[str, list[Point]], title: str, cost: str) -> Axes:
    axes = cell.add_subplot(xlabel=cost, ylabel="PSNR (dB)", title=title, xscale="log")
    for (label, points), colour, marker in zip(curves.items(), COLOURS, "osx^", strict=False):
        shown = [point for point in points if point.psnr <= _HIGHEST_PSNR]
        if not shown:
            label += f" (over {_HIGHEST_PSNR} dB with {min(point.cost for point in points):,})"
        costs, qualities = [point.cost for point in shown], [point.psnr for point in shown]
        axes.plot(costs, qualities, color=colour, marker=marker, markersize=4, label=label)
    every = [point.cost for points in curves.values() for point in points]
    axes.set_xlim(0.8 * min(every), 1.3 * max(every))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.15)
    axes.legend(loc="upper left", frameon=False)
    return axes
