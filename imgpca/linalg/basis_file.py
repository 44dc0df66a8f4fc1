"""A saved basis: named arrays in a plain `.npz` file, which is never unpickled."""

import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import DamagedFileError, UnreadableFileError, UnsupportedFileError
from imgpca.support.output import check_output, writing

_KIND = "imgpca basis"
VERSION = 1


def write_basis(name: str | os.PathLike[str], *parts: dict[str, Any]) -> Path:
    path = Path(name)
    arrays = {key: value for part in parts for key, value in part.items() if value is not None}
    check_output(path, force=True)
    with writing(path) as file:
        np.savez(file, format=_KIND, version=VERSION, **arrays)
    return path


class Basis(dict[str, NDArray[Any]]):
    def checked(self, key: str, kinds: str, shape: tuple[int | None, ...] = ()) -> NDArray[Any]:
        """Return an array, and check that its type is of one of these `kinds`.

        In `shape`, None is any length but 0.
        """
        if key not in self:
            raise damaged(f"it has no {key!r}")
        array = self[key]
        fits = array.ndim == len(shape) and all(
            length == wanted or (wanted is None and length)
            for length, wanted in zip(array.shape, shape, strict=True)
        )
        if not fits or array.dtype.kind not in kinds:
            raise damaged(f"{key!r} is {array.dtype} of shape {array.shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise damaged(f"{key!r} is not finite")
        return array


def damaged(cause: object) -> DamagedFileError:
    return DamagedFileError(f"damaged basis: {cause}")


def read_basis(path: Path) -> Basis:
    foreign = UnreadableFileError("not a basis that imgpca saved")
    try:
        file = path.open("rb")
    except OSError as error:
        raise UnreadableFileError(error.strerror) from error
    with file:
        if file.read(2) != b"PK":
            raise foreign
        try:
            if "format.npy" not in zipfile.ZipFile(file).namelist():
                raise foreign
            file.seek(0)
            basis = Basis(
                {key: np.asarray(v) for key, v in np.load(file, allow_pickle=False).items()}
            )
        except UnreadableFileError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy each have their own.
            raise damaged(error) from error
    if str(basis["format"]) != _KIND:
        raise foreign
    if (version := int(basis.checked("version", "iu"))) != VERSION:
        raise UnsupportedFileError(f"the basis is version {version}; upgrade imgpca")
    return basis
