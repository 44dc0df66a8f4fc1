"""A binary arithmetic coder in 32-bit integers.

Each `code_*` function both writes and reads: it takes the value to write, which a reader ignores,
and returns the value coded. So one walk over the syntax serves encoder and decoder alike.
"""

from typing import NamedTuple

import numpy as np

from imgpca.codec.jit.kernel import Array, Record, compiled, inlined, new_record
from imgpca.codec.jit.lanes import bit_length

PROBABILITY_BITS = 16
EVEN_ODDS = 1 << (PROBABILITY_BITS - 1)
LONGEST_ESCAPE = 26

READ, WRITE, TRACE, COUNT = range(4)
"""What a coder does. `TRACE` lists decisions for training; `COUNT` only adds up their bits."""

_WORD = 0xFFFFFFFF
_INTEGERS = ("mode", "low", "high", "window", "position", "end")
_REGISTERS = np.dtype([*((name, np.int64) for name in _INTEGERS), ("bits", np.float64)])


class Coder(NamedTuple):
    state: Record
    data: Array


def new_writer(capacity: int, mode: int = WRITE) -> Coder:
    state = new_record(_REGISTERS)
    state.mode = mode
    state.high = _WORD
    state.end = capacity
    return Coder(state, np.empty(capacity, np.uint8))


def new_reader(stream: bytes, is_cut: bool = False) -> Coder:
    state = new_record(_REGISTERS)
    state.mode = READ
    state.high = _WORD
    state.position = 4
    state.end = len(stream) if is_cut else 1 << 62  # A whole stream goes on in zeros.
    state.window = int.from_bytes(stream[:4].ljust(4, b"\0"), "big")
    return Coder(state, np.frombuffer(stream, np.uint8).copy())


def finish(coder: Coder) -> bytes:
    """End the stream and return it.

    A reader takes zeros past its end, so one more byte lands inside the range.
    """
    if coder.state.position > len(coder.data):
        raise OverflowError("the coded stream outgrew its buffer")
    written = coder.data[: coder.state.position].tobytes()
    if coder.state.mode == TRACE:
        return written
    return written + bytes([(coder.state.low >> 24) + 1])


@inlined
def has_run_out(coder: Coder) -> bool:
    """Tell whether a writer's buffer is full, or a reader has passed the end of a stream that is
    cut.
    """
    return bool(coder.state.position > coder.state.end)


@inlined
def put_byte(coder: Coder, byte: int) -> None:
    if coder.state.position < len(coder.data):
        coder.data[coder.state.position] = byte
    coder.state.position += 1


@inlined
def code_bit(coder: Coder, probability: int, bit: int) -> int:
    """Code one decision that is 1 with `probability` in 65,536."""
    state = coder.state
    if state.mode >= TRACE:
        chance = probability / (1 << PROBABILITY_BITS)
        state.bits -= np.log2(chance if bit else 1 - chance)
        return bit
    low = state.low
    high = state.high
    middle = low + ((high - low) * probability >> PROBABILITY_BITS)
    if state.mode == READ:
        bit = int(state.window <= middle)
    low, high = (low, middle) if bit else (middle + 1, high)
    while low >> 24 == high >> 24:
        if state.mode == READ:
            byte = coder.data[state.position] if state.position < len(coder.data) else 0
            state.window = (state.window << 8 & _WORD) | byte
            state.position += 1
        else:
            put_byte(coder, low >> 24)
        low = low << 8 & _WORD
        high = (high << 8 & _WORD) | 0xFF
    state.low = low
    state.high = high
    return bit


@compiled
def code_raw(coder: Coder, count: int, value: int) -> int:
    """Code the low `count` bits of `value`, highest first, at even odds."""
    coded = 0
    for place in range(count - 1, -1, -1):
        coded = 2 * coded + code_bit(coder, EVEN_ODDS, value >> place & 1)
    return coded


@compiled
def code_escape(coder: Coder, value: int) -> int:
    """Code a rare large value by Exp-Golomb. Its length is capped, so a reader always ends."""
    length = 0
    while length < LONGEST_ESCAPE and code_raw(coder, 1, int(length < bit_length(value + 1) - 1)):
        length += 1
    return (1 << length) + code_raw(coder, length, value + 1) - 1


@inlined
def log_scale(value: int) -> int:
    """Return about 8·log2(value + 1), for value ≥ 0: exact at powers of two, linear between."""
    octave = bit_length(value + 1) - 1
    return min(8 * octave + (((value + 1) << 3 >> octave) & 7), 255)
