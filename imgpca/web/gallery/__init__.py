"""The gallery: a static site. Its builder is slow to import, so it loads at the first call."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from imgpca.api.sources import ImageLike, PathLike, is_file
from imgpca.errors import warn
from imgpca.figures.study import check_ks
from imgpca.image.limits import pca_limits
from imgpca.image.read_options import ReadOptions


def gallery(
    images: ImageLike | Iterable[ImageLike],
    folder: PathLike,
    *,
    ks: int | Iterable[int] | None = None,
    patch: int | None = None,
    gray: bool = False,
    codecs: bool = False,
    recursive: bool = False,
    force: bool = True,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Path:
    """Write a static site that shows each image at every k. It opens from disk, with no network.

    An image that cannot be read gives a warning, and is listed on the index with the reason.

    Parameters
    ----------
    images : image, folder, or iterable of them
    folder : path
        Where the site goes.
    ks : int or iterable of int, optional
        How many components each picture keeps. The default is as in `grid`.
    patch : int, optional
        Take square patches of this side as the samples, in place of the image's rows.
    gray : bool
        Convert to grey first.
    codecs : bool
        Compare with JPEG, WebP and AVIF too.
    recursive : bool
        Look in subfolders too.
    force : bool
        Replace a gallery that is already in `folder`. Other files there are never replaced.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    index : Path
        The page to open.

    Examples
    --------
    >>> imgpca.gallery(np.eye(32), "site", ks=(2, 8)).name
    'index.html'
    """
    from imgpca.web.gallery.builder import Site
    from imgpca.web.gallery.index import Options

    is_one = is_file(images) or isinstance(images, np.ndarray | Image.Image)
    read_options = ReadOptions(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    options = Options(check_ks(ks, patch), patch, codecs, read_options)
    site = Site([images] if is_one else images, Path(folder), recursive=recursive, force=force)  # type: ignore[list-item,arg-type]
    for outcome in site.build(options):
        if outcome.error:
            warn(outcome.error.cause, outcome.error.path)
    return site.index
