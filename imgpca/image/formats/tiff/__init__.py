"""TIFF: pictures, and stacks whose pages and samples become bands. tifffile loads when used."""

from typing import IO

from imgpca.image.formats.entry import Format, Saving
from imgpca.image.metadata.carried import Kind
from imgpca.image.picture import Picture
from imgpca.image.read_options import Read, ReadOptions


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    from imgpca.image.formats.tiff.reading import read_tiff

    return read_tiff(file, read_options)


def write(picture: Picture, saving: Saving) -> bytes:
    from imgpca.image.formats.tiff.writing import write_tiff

    return write_tiff(picture, saving.orientation)


FORMAT = Format(
    "TIFF",
    rb"II[*+]\0|MM\0[*+]",
    (".tif", ".tiff"),
    read,
    write,
    ~(Kind.CICP | Kind.COMMENT | Kind.PNG_CHUNKS | Kind.JPEG_REST | Kind.ATTRS),
)
