"""The public plots. Matplotlib is slow to import, so it loads at the first call."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from imgpca.api.describe import read_pca
from imgpca.api.folders import is_pca
from imgpca.api.output import check_output, write_file
from imgpca.api.sources import ImageLike, PathLike, Piped, Source, load, naming, path_of
from imgpca.codec.container.sections import MAGIC
from imgpca.figures.lessons.animation import animation, check_suffix
from imgpca.figures.study import check_ks
from imgpca.image.limits import Limits, pca_limits
from imgpca.pca import PCA
from imgpca.reconstruction import Decomposition
from imgpca.support.checks import check_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _panel(ax: "Axes | None", width: float, height: float) -> tuple["Figure", "Axes"]:
    from imgpca.figures.drawing import new_figure

    axes = new_figure(width, height).add_subplot() if ax is None else ax
    figure: Any = axes.figure.figure  # The whole one, if the axes are in a subfigure.
    return figure, axes


def _check_fit(fit: object) -> None:
    if not isinstance(fit, PCA | Decomposition):
        raise TypeError(f"expected the result of fit_pca or decompose, not {type(fit).__name__}")


def plot_variance(fit: PCA | Decomposition, *, ax: "Axes | None" = None) -> "Figure":
    """Each component's share of the variance, and their running total: a scree plot."""
    from imgpca.figures.lessons.plots import draw_variance

    _check_fit(fit)
    figure, axes = _panel(ax, 6.4, 4.2)
    draw_variance(axes, fit.explained_variance_ratio)
    return figure


def plot_components(
    fit: PCA | Decomposition, *, k: int = 8, shape: tuple[int, int] | None = None
) -> "Figure":
    """The first k components: as curves, or as pictures for patches and for `shape=(H, W)`."""
    from imgpca.figures.drawing import new_figure
    from imgpca.figures.lessons.plots import components_of, draw_components

    _check_fit(fit)
    components = components_of(fit, check_count(k, "k"), shape)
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
    """The rows of `matrix` on the first two components, with the loadings as arrows: a biplot.

    `labels`, by default a DataFrame's row names, name the first 150 points; labels that repeat
    colour them instead. Of many features, the 12 with the longest arrows are drawn.
    """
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
    figure, axes = _panel(ax, 10, 7.5)
    draw_biplot(axes, pca, scores, names)
    return figure


def explain(
    image_or_pca_file: ImageLike | bytes, *, patch: int | None = None, max_pixels: int | None = None
) -> "Figure":
    """For an image, the steps of its PCA. For a `.pca` file or its bytes, what the codec did."""
    source = image_or_pca_file
    return explain_source(Piped(source) if isinstance(source, bytes) else source, patch, max_pixels)


def explain_source(source: Source, patch: int | None, max_pixels: int | None) -> "Figure":
    from imgpca.figures.lessons.anatomy import draw_anatomy
    from imgpca.figures.lessons.steps import draw_steps

    path = path_of(source)
    file: Path | Piped | None = path if path and is_pca(path) else None
    if isinstance(source, Piped) and source.data.startswith(MAGIC):
        file = source
    with naming(source):
        if file is not None and patch is None:
            return draw_anatomy(read_pca(file), path.name if path else "", Limits(max_pixels))
        return draw_steps(
            load(source, pca_limits(max_pixels, patch)), path.name if path else "", patch
        )


def animate(
    image: ImageLike,
    output: PathLike,
    *,
    ks: int | Iterable[int] | None = None,
    patch: int | None = None,
    max_pixels: int | None = None,
) -> Path:
    """Write the picture sharpening as k grows: a GIF, a WebP or an APNG, by `output`'s suffix."""
    path = Path(output)
    wanted = None if ks is None else check_ks(ks)
    check_suffix(path.suffix)
    check_output(path, [path_of(image)], force=True)
    with naming(image):
        picture = load(image, pca_limits(max_pixels, patch))
        write_file(path, animation(picture, wanted, patch, path.suffix)[0])
    return path
