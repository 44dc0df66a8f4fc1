"""HEIC and HEIF, through the optional `pi-heif` package, and what AVIF shares with them."""

import struct
from typing import IO

import numpy as np

from imgpca.errors import UnsupportedFileError
from imgpca.image.conversion import stretch, unpremultiply
from imgpca.image.formats.entry import Format
from imgpca.image.intake import Intake, upright_picture
from imgpca.image.metadata import boxes, chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Picture

_HDR_TRANSFERS = (16, 18)


def colour_of(items: boxes.Items, intake: Intake) -> bytes:
    """The `nclx` colour as a cICP chunk. Reports what else goes with the picture."""
    for name in items.extras:
        intake.drops(name)
    if any(items.property(name).strip(b"\0") for name in (b"clli", b"mdcv")):
        intake.drops("HDR light levels")
    if (ratio := items.property(b"pasp"))[:4] != ratio[4:]:
        intake.drops("pixel aspect ratio")
    if not (nclx := items.property(b"colr", b"nclx")):
        return b""
    primaries, transfer = struct.unpack_from(">xBxB", nclx, 4)
    has_profile = items.property(b"colr", b"prof") or items.property(b"colr", b"rICC")
    return (
        b""
        if has_profile and transfer not in _HDR_TRANSFERS
        else chunks.from_cicp(primaries, transfer)
    )


def read(file: IO[bytes], intake: Intake) -> Picture:
    try:
        import pi_heif
    except ImportError:
        raise UnsupportedFileError(
            "HEIC needs the optional extra imgpca[heic]; get it with: pip install pi-heif"
        ) from None
    data = file.read()
    # Its own way to 16 bits is a shift, which leaves white grey.
    heif = pi_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    intake.limits.check(heif.size[1], heif.size[0], 3 + heif.has_alpha)
    if len(heif) > 1:
        intake.loses_pixels(f"only the main one of its {len(heif)} images is read")
    elif b"moov" in dict(boxes.split(data)):
        intake.loses_pixels("only a still of its sequence is read")
    pixels = np.array(heif)[:, : heif.size[0]]
    white = 2 ** heif.info["bit_depth"] - 1
    if pixels.dtype == np.uint16:
        pixels = stretch(pixels, white)
    if heif.premultiplied_alpha:  # Lossy coding leaves some colours a little above their alpha.
        pixels = unpremultiply(np.minimum(pixels, pixels[:, :, -1:]), intake)
    for block in heif.info["metadata"]:
        intake.drops(f"{block['content_type'] or block['type'].strip()} metadata")
    metadata = Metadata(
        profile=heif.info.get("icc_profile") or b"",
        exif=heif.info.get("exif") or b"",
        xmp=heif.info.get("xmp") or b"",
        png_colour=colour_of(boxes.read_items(data), intake),
        white=white if pixels.dtype == np.uint16 else 0,
    )
    picture = upright_picture(
        pixels, metadata, intake, orientation=1
    )  # The decoder has turned the pixels.
    return picture.from_lossy("HEIF", len(data))


FORMAT = Format("HEIF", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", (".heic", ".heif", ".hif"), read)
