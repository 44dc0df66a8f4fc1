"""Decides how an archive keeps one file: as a lossy `.pca`, as an exact one, or as a copy."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imgpca.api.compressing import SUFFIX, Report, report_on, with_source_format
from imgpca.api.describe import describe
from imgpca.api.restoring import ORIGINAL, Restoring
from imgpca.api.sources import head_of, is_image, open_source, take_in
from imgpca.codec.choosing import is_drawing
from imgpca.codec.container.tiling import whole_area
from imgpca.codec.encoder import encode_picture
from imgpca.codec.excerpts import Decoded
from imgpca.codec.target import DEFAULT_QUALITY, Target
from imgpca.errors import ImgpcaError, collect_warnings
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.formats import format_of, unsupported_kind
from imgpca.image.intake import Intake
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture

MOST_OF_A_PHOTO = 2 / 3  # A smaller gain is not worth a second round of lossy coding.
_MAP_SIDECARS = (".tfw", ".pgw", ".jgw", ".wld")


class Kept(NamedTuple):
    """A `.pca` file, or else why there is none."""

    data: bytes | None = None
    report: Report | None = None
    reason: str | None = None
    """A cause that many files may share, then perhaps a colon and this file's details."""
    error: ImgpcaError | None = None


@dataclass(frozen=True)
class Policy:
    quality: float | None = None
    lossless: bool = False
    grain: bool = True
    max_pixels: int | None = None

    def __post_init__(self) -> None:
        Limits(self.max_pixels)
        Target(quality=self.quality, max_error=0 if self.lossless else None)

    @property
    def stamp(self) -> bytes:
        """Is stored in each photo, which is out of date once this differs."""
        return struct.pack("<f?", *((0, False) if self.lossless else (self._quality, self.grain)))

    @property
    def _quality(self) -> float:
        return self.quality or DEFAULT_QUALITY

    def decide(self, path: Path) -> Kept:
        form = format_of(head_of(path))
        if not is_image(path):
            with open_source(path) as file:
                kind = unsupported_kind(file)
            return Kept(reason=kind and f"its format is not read: {kind}")
        if form and form.name == "NumPy":
            return Kept(reason="an array need not be a picture")
        if form and not form.write:
            return Kept(reason=f"its format could not be restored: {form.name}")
        try:
            with collect_warnings():  # What they would say is in the reason.
                return self._compressed(path)
        except ImgpcaError as error:
            return Kept(reason=f"it cannot be compressed: {error.cause}", error=error)

    def _compressed(self, path: Path) -> Kept:
        intake = Intake(Limits(self.max_pixels), is_stored=True)
        picture = with_source_format(take_in(path, intake, with_origin=True), path)
        if picture.losses:
            causes = "; ".join(loss.cause for loss in picture.losses)
            return Kept(reason=f"it would lose something: {causes}")
        assert picture.metadata.origin is not None
        size = picture.metadata.origin.size
        is_photo = _is_photo(picture, path)
        target, most = Target(max_error=0), size - 1.0
        if is_photo and not self.lossless:
            target, most = Target(quality=self._quality, grain=self.grain), MOST_OF_A_PHOTO * size
            if picture.hides_colours:
                target = Target(quality=self._quality, tune="psnr")
        elif picture.lossy_source:
            return Kept(reason="it would gain little: it is lossy already, and must not change")
        picture = picture.with_metadata(archived_as=self.stamp if is_photo else b"")
        file = encode_picture(picture, target)
        if len(file.data) > most:
            return Kept(reason=f"it would gain little: {len(file.data):,} bytes against {size:,}")
        if fault := self._restoring_fault(
            path, picture, file.data, file.decoded, target.is_bounded
        ):
            return Kept(reason=f"it would lose something: it would be restored without {fault}")
        return Kept(file.data, report_on(picture, file.decoded, describe(file.data), size))

    def _restoring_fault(
        self, path: Path, picture: Picture, data: bytes, decoded: Picture, is_exact: bool
    ) -> str | None:
        """Restores it in memory and reads that back, since a writer may hold less than a reader."""
        restoring = Restoring(ORIGINAL, max_pixels=self.max_pixels)
        name, suffix = restoring.path_and_suffix(Path(f"{path}{SUFFIX}"), data)
        height, width, _ = decoded.samples.shape
        whole = Decoded(decoded, whole_area(height, width), (height, width), is_salvaged=False)
        intake = Intake(Limits(self.max_pixels), is_stored=True)
        back = take_in(restoring.saved(whole, suffix), intake)
        before, after = picture.bands(), back.bands()
        if name != path:
            return "its name"
        if (before.shape, before.dtype) != (after.shape, after.dtype):
            return "its depth or its channels"
        if is_exact and not np.array_equal(bits_of(before), bits_of(after)):
            return "its exact samples"
        if picture.palette and not back.palette:
            return "its palette"
        return picture.metadata.names_without(back.metadata) or None


def _is_photo(picture: Picture, path: Path) -> bool:
    sidecars = (Path(f"{path}.aux.xml"), *(path.with_suffix(each) for each in _MAP_SIDECARS))
    if picture.is_measurements or not picture.is_plain or any(map(os.path.exists, sidecars)):
        return False
    return bool(picture.lossy_source) or not is_drawing(picture)
