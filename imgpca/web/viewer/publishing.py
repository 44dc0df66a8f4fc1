"""A file as an album holds it: with only what may be shown, and coded again only if it must be."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from imgpca.api.loading import load
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import attach_metadata, read_metadata
from imgpca.codec.container.sections import MAGIC, Tag
from imgpca.codec.decoder import decode_picture
from imgpca.codec.encoder import encode_picture
from imgpca.codec.file.framing import pack, unpack
from imgpca.codec.file.tile_checks import with_checks
from imgpca.codec.target import Target
from imgpca.image.formats import HEAD_SIZE, format_of
from imgpca.image.limits import Limits
from imgpca.image.metadata import exif
from imgpca.image.metadata.embedded import without_pictures
from imgpca.image.picture import Lost, Picture
from imgpca.image.pillow import saved
from imgpca.image.privacy import for_showing, without_hidden_samples
from imgpca.image.read_options import ReadOptions
from imgpca.image.writing import encode_image
from imgpca.web.viewer.copies import IN_BROWSERS, shown_copy

_OF_THE_PICTURE = (Tag.BOUND, Tag.PREVIEW, Tag.GRAIN)
_TURNED_BY_BROWSERS = ("JPEG", "AVIF")


def published(data: bytes, limits: Limits, *, keeps_metadata: bool) -> bytes:
    if data.startswith(MAGIC):
        return _pca_file(data, limits, keeps_metadata)
    picture = load(data, ReadOptions(limits))
    form = format_of(data[:HEAD_SIZE])
    assert form is not None
    own = picture.metadata
    shown = replace(picture, metadata=without_pictures(own) if keeps_metadata else for_showing(own))
    if form.name not in IN_BROWSERS:
        return shown_copy(shown, may_be_lossy=bool(picture.lossy_source))
    is_moving = any(loss.kind is Lost.PICTURES for loss in picture.losses)
    if is_moving and form.name in ("PNG", "WebP") and picture.alpha is not None:
        return _frames_without_hidden_colours(data, shown)
    hides_pixels = picture.hides_colours or (form.name == "AVIF" and b"clap" in data[:4096])
    if keeps_metadata and not hides_pixels:
        return data
    is_upright = own.orientation == 1 or form.name in _TURNED_BY_BROWSERS
    if form.rewrap and is_upright and not hides_pixels:
        with suppress(ValueError):
            tags = _exif_of(shown, own.orientation, had_exif=bool(own.exif))
            return form.rewrap(data, replace(shown.metadata, exif=tags))
    return encode_image(without_hidden_samples(shown), ".png")


def _exif_of(picture: Picture, orientation: int, *, had_exif: bool) -> bytes:
    """Return the EXIF for pixels that are still as they were stored."""
    tags, dpi = picture.metadata.exif, picture.metadata.dpi
    tags = exif.with_dpi(tags, dpi[::-1] if dpi and orientation > 4 else dpi) if had_exif else tags
    return tags if orientation == 1 else exif.with_new_orientation(tags, orientation)


def _pca_file(data: bytes, limits: Limits, keeps_metadata: bool) -> bytes:
    sections = unpack(data)
    header = read_header(sections[Tag.HEADER])
    own = read_metadata(sections, header)
    metadata = own if keeps_metadata else for_showing(own)
    # Tuning for the eye has erased the colours under clear pixels already.
    if (header.has_alpha and Tag.APPEARANCE not in sections) or Tag.GAPS in sections:
        picture = decode_picture(data, limits)
        if (bare := without_hidden_samples(picture)) is not picture:
            bare = replace(bare, metadata=without_pictures(metadata))
            return encode_picture(bare, Target(max_error=0, effort=1)).data
    if keeps_metadata:
        return data
    coded = {
        tag: body for tag, body in sections.items() if chr(tag).isupper() or tag in _OF_THE_PICTURE
    }
    return pack(with_checks(coded | attach_metadata(metadata)))


def _frames_without_hidden_colours(data: bytes, first: Picture) -> bytes:
    """Write them as an animated PNG, in which each frame is whole."""
    frames, durations = [], []
    image: Any = Image.open(io.BytesIO(data))
    for frame in ImageSequence.Iterator(image):
        pixels = np.asarray(frame.convert("RGBA"))
        frames.append(Image.fromarray(pixels * (pixels[:, :, 3:] != 0)))
        durations.append(frame.info.get("duration", 0))
    options = {"duration": durations, "loop": image.info.get("loop", 0)}
    options |= {"icc_profile": first.metadata.profile, "exif": first.metadata.exif}
    return saved(frames[0], "PNG", save_all=True, append_images=frames[1:], **options)
