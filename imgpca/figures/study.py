"""The public `reconstruct`, and its `Study`. Matplotlib loads only at the first figure."""

import base64
import html
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, PathLike, naming
from imgpca.figures.layout import CAPTIONED, PAGE_WIDTH
from imgpca.figures.previews import previews_of
from imgpca.figures.report import write_report
from imgpca.reconstruction import Decomposition
from imgpca.study.columns import COLUMNS, In, check_columns, names_in
from imgpca.study.options import StudyOptions
from imgpca.study.reconstructions import Reconstructions
from imgpca.study.tables import cells
from imgpca.support import wording
from imgpca.support.checks import check_count, check_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Study(Reconstructions):
    """An image rebuilt from its top k components, for several k, as `reconstruct` returns it.

    `study[30]` is the image at k = 30, for any k. A notebook shows a study as its grid and its
    table. Nothing is computed until it is asked for, and no rebuilt image is kept.

    Attributes
    ----------
    ks : list of int
        The ks that were used, in order. One past the last component is lowered to it.
    original : ndarray
        The image that was decomposed: grey and shrunk if that was asked for, and with the colours
        under clear pixels replaced by those around them.
    decomposition : Decomposition
        Its components, eigenvalues and singular values.
    """

    def __repr__(self) -> str:
        ks = wording.some_of(list(map(str, self.ks)), 8)
        return f"<Study of {wording.printable(self.name or 'an image')}, {self.summary}; k = {ks}>"

    def __getitem__(self, k: int) -> NDArray[Any]:
        return self.at(check_count(k, "k", 0)).picture.array()

    def __iter__(self) -> Iterator[int]:
        return iter(self.ks)

    @property
    def original(self) -> NDArray[Any]:
        return self.picture.array().copy()

    @property
    def decomposition(self) -> Decomposition:
        return self.whole_fit()

    def table(self, columns: str | Iterable[str] | None = None) -> list[dict[str, Any]]:
        """Measure the error at each k.

        The columns are `image` and `k`; `mse`, `rmse`, `psnr`, `ssim` and `max_error`, as in
        `Metrics`, and the `peak` that they used; `mae`, the mean absolute error; `frobenius`, the
        relative error ‖A − Aₖ‖ / ‖A‖; `variance_kept`; the `numbers` stored, and the `ratio` of
        the image's numbers to those; and the `bytes` and `file_psnr` of a `.pca` file of the
        pixels alone. Clear pixels and missing samples count in no error.

        Parameters
        ----------
        columns : str or iterable of str, optional
            Compute only these, beside `k`. `ssim`, `bytes` and `file_psnr` are the slow ones.

        Returns
        -------
        rows : list of dict
            One for each k, ready for `pandas.DataFrame`.

        Examples
        --------
        >>> imgpca.reconstruct("images/camera.png", (10, 50)).table(["numbers"])
        [{'k': 10, 'numbers': 10752}, {'k': 50, 'numbers': 51712}]
        """
        if columns is None:
            columns = ["image", *COLUMNS]
        names = [columns] if isinstance(columns, str) else list(columns)
        rows = self.rows(check_columns(name for name in ["k", *names] if name != "image"))
        return [{"image": self.name} | row for row in rows] if "image" in names else rows

    def grid(
        self,
        *,
        errors: bool = False,
        crops: bool = False,
        width: float = PAGE_WIDTH,
        columns: int | None = None,
    ) -> "Figure":
        """Draw the image beside its reconstruction at each k, with the error and a real file size.

        Parameters
        ----------
        errors : bool
            Add a map of each one's error, all on one scale.
        crops : bool
            Add a detail of each at full size.
        width : float
            In inches. The default is the width of a page's text.
        columns : int, optional
            How many pictures stand in a row, the original included.

        Returns
        -------
        figure : matplotlib.figure.Figure
            A notebook shows it, and `figure.savefig(name)` saves it.

        Examples
        --------
        >>> imgpca.reconstruct("images/camera.png", (5, 50)).grid(columns=3).savefig("grid.png")
        """
        from imgpca.figures.comparison import draw_grid

        check_number(width, "width")
        columns = None if columns is None else check_count(columns, "columns")
        previews = previews_of(self, CAPTIONED)
        return draw_grid(previews, width, errors=errors, crops=crops, columns=columns)

    def plot_error(self, metric: str = "mse", *, ax: "Axes | None" = None) -> "Figure":
        """Draw a column of the table against k, and where the factors stop saving anything.

        For the MSE there is also a curve for every k, from the eigenvalues. The marks are measured
        on the pictures, which are rounded and clipped, so they can lie a little off it.

        Parameters
        ----------
        metric : str
            Any measured column of `table`.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        figure : matplotlib.figure.Figure
            A notebook shows it, and `figure.savefig(name)` saves it.

        Examples
        --------
        >>> imgpca.reconstruct("images/camera.png").plot_error("psnr").savefig("psnr.png")
        """
        from imgpca.figures.drawing import panel
        from imgpca.figures.error_curve import draw_error_curve

        check_columns([metric])
        figure, axes = panel(ax, PAGE_WIDTH, 0.6 * PAGE_WIDTH)
        draw_error_curve(axes, self, metric)
        return figure

    def save(self, folder: PathLike) -> Path:
        """Write what `imgpca reconstruct` writes, in place of any earlier report in the folder.

        That is each picture, the table as CSV and LaTeX, the grid, and plots of the error and of
        the singular values.

        Examples
        --------
        >>> print(imgpca.reconstruct("images/camera.png", (5, 50)).save("report"))
        report
        """
        write_report(self, Path(folder), PAGE_WIDTH, force=True)
        return Path(folder)

    def _repr_html_(self) -> str:
        from imgpca.figures.drawing import figure_bytes

        grid = base64.b64encode(figure_bytes(self.grid(), ".png")).decode()
        rows = (
            "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in row)
            for number, row in enumerate(cells(self.rows(names_in(In.PAGES)), In.PAGES))
            for tag in ["td" if number else "th"]
        )
        return (
            f'<img src="data:image/png;base64,{grid}" width="780" alt="The image at each k">'
            f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
        )


