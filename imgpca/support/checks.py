"""The one copy of each check on a number that a user gives."""

import math
from collections.abc import Callable
from numbers import Integral, Real

from imgpca.errors import option

_Range = tuple[str, Callable[[float], bool]]
_POSITIVE: _Range = ("a finite number above 0", lambda number: 0 < number < math.inf)
_FROM_ZERO: _Range = ("a finite number from 0 up", lambda number: 0 <= number < math.inf)
_RANGES: dict[str, _Range] = {
    "variance": ("a share above 0 and up to 1, like 0.95", lambda number: 0 < number <= 1),
    "quality": ("from 1 to 100", lambda number: 1 <= number <= 100),
    "psnr": _POSITIVE,
    "ssim": ("above 0 and up to 1, like 0.95", lambda number: 0 < number <= 1),
    "data_range": _POSITIVE,
    "max_error": _FROM_ZERO,
    "width": ("from 2 to 40 inches", lambda number: 2 <= number <= 40),
    "sigma": _FROM_ZERO,
    "strength": _FROM_ZERO,
    "relative_error": ("a share from 0 to 1, like 0.001", lambda number: 0 <= number <= 1),
}


def check_count(value: object, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{option(name)} must be a whole number, got {value!r}")
    if int(value) < least:
        raise ValueError(f"{option(name)} must be at least {least}, got {value}")
    return int(value)


def check_number(value: object, name: str) -> float:
    """Check that `value` is a number that the keyword `name` allows, and return it."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{option(name)} must be a number, got {value!r}")
    allowed, is_allowed = _RANGES[name]
    if not is_allowed(float(value)):
        raise ValueError(f"{option(name)} must be {allowed}, got {value}")
    return float(value)


def parse_number(text: str) -> float:
    """Parse a number. A whole one stays whole, since a float cannot hold every 64-bit integer."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)
