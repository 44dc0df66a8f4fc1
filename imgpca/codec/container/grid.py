"""The integer grid that a method codes on: a sample is (origin + level) × spacing."""

import struct
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import Reader, damaged, numbers, signed
from imgpca.codec.container.sections import Tag

LARGEST_SPAN = 1 << 24
LARGEST_ORIGIN = 1 << 52  # Up to here, origin + level is exact as a float64.
_STRIP = 1 << 22


class AnyGrid(Protocol):
    """A way between samples and levels from 0 to `span`."""

    @property
    def span(self) -> int: ...

    @property
    def zero(self) -> float:
        """The sample at level 0."""

    @property
    def spacing(self) -> float: ...

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]: ...

    def samples(self, levels: NDArray[Any]) -> NDArray[Any]: ...

    def sections(self) -> dict[int, bytes]: ...


@dataclass(frozen=True)
class Grid:
    dtype: np.dtype[Any]
    origin: int
    span: int
    """Levels run from 0 to this."""
    spacing: float = 1.0

    @property
    def zero(self) -> float:
        return self.origin * self.spacing

    def sections(self) -> dict[int, bytes]:
        return {Tag.GRID: self.to_bytes()}

    def levels(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.dtype.kind == "f":
            return self._convert(samples, np.min_scalar_type(self.span), to_levels=True)
        if self.origin == 0 and self.dtype == np.min_scalar_type(self.span):
            return samples
        wide = np.int32 if self.origin < 0 or self.dtype.kind == "b" else self.dtype
        shifted = np.subtract(samples, self.origin, dtype=wide)
        return shifted.astype(np.min_scalar_type(self.span), copy=False)

    def samples(self, levels: NDArray[Any]) -> NDArray[Any]:
        if self.dtype.kind == "f":
            return self._convert(levels, self.dtype, to_levels=False)
        if self.origin == 0 and self.dtype == levels.dtype:
            return levels
        wide = np.int32 if self.origin < 0 else np.result_type(levels, self.dtype)
        return np.add(levels, self.origin, dtype=wide).astype(self.dtype, copy=False)

    def _convert(self, values: NDArray[Any], dtype: Any, *, to_levels: bool) -> NDArray[Any]:
        """Convert between samples and levels, in strips so that the float64 copy stays small."""
        result = np.empty(values.shape, dtype)
        rows = max(_STRIP // values[0].size, 1)
        for top in range(0, len(values), rows):
            strip = values[top : top + rows].astype(np.float64)
            if to_levels:
                result[top : top + rows] = (np.rint(strip / self.spacing) - self.origin).clip(
                    0, self.span
                )
            else:
                result[top : top + rows] = (strip + self.origin) * self.spacing
        return result

    @property
    def is_sound(self) -> bool:
        """Whether every level is a value of the sample type."""
        low = self.origin
        high = self.origin + self.span
        if self.span > LARGEST_SPAN or abs(low) > LARGEST_ORIGIN or not self.spacing > 0:
            return False
        if self.dtype.kind == "f":
            return max(-low, high, 1) * self.spacing <= float(np.finfo(self.dtype).max)
        if self.dtype.kind == "b":
            return low >= 0 and high <= 1
        limits = np.iinfo(self.dtype)
        return low >= max(limits.min, -(2**15)) and high <= min(limits.max, 2**16 - 1)

    def to_bytes(self) -> bytes:
        spacing = struct.pack("<d", self.spacing) if self.dtype.kind == "f" else b""
        return signed(self.origin) + numbers(self.span) + spacing


def read_grid(reader: Reader, dtype: np.dtype[Any]) -> Grid:
    origin = reader.signed("the grid's origin")
    span = reader.number("the grid's span")
    grid = Grid(dtype, origin, span, reader.real("<d") if dtype.kind == "f" else 1.0)
    if not grid.is_sound:
        raise damaged(f"the grid does not fit {dtype} samples")
    return grid
