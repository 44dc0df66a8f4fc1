"""Decides how an archive keeps one file: as a lossy `.pca`, as an exact one, or as a copy."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from imgpca.api.describe import describe
from imgpca.api.loading import load
from imgpca.api.report import Report, report_on
from imgpca.api.sources import head_of, is_image, open_source
from imgpca.archiving.round_trip import restoring_fault
from imgpca.archiving.stamps import Stamp, is_lossy_jpeg
from imgpca.codec.choosing import is_drawing
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import DEFAULT_QUALITY, Target
from imgpca.errors import ImgpcaError, TargetError, collect_warnings, option
from imgpca.image.formats import format_of, unsupported_kind
from imgpca.image.formats.jpeg.damage import can_find_damage
from imgpca.image.limits import Limits, check_max_pixels
from imgpca.image.read_options import ReadOptions
from imgpca.support.checks import check_number

_RECODED = ("JPEG", "PNG", "TIFF", "BMP", "PNM")
_MOST_OF_A_PHOTO = 2 / 3  # A smaller gain is not worth a second round of lossy coding.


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
    all_photos: bool = False
    grain: bool = True
    max_pixels: int | None = None

    def __post_init__(self) -> None:
        check_max_pixels(self.max_pixels)
        if self.quality is not None:
            check_number(self.quality, "quality")
        if self.lossless and (self.quality or self.all_photos):
            other = option("quality") if self.quality else option("all_photos", True)
            raise ValueError(
                f"give one target at a time, not {other} and {option('lossless', True)}"
            )

    @property
    def has_target(self) -> bool:
        """Whether anything was asked for. If not, what is up to date is never coded again."""
        return self.lossless or self.all_photos or self.quality is not None

    def accepts(self, stamp: Stamp | None) -> bool:
        """Tell whether a file with this stamp is as it is asked for."""
        if stamp is None:
            return not self.has_target
        if stamp.quality is None:
            return True
        if stamp.quality == 0:
            return not self.all_photos
        return not self.lossless and (
            not self.quality or stamp.has_quality(self.quality, self.grain)
        )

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
        if form and form.name == "JPEG" and not can_find_damage():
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
        is_jpeg = is_lossy_jpeg(path)
        is_photo = may_be_lossy and (is_jpeg or not is_drawing(picture))
        if is_photo and (self.all_photos or (is_jpeg and not self.lossless)):
            target, most = self._lossy, _MOST_OF_A_PHOTO * origin.size
            stamp = Stamp(target.quality, target.grain, all_photos=not is_jpeg)
        elif picture.lossy_source:
            return Kept(reason="it is lossy already, and must not change again")
        else:
            target, most = Target(max_error=0), origin.size - 1
            stamp = Stamp(0 if is_photo else None)
        picture = picture.with_metadata(options=stamp.to_bytes())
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
