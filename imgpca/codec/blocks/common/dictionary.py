"""The trained tables that encoder and decoder share. A released dictionary never changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import UnsupportedFileError

DICTIONARIES = (1,)
CURRENT_DICTIONARY = DICTIONARIES[-1]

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
    return Dictionary(number, load_tables(f"dictionary{number}.npz"))


def load_tables(name: str) -> Tables:
    with (files("imgpca.codec.blocks") / "data" / name).open("rb") as file, np.load(file) as tables:
        return dict(tables)
