"""Grain: noise that stands in for the weak components that were dropped.

It is white noise, made from each pixel's position, shaped by one small filter and scaled by a
strength that is blended between the corners of the roots. It is added to the lightness.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.blocks.common.appearance import SPAN
from imgpca.codec.blocks.common.dictionary import ROOT
from imgpca.codec.container.fields import Reader, damaged, signed
from imgpca.codec.container.tiling import Area, Tiling
from imgpca.codec.jit.kernel import Array, inlined, kernel, unsigned
from imgpca.codec.residual.coded_integers import pack_table, read_table

REACH = 2
SIDE = 2 * REACH + 1
LARGEST_TAP = 1023
STRONGEST = 7
DEVIATION = 104.5 / 256
"""The deviation of the grain, in levels, at a strength of 1 and with taps whose squares
add up to 1.
"""
STORED_TAPS = SIDE * SIDE // 2 + 1


class Grain(NamedTuple):
    taps: Array
    """The filter, row by row up to its centre. The rest is the same backward."""
    strengths: Array
    """There is one at each corner of each root."""

    def to_bytes(self) -> bytes:
        return b"".join(map(signed, self.taps.tolist())) + pack_table(self.strengths, 0, STRONGEST)

    def add_to(self, lightness: Array, area: Area) -> None:
        """Add the grain to `lightness`, which is uint16 and holds that area of the picture."""
        scratch = np.empty((SIDE + 2, lightness.shape[1] + SIDE + 2 * ROOT), np.int32)
        _add(self.taps, self.strengths, area[0].start, area[1].start, scratch, lightness)


def read_grain(section: bytes, tiling: Tiling) -> Grain:
    reader = Reader(section)
    taps = [reader.signed("a tap of the grain") for _ in range(STORED_TAPS)]
    if max(map(abs, taps)) > LARGEST_TAP:
        raise damaged("a tap of the grain is too large")
    rows, columns = tiling.squares(ROOT)
    strengths = read_table(reader, (rows + 1, columns + 1), 0, STRONGEST)
    return Grain(np.array(taps, np.int32), strengths)


@inlined
def _scrambled(value: np.uint32) -> np.uint32:
    value = np.uint32(np.uint32(value ^ (value >> np.uint32(16))) * np.uint32(0x7FEB352D))
    return np.uint32(np.uint32(value ^ (value >> np.uint32(15))) * np.uint32(0x846CA68B))


@kernel
def _add(taps: Array, strengths: Array, top: int, left: int, scratch: Array, out: Array) -> None:
    """Add filtered noise to `out`.

    The first rows of `scratch` hold, in rotation, the rows of noise that the filter spans.
    """
    height, width = out.shape
    sums, blends = scratch[SIDE], scratch[SIDE + 1]
    for y in range(1 - SIDE, height):
        key = _scrambled(np.uint32(top + y + SIDE))
        noise = scratch[y % SIDE]
        for x in range(width + SIDE - 1):
            bits = _scrambled(np.uint32(key + np.uint32(left + x)))
            noise[x] = (
                np.int32(bits >> np.uint32(24)) + np.int32((bits >> np.uint32(16)) & 255) - 255
            )
        if y < 0:
            continue
        sums[:] = 0
        for i in range(STORED_TAPS):
            first = scratch[(y + 1 + i // SIDE) % SIDE][i % SIDE :]
            last = scratch[(y - i // SIDE) % SIDE][SIDE - 1 - i % SIDE :]
            tap = taps[i]
            for x in range(width):
                sums[x] += tap * np.int32(first[x] + last[x])
        row, down = divmod(top + y, ROOT)
        above, below = strengths[row], strengths[row + 1]
        for root in range(left // ROOT, (left + width - 1) // ROOT + 1):
            before = above[root] * (ROOT - down) + below[root] * down
            after = above[root + 1] * (ROOT - down) + below[root + 1] * down
            start = (root - left // ROOT) * ROOT
            for x in range(ROOT):
                blends[unsigned(start + x)] = before * (ROOT - x) + after * x
        line, shares = out[y], blends[left % ROOT :]
        for x in range(width):
            change = np.int32(np.int32(sums[x] >> 4) * shares[x] + (1 << 11)) >> 12
            line[x] = min(max(np.int32(line[x] + change), 0), SPAN)
