"""The one way in for images: a file, a PIL image or an array becomes a `Picture`."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from imgpca.api.fingerprints import SteadyFile, have_same_bytes
from imgpca.codec.container.sections import MAGIC
from imgpca.codec.decoder import decode_picture
from imgpca.codec.excerpts import Box, Excerpt, decode_excerpt
from imgpca.codec.file.framing import stated_shape
from imgpca.errors import (
    ImgpcaError,
    UnreadableFileError,
    about,
    option,
    warn,
)
from imgpca.image.formats import BY_SUFFIX, HEAD_SIZE, format_of
from imgpca.image.intake import Intake, settle
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import Origin
from imgpca.image.picture import Loss, Picture, check_array, from_array, with_missing
from imgpca.image.pillow import from_callers_image, metadata_of, with_callers_exif
from imgpca.image.reading import check_stated_size, read_image_file
from imgpca.image.sidecars import has_map_sidecar, has_signature_sidecar
from imgpca.support.streams import Stream, is_file_object, peek
from imgpca.support.walking import Entry, is_visible_file, walk

PathLike: TypeAlias = str | os.PathLike[str]
FileLike: TypeAlias = PathLike | bytes | IO[bytes]
ImageLike: TypeAlias = FileLike | Image.Image | ArrayLike
_DEEP_FORMATS = ("PNG", "TIFF", "PPM", "JPEG2000", "AVIF", "PCA")
_MOST_COLOURS = 4
_FIRST_BYTES = 1 << 18


def is_file(source: object) -> TypeGuard[FileLike]:
    if isinstance(source, bytearray | memoryview):  # It may as well be a row of samples.
        head = bytes(source[:HEAD_SIZE])
        return np.ndim(source) == 1 and (head.startswith(MAGIC) or format_of(head) is not None)
    return isinstance(source, str | os.PathLike | bytes) or is_file_object(source)


def read(
    source: ImageLike,
    *,
    gray: bool = False,
    region: Box | None = None,
    size: int | None = None,
    salvage: bool = False,
    grain: bool = True,
    max_pixels: int | None = None,
) -> NDArray[Any]:
    """Read any supported image, a `.pca` file included, into an array.

    Parameters
    ----------
    source : file, PIL image or array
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
    grain : bool
        With False, leave out the grain of a file that has it, which gives a higher PSNR.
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
    excerpt = Excerpt(region, size, salvage, grain)
    intake = Intake(Limits(max_pixels), gray=gray)
    with naming(source):
        if is_file(source):
            with open_source(source) as file:
                _refuse_early(file, intake)
                if starts_as_pca(file) or (salvage and _may_be_damaged_pca(file, source)):
                    picture = decode_excerpt(file.read(), intake.limits, excerpt).picture
                    array = (picture.to_gray() if gray else picture).array()
                    return np.require(array, requirements=["C", "W"])
                picture = with_options(_load_file(file, intake), intake)
        else:
            picture = take_in(source, intake)
        warn_of(picture.losses)
        return excerpt.of(picture).array().copy(order="C")


def starts_as_pca(file: IO[bytes]) -> bool:
    return peek(file, len(MAGIC)) == MAGIC


def _may_be_damaged_pca(file: IO[bytes], source: FileLike) -> bool:
    is_named_pca = str(label_of(source)).lower().endswith(".pca")
    return is_named_pca and format_of(peek(file, HEAD_SIZE)) is None


def load(source: ImageLike, purpose: Limits | Intake, *, with_origin: bool = False) -> Picture:
    """As `take_in`, with a warning for each loss. With bare `Limits`, only the pixels matter."""
    intake = purpose if isinstance(purpose, Intake) else Intake(purpose)
    picture = take_in(source, intake, with_origin=with_origin)
    with naming(source):
        warn_of(picture.losses)
        warn_if_channels_first(picture, intake)
    return picture


def warn_if_channels_first(picture: Picture, intake: Intake) -> None:
    """As PyTorch holds a picture."""
    height, width, bands = picture.samples.shape
    is_told = intake.channel_axis is not None or picture.axes or picture.metadata.tiff
    if height <= _MOST_COLOURS < min(width, bands) and not is_told:
        warn(
            f"the shape {picture.samples.shape} is taken as {height} rows with {bands} bands;"
            f" if its channels come first, give {option('channel_axis', 0)}"
        )


