"""A user's own facts about an image, as a JSON object."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

MOST_BYTES = 1_000_000
DEEPEST = 32


def attrs_bytes(attrs: object) -> bytes:
    if not isinstance(attrs, Mapping):
        raise TypeError(f"attrs must be a dict, not {type(attrs).__name__}")
    try:
        text = json.dumps(_plain(attrs, [MOST_BYTES]), allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError) as error:
        raise type(error)(f"attrs cannot be stored as JSON: {error}") from None
    if len(text) > MOST_BYTES:
        raise ValueError(f"attrs takes {len(text):,} bytes, over the limit of {MOST_BYTES:,}")
    return text.encode()


def attrs_in(data: bytes) -> dict[str, Any]:
    """Parse stored attrs, and raise `ValueError` unless a writer could have made them."""
    try:
        attrs: dict[str, Any] = json.loads(data[:MOST_BYTES].decode())
        attrs_bytes(attrs)
    except (TypeError, RecursionError) as error:
        raise ValueError(error) from None
    return attrs


def _plain(value: object, room: list[int], depth: int = 1) -> object:
    """Convert a value to what JSON holds.

    `room` holds how many more items may come. Each takes at least a byte.
    """
    if isinstance(value, np.ndarray | Mapping | list | tuple):
        room[0] -= value.size // 2 if isinstance(value, np.ndarray) else len(value)
        if room[0] < 0:
            raise ValueError(f"it has more items than fit in the limit of {MOST_BYTES:,} bytes")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if not isinstance(value, Mapping | list | tuple):
        return value
    if depth > DEEPEST:
        raise ValueError(f"it is nested deeper than the limit of {DEEPEST}")
    if not isinstance(value, Mapping):
        return [_plain(each, room, depth + 1) for each in value]
    if odd := [key for key in value if not isinstance(key, str)]:
        raise TypeError(f"its keys must be text, and {odd[0]!r} would come back changed")
    return {key: _plain(each, room, depth + 1) for key, each in value.items()}
