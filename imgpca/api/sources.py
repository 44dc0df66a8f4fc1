"""The one way in for images: a path, a PIL image or an array becomes a `Picture`."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from imgpca.api.fingerprints import SteadyFile, have_same_bytes
from imgpca.codec.container.sections import MAGIC
from imgpca.codec.decoder import decode_picture
from imgpca.codec.excerpts import Box, Excerpt, decode_excerpt
from imgpca.errors import (
    ImgpcaError,
    UnreadableFileError,
    about,
    warn,
)
from imgpca.image.formats import BY_SUFFIX, HEAD_SIZE, format_of
from imgpca.image.intake import Intake, settle
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import Origin
from imgpca.image.picture import Loss, Picture, check_array, from_array, with_missing
from imgpca.image.pillow import from_callers_image, metadata_of, with_callers_exif
from imgpca.image.reading import read_image_file
from imgpca.support.walking import Entry, is_visible_file, walk

PathLike: TypeAlias = str | os.PathLike[str]
ImageLike: TypeAlias = PathLike | Image.Image | ArrayLike
_DEEP_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000", "AVIF", "PCA")


@dataclass(frozen=True)
class Piped:
    """A file's bytes that came through a pipe."""

    data: bytes

    def __str__(self) -> str:
        return "-"


Source: TypeAlias = ImageLike | Piped


