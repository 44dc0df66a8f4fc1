"""Cuts an image into tiles, which are coded as separate streams."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

Area: TypeAlias = tuple[slice, slice]


def coarsen(area: Area, unit: int) -> Area:
    """The squares of side `unit` that cover an area of samples."""
    rows, columns = (slice(side.start // unit, -(-side.stop // unit)) for side in area)
    return rows, columns


def size_of(area: Area) -> tuple[int, int]:
    return area[0].stop - area[0].start, area[1].stop - area[1].start


@dataclass(frozen=True)
class Tiling:
    height: int
    width: int
    tile_height: int
    tile_width: int

    @property
    def count(self) -> int:
        return -(-self.height // self.tile_height) * -(-self.width // self.tile_width)

    def squares(self, side: int) -> tuple[int, int]:
        """How many rows and columns of such squares cover the image."""
        return -(-self.height // side), -(-self.width // side)

    @property
    def areas(self) -> list[Area]:
        return [
            np.s_[
                y : min(y + self.tile_height, self.height), x : min(x + self.tile_width, self.width)
            ]
            for y in range(0, self.height, self.tile_height)
            for x in range(0, self.width, self.tile_width)
        ]


def even_tiling(height: int, width: int, largest: int, unit: int = 1) -> Tiling:
    """Tiles of nearly equal size, whose sides are multiples of `unit`."""
    sides = (-(-side // -(-side // largest)) for side in (height, width))
    return Tiling(height, width, *(side + -side % unit for side in sides))
