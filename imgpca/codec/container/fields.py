"""The fields inside a section: numbers, chunks and tables of streams."""

import struct
from collections.abc import Sequence

from imgpca.errors import DamagedFileError

_LONGEST_NUMBER = 9


def damaged(cause: str) -> DamagedFileError:
    return DamagedFileError(f"damaged .pca file: {cause}")


def numbers(*values: int) -> bytes:
    """Write numbers as unsigned LEB128: seven bits to a byte, lowest first."""
    encoded = bytearray()
    for value in map(int, values):
        while value >= 0x80:
            encoded.append(value & 0x7F | 0x80)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def signed(value: int) -> bytes:
    return numbers(2 * value if value >= 0 else -2 * value - 1)


def chunk(payload: bytes) -> bytes:
    return numbers(len(payload)) + payload


def stream_table(streams: Sequence[bytes]) -> bytes:
    """Join streams with all their lengths first, so that a reader can find any one."""
    return numbers(*map(len, streams)) + b"".join(streams)


class Reader:
    """Reads a section's fields, and calls the file damaged if one is missing or out of range."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    @property
    def at_end(self) -> bool:
        return self._position == len(self._data)

    @property
    def position(self) -> int:
        return self._position

    def take(self, count: int) -> bytes:
        if count > len(self._data) - self._position:
            raise damaged("a section ends too soon")
        self._position += count
        return self._data[self._position - count : self._position]

    def number(self, name: str, low: int = 0, high: int = 2**63 - 1) -> int:
        value = 0
        for place in range(_LONGEST_NUMBER):
            byte = self.take(1)[0]
            value |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                if not low <= value <= high:
                    raise damaged(f"{name} is {value}, outside {low} to {high}")
                return value
        raise damaged(f"{name} is too long a number")

    def signed(self, name: str) -> int:
        folded = self.number(name)
        return (folded >> 1) ^ -(folded & 1)

    def real(self, layout: str) -> float:
        return float(struct.unpack(layout, self.take(struct.calcsize(layout)))[0])

    def chunk(self) -> bytes:
        return self.take(self.number("a length"))

    def stream_table(self, count: int) -> list[bytes]:
        lengths = [self.number("a stream's length") for _ in range(count)]
        return [self.take(length) for length in lengths]
