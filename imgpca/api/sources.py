"""Where images come from: finding, opening and naming files."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from imgpca.api.fingerprints import SteadyFile, have_same_bytes
from imgpca.codec.container.sections import MAGIC
from imgpca.codec.file.framing import stated_shape
from imgpca.errors import (
    ImgpcaError,
    UnreadableFileError,
    about,
)
from imgpca.image.formats import BY_SUFFIX, HEAD_SIZE, format_of
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import Origin
from imgpca.support.streams import Stream, is_file_object, peek
from imgpca.support.walking import Entry, is_visible_file, walk

PathLike: TypeAlias = str | os.PathLike[str]
FileLike: TypeAlias = PathLike | bytes | IO[bytes]
ImageLike: TypeAlias = FileLike | Image.Image | ArrayLike
FIRST_BYTES = 1 << 18


def is_file(source: object) -> TypeGuard[FileLike]:
    if isinstance(source, bytearray | memoryview):  # It may as well be a row of samples.
        head = bytes(source[:HEAD_SIZE])
        return np.ndim(source) == 1 and (head.startswith(MAGIC) or format_of(head) is not None)
    return isinstance(source, str | os.PathLike | bytes) or is_file_object(source)


def read_pca(source: FileLike, limits: Limits | None = None) -> bytes:
    with open_source(source) as file:
        head = file.read(FIRST_BYTES)
        if not head.startswith(MAGIC):
            raise UnreadableFileError(
                "not a .pca file" if head else "not a .pca file: the file is empty"
            )
        if limits and (shape := stated_shape(head)):
            limits.check(*shape)
        return head + file.read()


def origin_of(source: FileLike) -> Origin:
    with naming(source), open_source(source) as file:
        return SteadyFile(file).origin()


def is_copy(copy: Path, source: Path) -> bool:
    with naming(source), open_source(source) as first, naming(copy), open_source(copy) as second:
        return have_same_bytes(first, second)


def find_pictures(
    inputs: Iterable[PathLike], *, recursive: bool, avoid: Callable[[Path], bool] = lambda _: False
) -> Iterator[Entry]:
    """Yield the files that are named, and the images and `.pca` files in the named folders."""
    for entry, _ in walk(
        inputs, lambda each: recursive and not (each.is_hidden or avoid(each.path))
    ):
        if entry.is_named or (
            is_visible_file(entry) and (is_image(entry.path) or is_pca(entry.path))
        ):
            yield entry


def is_image(path: Path) -> bool:
    """Tell whether a file is an image, by its content or its name.

    A broken photo is then a failure to report.
    """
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
    """Open a source as a seekable file, at its start."""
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
    """Return the name that a title gives the image."""
    label = label_of(source)
    return label.name if isinstance(label, Path) else ""


def naming(source: object) -> AbstractContextManager[None]:
    """Put this source's name, if it has one, on the errors and warnings from within."""
    return about(label_of(source))


def starts_as_pca(file: IO[bytes]) -> bool:
    return peek(file, len(MAGIC)) == MAGIC
