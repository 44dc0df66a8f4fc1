"""The outside of a `.pca` file: magic number, version, sections and checksum. And files within."""

import zlib
from collections.abc import Mapping
from contextlib import suppress

from imgpca.codec.container.fields import Reader, damaged
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.photos import read_photos
from imgpca.codec.container.sections import MAGIC, VERSION, Sections, Tag, joined
from imgpca.codec.methods import METHODS
from imgpca.errors import UnreadableFileError, UnsupportedFileError, option

CHECKSUM_SIZE = 4
_LONGEST_PREVIEW = 1024
_SHARED: dict[int, int] = {
    **{tag: 1 for tag in Tag if chr(tag).islower()},
    **dict.fromkeys(b"HGA", 1),
    **dict.fromkeys(b"PYXWBVZ", 2),
    Tag.CODED_ALPHA: 3,
}


def first_versions() -> dict[int, int]:
    """Map each section to the earliest version whose readers give the right picture with it."""
    return _SHARED | {tag: n for each in METHODS for tag, n in each.layout.versions.items()}


def pack(sections: Mapping[int, bytes]) -> bytes:
    versions = first_versions()
    version = max((versions.get(tag, 1) for tag in sections), default=1)
    body = MAGIC + bytes([version]) + joined(sections)
    return body + zlib.crc32(body).to_bytes(CHECKSUM_SIZE, "little")


def unpack(data: bytes) -> Sections:
    if not data.startswith(MAGIC):
        raise UnreadableFileError("not a .pca file")
    body = data[:-CHECKSUM_SIZE]
    checksum = data[-CHECKSUM_SIZE:]
    if len(body) <= len(MAGIC) or zlib.crc32(body) != int.from_bytes(checksum, "little"):
        raise damaged(
            "the checksum is wrong, so it was cut short or altered;"
            f" decompressing with {option('salvage', True)} gives what is left"
        )
    reader = Reader(body)
    version = reader.take(len(MAGIC) + 1)[-1]
    if not 1 <= version <= VERSION:
        raise UnsupportedFileError(f"the file is format version {version}; upgrade imgpca")
    return _read_sections(reader, version)


def stated_shape(head: bytes) -> tuple[int, int, int] | None:
    """Read it from the first bytes of a file, if it is a `.pca` file and they hold its header."""
    with suppress(UnreadableFileError):
        reader = Reader(head)
        if reader.take(len(MAGIC)) == MAGIC and reader.take(2)[1] == Tag.HEADER:
            return read_header(reader.chunk()).shape
    return None


def _read_sections(reader: Reader, version: int = VERSION) -> Sections:
    sections = Sections()
    sections.version = version
    known = {tag for tag, first in first_versions().items() if first <= version}
    while not reader.at_end:
        tag = reader.take(1)
        payload = reader.chunk()
        if tag[0] in sections:
            raise damaged(f"section {chr(tag[0])!r} appears twice")
        if tag[0] in known:
            sections[tag[0]] = payload
        elif not tag.islower():
            raise UnsupportedFileError(f"the file needs section {chr(tag[0])!r}; upgrade imgpca")
    return sections


def part_of(file: bytes) -> bytes:
    """Reduce a file to a part, which is a plain picture inside another: its alpha, or a photo on
    a page.
    """
    sections = unpack(file)
    return joined(
        {tag: sections[tag] for tag in sections if chr(tag).isupper() or tag == Tag.GRAIN}
    )


def has_grain(sections: Sections) -> bool:
    """Tell whether the picture, or any photo on it, has grain."""
    header = read_header(sections[Tag.HEADER])
    photos = read_photos(sections, header) if Tag.PHOTOS in sections else []
    parts = (_read_sections(Reader(photo.part)) for photo in photos)
    return any(Tag.GRAIN in each and Tag.APPEARANCE in each for each in (sections, *parts))


def read_part(part: bytes, whole: Header, shape: tuple[int, int, int]) -> Sections:
    sections = _read_sections(Reader(part))
    header = read_header(sections[Tag.HEADER])
    own = (each.layout.versions for each in METHODS if each.layout.may_be_part)
    if (
        sections.keys() - set(b"HGV").union(*own)
        or (header.shape, header.dtype, header.has_alpha) != (shape, whole.dtype, False)
        or header.dtype.name not in ("uint8", "uint16")
    ):
        raise damaged("a part does not fit the image")
    return sections


def read_preview(sections: Sections) -> tuple[Sections, Header]:
    """Return the preview's sections and header.

    It must be of the same kind as the picture, and no larger.
    """
    whole = read_header(sections[Tag.HEADER])
    inner = unpack(sections[Tag.PREVIEW])
    small = read_header(inner[Tag.HEADER])
    kinds = {(each.dtype, each.shape[2], each.has_alpha) for each in (whole, small)}
    sides = zip(small.shape[:2], whole.shape[:2], strict=True)
    if len(kinds) > 1 or any(side > min(most, _LONGEST_PREVIEW) for side, most in sides):
        raise damaged("the preview is not of this picture")
    return inner, small
