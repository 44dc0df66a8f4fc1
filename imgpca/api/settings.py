"""A compression's options, and the way from a source to the picture that is encoded."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imgpca.api.loading import load, warn_of
from imgpca.api.sources import ImageLike, naming
from imgpca.codec.candidate import Candidate
from imgpca.codec.encoder import encode_picture
from imgpca.codec.target import Target
from imgpca.errors import UnsupportedFileError, noting_warnings, option
from imgpca.image.metadata.attrs import attrs_bytes
from imgpca.image.picture import Lost, Picture
from imgpca.image.privacy import stripped
from imgpca.image.read_options import ReadOptions
from imgpca.image.resizing import shrunk_with_metadata
from imgpca.support.checks import check_count


@dataclass(frozen=True)
class Settings:
    """Everything about a compression but its image and its output."""

    target: Target
    read_options: ReadOptions
    strip: bool = False
    size: int | None = None
    attrs: bytes = b""
    is_stamped: bool = False
    """Whether the file records these settings, so that a later run can tell if it is up to date."""

    @classmethod
    def of(
        cls,
        target: Target,
        *,
        channel_axis: int | None = None,
        nodata: float | None = None,
        gray: bool = False,
        size: int | None = None,
        strip: bool = False,
        attrs: Mapping[str, Any] | None = None,
        max_pixels: int | None = None,
    ) -> "Settings":
        limits = target.limits(max_pixels, size)
        read_options = ReadOptions(
            limits, channel_axis, nodata, gray, is_stored=True, keeps_indices=target.is_bounded
        )
        facts = b"" if attrs is None else attrs_bytes(attrs)
        if size is not None:
            check_count(size, "size")
        return cls(target, read_options, bool(strip), size, facts)

    @property
    def stamp(self) -> bytes:
        """A short hash of all that decides the file, but for its source."""
        reading = (
            self.read_options.channel_axis,
            self.read_options.nodata,
            bool(self.read_options.gray),
        )
        asked = [*vars(self.target).values(), *reading, self.strip, self.size]
        # As floats, since 75 and 75.0 ask for the same.
        plain = [
            each if each is None or isinstance(each, str) else np.float64(each).tolist()
            for each in asked
        ]
        return zlib.crc32(json.dumps(plain).encode() + self.attrs).to_bytes(4) + b"C"

    def encoded(
        self, source: ImageLike, save_options: Mapping[str, Any] | None = None
    ) -> Candidate:
        with naming(source), noting_warnings():
            picture = load(source, self.read_options, with_origin=True, save_options=save_options)
            target = self.target
            if target.is_default and picture.is_measurements:
                target = Target(max_error=0, effort=target.effort)
            _refuse_lost_samples(picture, target)
            return encode_picture(self._prepared(picture), target)

    def _prepared(self, picture: Picture) -> Picture:
        if self.is_stamped:
            picture = picture.with_metadata(options=self.stamp)
        if self.strip:
            picture = replace(picture, metadata=stripped(picture.metadata))
        if self.attrs:
            picture = picture.with_metadata(attrs=self.attrs)
        small = shrunk_for_storing(picture, self.size) if self.size else picture
        warn_of(small.losses[len(picture.losses) :])
        return small


def _refuse_lost_samples(picture: Picture, target: Target) -> None:
    for loss in picture.losses:
        if loss.kind is Lost.PICTURES:
            raise UnsupportedFileError(
                f"it cannot be stored whole, because {loss.cause};"
                " pass the one that you want, or keep the file with `archive`"
            )
        if loss.kind is Lost.SAMPLES and target.is_bounded:
            raise UnsupportedFileError(
                f"it cannot be stored losslessly or within a bound, because {loss.cause};"
                f" {option('quality')} accepts that"
            )


def shrunk_for_storing(picture: Picture, side: int) -> Picture:
    height, width, _ = picture.samples.shape
    if max(height, width) <= side:
        return picture
    return shrunk_with_metadata(picture, side).with_metadata(shrunk_from=(height, width))
