"""What every Matplotlib figure here shares."""

import io
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from imgpca.support import wording

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
_FALLBACK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")


class InlineFigure(Figure):
    """A notebook shows it without pyplot or any set-up."""

    def _repr_png_(self) -> bytes:
        return figure_bytes(self, ".png")


def new_figure(width: float, height: float) -> Figure:
    return InlineFigure((width, height), dpi=110, layout="constrained", facecolor="white")


def panel(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """Return the caller's axes, or those of a new figure."""
    axes = new_figure(width, height).add_subplot() if ax is None else ax
    figure: Any = axes.figure.figure  # The whole one, if the axes are in a subfigure.
    return figure, axes


def figure_bytes(figure: Figure, suffix: str, dpi: int | None = None) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix.lower().removeprefix("."), dpi=dpi or "figure")
    return buffer.getvalue()


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(font for font in _FALLBACK_FONTS if font in installed)]


@cache
def _can_draw(letter: str) -> bool:
    files = (font_manager.findfont(font_manager.FontProperties(family=[name])) for name in _fonts())
    return any(font_manager.get_font(file).get_char_index(ord(letter)) for file in files)


def drawable(text: object) -> str:
    """Spell out the letters of a user's text that no font has, where they would be empty boxes."""
    return "".join(c if _can_draw(c) else ascii(c)[1:-1] for c in wording.printable(text))


def as_text() -> dict[str, Any]:
    """Return the style for users' text: never mathematics, and in any font that has its letters."""
    return {"parse_math": False, "family": _fonts()}


def show(axes: Axes, pixels: NDArray[Any], title: str = "", **style: Any) -> None:
    """Draw a picture without ticks, whatever a user's `rcParams` say."""
    pixels = pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels
    is_thin = max(pixels.shape[:2]) > 16 * min(pixels.shape[:2])
    usual: dict[str, Any] = {
        "cmap": "gray",
        "vmin": 0,
        "vmax": 255,
        "aspect": "auto" if is_thin else "equal",
    }
    how = "nearest" if max(pixels.shape[:2]) < 200 else "antialiased"
    usual |= {"origin": "upper", "interpolation": how}
    axes.imshow(pixels, **usual | style)
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, size=10)


def show_signed(axes: Axes, values: NDArray[Any], title: str = "", **style: Any) -> None:
    """Draw signed values with zero in the middle of the scale, which in colour is mid-grey."""
    limit = float(abs(values).max(initial=0)) or 1
    if values.shape[2:] == (3,):
        values = (values / limit + 1) / 2
    show(axes, values, title, **{"vmin": -limit, "vmax": limit} | style)
