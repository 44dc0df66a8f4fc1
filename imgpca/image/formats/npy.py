"""NumPy's own file, which is never unpickled."""

import io
from typing import IO

import numpy as np

from imgpca.errors import UnsupportedFileError
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.picture import Picture
from imgpca.image.read_options import Read, ReadOptions


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    ledger = Ledger()
    npy = np.lib.format
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    try:
        axes = read_options.checked_axes(shape, dtype)
    except (TypeError, ValueError) as error:
        raise UnsupportedFileError(str(error)) from None
    file.seek(0)
    array = np.load(file, allow_pickle=False)
    ledger.take(0, file.tell())
    if file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
        ledger.skips_pictures("only the first of its arrays is read")
    return Read(read_options.picture_of(array, axes), ledger)


def write(picture: Picture, _: Saving) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(picture.array(), order="C"))
    return buffer.getvalue()


FORMAT = Format("NumPy", rb"\x93NUMPY", (".npy",), read, write)