def warn_of(losses: Iterable[Loss]) -> None:
    for loss in losses:
        warn(loss.cause)


def take_in(source: ImageLike, purpose: Intake, *, with_origin: bool = False) -> Picture:
    """`with_origin` is for a picture that is to be encoded."""
    intake = replace(purpose)
    if isinstance(source, Image.Image):
        picture = _load_pillow(source, intake)
    elif is_file(source):
        with naming(source), open_source(source) as file:
            _refuse_early(file, intake)
            picture = (_load_with_origin if with_origin else _load_file)(file, intake)
        if intake.is_stored and (path := path_of(source)):
            picture = replace(picture, is_on_a_map=has_map_sidecar(path))
            if has_signature_sidecar(path):
                intake.loses("it is signed, and the signature holds only for the file's own bytes")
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
        raise TypeError(f"an image is a file, a PIL image or an array, not {type(source).__name__}")
    intake.limits.check(*check_array(array.shape, array.dtype, intake.channel_axis))
    return from_array(array, channel_axis=intake.channel_axis, fills_gaps=intake.fills_gaps)


def _load_file(file: IO[bytes], intake: Intake) -> Picture:
    if starts_as_pca(file):  # Its pixels are no longer those of the file that it was made from.
        picture = decode_picture(file.read(), intake.limits)
        return picture.with_metadata(origin=None, shrunk_from=None)
    return read_image_file(file, intake)


def _refuse_early(file: IO[bytes], intake: Intake) -> None:
    """By its first bytes, before all the rest is in memory."""
    head = peek(file, _FIRST_BYTES)
    if shape := stated_shape(head):
        intake.limits.check(*shape)
    elif len(head) == _FIRST_BYTES:
        check_stated_size(head, intake)


def read_pca(source: FileLike, limits: Limits | None = None) -> bytes:
    with open_source(source) as file:
        head = file.read(_FIRST_BYTES)
        if not head.startswith(MAGIC):
            raise UnreadableFileError(
                "not a .pca file" if head else "not a .pca file: the file is empty"
            )
        if limits and (shape := stated_shape(head)):
            limits.check(*shape)
        return head + file.read()


def _load_with_origin(file: IO[bytes], intake: Intake) -> Picture:
    steady = SteadyFile(file)
    with io.BufferedReader(steady) as buffered:
        form = format_of(peek(buffered, HEAD_SIZE))
        picture = _load_file(buffered, intake)
        origin = steady.origin()._replace(format=form.name if form else "")
    return picture.with_metadata(origin=origin)


def origin_of(source: FileLike) -> Origin:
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
def open_source(source: FileLike) -> Iterator[IO[bytes]]:
    """A seekable file, at its start."""
    with ExitStack() as stack:
        try:
            file = _opened(source, stack)
        except OSError as error:
            is_folder = (path := path_of(source)) and os.path.isdir(path)
            cause = "it is a folder, not a file" if is_folder else error.strerror or str(error)
            raise UnreadableFileError(cause) from error
        try:
            yield file
        except OSError as error:  # Such as a failing disk.
            if isinstance(error, ImgpcaError):
                raise
            raise UnreadableFileError(f"it cannot be read: {error.strerror or error}") from error


def _opened(source: FileLike, stack: ExitStack) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        file = stack.enter_context(open(source, "rb"))  # noqa: SIM115
        return file if file.seekable() else Stream(file)
    if not is_file_object(source):
        raise TypeError(f"a file is a path, bytes or a file object, not {type(source).__name__}")
    if isinstance(source, Stream):
        source.seek(0)
        return source
    stream = Stream(source)
    if getattr(source, "seekable", bool)():
        start = source.tell()
        stack.callback(source.seek, start)  # So that it can be given to another call.
        if start and not stream.peek(1):
            raise OSError("the file object is at its end; rewind it with seek(0)")
    return stream


def path_of(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def label_of(source: object) -> Path | str | None:
    if isinstance(source, Stream):
        return source.label
    name = getattr(source, "name", None) if is_file_object(source) else None
    return path_of(source) or path_of(name or None)


def name_of(source: object) -> str:
    """For a title."""
    label = label_of(source)
    return label.name if isinstance(label, Path) else ""


def naming(source: object) -> AbstractContextManager[None]:
    """The errors and warnings from within are about this source, if it has a name."""
    return about(label_of(source))
