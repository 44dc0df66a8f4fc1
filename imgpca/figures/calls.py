"""The public `grid`, `error_table` and `plot_error`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from imgpca import metrics
from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, name_of, naming
from imgpca.figures.layout import PAGE_WIDTH
from imgpca.figures.study import Study, check_ks, study_of
from imgpca.figures.tables import rows_of
from imgpca.image.limits import pca_limits
from imgpca.image.picture import Picture
from imgpca.image.read_options import ReadOptions
from imgpca.reconstruction import decompose_picture, rebuild_picture, warn_if_lowered
from imgpca.support.checks import check_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def study_up_to(picture: Picture, ks: list[int], patch: int | None, center: bool) -> Study:
    """It finds no more components than the last k needs."""
    decomposition = decompose_picture(picture, max(ks[-1], 1), patch, center=center)
    warn_if_lowered(decomposition, ks)
    return study_of(picture, decomposition, ks, picture.valid)


def grid(
    image: ImageLike,
    *,
    ks: int | Iterable[int] | None = None,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    errors: bool = False,
    crops: bool = False,
    width: float = PAGE_WIDTH,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> "Figure":
    """Draw an image beside its reconstruction at each k, with the quality and the real file size.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    ks : int or iterable of int, optional
        How many components each picture keeps. By default 10, 30, 50, 100 and 500, or fewer with
        `patch`. 0 gives the mean. A k past the last component is lowered to it, with a warning.
    patch : int, optional
        Take square patches of this side as the samples, in place of the image's rows.
    center : bool
        With False, the mean is not subtracted, which gives the plain truncated SVD.
    gray : bool
        Convert to grey first.
    errors : bool
        Add a map of each one's error, all on one scale.
    crops : bool
        Add a detail of each at full size.
    width : float
        In inches. The default is the width of a page's text.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> imgpca.grid("images/camera.png", ks=(5, 50)).savefig("grid.png")
    """
    from imgpca.figures.comparison import draw_grid

    ks = check_ks(ks, patch)
    check_number(width, "width")
    read_options = ReadOptions(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    with naming(image):
        study = study_up_to(load(image, read_options, with_origin=True), ks, patch, center)
    return draw_grid(study, name_of(image), width, errors=errors, crops=crops)


def error_table(
    image: ImageLike,
    ks: int | Iterable[int] | None = None,
    *,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> list[dict[str, Any]]:
    """Rebuild an image at each k, and measure the error.

    Parameters
    ----------
    image, ks, patch, center, gray, channel_axis, nodata, max_pixels
        As in `grid`.

    Returns
    -------
    rows : list of dict
        One for each k, ready for `pandas.DataFrame`. The keys are `image`, `k`, `mse`, `rmse`,
        `psnr`, `ssim`, `max_error` and `variance_kept`; the `bytes` and the `file_psnr` of its
        `.pca` file; and the `numbers` that it stores.

    Examples
    --------
    >>> [round(row["psnr"], 1) for row in imgpca.error_table("images/camera.png", (10, 50))]
    [22.4, 28.7]
    """
    ks = check_ks(ks, patch)
    read_options = ReadOptions(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    with naming(image):
        study = study_up_to(load(image, read_options, with_origin=True), ks, patch, center)
    return rows_of(name_of(image), study.figures)


def plot_error(
    image: ImageLike,
    ks: int | Iterable[int] | None = None,
    *,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    ax: "Axes | None" = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> "Figure":
    """Draw the error against k, and where the factors stop saving anything.

    The curve covers every k, and comes from the eigenvalues. The marks are measured on the pictures
    at `ks`. Those are rounded and clipped, so they can lie a little off it.

    Parameters
    ----------
    image, ks, patch, center, gray, channel_axis, nodata, max_pixels
        As in `grid`.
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
    from imgpca.figures.drawing import panel
    from imgpca.figures.error_curve import draw_error_curve

    ks = check_ks(ks, patch)
    read_options = ReadOptions(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    with naming(image):
        picture = load(image, read_options)
        decomposition = decompose_picture(picture, None, patch, center=center)
        warn_if_lowered(decomposition, ks)
    measured = {
        k: metrics.errors(
            picture.samples, rebuild_picture(decomposition, k).samples, 1, picture.valid
        )[0]
        for k in sorted(set(map(decomposition.k_used, ks)))
    }
    figure, axes = panel(ax, PAGE_WIDTH, 0.6 * PAGE_WIDTH)
    draw_error_curve(axes, decomposition, measured, metrics.peak_of(picture.samples))
    return figure
