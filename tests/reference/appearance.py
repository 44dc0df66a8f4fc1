"""Section 3.10: from planes that were coded for the eye to levels."""

from tests.reference.reading import Fields, clamp, dot, shifted, signed

TO_RGB = [(180741, -161660, -2697), (-53316, 72397, -2697), (-59947, 44450, 31881)]


def curve(index):
    light = index / 4096
    return round(
        65536 * (12.92 * light if light <= 0.0031308 else 1.055 * light ** (1 / 2.4) - 0.055)
    )


def filtered(line, sides):
    taps = [*reversed(sides), 4096 - 2 * sum(sides), *sides]
    mirrored = [*line, *reversed(line)]
    return [
        clamp(
            shifted(
                sum(
                    tap * mirrored[(x + i) % len(mirrored)]
                    for i, tap in enumerate(taps, -len(sides))
                ),
                12,
            ),
            0,
            65535,
        )
        for x in range(len(line))
    ]


def render(section, planes, span):
    fields = Fields(section)

    def values(count):
        return [signed(number) for number in fields.numbers(count)]

    (black, white), matrix, sharp = values(2), [values(len(planes)) for _ in range(3)], []
    for plane in planes:
        sides = values(fields.number())
        columns = [filtered(column, sides) for column in zip(*plane, strict=True)]
        sharp.append([filtered(row, sides) for row in zip(*columns, strict=True)])

    def level(channel, pixel):
        roots = [
            clamp(shifted(dot(row, [v - 32768 for v in pixel]), 14) + 40960, 0, 2**17)
            for row in matrix
        ]
        light = clamp(
            (dot(TO_RGB[channel], [root**3 >> 24 for root in roots]) >> 14) - 63638, 0, 2**24
        )
        index, part = divmod(light, 4096)
        encoded = curve(index) * (4096 - part) + curve(index + 1) * part
        return clamp(black + shifted(encoded * (white - black), 28), 0, span)

    return [
        [
            [level(channel, pixel) for pixel in zip(*rows, strict=True)]
            for rows in zip(*sharp, strict=True)
        ]
        for channel in range(len(planes))
    ]
