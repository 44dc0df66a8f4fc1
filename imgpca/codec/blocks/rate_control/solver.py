"""Finds where a costly, noisy, rising function just reaches zero."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Payload = TypeVar("Payload")
_LONGEST_STRIDE = 2.0


class Attempt(NamedTuple, Generic[Payload]):
    place: float
    margin: float
    """How far the promise is exceeded; negative if it is broken."""
    payload: Payload


def tighter(first: Attempt[Payload], second: Attempt[Payload], low: float) -> Attempt[Payload]:
    return min(first, second, key=lambda tried: (tried.margin < low, abs(tried.margin - low)))


def solve(
    attempt: Callable[[float], Attempt[Payload]],
    first: Attempt[Payload],
    *,
    slope: float,
    window: tuple[float, float],
    limits: tuple[float, float],
    tries: int,
) -> Attempt[Payload]:
    """Look for a margin inside `window` by the secant method, kept within a bracket.

    Returns the tightest attempt that is not below the window, else the nearest.
    """
    low, high = window
    aim = low + 0.4 * (high - low)
    under = over = None
    latest = best = first
    for remaining in range(tries, -1, -1):
        if latest.margin < low:
            under = latest
        else:
            over = latest
        best = tighter(best, latest, low)
        if low <= latest.margin <= high or remaining == 0:
            break
        stride = min(max((aim - latest.margin) / slope, -_LONGEST_STRIDE), _LONGEST_STRIDE)
        place = min(max(latest.place + stride, limits[0]), limits[1])
        if (
            under
            and over
            and not min(under.place, over.place) < place < max(under.place, over.place)
        ):
            place = (under.place + over.place) / 2
        if place == latest.place:
            break
        previous = latest
        latest = attempt(place)
        secant = (latest.margin - previous.margin) / (place - previous.place)
        slope = min(max(secant, slope / 3), slope * 3)
    return best
