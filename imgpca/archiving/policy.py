"""Decides how an archive keeps one file: as a lossy `.pca`, as an exact one, or as a copy."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imgpca.api.describe import describe
from imgpca.api.loading import load
from imgpca.api.report import Report, report_on
from imgpca.api.sources import head_of, is_image, open_source
from imgpca.archiving.round_trip import restoring_fault
from imgpca.codec.choosing import is_drawing
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import DEFAULT_QUALITY, Target
from imgpca.errors import ImgpcaError, TargetError, collect_warnings
from imgpca.image.formats import format_of, unsupported_kind
from imgpca.image.formats.jpeg.reading import has_strict_decoder
from imgpca.image.limits import Limits
from imgpca.image.metadata import exif
from imgpca.image.picture import Picture
from imgpca.image.read_options import ReadOptions

_RECODED = ("JPEG", "PNG", "TIFF", "BMP", "PNM")
_MOST_OF_A_PHOTO = 2 / 3  # A smaller gain is not worth a second round of lossy coding.
_PHOTO_STAMP = struct.Struct("<f?")  # The quality, or 0 for exact; and whether it has grain.
BY_THESE_RULES = b"A"
"""Ends the stamp of each file that this module makes."""


class Kept(NamedTuple):
    """A `.pca` file, or else why there is none."""

    data: bytes | None = None
    report: Report | None = None
    reason: str | None = None
    """A cause that many files may share, then perhaps a colon and this file's details."""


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
    def has_target(self) -> bool:
        """Without a target, what is up to date is never coded again."""
        return self.lossless or self.quality is not None

    def accepts(self, stamp: bytes | None) -> bool:
        """Whether a file with this stamp is as it is asked for. One that is no photo always is."""
        asked = _stamp_of(Target(max_error=0) if self.lossless else self._lossy)
        made = stamp and stamp.removesuffix(BY_THESE_RULES)
        return not self.has_target or made in (b"", asked)

    @property
    def _lossy(self) -> Target:
        return Target(quality=self.quality or DEFAULT_QUALITY, grain=self.grain)

    def decide(self, path: Path) -> Kept:
        form = format_of(head_of(path))
        if not is_image(path):
            with open_source(path) as file:
                kind = unsupported_kind(file)
            return Kept(reason=kind and f"its format is not read: {kind}")
        if form and form.name not in _RECODED:
            return Kept(reason=f"its format is always kept as it is: {form.name}")
        if form and form.name == "JPEG" and not has_strict_decoder():
            return Kept(reason="it cannot be checked for damage without the package simplejpeg")
        try:
            with collect_warnings():  # What they would say is in the reason.
                return self._compressed(path)
        except TargetError:  # A broken promise is our own fault, and a copy would hide it.
            raise
        except ImgpcaError as error:
            return Kept(reason=f"it cannot be compressed: {error.cause}")

    def _compressed(self, path: Path) -> Kept:
        read_options = ReadOptions(Limits(self.max_pixels), is_stored=True)
        picture = load(path, read_options, with_origin=True)
        if picture.losses:
            causes = "; ".join(loss.cause for loss in picture.losses)
            return Kept(reason=f"it would lose something: {causes}")
        if picture.metadata.is_lossy_tiff:
            return Kept(reason="its format is always kept as it is: TIFF with lossy coding")
        origin = picture.metadata.origin
        assert origin is not None
        may_be_lossy = picture.samples.dtype == np.uint8 and not picture.is_measurements
        is_cameras = may_be_lossy and _is_from_a_camera(picture, origin.format)
        is_photo = is_cameras or (may_be_lossy and not is_drawing(picture))
        if (is_photo and self.quality) or (is_cameras and not self.lossless):
            target, most = self._lossy, _MOST_OF_A_PHOTO * origin.size
        elif picture.lossy_source:
            return Kept(reason="it is lossy already, and must not change again")
        else:
            target, most = Target(max_error=0), origin.size - 1
        stamp = _stamp_of(target) if is_photo else b""
        picture = picture.with_metadata(options=stamp + BY_THESE_RULES)
        if picture.hides_colours and not target.is_bounded:
            target = Target(quality=target.quality, tune="psnr")
        file = encode_picture(picture, target)
        if len(file.data) > most:
            sizes = f"{len(file.data):,} bytes against {origin.size:,}"
            return Kept(reason=f"it would gain little: {sizes}")
        report = report_on(picture, file.decoded, describe(file.data), origin.size)
        if fault := restoring_fault(path, picture, file, report.metrics, self.max_pixels):
            return Kept(reason=f"it would lose something: it would be restored without {fault}")
        return Kept(file.data, report)


def _stamp_of(target: Target) -> bytes:
    return _PHOTO_STAMP.pack(target.quality or 0, target.grain)


def _is_from_a_camera(picture: Picture, form: str) -> bool:
    return form == "JPEG" or (exif.names_a_camera(picture.metadata.exif) and not picture.palette)