def read(
    source: ImageLike,
    *,
    gray: bool = False,
    region: Box | None = None,
    size: int | None = None,
    salvage: bool = False,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Read any supported image, a `.pca` file included, into an array.

    Parameters
    ----------
    source : path, PIL image or array
        A file is recognised by its content, and turned upright if its metadata says so.
    gray : bool
        Convert to grey first.
    region : (left, top, right, bottom), optional
        Only this box, which must lie in the image. Only the tiles that it needs are decoded.
    size : int, optional
        Shrink the result so that its longer side is this. It is never enlarged. If the file has a
        preview that is large enough, only that is decoded, and the preview is lossy.
    salvage : bool
        Give what is left of a damaged file, with a warning that says where it is wrong.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    image : ndarray, shape (H, W) or (H, W, C)
        A new array, in the source's own sample type. Alpha, if any, is the last channel.

    Examples
    --------
    >>> imgpca.read("images/astronaut.png").shape
    (512, 512, 3)
    """
    excerpt = Excerpt(region, size, salvage)
    intake = Intake(Limits(max_pixels), gray=gray)
    if (path := path_of(source)) and _is_named_pca(path, salvage):
        with naming(path), open_source(path) as file:
            picture = decode_excerpt(file.read(), intake.limits, excerpt).picture
        return np.require((picture.to_gray() if gray else picture).array(), requirements=["C", "W"])
    picture = load(source, intake)
    with naming(source):
        return excerpt.of(picture).array().copy(order="C")


def _is_named_pca(path: Path, may_be_damaged: bool) -> bool:
    head = head_of(path) if path.is_file() else b""  # A pipe can be read only once.
    is_in_doubt = may_be_damaged and path.suffix.lower() == ".pca" and format_of(head) is None
    return head.startswith(MAGIC) or is_in_doubt


def load(source: Source, purpose: Limits | Intake, *, with_origin: bool = False) -> Picture:
    """As `take_in`, with a warning for each loss. With bare `Limits`, only the pixels matter."""
    intake = purpose if isinstance(purpose, Intake) else Intake(purpose)
    picture = take_in(source, intake, with_origin=with_origin)
    with naming(source):
        warn_of(picture.losses)
    return picture


def warn_of(losses: Iterable[Loss]) -> None:
    for loss in losses:
        warn(loss.cause)


def take_in(source: Source, purpose: Intake, *, with_origin: bool = False) -> Picture:
    """`with_origin` is for a picture that is to be encoded."""
    intake = replace(purpose)
    if isinstance(source, Image.Image):
        picture = _load_pillow(source, intake)
    elif isinstance(source, str | os.PathLike | Piped):
        with naming(source), open_source(source) as file:
            picture = (_load_with_origin if with_origin else _load_file)(file, intake)
    else:
        picture = _load_array(source, intake)
    return with_options(picture, intake)


def with_options(picture: Picture, intake: Intake) -> Picture:
    """Apply `channel_axis`, `nodata` and `gray`, and attach all that has been lost."""
    had_palette = picture.palette is not None
    if intake.channel_axis is not None and picture.alpha is not None:
        unsplit = from_array(picture.bands(), picture.metadata, has_alpha=False)
        picture = replace(unsplit, mask=picture.mask)
    if intake.nodata is not None and picture.palette and intake.is_exact:
        # Every index is kept exactly, so it is enough to note which means missing, as GDAL does.
        picture = replace(picture, metadata=picture.metadata.with_nodata_tag(intake.nodata))
    elif intake.nodata is not None:
        # A picture has room for only one value that means missing, unless its gaps are marked.
        if has_another := not intake.fills_gaps and picture.nodata not in (None, intake.nodata):
            picture = with_missing(picture, picture.nodata)
        picture = with_missing(picture, intake.nodata, fills_gaps=intake.fills_gaps or has_another)
    if had_palette and not picture.palette:
        intake.drops("palette and indices, only their colours")
    if intake.gray and picture.samples.shape[2] > 1:
        in_colour = picture.metadata
        picture = picture.to_gray()
        if intake.is_stored and (lost := in_colour.names_without(picture.metadata)):
            intake.loses(f"not kept in grey: {lost}")
    return replace(picture, losses=tuple(dict.fromkeys(intake.losses)))


def _load_array(source: Any, intake: Intake) -> Picture:
    if isinstance(getattr(source, "dtype", None), np.dtype):  # A lazy array is checked unread.
        intake.limits.check(*check_array(tuple(source.shape), source.dtype, intake.channel_axis))
    array = np.asanyarray(source)
    if array.dtype.kind in "SUO" and not isinstance(source, np.ndarray):
        raise TypeError(f"an image is a path, a PIL image or an array, not {type(source).__name__}")
    intake.limits.check(*check_array(array.shape, array.dtype, intake.channel_axis))
    return from_array(array, channel_axis=intake.channel_axis, fills_gaps=intake.fills_gaps)


def _load_file(file: IO[bytes], intake: Intake) -> Picture:
    is_pca = file.read(len(MAGIC)) == MAGIC
    file.seek(0)
    if is_pca:  # Its pixels are no longer those of the file that it was made from.
        return decode_picture(file.read(), intake.limits).with_metadata(
            origin=None, shrunk_from=None
        )
    return read_image_file(file, intake)


def _load_with_origin(file: IO[bytes], intake: Intake) -> Picture:
    steady = SteadyFile(file)
    with io.BufferedReader(steady) as buffered:
        form = format_of(buffered.read(HEAD_SIZE))
        buffered.seek(0)
        picture = _load_file(buffered, intake)
        origin = steady.origin()._replace(format=form.name if form else "")
    return picture.with_metadata(origin=origin)


def origin_of(source: PathLike | Piped) -> Origin:
    with naming(source), open_source(source) as file:
        return SteadyFile(file).origin()


def is_copy(copy: Path, source: Path) -> bool:
    with naming(source), open_source(source) as first, naming(copy), open_source(copy) as second:
        return have_same_bytes(first, second)


def _load_pillow(image: Image.Image, intake: Intake) -> Picture:
    intake.limits.check(image.height, image.width, len(image.getbands()))
    file = getattr(image, "fp", None)
    is_undecoded = file is not None and not file.closed and getattr(image, "tile", None)
    if is_undecoded and image.format in _DEEP_FORMATS and image.tell() == 0:
        # It is still just its file, which our own readers give whole and at full depth.
        assert file is not None
        file.seek(0)
        picture = _load_file(io.BytesIO(file.read()), intake)
        as_read = replace(picture.metadata, exif=metadata_of(image).exif or picture.metadata.exif)
        edited = with_callers_exif(as_read, image, intake)
        return (
            picture
            if edited is as_read
            else replace(picture, metadata=settle(edited, intake, picture.samples.shape)[1])
        )
    if (
        image.tell() == 0
        and image.format != "MPO"
        and (frames := getattr(image, "n_frames", 1)) > 1
    ):
        intake.loses(f"only the present one of its {frames} frames is read")
    try:
        return from_callers_image(image, intake)
    except OSError as error:
        raise UnreadableFileError(f"the PIL image cannot be decoded: {error}") from error


def find_pictures(
    inputs: Iterable[PathLike], *, recursive: bool, avoid: Callable[[Path], bool] = lambda _: False
) -> Iterator[Entry]:
    """The files that are named, and the images and `.pca` files in the folders that are."""
    for entry, _ in walk(
        inputs, lambda each: recursive and not (each.is_hidden or avoid(each.path))
    ):
        if entry.is_named or (
            is_visible_file(entry) and (is_image(entry.path) or is_pca(entry.path))
        ):
            yield entry


def is_image(path: Path) -> bool:
    """By content, or by name: a broken photo is a failure to report, not a file to pass over."""
    return path.suffix.lower() in BY_SUFFIX or format_of(head_of(path)) is not None


def is_pca(path: Path) -> bool:
    return path.suffix.lower() == ".pca" or head_of(path).startswith(MAGIC)


def head_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_SIZE)
    except OSError:
        return b""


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
        try:
            yield file if file.seekable() else io.BytesIO(file.read())
        except OSError as error:  # Such as a failing disk.
            if isinstance(error, ImgpcaError):
                raise
            raise UnreadableFileError(f"it cannot be read: {error.strerror or error}") from error


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def naming(source: object) -> AbstractContextManager[None]:
    """The errors and warnings from within are about this source, if it is a file."""
    return about("standard input" if isinstance(source, Piped) else path_of(source))
