"""A picture as a JPEG, with the rest of the JPEG that it came from put back."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import takewhile

from imgpca.errors import warn
from imgpca.image.conversion import to_opaque
from imgpca.image.formats.entry import Saving
from imgpca.image.formats.jpeg import segments
from imgpca.image.formats.jpeg.segments import COMMENT, JFIF, LONGEST, PROFILE, XMP, Segment
from imgpca.image.metadata import chunks, exif, photoshop
from imgpca.image.metadata.carried import JpegRest, Metadata
from imgpca.image.picture import Picture
from imgpca.image.privacy import bare_profile

_DEFAULT_QUALITY = 95
_FULL_COLOUR_FROM = 90


def write(picture: Picture, saving: Saving) -> bytes:
    import imagecodecs

    pixels = to_opaque(picture, "JPEG").pixels()
    metadata = picture.metadata
    rest = metadata.jpeg_rest or JpegRest(b"", b"")
    own = list(_own_segments(metadata))
    others = list(segments.split(rest.segments, 0))
    if others and others[0].body.startswith(JFIF):  # It must come first, and only once.
        own[0] = others.pop(0)
    head = b"\xff\xd8" + b"".join(map(Segment.to_bytes, own))
    middle = b"".join(map(Segment.to_bytes, others))

    @cache
    def coded(quality: int) -> bytes:
        colour = "444" if quality >= _FULL_COLOUR_FROM or pixels.ndim == 2 else "420"
        data = bytes(imagecodecs.jpeg8_encode(pixels, quality, subsampling=colour, optimize=True))
        *_, last = takewhile(lambda each: each.marker >= 0xE0, segments.split(data))
        return data[last.end :]

    quality = round(saving.quality or _DEFAULT_QUALITY)
    if saving.most_bytes and not saving.quality:
        room = saving.most_bytes - len(head) - len(middle) - len(rest.trailer)
        if len(coded(quality)) > room:
            quality = max(bisect_right(range(1, quality), room, key=lambda q: len(coded(q))), 1)
    saving.warn_of_loss("JPEG")
    end = len(head) + len(middle) + len(coded(quality))
    put_back = (
        segments.moved(each, end, end - len(head) - segments.origin_of(each))
        if segments.is_index(each)
        else each
        for each in segments.split(middle, 0)
    )
    return head + b"".join(map(Segment.to_bytes, put_back)) + coded(quality) + rest.trailer


def _own_segments(metadata: Metadata) -> Iterator[Segment]:
    density = (0, 1, 1)
    if metadata.dpi and all(1 <= value <= 0xFFFF for value in metadata.dpi):
        density = (1, round(metadata.dpi[0]), round(metadata.dpi[1]))
    elif metadata.dpi:
        warn("not kept in JPEG: the DPI, which is out of its range")
    yield Segment(0xE0, JFIF + struct.pack(">BBBHH2x", 1, 1, *density))
    # If the EXIF states a DPI, that is the one which counts, so it must be the right one.
    tags = (
        exif.with_dpi(metadata.exif, metadata.dpi) if exif.dpi_in(metadata.exif) else metadata.exif
    )
    parts = [
        (0xE1, "EXIF", exif.PREFIX, tags),
        (0xE1, "XMP", XMP, metadata.xmp),
        *((COMMENT, "comment", b"", text) for text in chunks.comments_in(metadata.png_chunks)),
    ]
    for marker, name, prefix, body in parts:
        if len(prefix + body) > LONGEST:
            warn(f"not kept in JPEG: the {name}, which is over its limit of 64 KiB")
        elif body:
            yield Segment(marker, prefix + body)
    yield from _profile_segments(metadata.profile)
    resources = photoshop.from_iptc(metadata.iptc) + photoshop.notes_in(metadata.png_chunks)
    for piece in _pieces(resources, LONGEST - len(photoshop.PREFIX)):
        yield Segment(0xED, photoshop.PREFIX + piece)


def _profile_segments(profile: bytes) -> Iterator[Segment]:
    pieces = _pieces(profile, LONGEST - len(PROFILE) - 2)
    for number, piece in enumerate(pieces, 1):
        yield Segment(0xE2, PROFILE + bytes([number, len(pieces)]) + piece)


def _pieces(data: bytes, length: int) -> list[bytes]:
    return [data[start : start + length] for start in range(0, len(data), length)]


def rewrap(data: bytes, metadata: Metadata) -> bytes:
    first, profile, rest = [], [], []
    for each in segments.split(data):
        if each.marker in segments.CODING:
            rest.append(data[each.start : each.end])
        elif each.body.startswith(PROFILE):  # `metadata` lacks it if it is that of inks.
            profile.append(each.body[len(PROFILE) :])
        # These two say how the colours are coded. What follows their fields may be a thumbnail.
        elif each.body.startswith(JFIF):
            first = [each._replace(body=each.body[:12] + bytes(2))]
        elif each.body.startswith(segments.ADOBE):
            rest.append(each._replace(body=each.body[:12]).to_bytes())
    if metadata.exif:
        first.append(Segment(0xE1, exif.PREFIX + metadata.exif))
    first += _profile_segments(bare_profile(b"".join(part[2:] for part in sorted(profile))))
    return b"".join([data[:2], *map(Segment.to_bytes, first), *rest])
