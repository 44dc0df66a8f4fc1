"""The public `grid`, `error_table` and `plot_error`: short forms of `reconstruct`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from imgpca.api.sources import ImageLike
from imgpca.figures.layout import PAGE_WIDTH
from imgpca.figures.study import reconstruct

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def grid(
    image: ImageLike,
    *,
    ks: int | Iterable[int] | None = None,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    size: int | None = None,
    data_range: float | None = None,
    errors: bool = False,
    crops: bool = False,
    width: float = PAGE_WIDTH,
    columns: int | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> "Figure":
    """Draw an image beside its reconstruction at each k. This is `reconstruct(...).grid(...)`.

    Parameters
    ----------
    image, ks, patch, center, gray, size, data_range, channel_axis, nodata, max_pixels
        As in `reconstruct`.
    errors, crops, width, columns
        As in `Study.grid`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> imgpca.grid("images/camera.png", ks=(5, 50)).savefig("grid.png")
    """
    study = reconstruct(
        image,
        ks,
        gray=gray,
        size=size,
        patch=patch,
        center=center,
        data_range=data_range,
        channel_axis=channel_axis,
        nodata=nodata,
        max_pixels=max_pixels,
    )
    return study.grid(errors=errors, crops=crops, width=width, columns=columns)


def error_table(
    image: ImageLike,
    ks: int | Iterable[int] | None = None,
    *,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    size: int | None = None,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> list[dict[str, Any]]:
    """Rebuild an image at each k, and measure the error. This is `reconstruct(...).table()`.

    Parameters
    ----------
    image, ks, patch, center, gray, size, data_range, channel_axis, nodata, max_pixels
        As in `reconstruct`.

    Returns
    -------
    rows : list of dict
        One for each k, with every column of `Study.table`.

    Examples
    --------
    >>> [round(row["psnr"], 1) for row in imgpca.error_table("images/camera.png", (10, 50))]
    [22.4, 28.7]
    """
    return reconstruct(
        image,
        ks,
        gray=gray,
        size=size,
        patch=patch,
        center=center,
        data_range=data_range,
        channel_axis=channel_axis,
        nodata=nodata,
        max_pixels=max_pixels,
    ).table()


def plot_error(
    image: ImageLike,
    ks: int | Iterable[int] | None = None,
    *,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    size: int | None = None,
    data_range: float | None = None,
    ax: "Axes | None" = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> "Figure":
    """Draw the mean squared error against k. This is `reconstruct(...).plot_error()`.

    Parameters
    ----------
    image, ks, patch, center, gray, size, data_range, channel_axis, nodata, max_pixels
        As in `reconstruct`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> imgpca.plot_error("images/camera.png").savefig("error.png")
    """
    return reconstruct(
        image,
        ks,
        gray=gray,
        size=size,
        patch=patch,
        center=center,
        data_range=data_range,
        channel_axis=channel_axis,
        nodata=nodata,
        max_pixels=max_pixels,
    ).plot_error(ax=ax)
