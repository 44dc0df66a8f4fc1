"""The gallery's line charts. `templates/chart.svg` draws them in the ink of the page's theme."""

import colorsys
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from imgpca.figures.colours import COLOURS
from imgpca.metrics import psnr_of
from imgpca.web.pages import templates

_WIDTH, _HEIGHT = 380, 260
_LEFT, _TOP, _BOTTOM = 68, 12, 214
_PLACE_OF_ZERO = 0.5  # On a logarithmic axis of k.
_MOST_TICKS = 7

Points = Sequence[tuple[float, float]]


class Mark(NamedTuple):
    """A dot that is joined to nothing. An infinite y is drawn at the top, in a row for "exact"."""

    x: float
    y: float
    label: str = ""
    colour: str = COLOURS[1]


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    is_logarithmic: bool
    start: float
    end: float

    def place(self, value: float) -> float:
        """Return where a value lies on the axis. What lies outside is drawn at its end."""
        low, high, value = self.low, self.high, min(max(value, self.low), self.high)
        if self.is_logarithmic:
            low, high, value = map(math.log, (low, high, value))
        return round(self.start + (self.end - self.start) * (value - low) / (high - low), 1)

    def ticks(self) -> list[tuple[float, str]]:
        values = list(MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
        if self.is_logarithmic and self.high > 4 * self.low:
            first, last = math.floor(math.log10(self.low)), math.ceil(math.log10(self.high))
            steps = (1, 2, 5) if self.high < 100 * self.low else (1,)
            powers = range(first, last + 1, math.ceil((last - first) / _MOST_TICKS))
            values = [step * 10.0**power for power in powers for step in steps]
        return [(self.place(each), f"{each:g}") for each in values if self.low <= each <= self.high]


def _span(values: Sequence[float], is_logarithmic: bool) -> tuple[float, float]:
    """Return a range that is a little wider than the values, and never empty."""
    low, high = min(values, default=1), max(values, default=10)
    if is_logarithmic:
        return low / 1.2, high * 1.2
    margin = (high - low) / 20 or 1
    return low - margin, high + margin


def colour_of(index: int, count: int) -> str:
    """Choose a line's colour. Neighbours in the legend differ in lightness as well as in hue."""
    if count <= len(COLOURS):
        return COLOURS[index]
    return to_hex(colorsys.hls_to_rgb(index / count, (0.38, 0.6)[index % 2], 0.75))


def line_chart(
    lines: Sequence[Points],
    x_label: str,
    y_label: str,
    *,
    log_y: bool = False,
    y_span: tuple[float, float] | None = None,
    marks: Sequence[Mark] = (),
    shaded_from: float = math.inf,
    peak: float | None = None,
) -> Markup:
    """Draw lines over a logarithmic x.

    With a `peak`, y is an MSE, and a second axis gives its PSNR.

    Each line's group has its number as `data-line`. Their legend is left to the page.
    """
    points = [*(point for line in lines for point in line), *(mark[:2] for mark in marks)]
    has_zero = any(x == 0 for x, _ in points)
    has_exact = any(y == math.inf for _, y in points)
    xs = [x or _PLACE_OF_ZERO for x, _ in points]
    ys = [y for _, y in points if math.isfinite(y) and (y > 0 or not log_y)]
    across = _Axis(*_span(xs, True), True, _LEFT, _WIDTH - (50 if peak else 14))
    up = _Axis(*(y_span or _span(ys, log_y)), log_y, _BOTTOM, _TOP + 26 * has_exact)

    def place(x: float, y: float) -> tuple[float, float]:
        return across.place(x or _PLACE_OF_ZERO), _TOP + 4 if y == math.inf else up.place(y)

    x_ticks = across.ticks()
    if has_zero:
        x_ticks = [(across.place(_PLACE_OF_ZERO), "0"), *(t for t in x_ticks if float(t[1]) >= 1)]
    ends = [psnr_of(each, peak) for each in (up.high, up.low)] if peak else None
    return Markup(
        templates(__package__)
        .get_template("chart.svg")
        .render(
            size=(_WIDTH, _HEIGHT),
            frame=(across.start, _TOP, across.end, _BOTTOM),
            x_label=x_label,
            y_label=y_label,
            x_ticks=x_ticks,
            y_ticks=up.ticks() * bool(ys or y_span) + [(_TOP + 4, "exact")] * has_exact,
            decibels=ends and _Axis(ends[0], ends[1], False, up.end, up.start).ticks(),
            shade=across.place(shaded_from),
            lines=[
                (colour_of(index, len(lines)), [place(*point) for point in line])
                for index, line in enumerate(lines)
            ],
            marks=[Mark(*place(mark.x, mark.y), *mark[2:]) for mark in marks],
        )
    )
