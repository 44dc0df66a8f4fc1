"""The gallery: a static site. Its builder imports Matplotlib, so it loads at the first call."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from imgpca.api.sources import (
    ImageLike,
    PathLike,
)
from imgpca.api.sources import load as load
from imgpca.api.sources import naming as naming
from imgpca.api.sources import path_of as path_of
from imgpca.errors import warn
from imgpca.figures.study import DEFAULT_KS, check_ks
from imgpca.figures.study import study_of as study_of
from imgpca.image.limits import pca_limits as pca_limits


def gallery(
    images: ImageLike | Iterable[ImageLike],
    folder: PathLike,
    *,
    ks: int | Iterable[int] = DEFAULT_KS,
    patch: int | None = None,
    gray: bool = False,
    codecs: bool = False,
    recursive: bool = False,
    force: bool = True,
    max_pixels: int | None = None,
) -> Path:
    """Write a static site about these images and folders of images; returns its `index.html`.

    `codecs` adds a comparison with JPEG, WebP and AVIF. A gallery already in `folder` is replaced
    unless `force` is false; other files there never are. An unreadable image is listed on the index
    with the reason, and warned of.
    """
    from imgpca.web.gallery.builder import Options, Site

    is_one = isinstance(images, str | os.PathLike | np.ndarray | Image.Image)
    options = Options(check_ks(ks, patch), patch, gray, codecs, max_pixels)
    site = Site([images] if is_one else images, Path(folder), recursive=recursive, force=force)  # type: ignore[list-item,arg-type]
    for outcome in site.build(options):
        if outcome.error:
            warn(str(outcome.error))
    return site.index
