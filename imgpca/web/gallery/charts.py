"""The gallery's line charts, as SVG that takes its ink from the page's light or dark theme."""

import io
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from imgpca.figures.drawing import COLOURS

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


def line_chart(
    lines: Sequence[Points],
    x_label: str,
    y_label: str,
    *,
    log_y: bool = False,
    marks: Sequence[Mark] = (),
) -> Markup:
    """Lines in the order of `COLOURS`, over a logarithmic x. Their legend is left to the page."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((4.6, 3.2), layout="constrained")
        axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
        for index, line in enumerate(lines):
            points = [
                (x, y) for x, y in line if x > 0 and math.isfinite(y) and (y > 0 or not log_y)
            ]
            if points:
                marker = "o" if len(points) < 20 else ""
                colour = COLOURS[index % len(COLOURS)]
                axes.plot(*zip(*points, strict=True), color=colour, marker=marker, markersize=4)
        if not axes.lines:
            axes.set(xlim=(1, 10), ylim=(1, 10))
            axes.text(0.5, 0.5, "nothing finite to plot", ha="center", transform=axes.transAxes)
        axes.set(xscale="log", yscale="log" if log_y else "linear")
        for mark in marks:
            axes.axhline(mark.y, color=COLOURS[1], linewidth=0.7, linestyle=":")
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
    # Ids would repeat among a page's charts, and the namespaces are implied in HTML.
    return Markup("<svg" + re.sub(r'(?<=<g) id="[^"]*"| xmlns(:xlink)?="[^"]*"', "", inline))
