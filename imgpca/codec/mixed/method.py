"""The mixed method: a page that is coded exactly, with each photo on it as a small file."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.envelope import CodedSections
from imgpca.codec.container.photos import MOST_PHOTOS, Photo, photos_bytes
from imgpca.codec.container.sections import Layout, Tag
from imgpca.codec.mixed.areas import find_photos
from imgpca.codec.patterns import method as patterns
from imgpca.codec.request import EncodeRequest
from imgpca.errors import TargetError
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture

LAYOUT = Layout({Tag.PHOTOS: 3}, may_be_part=False)
decode = patterns.decode  # The decoder then lays the photos on the page.
_LEAST_SSIM = 0.8  # However little of the page a photo is.


def suits(request: EncodeRequest) -> bool:
    has_own_form = request.envelope.shared.keys() & {Tag.GAPS, Tag.AXES}
    return request.picture.is_plain and request.white is None and not has_own_form


def describe(components: int, variance_kept: float) -> str:
    return "none for the page, which is exact; each photo on it has its own"


def encode(request: EncodeRequest, ceiling: float) -> CodedSections | None:
    picture = request.picture
    found = sorted(find_photos(picture.samples), key=lambda each: -each.is_photo.size)[:MOST_PHOTOS]
    if not found:
        return None
    page = request.levels.copy()
    photos = []
    for area, is_photo in found:
        if (key := _key_for(page[area][~is_photo], page[0, 0], request.grid.span)) is None:
            return None
        page[area][is_photo] = key
        photos.append(Photo(area, tuple(request.samples_of(key[None, None]).ravel()), b""))
    bare = replace(request, picture=picture.with_samples(request.samples_of(page)))
    if (coded := patterns.encode(bare, ceiling)) is None:
        return None

    def with_photos() -> CodedSections:
        return CodedSections(coded.sections | {Tag.PHOTOS: photos_bytes(photos)})

    target = request.target
    left = sum(each.is_photo.size for each in found)
    share = left / page[:, :, 0].size  # The page adds no error, which leaves the photos more.
    if target.psnr:
        target = replace(target, psnr=max(target.psnr + 10 * math.log10(share), 1))
    if target.ssim:
        target = replace(
            target, ssim=max(1 - (1 - target.ssim) / share, min(target.ssim, _LEAST_SSIM))
        )
    colour = Metadata(profile=picture.metadata.profile, png_colour=picture.metadata.png_colour)
    for index, (area, is_photo) in reversed(list(enumerate(found))):
        samples = fill_smoothly(picture.samples[area], is_photo[:, :, None])
        own = target
        if target.max_bytes:
            room = (target.max_bytes - request.file_size(with_photos())) * is_photo.size // left
            own = replace(target, max_bytes=max(room, 1))
            left -= is_photo.size
        try:
            part = request.encode_part(
                Picture(samples, is_rgb=picture.is_rgb, metadata=colour), own
            )
        except TargetError:
            return None
        photos[index] = photos[index]._replace(part=part)
    return with_photos()


def _key_for(others: NDArray[Any], ground: NDArray[Any], span: int) -> NDArray[Any] | None:
    """Choose a colour that the page's own pixels in the area lack.

    The page's ground costs least.
    """
    taken = set(map(tuple, np.unique(others, axis=0).tolist()))
    keys = (ground ^ step for step in range(256))
    return next((key for key in keys if key.max() <= span and tuple(key) not in taken), None)
