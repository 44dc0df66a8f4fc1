"""Names what a file tells of its owner, for someone who is about to share it."""

import re
import struct
from contextlib import suppress

from imgpca.image.metadata import exif, ifd, profiles
from imgpca.image.metadata.carried import Metadata
from imgpca.image.metadata.embedded import has_pictures

_LATITUDE = 2
_SERIAL_TAGS = (42033, 42037, 50735)  # Of the body, the lens, and the camera as DNG has it.
_XMP_POSITION = re.compile(rb":(?:GPS|Gps)Latitude\b")
_XMP_SERIAL = re.compile(rb":\w*SerialNumber\b")


def personal_details(metadata: Metadata) -> tuple[str, ...]:
    tags = [value for page in metadata.page_tags()[1] for value in ifd.values(page)]
    with suppress(ValueError):
        tags += ifd.values(exif.parse(metadata.exif)[1])
    stated = {(parent, tag) for parent, tag, data in tags if data.strip(b"\0 ")}
    numbers = {tag for _, tag in stated}
    has_position = (ifd.GPS, _LATITUDE) in stated or _XMP_POSITION.search(metadata.xmp)
    has_serial = numbers.intersection(_SERIAL_TAGS) or _XMP_SERIAL.search(metadata.xmp)
    found = {
        "the position where it was taken": has_position,
        "its position on a map": metadata.is_georeferenced,
        "a camera's serial number": has_serial,
        "a maker note, which may hold a serial number": exif.MAKER_NOTE in numbers
        and not has_serial,
        "a screen's serial number": _names_a_screen(metadata.profile),
        "a thumbnail or another picture": has_pictures(metadata),
    }
    return tuple(name for name, is_held in found.items() if is_held)


def _names_a_screen(profile: bytes) -> bool:
    with suppress(struct.error):
        tags = profiles.tags_of(profile)
        serial = "serial".encode("utf-16-be")
        return any(tags.get(b"mmod", b"")[16:20]) or serial in tags.get(b"meta", b"")
    return False
