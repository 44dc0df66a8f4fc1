"""Comparison grids and other figures. Matplotlib is slow to import, so it loads when used."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, name_of, naming
from imgpca.figures.study import DEFAULT_KS, check_ks, study_of
from imgpca.image.intake import Intake
from imgpca.image.limits import pca_limits

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def grid(
    image: ImageLike,
    *,
    ks: int | Iterable[int] = DEFAULT_KS,
    patch: int | None = None,
    gray: bool = False,
    errors: bool = False,
    crops: bool = False,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> "Figure":
    """Draw an image beside its reconstruction at each k, with the quality and the real file size.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    ks : int or iterable of int
        How many components each picture keeps. With `patch`, the default is a smaller set.
    patch : int, optional
        Take square patches of this side as the samples, in place of the image's rows.
    gray : bool
        Convert to grey first.
    errors : bool
        Add a map of each one's error, all on one scale.
    crops : bool
        Add a detail of each at full size.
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
    intake = Intake(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    with naming(image):
        picture = load(image, intake, with_origin=True)
        study = study_of(picture, ks, patch)
    return draw_grid(study, name_of(image), errors=errors, crops=crops)
