"""Puts a page and its photos into one file, which keeps the target as a whole."""

import math
import struct
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.parts import MOST_PHOTOS, Photo, part_of, photos_bytes
from imgpca.codec.container.sections import Tag, pack, unpack
from imgpca.codec.container.tile_checks import with_checks
from imgpca.codec.mixed.areas import Found, find_photos
from imgpca.codec.target import Target
from imgpca.errors import TargetError
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture

_MOST_PHOTO = 0.95  # With more of the picture than this, it is a photo and no page.


def photos_on(picture: Picture, target: Target) -> list[Found]:
    """There are none unless the picture and the target suit a mixed file."""
    has_own_form = picture.palette or picture.gaps or picture.nodata is not None or picture.axes
    is_for_science = target.relative_error is not None or isinstance(target.max_error, tuple)
    if target.is_top_k or not picture.is_plain or has_own_form or is_for_science:
        return []
    found = [each for each in find_photos(picture.samples) if each.is_photo.any()]
    found = sorted(found, key=lambda each: -each.is_photo.size)[:MOST_PHOTOS]
    pixels = sum(np.count_nonzero(each.is_photo) for each in found)
    return found if pixels <= _MOST_PHOTO * picture.samples[:, :, 0].size else []


def mixed_file(
    picture: Picture,
    target: Target,
    found: list[Found],
    encode_page: Callable[[Picture], bytes],
    encode_photo: Callable[[Picture, Target], bytes],
) -> bytes:
    """Empty if it cannot be made, as when a budget is too small."""
    page = picture.samples.copy()
    photos = []
    for area, is_photo in found:
        key = _key_for(page[area][~is_photo], page[0, 0])
        if key is None:
            return b""
        photos.append(Photo(area, key, b""))
        page[area][is_photo] = key
    sections = unpack(encode_page(picture.with_samples(page)))
    sections.pop(Tag.BOUND)
    if target.max_error is not None:
        sections[Tag.BOUND] = struct.pack("<d", target.max_error)

    def whole_file() -> bytes:
        return pack(with_checks(sections | {Tag.PHOTOS: photos_bytes(photos)}))

    left = sum(each.is_photo.size for each in found)
    if target.psnr is not None:  # The page adds no error, which leaves the photos more.
        share = left / page[:, :, 0].size
        target = replace(target, psnr=max(target.psnr + 10 * math.log10(share), 1))
    colour = Metadata(profile=picture.metadata.profile, png_colour=picture.metadata.png_colour)
    for index, (area, is_photo) in reversed(list(enumerate(found))):
        samples = fill_smoothly(picture.samples[area], is_photo[:, :, None])
        own = target
        if target.max_bytes:
            room = int((target.max_bytes - len(whole_file())) * is_photo.size / left)
            own = replace(target, max_bytes=max(room, 1))
            left -= is_photo.size
        try:
            file = encode_photo(Picture(samples, None, True, picture.is_rgb, colour), own)
        except TargetError:
            return b""
        photos[index] = photos[index]._replace(part=part_of(file))
    return whole_file()


def _key_for(others: NDArray[Any], ground: NDArray[Any]) -> tuple[int, ...] | None:
    """A colour that the page's own pixels in the area lack. The page's ground costs least."""
    taken = set(map(tuple, np.unique(others, axis=0).tolist()))
    candidates = (tuple((ground ^ step).tolist()) for step in range(256))
    return next((key for key in candidates if key not in taken), None)
