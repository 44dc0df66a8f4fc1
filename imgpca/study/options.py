"""What a study is asked for, checked once for every way in."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from imgpca.image.arrays.patches import check_patch
from imgpca.image.limits import pca_limits
from imgpca.image.read_options import ReadOptions
from imgpca.support.checks import check_count, check_number

DEFAULT_KS = (10, 30, 50, 100, 500)
_KS_OF_8_BY_8 = (1, 3, 6, 10, 20)  # With so few features, the usual ks would all look perfect.


@dataclass(frozen=True)
class StudyOptions:
    read_options: ReadOptions
    given_ks: list[int] | None
    shares: list[float]
    """Shares of the variance, each of which stands for a k."""
    size: int | None
    patch: int | None
    center: bool
    data_range: float | None

    @classmethod
    def of(
        cls,
        ks: int | Iterable[int] | None = None,
        *,
        variance: float | Iterable[float] | None = None,
        gray: bool = False,
        size: int | None = None,
        patch: int | None = None,
        center: bool = True,
        data_range: float | None = None,
        channel_axis: int | None = None,
        nodata: float | None = None,
        max_pixels: int | None = None,
    ) -> "StudyOptions":
        if ks is not None and variance is not None:
            raise ValueError("give one target at a time, not both k and variance")
        check_patch(patch)
        shares = (
            [] if variance is None else variance if isinstance(variance, Iterable) else [variance]
        )
        checked = sorted({check_number(share, "variance") for share in shares})
        if variance is not None and not checked:
            raise ValueError("variance must hold at least one share")
        return cls(
            read_options=ReadOptions(
                pca_limits(max_pixels, patch, size), channel_axis, nodata, gray
            ),
            given_ks=None if ks is None else check_ks(ks),
            shares=checked,
            size=None if size is None else check_count(size, "size"),
            patch=patch,
            center=center,
            data_range=None if data_range is None else check_number(data_range, "data_range"),
        )

    @property
    def ks(self) -> list[int]:
        """The ks that were given, or else the usual ones."""
        if self.given_ks or not self.patch:
            return self.given_ks or list(DEFAULT_KS)
        return check_ks(math.ceil(k * self.patch / 8) for k in _KS_OF_8_BY_8)


def check_ks(ks: int | Iterable[int]) -> list[int]:
    """Return the ks in order, each once."""
    checked = sorted({check_count(k, "k", 0) for k in (ks if isinstance(ks, Iterable) else [ks])})
    if not checked:
        raise ValueError("ks must hold at least one k")
    return checked
