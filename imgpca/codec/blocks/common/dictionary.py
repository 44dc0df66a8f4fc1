"""The trained tables that encoder and decoder share. A released dictionary never changes."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import ImgpcaError, UnsupportedFileError

# The SHA-256 of each one's file. Any other would decode to wrong pixels, with no sign of it.
DICTIONARIES = {1: "7a9429e0c620d862a2f36349f7030754f3bfa984aaca413b58740d8af844fe26"}
CURRENT_DICTIONARY = max(DICTIONARIES)

# A block's depth is how often its root was split to reach it. Classes are numbered across all three
# depths.
ROOT = 16
CELL = 4
DEPTHS = 3
CLASS_BITS = (4, 5, 4)
FIRST_CLASS = (0, 16, 48)
CLASS_COUNT = 64

PREDICTOR_BITS = 12
COMPONENT_BITS = 14
FALLOFF_BITS = 14

Tables: TypeAlias = Mapping[str, NDArray[Any]]


class Classes(NamedTuple):
    """The classes of one block side n. A block has n² samples and a border of 5n + 4."""

    rows: NDArray[np.int16]
    """(classes, border + n², n²): the predictor's rows, then the eigenvectors."""
    falloff: NDArray[np.int16]
    """(classes, n²): the next component's standard deviation over this one's."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    number: int
    tables: Tables

    @property
    def classes(self) -> tuple[Classes, ...]:
        sides = (ROOT >> depth for depth in range(DEPTHS))
        return tuple(Classes(self.tables[f"rows{n}"], self.tables[f"falloff{n}"]) for n in sides)


@cache
def load_dictionary(number: int) -> Dictionary:
    if number not in DICTIONARIES:
        raise UnsupportedFileError(f"the file needs dictionary {number}; upgrade imgpca")
    return Dictionary(number, load_tables(f"dictionary{number}.npz", DICTIONARIES[number]))


def load_tables(name: str, sha256: str | None = None) -> Tables:
    file = files("imgpca.codec.blocks") / "data" / name
    data = file.read_bytes() if file.is_file() else b""
    if not data or (sha256 and hashlib.sha256(data).hexdigest() != sha256):
        raise ImgpcaError(f"imgpca's own {name} is missing or altered; install imgpca again")
    with np.load(io.BytesIO(data)) as tables:
        return dict(tables)
