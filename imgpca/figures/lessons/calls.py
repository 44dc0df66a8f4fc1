"""The public plots. Matplotlib is slow to import, so it loads at the first call."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from imgpca.api.eigenimages import ImageBasis
from imgpca.api.loading import load
from imgpca.api.sources import (
    ImageLike,
    PathLike,
    is_file,
    name_of,
    naming,
    open_source,
    path_of,
    starts_as_pca,
)
from imgpca.bands import BandDecomposition
from imgpca.figures.lessons.animation import animation, check_suffix
from imgpca.image.limits import Limits
from imgpca.image.read_options import ReadOptions
from imgpca.pca import PCA
from imgpca.reconstruction import Decomposition
from imgpca.study.options import StudyOptions
from imgpca.support.checks import check_count
from imgpca.support.output import check_output, write_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Fit = PCA | Decomposition | BandDecomposition | ImageBasis


def _core_of(fit: Fit) -> PCA | Decomposition:
    if not isinstance(fit, Fit):
        raise TypeError(f"expected the result of fit_pca or decompose, not {type(fit).__name__}")
    return fit if isinstance(fit, PCA | Decomposition) else fit.pca


def plot_variance(fit: Fit, *, ax: "Axes | None" = None) -> "Figure":
    """Draw a scree plot: each component's share of the variance, and their running total.

    Of more than 20 components, the shares are on a logarithmic axis.

    Parameters
    ----------
    fit : PCA, Decomposition, BandDecomposition or ImageBasis
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> imgpca.plot_variance(imgpca.decompose("images/camera.png")).savefig("variance.png")
    """
    from imgpca.figures.drawing import panel
    from imgpca.figures.lessons.plots import draw_variance

    shares = _core_of(fit).explained_variance_ratio
    figure, axes = panel(ax, 6.4, 4.2)
    draw_variance(axes, shares)
    return figure


def plot_components(fit: Fit, *, k: int = 8, shape: tuple[int, int] | None = None) -> "Figure":
    """Draw the first components, as curves or, where they have a shape, as pictures.

    Parameters
    ----------
    fit : PCA, Decomposition, BandDecomposition or ImageBasis
    k : int
        How many to draw.
    shape : (height, width), optional
        Fold each component into a picture of this shape. Patches and eigenimages know their own.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> patches = imgpca.decompose("images/camera.png", patch=8)
    >>> imgpca.plot_components(patches, k=4).savefig("components.png")
    """
    from imgpca.figures.drawing import new_figure
    from imgpca.figures.lessons.faces import draw_eigenimages
    from imgpca.figures.lessons.plots import components_of, draw_components

    if isinstance(fit, ImageBasis) and shape is None:
        return draw_eigenimages(fit, check_count(k, "k"))
    components = components_of(_core_of(fit), check_count(k, "k"), shape)
    if isinstance(fit, BandDecomposition):
        components = components._replace(feature="Band")
    rows, columns = components.cells
    width, height = (
        (1.6, 1.75)
        if components.shape
        else (2.8, max(2.1, 0.2 * min(len(components.names or ()), 40)))
    )
    figure = new_figure(max(width * columns, 4), height * rows)
    draw_components(figure, components)
    return figure


def plot_scores(
    pca: PCA, matrix: ArrayLike, *, labels: Iterable[object] | None = None, ax: "Axes | None" = None
) -> "Figure":
    """Draw a biplot: the rows on the first two components, with an arrow for each column.

    Of many columns, the 12 with the longest arrows are drawn.

    Parameters
    ----------
    pca : PCA
    matrix : array or DataFrame, shape (n, d)
        The rows to draw.
    labels : iterable, optional
        Names for the first 150 points. Labels that repeat colour the points instead. By default,
        a DataFrame's row names.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> table = np.random.default_rng(0).normal(size=(30, 4))
    >>> imgpca.plot_scores(imgpca.fit_pca(table), table).savefig("biplot.png")
    """
    from imgpca.figures.drawing import panel
    from imgpca.figures.lessons.biplot import draw_biplot

    if not isinstance(pca, PCA):
        raise TypeError(f"expected the result of fit_pca, not {type(pca).__name__}")
    scores = pca.transform(matrix, 2)
    index = getattr(matrix, "index", None)
    if scores.ndim != 2 or scores.shape[1] < 2:
        raise ValueError("a biplot needs a matrix of rows, and a fit with two components or more")
    if labels is None and hasattr(matrix, "columns") and type(index).__name__ != "RangeIndex":
        labels = index
    names = None if labels is None else list(labels)
    if names is not None and len(names) != len(scores):
        raise ValueError(f"got {len(names)} labels for {len(scores)} rows")
    figure, axes = panel(ax, 10, 7.5)
    draw_biplot(axes, pca, scores, names)
    return figure


def plot_bases(image: ImageLike, *, max_pixels: int | None = None) -> "Figure":
    """Compare three bases on one image: the PCA of its columns, that of its patches, and the DCT.

    One chart has PSNR against the numbers stored. Another has it against the bytes of real files,
    with JPEG and imgpca's codec. Below them are the first patch components, and the DCT's waves.
    The image is taken in 8-bit grey, and shrunk to 1,024 pixels if it is larger.

    Parameters
    ----------
    image : file, PIL image or array
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> imgpca.plot_bases("images/camera.png").savefig("bases.png")
    """
    from imgpca.figures.lessons.bases import draw_bases

    return draw_bases(load(image, ReadOptions(Limits(max_pixels))), name_of(image))


def explain(
    image_or_pca_file: ImageLike,
    *,
    k: int | None = None,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    size: int | None = None,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> "Figure":
    """Draw each step of an image's PCA, or what the codec did in a `.pca` file.

    Parameters
    ----------
    image_or_pca_file : file, PIL image or array
        With any option but `max_pixels`, a `.pca` file is taken as the image that it holds.
    k : int, optional
        How many components to rebuild from. By default, those that hold 99% of the variance.
    patch, center, gray, size, data_range, channel_axis, nodata, max_pixels
        As in `reconstruct`.

    Returns
    -------
    figure : matplotlib.figure.Figure
        A notebook shows it, and `figure.savefig(name)` saves it.

    Examples
    --------
    >>> figure = imgpca.explain("images/camera.png", patch=8)
    """
    options = StudyOptions.of(
        None if k is None else check_count(k, "k"),
        gray=gray,
        size=size,
        patch=patch,
        center=center,
        data_range=data_range,
        channel_axis=channel_axis,
        nodata=nodata,
        max_pixels=max_pixels,
    )
    return explain_source(image_or_pca_file, options)


def explain_source(source: ImageLike, options: StudyOptions) -> "Figure":
    from imgpca.figures.lessons.anatomy import draw_anatomy
    from imgpca.figures.lessons.steps import draw_steps

    name, max_pixels = name_of(source), options.read_options.limits.max_pixels
    with naming(source), ExitStack() as stack:
        if is_file(source) and options == StudyOptions.of(max_pixels=max_pixels):
            source = file = stack.enter_context(open_source(source))  # A stream is read only once.
            if starts_as_pca(file):
                return draw_anatomy(file.read(), name, Limits(max_pixels))
        return draw_steps(load(source, options.read_options), name, options)


def animate(
    image: ImageLike,
    output: PathLike,
    *,
    ks: int | Iterable[int] | None = None,
    patch: int | None = None,
    center: bool = True,
    gray: bool = False,
    size: int | None = None,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Path:
    """Write an animation of the picture sharpening as k grows.

    Parameters
    ----------
    output : path
        A `.gif`, `.webp` or `.png` file. A GIF has only 256 colours, so a colour one is dithered.
    ks : int or iterable of int, optional
        The k of each frame. By default there are 14, from 1 to 200.
    image, patch, center, gray, size, data_range, channel_axis, nodata, max_pixels
        As in `reconstruct`.

    Returns
    -------
    path : Path
        The file that was written.

    Examples
    --------
    >>> print(imgpca.animate("images/camera.png", "camera.gif", ks=(1, 5, 25)))
    camera.gif
    """
    path = Path(output)
    options = StudyOptions.of(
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
    check_suffix(path.suffix)
    check_output(path, [path_of(image)], force=True)
    with naming(image):
        write_file(path, animation(image, options, path.suffix)[0], like=path_of(image))
    return path
