"""The gallery: a static site. Its builder is slow to import, so it loads at the first call."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from imgpca.api.sources import ImageLike, PathLike, is_file
from imgpca.errors import warn
from imgpca.study.options import StudyOptions


def gallery(
    images: ImageLike | Iterable[ImageLike],
    folder: PathLike,
    *,
    ks: int | Iterable[int] | None = None,
    patch: int | None = None,
    gray: bool = False,
    size: int | None = None,
    center: bool = True,
    data_range: float | None = None,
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
    ks, patch, center, gray, size, data_range, channel_axis, nodata, max_pixels
        As in `reconstruct`.
    codecs : bool
        Compare with JPEG, WebP and AVIF too.
    recursive : bool
        Look in subfolders too.
    force : bool
        Replace a gallery that is already in `folder`. Other files there are never replaced.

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

    is_one = is_file(images) or isinstance(images, Image.Image) or hasattr(images, "__array__")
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
    site = Site([images] if is_one else images, Path(folder), recursive=recursive, force=force)  # type: ignore[list-item,arg-type]
    for outcome in site.build(options, codecs=codecs):
        if outcome.error:
            warn(outcome.error.cause, outcome.error.path)
    return site.index
