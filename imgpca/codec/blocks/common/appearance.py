"""From planes that were coded for the eye back to the picture, in exact integers.

The planes are in a perceptual colour space, XYB (Alakuijala et al., 2019), and were softened before
they were coded. Sharpening them again moves the coding error to the finest detail, where it shows
least.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from imgpca.codec.container.fields import Reader, damaged, numbers, signed
from imgpca.codec.container.tiling import Area, size_of
from imgpca.codec.jit import lanes
from imgpca.codec.jit.kernel import Array, compiled, inlined, kernel, unsigned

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

_FRACTION_BITS = LIGHT_BITS - _CURVE_BITS
_RISE_BITS = 8
_SEGMENTS = SRGB_CURVE[:-1] << _RISE_BITS | np.diff(SRGB_CURVE)
"""Where each piece of the curve starts, and how far it rises."""

_STRIP = 1 << 16
_RUN = 1024


def strips(height: int, width: int) -> list[slice]:
    rows = max(_STRIP // width, 1)
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


@inlined
def _mirrored(index: int, length: int) -> int:
    folded = abs(2 * index + 1) // 2
    if folded >= 2 * length:  # Rare, and a division is slow.
        folded %= 2 * length
    return min(folded, 2 * length - 1 - folded)


@compiled
def _convolve(lines: Array, starts: Array, taps: Array, out: Array) -> None:
    """Filter one line: the taps weigh runs of `lines`, which begin at the `starts`."""
    centre = len(taps) - 1
    for x in range(0, len(out) - lanes.WIDTH, lanes.WIDTH):
        sums = lanes.load(lines, starts[centre] + x, np.int32) * taps[0] + (1 << (TAP_BITS - 1))
        for i in range(1, len(taps)):
            before = lanes.load(lines, starts[unsigned(centre - i)] + x, np.int32)
            after = lanes.load(lines, starts[unsigned(centre + i)] + x, np.int32)
            sums = sums + (before + after) * taps[unsigned(i)]
        lanes.store(out, x, lanes.clamp(sums >> TAP_BITS, 0, SPAN))


@kernel
def _filter(plane: Array, taps: Array, top: int, scratch: tuple[Array, Array], out: Array) -> None:
    """Filter a plane down and then across. `taps` starts at the centre of a symmetric filter."""
    height, width = plane.shape
    reach = len(taps) - 1
    lines, starts = scratch
    length = len(lines) // (2 * reach + 3)
    down = lines[(2 * reach + 1) * length :][:length]
    across = lines[(2 * reach + 2) * length :]
    for y in range(-2 * reach, len(out)):
        # The rows that the filter spans are kept in rotation, with their margins.
        row = plane[_mirrored(top + y + reach, height)]
        newest = y % (2 * reach + 1) * length
        for x in range(width):
            lines[unsigned(newest + reach + x)] = row[x]
        for i in range(1, reach + 1):
            lines[newest + reach - i] = row[_mirrored(-i, width)]
            lines[newest + reach + width - 1 + i] = row[_mirrored(width - 1 + i, width)]
        for i in range(2 * reach):
            starts[0, i] = starts[0, i + 1]
        starts[0, 2 * reach] = newest
        if y >= 0:
            _convolve(lines, starts[0], taps, down)
            _convolve(down, starts[1], taps, across[: width + lanes.WIDTH])
            result = out[y]
            for x in range(width):
                result[x] = across[x]


def filter_rows(plane: Array, sides: Array, rows: slice, out: Array) -> None:
    """Filter part of a uint16 plane. The centre tap is what makes the `sides` add up to 1."""
    taps = np.array([(1 << TAP_BITS) - 2 * sides.sum(), *sides], np.int32)
    count = 2 * len(sides) + 1
    lines = np.zeros((count + 2) * (plane.shape[1] + count + lanes.WIDTH), np.int32)
    _filter(plane, taps, rows.start, (lines, np.array([range(count)] * 2)), out)


class _Colour(NamedTuple):
    to_roots: tuple[tuple[float, ...], ...]
    """Tuples stay in registers, where an array would be read again for each pixel."""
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
def _to_levels(planes: Array, colour: _Colour, lights: Array, levels: Array) -> None:
    """Reorder from (3, pixels) to pixel by pixel. Floats vectorise, and are exact below 2⁵³."""
    for start in range(0, planes.shape[1], _RUN):
        count = min(planes.shape[1] - start, _RUN)
        for i in range(count):
            first = np.float64(planes[0, unsigned(start + i)]) - NEUTRAL
            second = np.float64(planes[1, unsigned(start + i)]) - NEUTRAL
            third = np.float64(planes[2, unsigned(start + i)]) - NEUTRAL
            long = _cone(colour.to_roots[0], first, second, third)
            medium = _cone(colour.to_roots[1], first, second, third)
            short = _cone(colour.to_roots[2], first, second, third)
            lights[unsigned(3 * i)] = _light(0, long, medium, short)
            lights[unsigned(3 * i + 1)] = _light(1, long, medium, short)
            lights[unsigned(3 * i + 2)] = _light(2, long, medium, short)
        out = levels[3 * start : 3 * (start + count)]
        for i in range(len(out)):  # Looking up is kept apart, since it alone does not vectorise.
            out[i] = _SEGMENTS[unsigned(lights[i] >> _FRACTION_BITS)]
        for i in range(len(out)):
            low = out[i] >> _RISE_BITS
            rise = out[i] & ((1 << _RISE_BITS) - 1)
            encoded = np.int32(
                (low << _FRACTION_BITS) + rise * (lights[i] & ((1 << _FRACTION_BITS) - 1))
            )
            level = np.int32((encoded * np.int32(colour.white - colour.black) + (1 << 27)) >> 28)
            out[i] = min(max(np.int32(level + colour.black), 0), colour.span)


@dataclass(frozen=True, eq=False)
class Appearance:
    black: int
    white: int
    """The levels at the two ends of sRGB's curve."""
    to_roots: Array
    """(3, planes): from the planes to the cube roots of the three cone responses."""
    filters: list[Array]
    """Each plane has the taps on one side of the centre."""

    def to_bytes(self) -> bytes:
        fields = [signed(int(value)) for value in (self.black, self.white, *self.to_roots.flat)]
        for sides in self.filters:
            fields += [numbers(len(sides)), *(signed(int(tap)) for tap in sides)]
        return b"".join(fields)

    @property
    def reach(self) -> int:
        return max(map(len, self.filters))

    def render(self, planes: Array, area: Area, span: int) -> Array:
        """Turn an `area` of uint16 planes (count, height, width) into levels (rows, columns,
        count).
        """
        count, _, width = planes.shape
        height, _ = size_of(area)
        levels = np.empty((height, width, count), np.min_scalar_type(span))
        to_roots = tuple(map(tuple, (self.to_roots @ np.eye(count, 3)).tolist()))
        colour = _Colour(to_roots, self.black, self.white, span)
        for rows in strips(height, width):
            source_rows = slice(area[0].start + rows.start, area[0].start + rows.stop)
            sharp = np.zeros((3, rows.stop - rows.start, width), np.uint16)
            for plane, sides, out in zip(planes, self.filters, sharp, strict=False):
                filter_rows(plane, sides, source_rows, out)
            found = np.empty((*sharp.shape[1:], 3), np.int32)
            _to_levels(sharp.reshape(3, -1), colour, np.empty(3 * _RUN, np.int32), found.ravel())
            levels[rows] = found[:, :, :count]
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
