"""From planes that were coded for the eye back to the picture, in exact integers.

The planes are in a perceptual colour space, XYB (Alakuijala et al., 2019), and were softened before
they were coded. Sharpening them again moves the coding error to the finest detail, where it shows
least.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.planes import write_tile
from imgpca.codec.container.fields import Reader, damaged, numbers, signed
from imgpca.codec.container.tiling import Area, size_of
from imgpca.codec.jit.kernel import Array, inlined, kernel, unsigned

SPAN = (1 << 16) - 1
NEUTRAL = 1 << 15
TAP_BITS = 12
LONGEST_FILTER = 16
MATRIX_BITS = 14
ROOT_BITS = 16
MIDDLE_ROOT = 5 << (ROOT_BITS - 3)
LIGHT_BITS = 24
BIAS = 63_638  # 0.0037931: without it, the cube root would be infinitely steep at black.
CONES_TO_RGB = np.array(
    [[180_741, -161_660, -2697], [-53_316, 72_397, -2697], [-59_947, 44_450, 31_881]]
)
"""Each row adds up to 1, so grey stays exactly grey."""

_CURVE_BITS = 12
_LIGHT = np.linspace(0, 1 + 2.0**-_CURVE_BITS, (1 << _CURVE_BITS) + 2)
_ENCODED = np.where(_LIGHT <= 0.0031308, 12.92 * _LIGHT, 1.055 * _LIGHT ** (1 / 2.4) - 0.055)
SRGB_CURVE = np.rint(_ENCODED * (1 << 16)).astype(np.int32)
"""No value is within 0.00001 of a tie, so every machine rounds this table alike."""

_STRIP = 1 << 16


def strips(height: int, width: int) -> list[slice]:
    rows = max(_STRIP // width, 1)
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


@inlined
def _mirrored(index: int, length: int) -> int:
    folded = index % (2 * length)
    return min(folded, 2 * length - 1 - folded)


@kernel
def _filter(plane: Array, taps: Array, top: int, sums: Array, line: Array, out: Array) -> None:
    """Down, then across. `taps` starts at the centre of a symmetric filter."""
    height, width = plane.shape
    reach = len(taps) - 1
    half = 1 << (TAP_BITS - 1)
    for y in range(len(out)):
        row = plane[top + y]
        result = out[y]
        for x in range(width):
            sums[x] = half + taps[0] * np.int32(row[x])
        for i in range(1, reach + 1):
            above = plane[_mirrored(top + y - i, height)]
            below = plane[_mirrored(top + y + i, height)]
            tap = taps[i]
            for x in range(width):
                sums[x] += tap * (np.int32(above[x]) + np.int32(below[x]))
        for x in range(width):
            line[unsigned(reach + x)] = min(max(sums[x] >> TAP_BITS, 0), SPAN)
        for i in range(1, reach + 1):
            line[reach - i] = line[reach + _mirrored(-i, width)]
            line[reach + width - 1 + i] = line[reach + _mirrored(width - 1 + i, width)]
        for x in range(width):
            sums[x] = half + taps[0] * line[unsigned(reach + x)]
        for i in range(1, reach + 1):
            tap = taps[i]
            for x in range(width):
                sums[x] += tap * (line[unsigned(reach + x - i)] + line[unsigned(reach + x + i)])
        for x in range(width):
            result[x] = min(max(sums[x] >> TAP_BITS, 0), SPAN)


def filter_rows(plane: Array, sides: Array, rows: slice, out: Array) -> None:
    """Filter part of a uint16 plane. The centre tap is what makes the `sides` add up to 1."""
    taps = np.array([(1 << TAP_BITS) - 2 * sides.sum(), *sides], np.int32)
    sums, line = (np.empty(plane.shape[1] + 2 * len(taps), np.int32) for _ in range(2))
    _filter(plane, taps, rows.start, sums, line, out)


class _Colour(NamedTuple):
    to_roots: tuple[tuple[float, ...], ...]
    """Tuples stay in registers, where an array would be read again for each pixel."""
    curve: Array
    black: int
    white: int
    span: int


@inlined
def _shifted_down(value: float, bits: int) -> float:
    return float(np.floor(value * (1 / (1 << bits))))


@inlined
def _cone(weights: tuple[float, ...], first: float, second: float, third: float) -> float:
    mixed = weights[0] * first + weights[1] * second + weights[2] * third
    root = _shifted_down(mixed + (1 << (MATRIX_BITS - 1)), MATRIX_BITS) + MIDDLE_ROOT
    root = min(max(root, 0.0), float(2 << ROOT_BITS))
    return _shifted_down(root * root * root, 3 * ROOT_BITS - LIGHT_BITS)


@inlined
def _light(row: int, long: float, medium: float, short: float) -> float:
    weights = CONES_TO_RGB
    mixed = weights[row, 0] * long + weights[row, 1] * medium + weights[row, 2] * short
    return min(max(_shifted_down(mixed, MATRIX_BITS) - BIAS, 0.0), float(1 << LIGHT_BITS))


@kernel
def _to_levels(planes: Array, colour: _Colour, levels: Array) -> None:
    """Both are (3, pixels). No number reaches 2⁵³, so floats are exact, and they vectorise."""
    red, green, blue = levels[0], levels[1], levels[2]
    for i in range(len(red)):
        first = np.float64(planes[0, i]) - NEUTRAL
        second = np.float64(planes[1, i]) - NEUTRAL
        third = np.float64(planes[2, i]) - NEUTRAL
        long = _cone(colour.to_roots[0], first, second, third)
        medium = _cone(colour.to_roots[1], first, second, third)
        short = _cone(colour.to_roots[2], first, second, third)
        red[i] = _light(0, long, medium, short)
        green[i] = _light(1, long, medium, short)
        blue[i] = _light(2, long, medium, short)
    fraction_bits = LIGHT_BITS - _CURVE_BITS
    for channel in range(3):
        row = levels[channel]
        for i in range(len(row)):
            light = row[i]
            low = colour.curve[unsigned(light >> fraction_bits)]
            high = colour.curve[unsigned((light >> fraction_bits) + 1)]
            encoded = (low << fraction_bits) + (high - low) * (light & ((1 << fraction_bits) - 1))
            level = colour.black + ((encoded * (colour.white - colour.black) + (1 << 27)) >> 28)
            row[i] = min(max(level, 0), colour.span)


@dataclass(frozen=True, eq=False)
class Appearance:
    black: int
    white: int
    """The levels at the two ends of sRGB's curve."""
    to_roots: Array
    """(3, planes): from the planes to the cube roots of the three cone responses."""
    filters: list[Array]
    """For each plane, the taps on one side of the centre."""

    def to_bytes(self) -> bytes:
        fields = [signed(int(value)) for value in (self.black, self.white, *self.to_roots.flat)]
        for sides in self.filters:
            fields += [numbers(len(sides)), *(signed(int(tap)) for tap in sides)]
        return b"".join(fields)

    @property
    def reach(self) -> int:
        return max(map(len, self.filters))

    def render(self, planes: Array, area: Area, span: int) -> Array:
        """Levels (rows, columns, count) for an `area` of uint16 planes (count, height, width)."""
        count, _, width = planes.shape
        height, _ = size_of(area)
        levels = np.empty((height, width, count), np.min_scalar_type(span))
        to_roots = tuple(map(tuple, (self.to_roots @ np.eye(count, 3)).tolist()))
        colour = _Colour(to_roots, SRGB_CURVE, self.black, self.white, span)
        for rows in strips(height, width):
            source_rows = slice(area[0].start + rows.start, area[0].start + rows.stop)
            sharp = np.zeros((3, rows.stop - rows.start, width), np.uint16)
            for plane, sides, out in zip(planes, self.filters, sharp, strict=False):
                filter_rows(plane, sides, source_rows, out)
            found = np.empty(sharp.shape, np.int32)
            _to_levels(sharp.reshape(3, -1), colour, found.reshape(3, -1))
            write_tile(levels, (rows, slice(None)), found[:count])
        return levels[:, area[1]]


def read_appearance(section: bytes, channels: int) -> Appearance:
    reader = Reader(section)

    def bounded(name: str, count: int, bits: int) -> Array:
        values = np.array([reader.signed(name) for _ in range(count)], np.int64)
        if np.abs(values).max(initial=0) > 1 << bits:
            raise damaged(f"{name} is too large")
        return values

    if channels not in (1, 3):
        raise damaged(f"{channels} channels cannot be tuned for the eye")
    black, white = bounded("black or white", 2, 24).tolist()
    to_roots = bounded("the colour matrix", 3 * channels, 20).reshape(3, channels)
    filters = [
        bounded("a tap", reader.number("a filter's length", 0, LONGEST_FILTER), TAP_BITS)
        for _ in range(channels)
    ]
    if any(np.abs(sides).sum() > 1 << TAP_BITS for sides in filters):
        raise damaged("a filter is too strong")
    return Appearance(black, white, to_roots, filters)
