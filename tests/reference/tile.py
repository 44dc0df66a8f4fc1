"""Sections 3.4 to 3.6: one tile's planes."""

from itertools import product

from tests.reference.reading import DICTIONARY, Bits, clamp, dot, log, shifted, sigmoid

LIMIT = 2**26 - 1
LAYERS = [list(zip(*layer, strict=True)) for layer in DICTIONARY["layer"]]


class Plane:
    def __init__(self):
        self.samples, self.classes, self.activity = {}, {}, {}


def mean_activity(plane, cells):
    return sum(plane.activity.get(cell, 0) for cell in cells) // len(cells)


class Tile:
    def __init__(self, stream, steps):
        self.bits, self.steps, self.planes = Bits(stream), steps, []
        self.weights = [[list(row) for row in kind] for kind in DICTIONARY["weights"]]

    def read_plane(self, place):
        self.place, self.plane = place, Plane()
        for row, steps in enumerate(self.steps):
            for column, self.step in enumerate(steps):
                self.read_block(16 * row, 16 * column, 0)
        self.planes.append(self.plane)
        return self.plane

    def read_block(self, y, x, depth):
        side = 16 >> depth
        mean, border = self.border(y, x, side)
        cells = list(product(range(y // 4, (y + side) // 4), range(x // 4, (x + side) // 4)))
        self.set_context(cells, depth, border)
        self.set_features(0)
        if depth < 2 and self.decide(0):
            for down, right in product((0, side // 2), repeat=2):
                self.read_block(y + down, x + right, depth + 1)
            return

        node, length = 1, (4, 5, 4)[depth]
        for _ in range(length):
            node = 2 * node + self.decide(node)
        choice = node - (1 << length)
        class_number, steps = (0, 16, 48)[depth] + choice, []
        if self.decide(32 + choice):
            self.labels[4] = class_number
            steps = self.read_steps(depth, DICTIONARY[f"falloff{side}"][choice])

        terms = border + [clamp(s * self.step, 1 - 2**31, 2**31 - 1) for s in steps]
        rows = DICTIONARY[f"rows{side}"][choice][: len(terms)]
        for j, column in enumerate(zip(*rows, strict=True)):
            sample = mean + shifted(dot(terms, column), 14)
            self.plane.samples[y + j // side, x + j % side] = clamp(sample, -LIMIT, LIMIT)
        for cell in cells:
            self.plane.classes[cell] = class_number
            self.plane.activity[cell] = log(sum(map(abs, steps)) << 2 * depth)

    def border(self, y, x, side):
        samples, columns = self.plane.samples, range(x - 2, x + 3 * side // 2)
        last = columns[-1] if (y - 1, x + side) in samples else x + side - 1
        if y:
            values = [samples[row, clamp(c, 0, last)] for row in (y - 2, y - 1) for c in columns]
        else:
            values = [samples.get((0, x - 1), 0)] * (2 * len(columns))
        if x:
            values += [samples[y + i, column] for column in (x - 2, x - 1) for i in range(side)]
        else:
            values += [samples.get((y - 1, 0), 0)] * (2 * side)
        mean = (sum(values) + len(values) // 2) // len(values)
        return mean, [4 * (value - mean) for value in values]

    def set_context(self, cells, depth, border):
        (r, c), side, m = cells[0], 16 >> depth, 4 >> depth
        first, previous = (self.planes[0], self.planes[-1]) if self.place else (Plane(), Plane())
        self.measures = [
            mean_activity(self.plane, [(r - 1, c + i) for i in range(m)]),
            mean_activity(self.plane, [(r + i, c - 1) for i in range(m)]),
            mean_activity(first, cells),
            mean_activity(previous, cells),
        ]
        length = 2 + 3 * side // 2
        for starts in ((2, length + 2), (2 * length, 2 * length + side)):
            far, near = (border[start : start + side] for start in starts)
            for one, other in ((near[1:], near), (near, far), (near[1:], far), (near, far[1:])):
                total = sum(abs(one[i] - other[i]) for i in range(side - 1))
                unit = 4 * self.step * side // 64
                self.measures.append(log(total // unit) if unit else 0)
        self.measures += [0] * 8
        self.labels = [
            depth + 3 * (self.place > 0),
            self.plane.classes.get((r - 1, c + m // 2), 64),
            self.plane.classes.get((r + m // 2, c - 1), 64),
            first.classes.get((r, c), 64),
            64,
        ]

    def set_features(self, network):
        rows = [20 + 65 * i + label for i, label in enumerate(self.labels)]
        sums = (dot(self.measures, c) + 16 * sum(c[row] for row in rows) for c in LAYERS[network])
        self.features = [clamp(total >> 6, 0, 2047) for total in sums]

    def decide(self, number):
        weights = self.weights[self.labels[0]][number]
        probability = sigmoid(dot([weight >> 6 for weight in weights], self.features) >> 14)
        bit = self.bits.read(probability)
        for j, feature in enumerate(self.features):
            change = shifted(feature * (65536 * bit - probability), 15)
            weights[j] = clamp(weights[j] + change, 1 - 2**21, 2**21 - 1)
        return bit

    def read_steps(self, depth, falloffs):
        """The block's scores, in signed steps."""
        measures, found = self.measures, []
        activity = max(measures[:2])
        fast = slow = 4096 + ((8 + (activity & 7)) << (activity >> 3) << (4 - depth))
        state, zeros, spread = 0, 0, 2**30
        for i, falloff in enumerate(falloffs):
            expected = (fast + slow) >> 1
            shift = min((expected >> 15).bit_length(), 18)
            measures[12:15] = log(expected >> (shift + 4)), log(fast >> (shift + 4)), log(i)
            measures[17:20] = log(zeros), 16 * (state & 1), log(spread >> 14)
            self.set_features(1)

            magnitude = self.read_magnitude(64 + 16 * (2 if shift else state >> 1), shift)
            steps = magnitude and 2 * magnitude - (state >> 1)
            found.append(-steps if steps and self.bits.raw(1) else steps)
            if steps and self.decide(111 + min(steps, 4)):
                break

            measures[15:17] = log(steps >> shift), measures[15]
            zeros = 0 if magnitude else zeros + 1
            state = state >> 1 | ((state ^ magnitude) & 1) << 1
            seen = min(steps, 2**20) << 12
            fast = (fast + ((seen - fast) >> 2)) * falloff >> 14
            slow = (slow + ((seen - slow) >> 4)) * falloff >> 14
            spread = spread * falloff >> 14
        return found

    def read_magnitude(self, first, shift):
        if not self.decide(first):
            return 0
        high = 0
        while high < 15 and self.decide(first + 1 + high):
            high += 1
        if high == 15:
            high += self.bits.escape()
        return min((high << shift) + self.bits.raw(shift) + 1, 2**24 - 1)
