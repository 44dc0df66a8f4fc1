"""What a compression is asked to achieve, checked once for every way in."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, Final, Literal, TypeAlias, get_args

import numpy as np

from imgpca.errors import option
from imgpca.image.arrays.patches import check_patch
from imgpca.image.limits import Limits, pca_limits
from imgpca.support.checks import check_count, check_number

DEFAULT_QUALITY = 75
EffortLevel: TypeAlias = Literal[1, 2, 3]
Tuning: TypeAlias = Literal["eye", "psnr"]
DEFAULT_EFFORT: Final = 2
TUNINGS = get_args(Tuning)


class Promise(Flag):
    """The kinds of target."""

    TOP_K = auto()
    QUALITY = auto()
    CLOSENESS = auto()
    """A PSNR or an SSIM."""
    SIZE = auto()
    BOUND = auto()


PROMISES = {
    "k": Promise.TOP_K,
    "variance": Promise.TOP_K,
    "quality": Promise.QUALITY,
    "psnr": Promise.CLOSENESS,
    "ssim": Promise.CLOSENESS,
    "max_bytes": Promise.SIZE,
    "max_error": Promise.BOUND,
    "relative_error": Promise.BOUND,
}


@dataclass(frozen=True)
class Target:
    k: int | None = None
    variance: float | None = None
    quality: float | None = None
    psnr: float | None = None
    max_bytes: int | None = None
    max_error: float | Sequence[float] | None = None
    effort: int = DEFAULT_EFFORT
    tune: str | None = None
    patch: int | None = None
    relative_error: float | None = None
    ssim: float | None = None
    grain: bool = False

    def __post_init__(self) -> None:
        given = self._given
        if len(given) > 1 and given.keys() != {"quality", "max_bytes"}:
            listed = " and ".join(option(name, value) for name, value in given.items())
            raise ValueError(f"give one target at a time, not {listed}")
        for name, value in given.items():
            if name == "max_error" and np.ndim(value) == 1:
                object.__setattr__(self, name, tuple(check_number(each, name) for each in value))
            else:
                (check_count if name in ("k", "max_bytes") else check_number)(value, name)
        if check_count(self.effort, "effort") > 3:
            raise ValueError(f"{option('effort')} must be 1, 2 or 3, got {self.effort}")
        check_patch(self.patch)
        if self.patch and not self.is_top_k:
            raise ValueError(
                f"{option('patch')} goes with {option('k')} or {option('variance')};"
                " the other targets choose their own blocks"
            )
        if self.tune not in (None, *TUNINGS):
            raise ValueError(f"tune must be 'eye' or 'psnr', got {self.tune!r}")
        if self.tune == "eye" and not self.may_tune:
            raise ValueError(
                f"{option('tune', 'eye')} goes with {option('quality')} or {option('max_bytes')};"
                f" {option(*given)} means plain error"
            )
        if self.grain and (self.tune == "psnr" or not self.may_tune):
            other = option("tune", self.tune) if self.tune else option(*given)
            if self.is_bounded:
                other += f" or {option('lossless', True)}"
            raise ValueError(
                f"{option('grain', True)} adds noise, so it does not go with {other};"
                f" use it with {option('quality')} or {option('max_bytes')}"
            )

    @classmethod
    def of(cls, *, lossless: bool = False, **fields: Any) -> "Target":
        """Make a target from a user's keywords, in which `lossless` means a `max_error` of 0."""
        if not lossless:
            return cls(**fields)
        if other := next((name for name in PROMISES if np.any(fields.get(name))), None):
            both = f"{option('lossless', True)} and {option(other)}"
            raise ValueError(f"give one target at a time, not {both}")
        fields["max_error"] = 0
        return cls(**fields)

    def limits(self, max_pixels: int | None, size: int | None) -> Limits:
        return pca_limits(max_pixels, self.patch, size) if self.is_top_k else Limits(max_pixels)

    @property
    def _given(self) -> dict[str, Any]:
        return {name: value for name in PROMISES if (value := getattr(self, name)) is not None}

    @property
    def promise(self) -> Promise:
        return PROMISES[next(iter(self._given), "quality")]

    @property
    def is_default(self) -> bool:
        return not self._given

    @property
    def is_top_k(self) -> bool:
        return self.promise is Promise.TOP_K

    @property
    def is_bounded(self) -> bool:
        return self.promise is Promise.BOUND

    @property
    def may_tune(self) -> bool:
        """Whether the encoder is free to decide where the error goes."""
        return self.promise in Promise.QUALITY | Promise.SIZE

    @property
    def quality_or_default(self) -> float:
        return self.quality or DEFAULT_QUALITY


TARGET_KEYWORDS = (*vars(Target()), "lossless")
