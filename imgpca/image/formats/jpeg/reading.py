"""Sorts a JPEG's segments into its picture, the metadata that every format has, and the rest."""

import io
import struct
from collections import defaultdict
from dataclasses import replace
from typing import IO

from imgpca.errors import UnsupportedFileError
from imgpca.image.formats.jpeg import segments
from imgpca.image.formats.jpeg.damage import can_find_damage, damage_in
from imgpca.image.formats.jpeg.segments import (
    ADOBE,
    CODING,
    COMMENT,
    END,
    JFIF,
    PROFILE,
    XMP,
    Segment,
)
from imgpca.image.ledger import Ledger, is_padding
from imgpca.image.limits import METADATA_LIMIT
from imgpca.image.metadata import chunks, exif, photoshop
from imgpca.image.metadata.carried import JpegRest, Metadata
from imgpca.image.picture import Lost
from imgpca.image.pillow import from_pillow, open_header
from imgpca.image.read_options import Read, ReadOptions

_PREFIXES = (exif.PREFIX, XMP, PROFILE, photoshop.PREFIX, JFIF, ADOBE)
_UNREADABLE = dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF), "hierarchical JPEG")
_UNREADABLE[0xF7] = "JPEG-LS"


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    from PIL.JpegImagePlugin import JpegImageFile

    ledger = Ledger()
    data = file.read()
    coded = [data[:2]]  # Pillow gets no metadata, which it would parse, and warn of.
    found: dict[bytes, list[bytes]] = defaultdict(list)
    comments = []
    others = []
    end = len(data)
    is_lossless = False
    ledger.take(0, 2)
    for segment in segments.split(data):
        if segment.marker in _UNREADABLE:
            raise UnsupportedFileError(f"{_UNREADABLE[segment.marker]} is not supported")
        is_lossless |= segment.marker in segments.LOSSLESS_FRAMES
        prefix = _shared_kind(segment, found)
        if segment.marker in CODING or segment.body.startswith((JFIF, ADOBE)):
            coded.append(data[segment.start : segment.end])
        if prefix:
            found[prefix].append(body := segment.body[len(prefix) :])
            if prefix in (JFIF, ADOBE) and not is_padding(body[9:]):  # Apple adds a mark there.
                others.append(segment)
                continue
        elif segment.marker == COMMENT:
            comments.append(segment.body)
        elif segment.marker == END:
            end = segment.end
        elif segment.marker not in CODING and not is_padding(segment.body):
            others.append(segment)
            continue
        ledger.take(segment.start, segment.end)
    bare = b"".join(coded)
    image = open_header(JpegImageFile, io.BytesIO(bare), read_options)
    metadata = _metadata(found, comments, ledger)
    if read_options.is_stored:
        metadata = replace(metadata, jpeg_rest=_rest(others, data[end:], end, ledger))
    else:
        ledger.reads_one_of(
            max(map(segments.count_views, filter(segments.is_index, others)), default=1), "views"
        )
    picture = from_pillow(image, metadata, ledger)
    # simplejpeg crashes on lossless coding, which cannot be decoded at a smaller scale.
    is_checked = read_options.is_stored and can_find_damage() and not is_lossless
    if is_checked and (fault := damage_in(bare, image.mode)):
        ledger.loses(f"its coded pixels are damaged ({fault})", Lost.TO_DAMAGE)
    return Read(
        picture if is_lossless else picture.from_lossy("JPEG", len(data), len(bare)), ledger
    )


def _shared_kind(segment: Segment, found: dict[bytes, list[bytes]]) -> bytes | None:
    """Return a segment's prefix if it is shared metadata: the first of its kind, or its sequel."""
    prefix = next((each for each in _PREFIXES if segment.body.startswith(each)), None)
    if prefix is None or not 0xE0 <= segment.marker <= 0xEF:
        return None
    body = segment.body[len(prefix) :]
    earlier = found[prefix]
    if prefix == PROFILE:
        return None if any(part[:1] == body[:1] for part in earlier) else prefix
    if prefix == photoshop.PREFIX or (prefix == exif.PREFIX and body[:2] not in (b"II", b"MM")):
        return prefix
    return None if earlier else prefix


def _rest(others: list[Segment], trailer: bytes, end: int, ledger: Ledger) -> JpegRest | None:
    """Gather the other segments and the trailer of a JPEG whose picture stops at `end`."""
    others = [
        segments.moved(each, 0, segments.origin_of(each) - end) if segments.is_index(each) else each
        for each in others
    ]
    # Adobe's describes the old coding, and would mislead a reader of the new.
    kept = [each for each in others if not each.body.startswith(ADOBE)]
    rest = JpegRest(b"".join(map(Segment.to_bytes, kept)), b"" if is_padding(trailer) else trailer)
    if not 0 < len(rest.segments) + len(rest.trailer) < METADATA_LIMIT - 16:
        return None
    for each in kept:
        ledger.take(each.start, each.end)
    ledger.take(end, end + len(trailer))
    return rest


def _metadata(found: dict[bytes, list[bytes]], comments: list[bytes], ledger: Ledger) -> Metadata:
    resources = b"".join(found[photoshop.PREFIX])
    dpi = None
    if found[JFIF] and len(found[JFIF][0]) >= 7:
        unit, x, y = struct.unpack_from(">BHH", found[JFIF][0], 2)
        if scale := {1: 1, 2: 2.54}.get(unit):
            dpi = (x * scale, y * scale) if x and y else None
        elif x != y:
            ledger.drops("pixel aspect ratio")
    tags = b"".join(found[exif.PREFIX])
    return Metadata(
        profile=b"".join(part[2:] for part in sorted(found[PROFILE])),
        exif=tags,
        xmp=b"".join(found[XMP]),
        iptc=photoshop.iptc_in(resources),
        dpi=exif.dpi_in(tags) or dpi,  # As photo editors choose, where the two differ.
        png_chunks=chunks.from_comments(comments) + photoshop.notes_chunk(resources),
    )
