"""The section of a page that holds its photos, each as a small file of its own."""

from typing import NamedTuple

from imgpca.codec.container.fields import Reader, chunk, damaged, numbers
from imgpca.codec.container.header import Header
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, size_of

MOST_PHOTOS = 256


class Photo(NamedTuple):
    area: Area
    key: tuple[int, ...]
    """Within the area, the photo shows where the page has this colour."""
    part: bytes


def photos_bytes(photos: list[Photo]) -> bytes:
    return numbers(len(photos)) + b"".join(
        numbers(area[0].start, area[1].start, *size_of(area), *key) + chunk(part)
        for area, key, part in photos
    )


def read_photos(sections: Sections, header: Header) -> list[Photo]:
    height, width, channels = header.shape
    if channels > 3 or any(tag in sections for tag in (Tag.PALETTE, Tag.GAPS)):
        raise damaged("photos do not fit the image")
    reader = Reader(sections[Tag.PHOTOS])
    photos = []
    room = height * width
    for _ in range(reader.number("the count of photos", 1, MOST_PHOTOS)):
        top = reader.number("a photo's top", 0, height - 1)
        left = reader.number("a photo's left", 0, width - 1)
        rows = reader.number("a photo's height", 1, height - top)
        columns = reader.number("a photo's width", 1, min(width - left, room // rows))
        room -= rows * columns
        key = tuple(reader.number("a photo's key", 0, 65535) for _ in range(channels))
        area = (slice(top, top + rows), slice(left, left + columns))
        photos.append(Photo(area, key, reader.chunk()))
    return photos
