"""What a compression is asked to achieve, checked once for every way in."""

import math
from dataclasses import dataclass
from numbers import Real

from imgpca.pca import check_k
from imgpca.reconstruction import check_share

DEFAULT_QUALITY = 75
DEFAULT_EFFORT = 2


@dataclass(frozen=True)
class Target:
    k: int | None = None
    variance: float | None = None
    quality: float | None = None
    psnr: float | None = None
    max_bytes: int | None = None
    max_error: float | None = None
    effort: int = DEFAULT_EFFORT

    def __post_init__(self) -> None:
        given = {name: v for name, v in vars(self).items() if v is not None and name != "effort"}
        if len(given) > 1:
            listed = " and ".join(f"{name}={value}" for name, value in given.items())
            raise ValueError(f"give one target at a time, not {listed}")
        for name, value in given.items():
            if name in ("k", "max_bytes"):
                check_k(value, name)
            elif name == "variance":
                check_share(value)
            else:
                _check_number(name, value)
        if check_k(self.effort, "effort") > 3:
            raise ValueError(f"effort must be 1, 2 or 3, got {self.effort}")

    @property
    def is_top_k(self) -> bool:
        return self.k is not None or self.variance is not None


def _check_number(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    allowed, is_allowed = {
        "quality": ("from 1 to 100", 1 <= number <= 100),
        "psnr": ("a finite number above 0", 0 < number < math.inf),
        "max_error": ("a finite number from 0 up", 0 <= number < math.inf),
    }[name]
    if not is_allowed:
        raise ValueError(f"{name} must be {allowed}, got {value}")
