"""A TIFF's tags, sorted into those that describe the file's layout and those worth carrying."""

from typing import IO, Any

from imgpca.errors import warn
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import exif, ifd, photoshop
from imgpca.image.metadata.carried import BARE_SHAPE, STORED_FORM_TAGS, Metadata

BITS, COMPRESSION, PHOTOMETRIC, PREDICTOR, COLOUR_MAP = STORED_FORM_TAGS
DESCRIPTION, SOFTWARE = 270, 305
_XMP, _IPTC, _PROFILE, _PHOTOSHOP = 700, 33723, 34675, 34377
_STRUCTURE = {
    *(254, 255, 256, 257, 258, 259, 262, 263, 266, 273, 274, 277, 278, 279, 284, 288, 289),
    *(292, 293, 317, 320, 322, 323, 324, 325, 326, 327, 328, 330, 332, 338, 339, 347),
    *range(512, 533),
    *(32997, 32998, 50674, 59932),
}
# EXIF has these too, so other formats can hold them.
_CAMERA = (271, 272, 306, 315, 33432, ifd.EXIF, ifd.GPS)
# They point into their file, or hold other images.
_UNMOVABLE = {
    **dict.fromkeys(range(33628, 33632), "MetaMorph metadata"),
    33560: "Olympus SIS metadata",
    34412: "Zeiss LSM metadata",
    37706: "TVIPS metadata",
    34361: "Olympus FluoView metadata",
    **dict.fromkeys((65426, 65432), "Hamamatsu NDPI index"),
    37724: "Photoshop layers",
    400: "global parameters",
}
_DIRECTORY_TYPES = (13, 18)


def read_metadata(
    file: IO[bytes], pages: list[Any], ledger: Ledger, stored_form: tuple[int, ...]
) -> Metadata:
    """Read the metadata from a TIFF's tags.

    `stored_form` lists the tags of the samples' form that a writer should restore.
    """
    reader = ifd.Reader(file)
    dialect = reader.dialect
    lost: list[str] = []
    directories = [exif.movable(reader.directory(page.offset), lost.append) for page in pages]
    first, *later = directories
    lost += [f"damaged tag {tag}" for tag in reader.skipped if tag not in _STRUCTURE]
    lost += [
        _UNMOVABLE.get(entry.tag, f"tag {entry.tag}")
        for directory in directories
        for entry in directory
        if not _is_movable(entry) and entry.tag not in _STRUCTURE
    ]
    for directory in directories:
        values = {entry.tag: entry.data for entry in directory}
        lost += [
            f"second tag {entry.tag}" for entry in directory if values[entry.tag] != entry.data
        ]
    for name in dict.fromkeys(lost):
        ledger.drops(name)

    def field(tag: int) -> bytes:
        entry = ifd.find(first, tag)
        return entry.data if entry else b""

    has_camera = any(entry.tag in _CAMERA for entry in first)
    camera = [entry for entry in first if has_camera and entry.tag in (*_CAMERA, SOFTWARE)]
    taken = [*camera, *(ifd.find(first, tag) for tag in (DESCRIPTION, _XMP, _IPTC, _PROFILE))]
    own = [
        entry
        for entry in carried(first)
        if entry not in taken and entry.tag not in exif.RESOLUTION_TAGS
    ]
    own += [entry for entry in first if entry.tag in stored_form]
    if BITS in stored_form and not ifd.find(own, BITS):  # One bit is the default.
        own.append(dialect.entry(BITS, ifd.SHORT, [1]))
    # Later pages get the first one's resolution and profile back, so only other values are kept.
    shared = {
        (entry.tag, entry.data)
        for entry in first
        if entry.tag in (*exif.RESOLUTION_TAGS, _PROFILE, SOFTWARE)
    }
    rest = [
        [entry for entry in carried(page) if (entry.tag, entry.data) not in shared]
        for page in later
    ]
    tags = [own, *(rest if any(rest) else ())]
    return Metadata(
        profile=field(_PROFILE),
        exif=ifd.new_file(ifd.Dialect(dialect.order), [camera]) if camera else b"",
        xmp=field(_XMP),
        iptc=field(_IPTC) or photoshop.iptc_in(field(_PHOTOSHOP)),
        dpi=exif.dpi_of(exif.resolution_in(dialect, first)),
        tiff_tags=ifd.new_file(ifd.Dialect(dialect.order), tags) if any(tags) else b"",
    )


def _is_movable(entry: ifd.Entry) -> bool:
    is_opaque_pointer = entry.type in _DIRECTORY_TYPES and entry.children is None
    return entry.tag not in _UNMOVABLE and not is_opaque_pointer


def carried(directory: ifd.Directory) -> list[ifd.Entry]:
    """Tell which tags may be carried.

    Structure stays behind, since in another file it would override the real one.
    """
    return [
        entry
        for entry in directory
        if entry.tag not in _STRUCTURE
        and _is_movable(entry)
        and (entry.tag, entry.data) != (SOFTWARE, b"tifffile.py\0")
        and not (entry.tag == DESCRIPTION and BARE_SHAPE.fullmatch(entry.data.decode("latin-1")))
    ]


def field_entries(metadata: Metadata, dialect: ifd.Dialect) -> list[ifd.Entry]:
    """Return the first page's tags for the fields that every format shares."""
    entries = []
    if metadata.exif:
        source, camera = exif.parse(metadata.exif)
        camera = exif.movable(camera, lambda name: warn(f"not kept in TIFF: the {name}"))
        entries += [dialect.adopt(entry, source) for entry in carried(camera)]
    if metadata.xmp:
        entries.append(ifd.Entry(_XMP, ifd.BYTE, metadata.xmp))
    if metadata.iptc:
        entries.append(ifd.Entry(_IPTC, ifd.UNDEFINED, metadata.iptc))
    if notes := photoshop.notes_in(metadata.png_chunks):
        entries.append(ifd.Entry(_PHOTOSHOP, ifd.BYTE, notes))
    return entries


def shared_entries(metadata: Metadata, dialect: ifd.Dialect) -> list[ifd.Entry]:
    """Return the tags that every page gets."""
    resolution = (metadata.tiff and metadata.tiff.resolution) or (
        metadata.dpi and exif.resolution_of(metadata.dpi)
    )
    entries = exif.resolution_entries(dialect, resolution) if resolution else []
    return (
        [*entries, ifd.Entry(_PROFILE, ifd.UNDEFINED, metadata.profile)]
        if metadata.profile
        else entries
    )
