"""The gallery's line charts, as SVG that takes its ink from the page's light or dark theme."""

import colorsys
import io
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from imgpca.figures.colours import COLOURS

_INK = "#010203"  # Stands in for CSS's currentColor.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "imgpca",
    "font.size": 12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color", "grid.color"), _INK),
}

Points = Sequence[tuple[float, float]]


class Mark(NamedTuple):
    x: float
    y: float
    label: str


def colour_of(index: int, count: int) -> str:
    """Each line has its own. Neighbours in the legend differ in lightness as well as in hue."""
    if count <= len(COLOURS):
        return COLOURS[index]
    return to_hex(colorsys.hls_to_rgb(index / count, (0.38, 0.6)[index % 2], 0.75))


def line_chart(
    lines: Sequence[Points],
    x_label: str,
    y_label: str,
    *,
    log_y: bool = False,
    marks: Sequence[Mark] = (),
) -> Markup:
    """Lines over a logarithmic x. An infinite y is drawn at the top, and labelled "exact".

    Each line's group has its number as `data-line`. Their legend is left to the page.
    """
    lines = [[(x, y) for x, y in line if x > 0 and (y > 0 or not log_y)] for line in lines]
    ys = [y for line in lines for _, y in line]
    finite = [y for y in ys if math.isfinite(y)] or [0]
    top = max(finite) + max(0.2 * (max(finite) - min(finite)), 1)
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((4.6, 3.2), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        for index, line in enumerate(lines):
            axes.plot(
                [x for x, _ in line],
                [min(y, top) for _, y in line],
                color=colour_of(index, len(lines)),
                marker="o" if len(line) < 20 or len(lines) > 1 else "",
                markersize=4,
                gid=f"line-{index}",
            )
        if not ys:
            axes.set(xlim=(1, 10), ylim=(1, 10))
        axes.set(xscale="log", yscale="log" if log_y else "linear")
        if math.inf in ys:
            ticks = [y for y in axes.get_yticks() if axes.get_ylim()[0] <= y <= max(finite)]
            ticks = ticks if any(map(math.isfinite, ys)) else []
            axes.set_yticks([*ticks, top], [*(f"{y:g}" for y in ticks), "exact"])
        for mark in marks:
            axes.plot(mark.x, mark.y, "o", color=COLOURS[1])
        plain = FuncFormatter(lambda value, _: f"{value:g}")
        for axis in (axes.xaxis, axes.yaxis) if log_y else (axes.xaxis,):
            low, high = axis.get_view_interval()
            if high / low < 60:
                axis.set_major_locator(matplotlib.ticker.LogLocator(subs=(1, 2, 5)))
            axis.set(major_formatter=plain, minor_formatter=NullFormatter())
        axes.grid(alpha=0.12)
        svg = io.StringIO()
        unnamed = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", transparent=True, metadata=unnamed)
    inline = svg.getvalue().partition("<svg")[2].replace(_INK, "currentColor")
    inline = re.sub(r'(?<=<g) id="line-(\d+)"', r' data-line="\1"', inline)
    # Ids would repeat among a page's charts, and the namespaces are implied in HTML.
    return Markup("<svg" + re.sub(r'(?<=<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"', "", inline))
