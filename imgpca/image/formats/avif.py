"""AVIF. Pillow has its metadata but only 8 bits, so libavif codes deeper pixels directly."""

import io
import struct
from dataclasses import replace
from typing import IO

import numpy as np

from imgpca.errors import warn
from imgpca.image.conversion import stretch, to_8_bits, unstretch
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.formats.heif import account, colour_of, items_within
from imgpca.image.intake import Intake, settle, upright_picture
from imgpca.image.metadata import chunks, exif
from imgpca.image.metadata.carried import Kind
from imgpca.image.picture import Picture
from imgpca.image.pillow import metadata_of, open_header, saved, to_pillow

_DEFAULT_QUALITY = 90
_IS_DEEP, _IS_12_BIT = 0x40, 0x20


def read(file: IO[bytes], intake: Intake) -> Picture:
    import imagecodecs
    from PIL.AvifImagePlugin import AvifImageFile

    data = file.read()
    items = items_within(data, intake)
    image = open_header(AvifImageFile, io.BytesIO(data), intake)
    frames = getattr(image, "n_frames", 1)
    intake.reads_one_of(frames)
    if items.others:
        intake.loses_pixels(f"only the main one of its {items.others + 1} images is read")
    if items.property(b"clap"):
        intake.loses("its crop is not applied, so the whole picture is read")
    metadata = replace(metadata_of(image), png_colour=colour_of(items, intake))
    if metadata.exif not in data:  # Pillow has rewritten it, to put the file's turn in.
        metadata = replace(metadata, exif=exif.after_moving(metadata.exif, intake.drops))
    account(data, items, metadata, intake)
    # Pillow gives the file's turn as EXIF.
    orientation, _ = settle(replace(metadata, xmp=b""), replace(intake), image.size[::-1])
    flags = (items.property(b"av1C") or data.partition(b"av1C")[2])[2]
    if not flags & _IS_DEEP:
        return upright_picture(np.asarray(image), metadata, intake, orientation).from_lossy(
            "AVIF", len(data)
        )
    if frames > 1 and items.properties:
        # `index=0` corrupts the heap. Under this brand, libavif reads the still of the first frame.
        data = data[:8] + b"avif" + data[12:]
    elif frames > 1:
        intake.limits.check(frames * image.height, image.width, 4)
    deep = imagecodecs.avif_decode(data)
    white = 4095 if flags & _IS_12_BIT else 1023
    deep = (
        deep[0]
        if deep.ndim > 2 and deep.shape[:3] == (frames, image.height, image.width) and frames > 1
        else deep
    )
    picture = upright_picture(
        stretch(deep, white), replace(metadata, white=white), intake, orientation
    )
    return picture.from_lossy("AVIF", len(data))


def write(picture: Picture, saving: Saving) -> bytes:
    import imagecodecs

    metadata = picture.metadata
    quality = round(saving.quality or _DEFAULT_QUALITY)
    tags = exif.with_dpi(metadata.exif, metadata.dpi)
    is_deep = picture.is_plain and picture.samples.dtype == np.uint16
    if is_deep and not (tags or metadata.profile or metadata.xmp):
        bits = 10 if metadata.white == 1023 else 12
        if not 0 < metadata.white < 2**bits:
            warn(f"depth is lost: uint16 samples are cut to {bits} bits in AVIF")
        deep = unstretch(picture.pixels(), 2**bits - 1)
        data = bytes(imagecodecs.avif_encode(deep, quality, bitspersample=bits, speed=6))
    else:
        # Pillow lays EXIF out anew if it finds an orientation, and so breaks a maker note.
        hidden = exif.with_orientation_hidden(tags)
        options = {"icc_profile": metadata.profile, "exif": hidden, "xmp": metadata.xmp}
        image = to_pillow(to_8_bits(picture, "AVIF"))
        data = saved(image, "AVIF", quality=quality, subsampling="4:4:4", **options)
        data = data.replace(hidden, tags, 1)
    saving.warn_of_loss("AVIF")
    if cicp := chunks.cicp_in(metadata.png_colour):  # Pillow has no option for it.
        start = data.index(b"colrnclx") + 8
        data = data[:start] + struct.pack(">HH", *cicp) + data[start + 4 :]
    return data


FORMAT = Format(
    "AVIF",
    rb"....ftyp(....){0,10}avi[fs]",
    (".avif",),
    read,
    write,
    Kind.PROFILE | Kind.CICP | Kind.EXIF | Kind.XMP | Kind.DPI,
)
