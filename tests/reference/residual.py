"""Section 3.9: the residual layer."""

from collections import defaultdict
from itertools import product

from tests.reference.reading import Bits, clamp, dot, log, shifted, sigmoid

NEIGHBOURS = [(0, 0, -1), (0, -1, 0), (0, -1, -1), (0, -1, 1), (0, 0, -2), (0, -2, 0), (1, 0, 0)]
NEIGHBOURS += [(1, 0, -1), (1, -1, 0), (1, -1, -1), (1, 0, 1), (1, 1, 0), (2, 0, 0), (2, 0, -1)]
NEIGHBOURS += [(2, -1, 0), (3, 0, 0)]
NEAR = {(0, 0, -1): 3, (0, -1, 0): 3, (0, -1, -2): 1, (0, -1, 2): 1}
NEAR |= {(0, -1, -1): 2, (0, -1, 1): 2, (0, 0, -2): 2, (0, -2, 0): 2}
BELOW = {(1, 0, 0): 4, (1, 0, -1): 1, (1, 0, 1): 1, (1, -1, 0): 1, (1, 1, 0): 1}


def correct(bands, stream, span, bounds, apart):
    layer = Layer(stream, span)
    return [
        layer.correct_band(band, lossy, bounds[band], apart) for band, lossy in enumerate(bands)
    ]


def around(values, place, offsets):
    band, y, x = place
    return [values.get((band - back, y + down, x + right), 0) for back, down, right in offsets]


class Layer:
    def __init__(self, stream, span):
        self.bits, self.span = Bits(stream), span
        self.average, self.count, self.filter = 0, 0, [0] * 16
        self.odds, self.visits = defaultdict(int), defaultdict(int)
        self.corrections, self.sizes = {}, {}

    def correct_band(self, band, lossy, bound, apart):
        self.bound, self.step = bound, 2 * bound + 1
        self.count = min(self.count, 1024)
        if apart:
            self.visits.update({key: min(count, 31) for key, count in self.visits.items()})
            self.corrections, self.sizes = {}, {}
        height, width = len(lossy), len(lossy[0])
        levels = [[0] * width for _ in lossy]
        for y, x in product(range(height), range(width)):
            slope = abs(lossy[y][min(x + 1, width - 1)] - lossy[y][max(x - 1, 0)])
            slope += abs(lossy[min(y + 1, height - 1)][x] - lossy[max(y - 1, 0)][x])
            levels[y][x] = self.correct_sample((band, y, x), lossy[y][x], slope // self.step)
            change = (self.sizes[band, y, x] << 12) - self.average
            self.average += change >> min((y * width + x).bit_length(), 6)
        return levels

    def correct_sample(self, place, lossy, slope):
        near, below = (
            dot(around(self.sizes, place, taps), taps.values()) for taps in (NEAR, BELOW)
        )
        shift = ((near + (self.average >> 8)) >> 7).bit_length()
        neighbours = around(self.corrections, place, NEIGHBOURS)
        fine = dot(self.filter, neighbours)
        guess = clamp(lossy + shifted(fine, 20), 0, self.span)
        edge = 1 if guess <= self.bound else 2 if guess >= self.span - self.bound else 0
        views = (
            min(log(near >> shift), 63),
            min(log(self.average >> (shift + 8)), 63),
            8 * min(log(below >> shift) >> 3, 7) + min((slope >> shift).bit_length(), 7),
            4 * edge + ((fine + 2**19) >> 18 & 3),
        )
        miss = self.read_miss([(min(shift, 2), *view) for view in enumerate(views)], shift)
        level = clamp(guess + miss * self.step, 0, self.span)
        self.corrections[place], self.sizes[place] = level - lossy, abs(miss)
        self.learn(neighbours, clamp(((level - lossy) << 20) - fine, -(2**44), 2**44) >> 10)
        return level

    def learn(self, neighbours, error):
        power = (dot(neighbours, neighbours) + 8 * self.step**2).bit_length()
        shift = power + min(self.count.bit_length() >> 1, 8) - 10
        for i, neighbour in enumerate(neighbours):
            change = shifted(neighbour * error, shift) if shift > 0 else neighbour * error << -shift
            self.filter[i] = clamp(self.filter[i] + change, -(2**22), 2**22)
        self.count += 1

    def read_miss(self, views, shift):
        if not self.judge(views, 0):
            return 0
        high = 0
        while high < 19 and self.judge(views, 1 + high):
            high += 1
        if high == 19:
            high += self.bits.escape()
        size = min((high << shift) + self.bits.raw(shift) + 1, self.span)
        return -size if self.judge(views, 20) else size

    def judge(self, views, number):
        keys = [(*view, number) for view in views]
        probability = sigmoid(sum(self.odds[key] for key in keys) >> 10)
        bit = self.bits.read(probability)
        for key in keys:
            change = shifted(
                65536 * bit - probability, 1 + (3 * self.visits[key].bit_length() >> 2)
            )
            self.odds[key] = clamp(self.odds[key] + change, -704 * 1024, 704 * 1024)
            self.visits[key] = min(self.visits[key] + 1, 1023)
        return bit