def study_of(source: ImageLike, options: StudyOptions, *, needs_all: bool = False) -> Study:
    with naming(source):
        picture = load(source, options.read_options, with_origin=True)
        study = Study(picture, options, source, needs_all=needs_all)
        study.warn_of_surprises()
    return study


def reconstruct(
    image: ImageLike,
    ks: int | Iterable[int] | None = None,
    *,
    variance: float | Iterable[float] | None = None,
    gray: bool = False,
    size: int | None = None,
    patch: int | None = None,
    center: bool = True,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Study:
    """Rebuild an image from the top k eigenvectors of its column covariance, for several k.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    ks : int or iterable of int, optional
        How many components each picture keeps. By default 10, 30, 50, 100 and 500, or fewer with
        `patch`. 0 gives the mean. A k past the last component is lowered to it, with a warning.
    variance : float or iterable of float, optional
        In place of `ks`, take the least k that keeps each of these shares of the variance.
    gray : bool
        Convert to grey first.
    size : int, optional
        Shrink the image first, so that its longer side is this.
    patch : int, optional
        Take square patches of this side as the samples, in place of the image's rows.
    center : bool
        With False, the mean is not subtracted, which gives the plain truncated SVD.
    data_range : float, optional
        The peak for PSNR and SSIM. The default is as in `compare`.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    study : Study
        The reconstructions, their errors, and figures of them.

    Examples
    --------
    >>> study = imgpca.reconstruct("images/camera.png", variance=(0.9, 0.95, 0.99))
    >>> study.ks, study[22].shape
    ([10, 22, 89], (512, 512))
    """
    options = StudyOptions.of(
        ks,
        variance=variance,
        gray=gray,
        size=size,
        patch=patch,
        center=center,
        data_range=data_range,
        channel_axis=channel_axis,
        nodata=nodata,
        max_pixels=max_pixels,
    )
    return study_of(image, options)
