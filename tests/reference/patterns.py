"""Section 4: the patterns method."""

from bisect import bisect_left
from collections import defaultdict
from functools import reduce
from itertools import product

from tests.reference.blocks import cut
from tests.reference.reading import DICTIONARY, Bits, Fields, clamp, log, shifted, sigmoid

NEIGHBOURS = [(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, -2), (-1, 2), (-2, -1)]
NEIGHBOURS += [(-2, 1), (-2, -2), (-2, 2), (0, -3), (-3, 0), (-1, -3), (-1, 3), (-3, -1), (-3, 1)]
NEIGHBOURS += [(-2, -3), (-2, 3), (-3, -2), (-3, 2), (0, -4), (-4, 0)]


def hashed(seed, *values):
    def step(seed, value):
        return (((seed + (seed >> 29) + value + 1) * 0x2545F4914F6CDD1D + 2**63) % 2**64) - 2**63

    return reduce(step, values, seed)


def top(value, bits):
    return value % 2**64 >> 64 - bits


def slog(value):
    return log(value) >> 1 if value >= 0 else -(log(-value) >> 1)


def digits(base, values):
    return reduce(lambda total, value: base * total + value, values, 0)


def decode_patterns(section, height, width, channels):
    fields = Fields(section)
    tile_height, tile_width, group, depth, bits = fields.numbers(5)
    tiles = list(product(cut(height, tile_height), cut(width, tile_width)))
    levels = [[[0] * width for _ in range(height)] for _ in range(channels)]
    for (ys, xs), stream in zip(tiles, fields.stream_table(len(tiles)), strict=True):
        tile = Tile(stream, group, depth, bits)
        for first in range(0, channels, group):
            page = tile.read_page(len(ys), len(xs))
            for c, y, x in product(range(group), ys, xs):
                levels[first + c][y][x] = page[y - ys[0], x - xs[0]] >> c * depth & 2**depth - 1
    return levels


