"""An array with any number of axes as rows, columns and bands, and back."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import option
from imgpca.support.checks import check_count


class Axes(NamedTuple):
    shape: tuple[int, ...]
    plane: tuple[int, ...]
    """The axes of the rows and the columns. With fewer than two, there is one row."""
    channel: int | None = None
    """The axis that a bound for each band runs along. No file needs it."""

    @property
    def order(self) -> list[int]:
        return [*self.plane, *(axis for axis in range(len(self.shape)) if axis not in self.plane)]

    @property
    def picture_shape(self) -> tuple[int, int, int]:
        *_, height, width = 1, 1, *(self.shape[axis] for axis in self.plane)
        return height, width, math.prod(self.shape[axis] for axis in self.order[len(self.plane) :])

    def with_size(self, height: int, width: int) -> "Axes":
        lengths = dict(zip(self.plane[::-1], (width, height), strict=False))
        return self._replace(shape=tuple(lengths.get(n, old) for n, old in enumerate(self.shape)))

    def to_bands(self, array: NDArray[Any]) -> NDArray[Any]:
        return array.transpose(self.order).reshape(self.picture_shape)

    def from_bands(self, bands: NDArray[Any]) -> NDArray[Any]:
        return bands.reshape([self.shape[axis] for axis in self.order]).transpose(
            np.argsort(self.order)
        )

    @property
    def letters(self) -> str:
        """The axes' letters, as tifffile names them."""
        return "".join(
            "YX"[self.plane.index(n)] if n in self.plane else "Q" for n in range(len(self.shape))
        )

    @property
    def is_usual(self) -> bool:
        return self.plane == (0, 1) and len(self.shape) <= 3


def axes_of(shape: tuple[int, ...], channel_axis: int | None) -> Axes:
    """Take the last two axes but the channels' for the rows and columns."""
    if 0 in shape:
        raise ValueError(f"an image has no side of 0; got shape {shape}")
    if channel_axis is not None:
        if not -len(shape) <= check_count(channel_axis, "channel_axis", -64) < len(shape):
            raise ValueError(f"{option('channel_axis', channel_axis)} is no axis of shape {shape}")
        channel_axis %= len(shape)
    plane = tuple(axis for axis in range(len(shape)) if axis != channel_axis)[-2:]
    return Axes(shape, plane, channel_axis)
