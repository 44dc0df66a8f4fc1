"""When a picture was taken, wherever its metadata states that."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from imgpca.image.metadata import chunks, exif, ifd
from imgpca.image.metadata.carried import Metadata

TAKEN, TAKEN_ZONE = 36867, 36881
_TAKEN_TAGS, _DIGITISED_TAGS, _CHANGED_TAGS = (TAKEN, TAKEN_ZONE), (36868, 36882), (306, 36880)
_XMP_NAMES = (rb"exif:DateTimeOriginal", rb"photoshop:DateCreated", rb"x[am]+p:CreateDate")
_IPTC = re.compile(rb"\x1c\x02\x37\0\x08(\d{8})(?:.*?\x1c\x02\x3c\0.(\d{6}([+-]\d{4})?))?", re.S)
# EXIF's form, and ISO 8601 with or without its separators.
_DATE = re.compile(
    rb"([12]\d{3})[-:]?([01]\d)[-:]?([0-3]\d)"
    rb"(?:[T ](\d\d):?(\d\d)(?::?(\d\d)(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?"
)


class Date(NamedTuple):
    """Both parts are text in EXIF's form."""

    time: str
    zone: str = ""


def date_taken(metadata: Metadata) -> Date | None:
    """Return the first date that is stated. Only its digits are passed on."""
    found = [date for text in _stated(metadata) if (date := _parsed(text))]
    # Another place may give the same time with its zone.
    return next((each for each in found if each.zone and each.time == found[0].time), None) or next(
        iter(found), None
    )


def _stated(metadata: Metadata) -> Iterator[bytes]:
    """Yield what each place says, the most telling first."""
    tags: dict[int, bytes] = {}
    with suppress(ValueError):
        tags = {
            tag: data.rstrip(b"\0") for _, tag, data in ifd.values(exif.parse(metadata.exif)[1])
        }

    def in_exif(pair: tuple[int, int]) -> bytes:
        return b"".join(tags.get(tag, b"") for tag in pair)

    yield in_exif(_TAKEN_TAGS)
    for name in _XMP_NAMES:
        yield from re.findall(name + rb"""(?:\s*=\s*["']|>)\s*([^"'<]*)""", metadata.xmp)
    yield in_exif(_DIGITISED_TAGS)
    if found := _IPTC.search(metadata.iptc):
        yield found[1] + b"T" + (found[2] or b"")
    for chunk in chunks.split(metadata.png_chunks):
        if chunk.keyword == b"Creation Time":
            with suppress(zlib.error, ValueError):
                yield chunk.text
                yield parsedate_to_datetime(chunk.text.decode()).isoformat().encode()
    yield in_exif(_CHANGED_TAGS)


def _parsed(text: bytes) -> Date | None:
    if not (found := _DATE.match(text)):
        return None
    *numbers, zone = (each.decode() for each in found.groups(b""))
    time = "{}:{}:{} {}:{}:{}".format(*(each or "00" for each in numbers))
    return Date(time, "+00:00" if zone == "Z" else zone and f"{zone[:3]}:{zone[-2:]}")
