"""HEIC and HEIF, through the optional `pi-heif` package, and what AVIF shares with them."""

import struct
from typing import IO

import numpy as np

from imgpca.errors import UnsupportedFileError
from imgpca.image.conversion import stretch, unpremultiply
from imgpca.image.formats.entry import Format
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import boxes, chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.read_options import Read, ReadOptions, plain_picture

_HDR_TRANSFERS = (16, 18)
_OTHER_CODINGS = {
    b"unci": "uncompressed HEIF",
    b"avc1": "AVC inside HEIF",
    b"vvc1": "VVC inside HEIF",
    b"j2k1": "JPEG 2000 inside HEIF",
}
_STRUCTURE = (b"hdlr", b"dinf", b"pitm", b"iloc", b"iinf", b"iref", b"iprp", b"idat", b"grpl")
PROPERTIES = b"ispe pixi av1C hvcC colr auxC irot imir clap pasp clli mdcv a1op a1lx lsel".split()


def items_within(data: bytes, read_options: ReadOptions) -> boxes.Items:
    """Read the items of a file that has not all arrived, which the libraries cannot do."""
    items = boxes.read_items(data)
    if extent := items.property(b"ispe"):
        width, height = struct.unpack_from(">II", extent, 4)
        read_options.limits.check(height, width, 3)
    return items


def colour_of(items: boxes.Items, ledger: Ledger) -> bytes:
    """Return the `nclx` colour as a cICP chunk."""
    if any(items.property(name).strip(b"\0") for name in (b"clli", b"mdcv")):
        ledger.drops("HDR light levels")
    if (ratio := items.property(b"pasp"))[:4] != ratio[4:]:
        ledger.drops("pixel aspect ratio")
    if not (nclx := items.property(b"colr", b"nclx")):
        return b""
    primaries, transfer = struct.unpack_from(">xBxB", nclx, 4)
    has_profile = items.property(b"colr", b"prof") or items.property(b"colr", b"rICC")
    return (
        b""
        if has_profile and transfer not in _HDR_TRANSFERS
        else chunks.from_cicp(primaries, transfer)
    )


def account(data: bytes, items: boxes.Items, metadata: Metadata, ledger: Ledger) -> None:
    for each in boxes.located(data):
        if each.name in (b"mdat", *boxes.FREE):
            ledger.take(each.start, each.inside)
    others = (each for each in boxes.located(data) if each.name != b"mdat")
    top = boxes.firsts(others, (b"ftyp", b"meta"), ledger.leave)
    ledger.take(0, top[b"ftyp"].end)
    if b"meta" not in top:
        return
    ledger.take(top[b"meta"].start, top[b"meta"].inside + 4)
    meta = boxes.firsts(
        boxes.located(data, top[b"meta"].inside + 4, top[b"meta"].end), _STRUCTURE, ledger.leave
    )
    for each in meta.values():
        ledger.take(each.start, each.inside if each.name in (b"iprp", b"idat") else each.end)
    for part in boxes.located(data, meta[b"iprp"].inside, meta[b"iprp"].end):
        ledger.take(part.start, part.end if part.name == b"ipma" else part.inside)
        for each in boxes.located(data, part.inside, part.end) if part.name == b"ipco" else ():
            name = f"{each.name.decode('latin-1')!r} property"
            ledger.take_if(each.name in PROPERTIES, each.start, each.end, name)
    exif_items = [item for item, kind in items.kinds.items() if kind == b"Exif"]
    for item, is_inside, start, end in boxes.extents(
        data[meta[b"iloc"].inside : meta[b"iloc"].end]
    ):
        base = meta[b"idat"].inside if is_inside else 0
        is_xmp = bool(metadata.xmp) and data[base + start : base + end].rstrip(
            b"\0"
        ) == metadata.xmp.rstrip(b"\0")
        is_kept = item in items.used or is_xmp or (metadata.exif and [item] == exif_items)
        name = " or ".join(items.extras) or "further items"
        ledger.take_if(is_kept, base + start, base + end, name)


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    ledger = Ledger()
    try:
        import pi_heif
    except ImportError:
        raise UnsupportedFileError(
            "HEIC needs the optional extra imgpca[heic]; get it with: pip install pi-heif"
        ) from None
    data = file.read()
    items = items_within(data, read_options)
    if others := {items.kinds.get(item, b"hvc1") for item in items.used} & _OTHER_CODINGS.keys():
        raise UnsupportedFileError(f"{_OTHER_CODINGS[min(others)]} is not supported")
    # Its own way to 16 bits is a shift, which leaves white grey.
    heif = pi_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    read_options.limits.check(heif.size[1], heif.size[0], 3 + heif.has_alpha)
    if len(heif) > 1:
        ledger.skips_pictures(f"only the main one of its {len(heif)} images is read")
    elif b"moov" in dict(boxes.split(data)):
        ledger.skips_pictures("only a still of its sequence is read")
    pixels = np.array(heif)[:, : heif.size[0]]
    white = 2 ** heif.info["bit_depth"] - 1
    if pixels.dtype == np.uint16:
        pixels = stretch(pixels, white)
    if heif.premultiplied_alpha:  # Lossy coding leaves some colours a little above their alpha.
        pixels = unpremultiply(np.minimum(pixels, pixels[:, :, -1:]), ledger)
    metadata = Metadata(
        profile=heif.info.get("icc_profile") or b"",
        exif=heif.info.get("exif") or b"",
        xmp=heif.info.get("xmp") or b"",
        png_colour=colour_of(items, ledger),
        white=white if pixels.dtype == np.uint16 else 0,
    )
    account(data, items, metadata, ledger)
    picture = plain_picture(pixels, metadata).from_lossy("HEIF", len(data))
    return Read(picture, ledger, orientation=1)  # The decoder has turned the pixels.


FORMAT = Format("HEIF", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", (".heic", ".heif", ".hif"), read)