class Tile:
    def __init__(self, stream, group, depth, bits):
        self.bits, self.group, self.depth, self.table_bits = Bits(stream), group, depth, bits
        self.counters, self.weights = defaultdict(lambda: (0, 0)), defaultdict(lambda: 14000)
        self.slots, self.flat = {}, defaultdict(lambda: (2**22, 0))
        self.page = self.previous = None

    def mixed(self, contexts, weight_set, decision):
        places = [top(context, self.table_bits + 2) ^ decision for context in contexts]
        seen = [self.counters[place] for place in places]
        logits = [
            min(bisect_left(DICTIONARY["sigmoid"], (c >> 6) + 32768), 1408) - 704 for c, _ in seen
        ]
        keys = [(weight_set, i, count.bit_length()) for i, (_, count) in enumerate(seen)]
        probability = sigmoid(
            sum(self.weights[k] * v for k, v in zip(keys, logits, strict=True)) >> 16
        )
        bit = self.bits.read(probability)
        for place, key, logit in zip(places, keys, logits, strict=True):
            change = shifted((65536 * bit - probability) * logit, 14)
            self.weights[key] = clamp(self.weights[key] + change, -(2**20), 2**20)
            chance, count = self.counters[place]
            chance += ((2**21 - 1 if bit else -(2**21)) - chance) >> (count + 1).bit_length()
            self.counters[place] = chance, min(count + 1, 30)
        return bit

    def here(self, down, right):
        return self.page.get((self.y + down, self.x + right), 0)

    def behind(self, down, right):
        return self.previous.get((self.y + down, self.x + right), 0)

    def read_page(self, height, width):
        self.previous, self.page, self.outcomes = self.page, {}, defaultdict(int)
        for self.y in range(height):
            calm = 0
            for self.x in range(width):
                around = {self.here(*at) for at in ((0, -1), (0, -2), (-1, 3), (-2, 3), (-3, 3))}
                calm, left = calm + 1 if len(around) == 1 else 0, self.here(0, -1)
                if calm >= 10 and not self.is_flat_miss(calm):
                    colour, outcome = left, 0
                else:
                    colour, outcome = self.read_pixel([left] * (calm >= 10))
                self.page[self.y, self.x], self.outcomes[self.x] = colour, outcome
        return self.page

    def is_flat_miss(self, calm):
        key = (
            min(calm.bit_length(), 9),
            bool(self.previous) and self.behind(0, 0) != self.behind(0, -1),
        )
        chance, count = self.flat[key]
        bit = self.bits.read(clamp(chance >> 12, 1, 65535))
        self.flat[key] = (
            chance + ((bit << 28) - chance >> min((count + 1).bit_length() + 1, 12)),
            count + 1,
        )
        return bit

    def read_pixel(self, refused):
        near = [self.here(*at) for at in NEIGHBOURS]
        hashes = [hashed(0, *near[:length]) for length in (24, 12, 6, 4, 2, 1)] + [
            hashed(6, near[1])
        ]
        if self.previous:
            cross = [self.behind(*at) for at in ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0))]
            hashes += [hashed(hashes[3], 7, *cross), hashed(hashes[4], 8, cross[0])]
        stored = [self.slots.get(top(h, self.table_bits), (0, 0, 0, 0)) for h in hashes]
        found = [
            (run * (check == h >> 4), *colours)
            for h, (check, run, *colours) in zip(hashes, stored, strict=True)
        ]
        lately = [self.outcomes[self.x + i] for i in (-1, 0, 1)]
        for age, (run, *colours) in product((0, 1), found[7:] + found[:7]):
            colour, rank = colours[age], len(refused)
            if run and rank < (2 if lately == [2, 2, 2] else 8) and colour not in refused:
                if self.ask(colour, rank, hashes, found, digits(3, lately)):
                    outcome = min(rank, 1)
                    break
                refused.append(colour)
        else:
            colour, outcome = self.spell(), 2
        for h, (run, latest, earlier) in zip(hashes, found, strict=True):
            is_repeat = run and latest == colour
            earlier = earlier if is_repeat else latest if run else colour
            self.slots[top(h, self.table_bits)] = (
                h >> 4,
                min(run + 1, 15) if is_repeat else 1,
                colour,
                earlier,
            )
        return colour, outcome

    def ask(self, colour, rank, hashes, found, lately):
        each = [
            0 if not run else 1 if a == colour else 2 if b == colour else 3 for run, a, b in found
        ]
        agreeing = [i for i, vote in enumerate(each) if vote == 1]
        votes, longest = digits(4, reversed(each)), agreeing[0] if agreeing else 9
        runs = digits(16, [found[i][0] for i in reversed(agreeing[:2])])
        others = [self.here(*at) for at in NEIGHBOURS[:6]]
        if self.previous:
            others += [self.behind(*at) for at in ((0, 0), (0, 1), (1, 0), (0, -1), (-1, 0))]
        alike, early = digits(2, [other == colour for other in others]), min(rank, 2)
        contexts = [
            hashed(20 + rank, votes, 0),
            hashed(30 + early, longest, runs),
            hashed(40 + early, alike, longest),
            hashed(50 + rank, lately, votes & 63),
            *(hashed(h, colour, min(rank, 1)) for h in hashes),
        ]
        return self.mixed(contexts, 8 * early + min(longest, 7), 0)

    def spell(self):
        mask, colour, last, before = 2**self.depth - 1, 0, 0, 0
        for turn, channel in enumerate(
            (1, 0, 2, 3)[: self.group] if self.group > 2 else range(self.group)
        ):
            shift, by_green = channel * self.depth, self.group > 2 and channel in (0, 2)
            green = (colour >> self.depth & mask) * by_green
            w, n, nw, ne, ww, nn = (
                (pixel >> shift & mask) - (pixel >> self.depth & mask) * by_green
                for pixel in (self.here(*at) for at in NEIGHBOURS[:6])
            )
            smooth = (10 * w + 8 * n - 4 * nw + 4 * ne - ww - nn + 8) >> 4
            guess = clamp(
                green + (clamp(w + n - nw, min(w, n), max(w, n)) + smooth + 1 >> 1), 0, mask
            )
            c = guess - green
            busy = log(abs(w - nw) + abs(n - nw) + abs(n - ne) + (abs(w - ww) + abs(n - nn) >> 1))
            behind = (self.behind(0, 0) >> shift & mask) - guess if self.previous else 0
            views = [
                (busy >> 1, log(abs(last)) >> 2),
                (slog(w + n - nw - c), busy >> 3),
                (slog(w - c), slog(n - c)),
                (slog(last), slog(before + behind) >> 1),
                (slog(w + ne - n - c), slog(2 * n - nn - c) >> 1),
                (slog(2 * w - ww - c), slog(smooth - c)),
                (colour, guess),
                (hashed(w, n), hashed(guess, last)),
            ]
            contexts = [hashed(100 + i, turn, *view) for i, view in enumerate(views)]
            last, before = self.read_difference(contexts, 24 + 10 * turn), last
            colour |= (guess + last & mask) << shift
        return colour

    def read_difference(self, contexts, first):
        if not self.mixed(contexts, first, 0):
            return 0
        sign, length, size = self.mixed(contexts, first + 1, 1), 1, 1
        while length < self.depth and self.mixed(
            contexts, first + 1 + min(length, 6), 2 * min(length, 15) + sign
        ):
            length += 1
        for place in range(length - 1):
            decision = 16 + 8 * length + 4 * sign + size
            size = 2 * size + (
                self.mixed(contexts, first + 8 + place, decision) if place < 2 else self.bits.raw(1)
            )
        return -size if sign else size
