"""JPEG, with the further images that phones and cameras put behind it."""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

from imgpca.errors import UnsupportedFileError, warn
from imgpca.image.conversion import to_opaque
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.intake import Intake
from imgpca.image.metadata import chunks, exif, ifd, photoshop
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, open_header, saved, to_pillow

_DEFAULT_QUALITY = 95
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_END, _COMMENT, _APPLICATIONS = 0xD9, 0xFE, range(0xE0, 0xF0)
_LONGEST_SEGMENT = 65533
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_PROFILE, _FURTHER_IMAGES, _JFIF = b"ICC_PROFILE\0", b"MPF\0", b"JFIF\0"
_CARRIED = (exif.PREFIX, _XMP, _PROFILE, photoshop.PREFIX, _FURTHER_IMAGES, _JFIF)
_FOR_THE_DECODER = (_JFIF, b"Adobe")
_OF_THE_ENCODING = (b"Adobe", b"JFXX", b"Ducky", b"AMPF", b"urn:iso:std:iso:ts:21496")
_NAMES = {
    b"http://ns.adobe.com/xmp/extension/": "extended XMP (often a depth map)",
    b"JP": "content credentials (JUMBF)",
    b"FLIR": "FLIR thermal data",
    b"AROT": "HDR gain curve",
}
_UNREADABLE_FRAMES = dict.fromkeys((0xC5, 0xC6, 0xC7, 0xCD, 0xCE, 0xCF), "hierarchical JPEG")
_UNREADABLE_FRAMES[0xF7] = "JPEG-LS"
_IMAGE_LIST, _PREVIEW, _VIEW = 0xB002, 1, 2


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each marker, with where its segment starts and ends."""
    position = 2
    while found := _MARKER.search(data, position):
        marker = data[found.end() - 1]
        position = found.end()
        if marker == _END:
            yield marker, found.start(), position
            return
        position += max(int.from_bytes(data[position : position + 2]), 2)
        yield marker, found.start(), position


def read(file: IO[bytes], intake: Intake) -> Picture:
    from PIL.JpegImagePlugin import JpegImageFile

    data = file.read()
    parts = []
    kept_from = 0
    behind = b""
    found: dict[bytes, list[bytes]] = defaultdict(list)
    comments = []
    unknown = []
    for marker, start, end in _segments(data):
        body = data[start + 4 : end]
        if marker in _UNREADABLE_FRAMES:
            raise UnsupportedFileError(f"{_UNREADABLE_FRAMES[marker]} is not supported")
        if marker == _END:
            behind = data[end:]
        elif marker == _COMMENT:
            comments.append(body)
        elif marker in _APPLICATIONS:
            if prefix := next((each for each in _CARRIED if body.startswith(each)), None):
                found[prefix].append(body[len(prefix) :])
            elif body.strip(b"\0") and not body.startswith(_OF_THE_ENCODING):
                unknown.append(_name_of(marker, body))
            if not body.startswith(_FOR_THE_DECODER):  # Pillow would parse it, and warn of junk.
                parts.append(data[kept_from:start])
                kept_from = end
    bare = b"".join([*parts, data[kept_from:]])
    image = open_header(JpegImageFile, io.BytesIO(bare), intake)
    for name in dict.fromkeys(unknown):
        intake.drops(name)
    _report_further_images(b"".join(found[_FURTHER_IMAGES]), behind, intake)
    metadata = _metadata(found, comments, intake)
    return from_pillow(image, intake, metadata).from_lossy(
        "JPEG", len(data), len(bare) - len(behind)
    )


def _name_of(marker: int, body: bytes) -> str:
    label = re.match(rb"[ -~]{0,24}", body)
    known = (name for prefix, name in _NAMES.items() if body.startswith(prefix))
    return next(known, f"APP{marker & 15} segment {(label[0] if label else b'').decode()!r}")


def _metadata(found: dict[bytes, list[bytes]], comments: list[bytes], intake: Intake) -> Metadata:
    resources = b"".join(found[photoshop.PREFIX])
    dpi = None
    if photoshop.has_paths(resources):
        intake.drops("Photoshop paths")
    if len(set(found[_XMP])) > 1:
        intake.drops("second XMP packet")
    if found[_JFIF] and len(found[_JFIF][0]) >= 7:
        unit, x, y = struct.unpack_from(">BHH", found[_JFIF][0], 2)
        if scale := {1: 1, 2: 2.54}.get(unit):
            dpi = (x * scale, y * scale) if x and y else None
        elif x != y:
            intake.drops("pixel aspect ratio")
    tags = b"".join(found[exif.PREFIX])
    return Metadata(
        profile=b"".join(part[2:] for part in sorted(found[_PROFILE])),
        exif=tags,
        xmp=b"".join(found[_XMP][:1]),
        iptc=photoshop.iptc_in(resources),
        dpi=exif.dpi_in(tags) or dpi,  # As photo editors choose, where the two differ.
        png_chunks=chunks.from_comments(comments) + photoshop.notes_chunk(resources),
    )


def _report_further_images(index: bytes, behind: bytes, intake: Intake) -> None:
    """`index` is the multi-picture list (CIPA DC-007), and `behind` what follows the picture."""
    if len(behind.strip(b"\0\xff\r\n")) < 16:
        return
    try:
        dialect, tags = exif.parse(index)
        listed = ifd.find(tags, _IMAGE_LIST)
        entries = list(struct.iter_unpack(dialect.order + "II8x", listed.data if listed else b""))
    except (ValueError, struct.error):
        entries = []
    kinds = [attributes >> 16 & 0xFF for attributes, _ in entries[1:]]
    intake.reads_one_of(1 + kinds.count(_VIEW), "views")
    names = [
        name
        for name, mark in (
            ("HDR gain map", rb"(?i)hdrgm:|gainmap|urn:iso:std:iso:ts:21496"),
            ("depth map", rb"(?i)depthdata|depthmap|aux:depth|aux:disparity"),
            ("motion photo's video", rb"ftyp(mp4|isom|qt  )"),
        )
        if re.search(mark, behind)
    ]
    others = sum(kind not in (_PREVIEW, _VIEW) for kind in kinds)
    if others > len(names):
        names.append(
            f"{others - len(names)} further images" if others > len(names) + 1 else "further image"
        )
    if not names and len(behind) > sum(size + 1024 for _, size in entries[1:]):
        names.append(f"{len(behind):,} bytes of data after the picture")
    for name in names:
        intake.drops(name)


def write(picture: Picture, saving: Saving) -> bytes:
    metadata = picture.metadata
    resources = photoshop.from_iptc(metadata.iptc) + photoshop.notes_in(metadata.png_chunks)
    extra = b""
    segments = [
        (0xE1, "XMP", _XMP, metadata.xmp),
        (0xED, "IPTC", photoshop.PREFIX, resources),
        *((_COMMENT, "comment", b"", text) for text in chunks.comments_in(metadata.png_chunks)),
    ]
    for marker, name, prefix, body in segments:
        if _fits(name, prefix + body) and body:
            extra += struct.pack(">BBH", 0xFF, marker, len(prefix + body) + 2) + prefix + body
    options: dict[str, Any] = {"icc_profile": metadata.profile, "extra": extra}
    # If the EXIF states a DPI, that is the one which counts, so it must be the right one.
    tags = (
        exif.with_dpi(metadata.exif, metadata.dpi) if exif.dpi_in(metadata.exif) else metadata.exif
    )
    if tags and _fits("EXIF", exif.PREFIX + tags):
        options["exif"] = exif.PREFIX + tags
    if metadata.dpi and all(1 <= value <= 0xFFFF for value in metadata.dpi):
        options["dpi"] = metadata.dpi
    elif metadata.dpi:
        warn("not kept in JPEG: the DPI, which is out of its range")
    quality = round(saving.quality or _DEFAULT_QUALITY)
    image = to_pillow(to_opaque(picture, "JPEG"))
    warn("JPEG is lossy, so the saved pixels differ a little")
    return saved(image, "JPEG", quality=quality, subsampling=0 if quality >= 90 else 2, **options)


def _fits(name: str, body: bytes) -> bool:
    if len(body) > _LONGEST_SEGMENT:
        warn(f"not kept in JPEG: the {name}, which is over its limit of 64 KiB")
    return len(body) <= _LONGEST_SEGMENT


FORMAT = Format(
    "JPEG",
    rb"\xff\xd8\xff",
    (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    read,
    write,
    Kind.PROFILE | Kind.EXIF | Kind.XMP | Kind.IPTC | Kind.DPI | Kind.COMMENT | Kind.PHOTOSHOP,
)
