"""The notation, the fields of section 1, the dictionary and the arithmetic decoder."""

import zlib
from operator import mul
from pathlib import Path

import numpy as np

with np.load(Path(__file__).parents[2] / "imgpca/codec/blocks/data/dictionary1.npz") as arrays:
    DICTIONARY = {name: array.tolist() for name, array in arrays.items()}


def clamp(value, low, high):
    return min(max(value, low), high)


def shifted(value, shift):
    return (value + (1 << shift >> 1)) >> shift


def log(value):
    octave = (value + 1).bit_length() - 1
    return min(8 * octave + (((value + 1) << 3 >> octave) & 7), 255)


def dot(first, second):
    return sum(map(mul, first, second))


def sigmoid(value):
    return DICTIONARY["sigmoid"][clamp(value, -704, 704) + 704]


def signed(number):
    return (number >> 1) ^ -(number & 1)


def byte_planes(deflated, width):
    data = zlib.decompress(deflated, -15)
    count = len(data) // width
    return [int.from_bytes(data[i::count], "little") for i in range(count)]


class Fields:
    def __init__(self, data):
        self.rest = data

    def take(self, count):
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self):
        byte = self.take(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.number()

    def numbers(self, count):
        return [self.number() for _ in range(count)]

    def chunk(self):
        return self.take(self.number())

    def stream_table(self, count):
        return [self.take(length) for length in self.numbers(count)]


class Bits:
    def __init__(self, stream):
        self.low, self.high, self.rest = 0, 2**32 - 1, iter(stream)
        self.window = int.from_bytes(bytes(next(self.rest, 0) for _ in range(4)), "big")

    def read(self, probability):
        middle = self.low + ((self.high - self.low) * probability >> 16)
        bit = int(self.window <= middle)
        self.low, self.high = (self.low, middle) if bit else (middle + 1, self.high)
        while self.low >> 24 == self.high >> 24:
            self.low, self.high = (self.low << 8) % 2**32, (self.high << 8 | 255) % 2**32
            self.window = (self.window << 8 | next(self.rest, 0)) % 2**32
        return bit

    def raw(self, count):
        return sum(self.read(32768) << place for place in reversed(range(count)))

    def escape(self):
        count = 0
        while count < 26 and self.raw(1):
            count += 1
        return (1 << count) + self.raw(count) - 1
