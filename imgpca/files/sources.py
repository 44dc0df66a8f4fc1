"""The one way in for images: a path, a PIL image or an array becomes a `Picture`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.codec.container.sections import MAGIC
from imgpca.codec.decoder import decode_picture
from imgpca.errors import ImgpcaError, OutputError, UnreadableFileError, collect_warnings, warn
from imgpca.image.common_formats import from_pillow
from imgpca.image.limits import Limits
from imgpca.image.loader import read_image_file
from imgpca.image.picture import Picture, check_array, from_array

PathLike: TypeAlias = str | os.PathLike[str]
ImageLike: TypeAlias = PathLike | Image.Image | NDArray[Any]
_DEEP_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000", "AVIF", "PCA")


@dataclass(frozen=True)
class Piped:
    """A file's bytes that came through a pipe."""

    data: bytes


Source: TypeAlias = ImageLike | Piped


def read(source: ImageLike, *, gray: bool = False, max_pixels: int | None = None) -> NDArray[Any]:
    """Any supported image, `.pca` included, as a new upright array in its own sample type."""
    return np.array(load(source, Limits(max_pixels), gray=gray).array(), order="C")


def load(source: Source, limits: Limits, *, gray: bool = False) -> Picture:
    if isinstance(source, np.ndarray):
        limits.check(*check_array(source.shape, source.dtype))
        if np.ma.is_masked(source):
            raise ValueError("the array has masked samples; fill them first")
        picture = from_array(np.asarray(source))
    elif isinstance(source, Image.Image):
        picture = _load_pillow(source, limits)
    elif isinstance(source, str | os.PathLike | Piped):
        with naming(source), open_source(source) as file:
            picture = _load_file(file, limits)
    else:
        raise TypeError(f"an image is a path, a PIL image or an array, not {type(source).__name__}")
    return picture.to_gray() if gray else picture


def _load_file(file: IO[bytes], limits: Limits) -> Picture:
    is_pca = file.read(len(MAGIC)) == MAGIC
    file.seek(0)
    return decode_picture(file.read(), limits) if is_pca else read_image_file(file, limits)


def _load_pillow(image: Image.Image, limits: Limits) -> Picture:
    limits.check(image.height, image.width, len(image.getbands()))
    file = getattr(image, "fp", None)
    is_undecoded = file is not None and not file.closed and getattr(image, "tile", None)
    if is_undecoded and image.format in _DEEP_FORMATS and image.tell() == 0:
        # It is still just its file, which our own readers give whole and at full depth.
        assert file is not None
        file.seek(0)
        return _load_file(io.BytesIO(file.read()), limits)
    try:
        return from_pillow(image)
    except OSError as error:
        raise UnreadableFileError(f"the PIL image cannot be decoded: {error}") from error


@contextmanager
def open_source(source: PathLike | Piped) -> Iterator[IO[bytes]]:
    if isinstance(source, Piped):
        yield io.BytesIO(source.data)
        return
    try:
        file = open(source, "rb")  # noqa: SIM115 - only its opening is reported like this.
    except OSError as error:
        cause = "it is a folder, not a file" if os.path.isdir(source) else error.strerror
        raise UnreadableFileError(cause) from error
    with file:
        yield file if file.seekable() else io.BytesIO(file.read())


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the errors and warnings from within with the file's name, if there is one."""
    name = "standard input" if isinstance(source, Piped) else path_of(source)
    if name is None:
        yield
        return

    def named(message: str) -> str:
        return message if message.startswith(f"{name}: ") else f"{name}: {message}"

    try:
        with collect_warnings() as messages:
            yield
    except ImgpcaError as error:
        if not isinstance(error, OutputError):  # Those name the output.
            error.args = (named(str(error)),)
        raise
    for message in messages:
        warn(named(message))
