"""Comparison grids and other figures. Matplotlib is slow to import, so it loads when used."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from imgpca.api.sources import ImageLike, load, naming, path_of
from imgpca.api.sources import PathLike as PathLike
from imgpca.errors import warn as warn
from imgpca.figures.study import DEFAULT_KS, check_ks, study_of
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
    max_pixels: int | None = None,
) -> "Figure":
    """The original beside its reconstruction at each k, captioned with quality and file size.

    `errors` adds error maps on one scale, and `crops` a detail at 1:1. With `patch`, the
    samples are square patches of that side, and the default ks are smaller.
    """
    from imgpca.figures.comparison import draw_grid

    ks = check_ks(ks, patch)
    path = path_of(image)
    with naming(image):
        picture = load(image, pca_limits(max_pixels, patch), gray=gray, with_origin=True)
        study = study_of(picture, ks, patch)
    return draw_grid(study, path.name if path else "", errors=errors, crops=crops)
