"""A slow decoder in plain Python that follows docs/format.md, and shares no code with imgpca.

It assumes a sound file. NumPy only loads the dictionary and holds the result.
"""

import zlib
from itertools import accumulate

import numpy as np

from tests.reference.appearance import render
from tests.reference.blocks import decode_blocks
from tests.reference.patterns import decode_patterns
from tests.reference.reading import Fields, byte_planes, clamp, shifted, signed
from tests.reference.samples import finish, grids, with_axes

TYPES = ["u1", "u2", "i2", "f4", "f8", "f2", "?", "i1", "i4", "u4", "i8", "u8"]


def decode(data):
    assert data[:5] in (b"\x89PCA\x01", b"\x89PCA\x02")
    assert zlib.crc32(data[:-4]) == int.from_bytes(data[-4:], "little")
    body, sections = Fields(data[5:-4]), {}
    while body.rest:
        tag = body.take(1).decode()
        sections[tag] = body.chunk()

    method, sample_type, flags, height, width, channels, components = Fields(sections["H"]).numbers(
        7
    )
    dtype = np.dtype(TYPES[sample_type])
    spans, to_samples = zip(*grids(sections, dtype, channels), strict=True)
    span = max(spans)
    if "P" in sections:
        colours = palette(Fields(sections["P"]), dtype)
        channels = (channels + (flags >> 1 & 1)) // colours.shape[1]
    if method == 0:
        factors = Fields(sections["K"])
        side = Fields(sections["J"]).number() if "J" in sections else 0
        levels = [
            top_k_patches(factors, height, width, span, side)
            if side
            else top_k_channel(factors, height, width, span)
            for _ in range(channels)
        ]
    elif method == 2:
        levels = decode_patterns(
            sections["N"], height, width, channels + (sections.get("A") == b"")
        )
    elif "E" in sections:
        planes = decode_blocks(sections, height, width, channels, components, 65535)
        levels = render(sections["E"], planes, span)
    else:
        levels = decode_blocks(sections, height, width, channels, components, span)

    if "P" in sections:
        origin = signed(Fields(sections["G"]).number())
        pixels = np.dstack([colours[origin + np.array(band)] for band in levels])
        return pixels if flags & 3 else pixels[:, :, 0]
    bands = [
        np.array([list(map(to_sample, row)) for row in band], dtype)
        for to_sample, band in zip(to_samples, levels, strict=False)
    ]
    pixels, mask = finish(sections, np.dstack(bands))
    if sections.get("A") == b"":
        pixels = np.dstack([pixels, np.array(levels[-1], dtype)])
    elif flags & 2:
        pixels = np.dstack([pixels, alpha(sections["A"], height, width, dtype)])
    pixels = pixels if mask is None else np.ma.MaskedArray(pixels, mask, fill_value=pixels[mask][0])
    if "Y" in sections:
        return with_axes(sections["Y"], pixels)
    return pixels if flags & 3 else pixels[:, :, 0]


def palette(fields, dtype):
    _, width = fields.numbers(2)
    return np.array(byte_planes(fields.chunk(), dtype.itemsize), dtype).reshape(width, -1).T


def alpha(section, height, width, dtype):
    values = byte_planes(section, dtype.itemsize)
    for i in range(width, len(values)):
        values[i] = (values[i] + values[i - width]) % 256**dtype.itemsize
    return np.array(values, f"u{dtype.itemsize}").view(dtype).reshape(height, width)


def top_k_patches(fields, height, width, span, side):
    across = -(-width // side)
    rows = top_k_channel(fields, -(-height // side) * across, side * side, span)
    return [
        [rows[y // side * across + x // side][y % side * side + x % side] for x in range(width)]
        for y in range(height)
    ]


def top_k_channel(fields, height, width, span):
    def vectors(count, length):
        smooth, size = fields.numbers(2)
        values = [signed(value) for value in byte_planes(fields.chunk(), size)]
        rows = [values[i * length : (i + 1) * length] for i in range(count)]
        return [list(accumulate(row)) for row in rows[:smooth]] + rows[smooth:]

    k, shift = fields.numbers(2)
    weights = fields.numbers(k + 1)
    left = [[1] * height, *vectors(k, height)]
    terms = list(zip(weights, left, vectors(k + 1, width), strict=True))

    def level(y, x):
        return clamp(shifted(sum(w * a[y] * b[x] for w, a, b in terms), shift), 0, span)

    return [[level(y, x) for x in range(width)] for y in range(height)]
