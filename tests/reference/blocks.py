"""Sections 3.2, 3.7 and 3.8: the block method's tables, seams, smoothing and channels."""

import zlib
from itertools import product

from tests.reference.reading import DICTIONARY, Fields, clamp, dot, shifted
from tests.reference.residual import correct
from tests.reference.tile import LIMIT, Plane, Tile

TAPS = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if (abs(y), abs(x)) != (2, 2)]
TAPS += [(-5, 0), (0, -5), (0, 5), (5, 0)]


def decode_blocks(sections, height, width, channels, components, span):
    fields = Fields(sections["C"])
    _, tile_height, tile_width, shift, apart = fields.numbers(5)

    def table(rows, columns, low, high, fields=fields):
        band = [[-low] * columns for _ in range(rows)]
        if stream := fields.chunk():
            [band] = correct([band], stream, high - low, [0], False)
        return [[value + low for value in row] for row in band]

    [means] = table(1, channels, 0, span)
    vectors = table(components, channels, -(2**15), 2**15)
    [gains], [band_gains] = table(1, components, 0, 2**26), table(1, channels, 0, 2**26)
    owners = [channel for channel in range(channels) if band_gains[channel]]
    [strengths] = table(1, components + len(owners), 0, 15)
    places = [0 if apart else index for index in range(len(strengths))]

    tiles = list(product(cut(height, 16 * tile_height), cut(width, 16 * tile_width)))
    roots = list(product(range(0, height, 16), range(0, width, 16)))
    stored = zlib.decompress(sections["S"], -15) if "S" in sections else [31] * len(roots)
    steps = {root: 4 * (value + 1) for root, value in zip(roots, stored, strict=True)}
    if "Q" in sections:
        notches = table(-(-height // 16), -(-width // 16), -6, 9, Fields(sections["Q"]))
        for y, x in roots:
            octaves, thirds = divmod(notches[y // 16][x // 16] + 6, 3)
            steps[y, x] = steps[y, x] * (256, 323, 406)[thirds] << octaves >> 10
    planes = [Plane() for _ in places]
    for (ys, xs), stream in zip(tiles, Fields(sections["T"]).stream_table(len(tiles)), strict=True):
        tile = Tile(stream, [[steps[y, x] for x in xs[::16]] for y in ys[::16]])
        for plane, place in zip(planes, places, strict=True):
            part = tile.read_plane(place)
            for y, x in product(ys, xs):
                plane.samples[y, x] = part.samples[y - ys[0], x - xs[0]]
                cell, own_cell = (y // 4, x // 4), ((y - ys[0]) // 4, (x - xs[0]) // 4)
                plane.classes[cell], plane.activity[cell] = (
                    part.classes[own_cell],
                    part.activity[own_cell],
                )
    for plane in planes:
        for edge in range(16 * tile_width, width, 16 * tile_width):
            mend(plane.samples, edge, height, width)
        turned = transposed(plane.samples)
        for edge in range(16 * tile_height, height, 16 * tile_height):
            mend(turned, edge, width, height)
        plane.samples = transposed(turned)
    smoothed = [
        smooth(*each, height, width) for each in zip(planes, places, strengths, strict=True)
    ]

    def level(channel, y, x):
        total = sum(smoothed[k][y, x] * gains[k] * vectors[k][channel] for k in range(components))
        if channel in owners:
            total += smoothed[components + owners.index(channel)][y, x] * band_gains[channel]
        return clamp(means[channel] + shifted(total, shift), 0, span)

    levels = [
        [[level(c, y, x) for x in range(width)] for y in range(height)] for c in range(channels)
    ]
    if "R" in sections:
        fields = Fields(sections["R"])
        bounds = [fields.number()] * channels
        if "U" in sections:
            [bounds] = table(1, channels, 0, span, Fields(sections["U"]))
        for (ys, xs), stream in zip(tiles, fields.stream_table(len(tiles)), strict=True):
            lossy = [[band[y][xs.start : xs.stop] for y in ys] for band in levels]
            for band, corrected in zip(
                levels, correct(lossy, stream, span, bounds, apart), strict=True
            ):
                for y, row in zip(ys, corrected, strict=True):
                    band[y][xs.start : xs.stop] = row
    return levels


def cut(length, side):
    return [range(start, min(start + side, length)) for start in range(0, length, side)]


def transposed(samples):
    return {(x, y): sample for (y, x), sample in samples.items()}


def mend(samples, edge, height, width):
    faint, window = {}, range(-8, 9)
    for y, x in product(range(height), range(edge - 8, min(edge + 8, width))):
        difference = sum(samples[y, min(x + i, width - 1)] for i in window) // 17 - samples[y, x]
        faint[y, x] = difference if abs(difference) <= 32 else 0
    for y, x in faint:
        lasting = sum(faint[clamp(y + i, 0, height - 1), x] for i in window)
        fade = min(x - edge + 9, edge + 8 - x, 4)
        samples[y, x] = clamp(samples[y, x] + (fade * lasting + 34) // 68, -LIMIT, LIMIT)


def zone(coordinate, side):
    place = coordinate % side
    return min(place, 3) if 2 * place < side else max(7 - (side - place), 3)


def smooth(plane, place, strength, height, width):
    names = ("details", "limits", "gains")
    details, limits, gains = (DICTIONARY[f"smoothing_{name}"][min(place, 1)] for name in names)
    columns, smoothed = list(zip(*details, strict=True)), {}
    for (y, x), sample in plane.samples.items():
        class_number, activity = plane.classes[y // 4, x // 4], plane.activity[y // 4, x // 4]
        depth = (class_number >= 16) + (class_number >= 48)
        busy = (activity > 0) + (activity >= 40) + (activity >= 60)
        row = ((4 * depth + busy) * 7 + zone(y, 16 >> depth)) * 7 + zone(x, 16 >> depth)
        taps = [
            plane.samples[clamp(y + j, 0, height - 1), clamp(x + i, 0, width - 1)] for j, i in TAPS
        ]
        found = [(dot(column, taps) + 2**31) % 2**32 - 2**31 for column in columns]
        small = [
            clamp(detail >> 10, -most, most)
            for detail, most in zip(found, limits[row], strict=True)
        ]
        smoothed[y, x] = clamp(
            sample + shifted(dot(small, gains[row]) * strength, 13), -LIMIT, LIMIT
        )
    return smoothed
