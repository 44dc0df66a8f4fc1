"""What a method is given to encode, and to decode."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from imgpca import metrics
from imgpca.codec.container.envelope import CodedSections, Envelope
from imgpca.codec.container.grid import AnyGrid
from imgpca.codec.container.header import Header
from imgpca.codec.container.sections import Sections
from imgpca.codec.container.tiling import Area
from imgpca.codec.target import Target
from imgpca.errors import TargetError, option
from imgpca.image.arrays.gaps import avoid_nodata
from imgpca.image.arrays.patches import sample_patches
from imgpca.image.picture import Picture, read_only


@dataclass(frozen=True, eq=False)
class EncodeRequest:
    picture: Picture
    target: Target
    grid: AnyGrid
    bounds: NDArray[np.int64]
    """In each band, a decoded sample may be off by so many levels."""
    envelope: Envelope
    encode_part: Callable[[Picture, Target], bytes]
    """The best coding of another picture, to go inside this one's file."""
    is_indexed: bool = False
    """The samples are indices into a table, so they have no useful order."""
    notes: tuple[str, ...] = ()
    """Warnings, to be given if the file is made from this request."""

    white: float | None = None
    """The level of white, if the grid is a curve that is fit only for lossy coding."""

    @property
    def has_exact_levels(self) -> bool:
        is_whole = self.picture.samples.dtype.kind != "f" and self.grid.spacing == 1
        return is_whole and self.white is None

    @property
    def is_exact(self) -> bool:
        """Whether every level must be kept."""
        return self.target.is_bounded and not self.bounds.any()

    @cached_property
    def levels(self) -> NDArray[Any]:
        """The samples on the grid.

        They are read-only, since every method is given the same ones.
        """
        return read_only(self.grid.levels(self.picture.samples))

    @property
    def flat_in_gaps(self) -> NDArray[Any]:
        """The levels, with the stand-in for missing samples that an exact method finds cheapest."""
        return self.levels if self.picture.valid is None else self.levels * self.picture.valid

    @cached_property
    def peak(self) -> float:
        return metrics.peak_of(self.picture.samples)

    @property
    def tune(self) -> str:
        picture = self.picture
        target = self.target
        if not target.may_tune or picture.is_bands or picture.samples.dtype == bool:
            return "psnr"
        if picture.alpha is not None and picture.metadata.is_georeferenced:  # All of a map counts.
            return target.tune or "psnr"
        is_photo = picture.samples.dtype == np.uint8 or (picture.is_rgb and picture.is_plain)
        return target.tune or ("eye" if is_photo or target.grain else "psnr")

    def file_size(self, coded: CodedSections) -> int:
        """Return the size of the whole file, which is the same whatever the method's number."""
        return len(self.envelope.seal(0, coded))

    def samples_of(self, levels: NDArray[Any]) -> NDArray[Any]:
        return avoid_nodata(self.grid.samples(levels), self.picture.nodata)

    def sampled(self, samples: int) -> "EncodeRequest | None":
        """Make a request for a quick trial on about so many samples.

        None if the picture has not many more.
        """
        picture = self.picture
        if (some := sample_patches(picture.samples, samples)) is picture.samples:
            return None
        gaps = picture.gaps and picture.gaps._replace(
            labels=sample_patches(picture.gaps.labels, samples)
        )
        small = Picture(some, is_rgb=picture.is_rgb, gaps=gaps)
        return replace(self, picture=small, target=replace(self.target, effort=1))


def similarity(original: Picture, samples: NDArray[Any]) -> float:
    peak = metrics.peak_of(original.samples, original.valid)
    if (found := metrics.ssim(original.samples, samples, peak, original.valid)) is None:
        side = metrics.SSIM_WINDOW
        raise TargetError(f"it has no SSIM, which needs {side}×{side} pixels; try {option('psnr')}")
    return found


@dataclass
class Damage:
    """Which streams of a salvaged file are not whole, and what that has cost
    the picture.
    """

    cut: dict[int, set[int]] = field(default_factory=dict)
    """For each section, the tiles whose streams end too soon. One that is lost is empty."""
    wrong: list[Area] = field(default_factory=list)
    blank: list[Area] = field(default_factory=list)
    """These are those parts of the wrong areas for which nothing could be decoded."""

    def tiles_in(self, tag: int) -> set[int]:
        return self.cut.get(tag, set())


class DecodeRequest(NamedTuple):
    sections: Sections
    header: Header
    span: int
    area: Area
    deliver: Callable[[Area, NDArray[Any]], None]
    """Takes a piece of the area and its levels, shape (rows, columns, channels), on any thread."""
    damage: Damage
