"""Cuts an image into tiles, which are coded as separate streams."""

from dataclasses import dataclass, replace
from typing import TypeAlias

Area: TypeAlias = tuple[slice, slice]
_SHARED_SAMPLES = 400_000


def coarsen(area: Area, unit: int) -> Area:
    """Return the squares of side `unit` that cover an area of samples."""
    rows, columns = (slice(side.start // unit, -(-side.stop // unit)) for side in area)
    return rows, columns


def size_of(area: Area) -> tuple[int, int]:
    return area[0].stop - area[0].start, area[1].stop - area[1].start


def whole_area(height: int, width: int) -> Area:
    return slice(0, height), slice(0, width)


def overlap(first: Area, second: Area) -> Area:
    rows, columns = (
        slice(start := max(one.start, other.start), max(min(one.stop, other.stop), start))
        for one, other in zip(first, second, strict=True)
    )
    return rows, columns


def inside(area: Area, outer: Area) -> Area:
    """Find where `area` lies in an array that holds only `outer`."""
    rows, columns = (
        slice(side.start - whole.start, side.stop - whole.start)
        for side, whole in zip(area, outer, strict=True)
    )
    return rows, columns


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
        """Return how many rows and columns of such squares cover the image."""
        return -(-self.height // side), -(-self.width // side)

    @property
    def whole(self) -> Area:
        return whole_area(self.height, self.width)

    @property
    def areas(self) -> list[Area]:
        return [self.area_of(index) for index in range(self.count)]

    def area_of(self, index: int) -> Area:
        row, column = divmod(index, -(-self.width // self.tile_width))
        top = row * self.tile_height
        left = column * self.tile_width
        tile = slice(top, top + self.tile_height), slice(left, left + self.tile_width)
        return overlap(tile, self.whole)

    def touching(self, area: Area) -> list[int]:
        """Return the tiles that hold any of `area`, in order."""
        rows, columns = (
            range(side.start // length, -(-side.stop // length))
            for side, length in zip(area, (self.tile_height, self.tile_width), strict=True)
        )
        across = -(-self.width // self.tile_width)
        return [row * across + column for row in rows for column in columns]

    def around(self, area: Area, margin: int, unit: int = 1) -> Area:
        """Widen `area` by a margin, and to whole squares of side `unit`, but within the image."""
        rows, columns = (
            slice((side.start - margin) // unit * unit, -(-(side.stop + margin) // unit) * unit)
            for side in area
        )
        return overlap((rows, columns), self.whole)


def even_tiling(height: int, width: int, largest: int, unit: int = 1) -> Tiling:
    """Make tiles of nearly equal size, whose sides are multiples of `unit`."""
    sides = (-(-side // -(-side // largest)) for side in (height, width))
    return Tiling(height, width, *(side + -side % unit for side in sides))


def halved(tiling: Tiling, channels: int, unit: int = 1) -> Tiling:
    """Split a lone tile in two, so that two cores can share it, where that costs little."""
    is_large = tiling.height * tiling.width * channels >= _SHARED_SAMPLES and channels <= 4
    half = -(-tiling.height // (2 * unit)) * unit
    return replace(tiling, tile_height=half) if is_large and tiling.count == 1 else tiling
