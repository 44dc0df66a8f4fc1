"""The viewer: albums of `.pca` files and ordinary images, for a browser."""

import os
from collections.abc import Iterable
from pathlib import Path

from imgpca.api.sources import PathLike
from imgpca.image.limits import Limits


def album(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    recursive: bool = False,
    title: str | None = None,
    keep_metadata: bool = False,
    force: bool = True,
    max_pixels: int | None = None,
) -> Path:
    """Write an album that any browser shows, with nothing to install.

    It holds only the pictures, with their colour information, DPI and the date that they were
    taken. A file that cannot be read gives a warning, and becomes a tile that shows the cause.

    Parameters
    ----------
    paths : path or iterable of paths
        `.pca` files, ordinary images, and folders of them. With none, the album is a viewer to
        drop files on.
    output : path
        A name that ends in `.html` gives one file with the pictures inside, which opens from disk.
        Any other is a folder, for a site to put on a web server.
    recursive : bool
        Look in subfolders too, but for an archive's `earlier versions`.
    title : str, optional
        The page's heading. By default it is the folder's name.
    keep_metadata : bool
        Publish all the metadata too, such as where each photo was taken.
    force : bool
        Replace that file, or an album that is already in that folder.
    max_pixels : int, optional
        Show an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    page : Path
        The page to open.

    Examples
    --------
    >>> imgpca.album("images/camera.png", "album.html").name
    'album.html'
    """
    from imgpca.web.viewer.contents import find_album
    from imgpca.web.viewer.writing import write_album

    inputs = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    found = find_album(inputs, Limits(max_pixels), recursive=recursive, title=title)
    return write_album(found, Path(output), force=force, keeps_metadata=keep_metadata)[0]
