"""AVIF. Pillow has its metadata but only 8 bits, so libavif codes deeper pixels directly."""

import io
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from imgpca.errors import warn
from imgpca.image.conversion import stretch, to_8_bits, unstretch
from imgpca.image.formats.avif_items import rewrap
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.formats.heif import account, colour_of, items_within
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import chunks, exif
from imgpca.image.metadata.boxes import Items
from imgpca.image.metadata.carried import Kind
from imgpca.image.picture import Picture
from imgpca.image.pillow import metadata_of, open_header, saved, to_pillow
from imgpca.image.read_options import Read, ReadOptions, plain_picture

_DEFAULT_QUALITY = 90
_IS_DEEP, _IS_12_BIT = 0x40, 0x20


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    from PIL.AvifImagePlugin import AvifImageFile

    ledger = Ledger()
    data = file.read()
    items = items_within(data, read_options)
    image = open_header(AvifImageFile, io.BytesIO(data), read_options)
    frames = getattr(image, "n_frames", 1)
    ledger.reads_one_of(frames)
    if items.others:
        ledger.skips_pictures(f"only the main one of its {items.others + 1} images is read")
    metadata = replace(metadata_of(image.info), png_colour=colour_of(items, ledger))
    if metadata.exif not in data:  # Pillow has rewritten it, to put the file's turn in.
        metadata = replace(metadata, exif=exif.after_moving(metadata.exif, ledger.drops))
    account(data, items, metadata, ledger)
    flags = (items.property(b"av1C") or data.partition(b"av1C")[2])[2]
    if flags & _IS_DEEP:
        metadata = replace(metadata, white=4095 if flags & _IS_12_BIT else 1023)
        pixels = stretch(_deep_pixels(data, image, items, read_options), metadata.white)
    else:
        pixels = np.asarray(image)
    if crop := items.property(b"clap"):
        ledger.drops("pixels outside its crop")
        pixels = pixels[_clean_aperture(crop, image.width, image.height)]
    picture = plain_picture(pixels, metadata).from_lossy("AVIF", len(data))
    # Pillow gives the file's turn as EXIF, and that overrules XMP.
    return Read(picture, ledger, exif.orientation_in(metadata.exif) or 1)


def _deep_pixels(data: bytes, image: Any, items: Items, read_options: ReadOptions) -> NDArray[Any]:
    import imagecodecs

    frames = getattr(image, "n_frames", 1)
    if frames > 1 and items.properties:
        # `index=0` corrupts the heap. Under this brand, libavif reads the still of the first frame.
        data = data[:8] + b"avif" + data[12:]
    elif frames > 1:
        read_options.limits.check(frames * image.height, image.width, 4)
    deep: NDArray[Any] = imagecodecs.avif_decode(data)
    has_frames = frames > 1 and deep.shape[:3] == (frames, image.height, image.width)
    return deep[0] if has_frames else deep


def _clean_aperture(box: bytes, width: int, height: int) -> tuple[slice, slice]:
    """Return the crop that a `clap` box states.

    It holds four fractions: a width, a height, and how far its centre is from the picture's.
    """
    wide, tall, right, down = (top / under for top, under in struct.iter_unpack(">iI", box))
    left, top = max(round((width - wide) / 2 + right), 0), max(round((height - tall) / 2 + down), 0)
    return slice(top, top + round(tall)), slice(left, left + round(wide))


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
    has_grey=False,
    rewrap=rewrap,
)
