"""Pictures from PIL images, and to them."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from imgpca.errors import warn
from imgpca.image.conversion import to_srgb
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import chunks, exif, photoshop
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Palette, Picture
from imgpca.image.read_options import Read, ReadOptions, plain_picture

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16B", "I;16L", "I;16N")


def open_header(
    plugin: Callable[[IO[bytes]], ImageFile.ImageFile], file: IO[bytes], read_options: ReadOptions
) -> ImageFile.ImageFile:
    """Read an image's header with a Pillow plugin, and check its size.

    `Image.open` has a limit of its own, which is global and belongs to the host program.
    """
    image = plugin(file)
    read_options.limits.check(image.height, image.width, len(image.getbands()))
    return image


def metadata_of(info: Mapping[Any, Any]) -> Metadata:
    def field(name: str) -> bytes:
        value = info.get(name) or b""
        value = value.tobytes() if isinstance(value, Image.Exif) else value
        return value.encode() if isinstance(value, str) else bytes(value)

    dpi = info.get("dpi")
    resources = info.get("photoshop", {})
    notes = b"".join(
        photoshop.resource(n, body) for n, body in resources.items() if isinstance(body, bytes)
    )
    return Metadata(
        profile=field("icc_profile"),
        exif=field("exif").removeprefix(exif.PREFIX),
        xmp=field("xmp"),
        iptc=photoshop.iptc_in(notes),
        dpi=(float(dpi[0]), float(dpi[1])) if dpi else None,
        png_chunks=chunks.from_comments([field("comment")]) + photoshop.notes_chunk(notes),
    )


def from_pillow(image: Image.Image, metadata: Metadata, ledger: Ledger) -> Picture:
    image.load()  # A truncated file fails only here.
    if image.mode in ("CMYK", "LAB"):
        pixels = to_srgb(image, metadata.profile, ledger)
        return plain_picture(pixels, replace(metadata, profile=b""))
    return plain_picture(_pixels_of(image, ledger), metadata)


def read_callers_image(image: Image.Image, save_options: Mapping[str, Any]) -> Read:
    """Read a caller's PIL image.

    Its pixels may have been edited, so its own EXIF and XMP stay behind, as in `Image.save`.

    `save_options` is the metadata that the caller gave to that.
    """
    ledger = Ledger()
    image.load()  # A PNG's EXIF may follow its pixels.
    own = metadata_of(image.info)
    kept = {"icc_profile": own.profile, "dpi": own.dpi or exif.dpi_in(own.exif)}
    metadata = metadata_of(kept | dict(save_options))
    if isinstance(save_options.get("exif"), Image.Exif) and metadata.exif:
        metadata = replace(metadata, exif=exif.after_moving(metadata.exif, ledger.drops))
    orientation = None if "exif" in save_options else orientation_of(image)
    return Read(from_pillow(image, metadata, ledger), ledger, orientation)


def orientation_of(image: Image.Image) -> int:
    """Read it as the caller has left it in `getexif()`."""
    if tags := metadata_of(image.info).exif:
        try:
            exif.parse(tags)
        except ValueError:
            return 1  # Pillow would warn of it in its own words.
    stated = image.getexif().get(exif.ORIENTATION, 1)
    return int(stated) if stated in range(1, 9) else 1


def _pixels_of(image: Image.Image, ledger: Ledger) -> NDArray[Any] | Palette:
    if image.mode == "I" and image.format == "PPM":
        return np.asarray(image).astype(np.uint16)
    if image.mode in _PLAIN_MODES and "transparency" not in image.info:
        return np.asarray(image)
    if image.mode.startswith("I"):
        key = image.info["transparency"]
        ledger.changes_samples(f"its transparent value {key} is not kept; pass the file instead")
        return np.asarray(image)
    mode = ("L" if image.mode in ("1", "L", "La") else "RGB") + (
        "A" if image.has_transparency_data else ""
    )
    if image.mode != "P":
        return np.asarray(image.convert(mode))
    indices = np.asarray(image)
    count = max(len(image.getpalette() or ()) // 3, int(indices.max()) + 1)
    entries = image.resize((count, 1))  # With the image's palette and transparency.
    entries.frombytes(bytes(range(count)))
    return Palette(indices[:, :, None], np.asarray(entries.convert(mode))[0])


def to_pillow(picture: Picture) -> Image.Image:
    return Image.fromarray(picture.pixels())


def to_indexed(picture: Picture, name: str) -> Image.Image | None:
    """Make a PIL image of a picture's own palette and indices, if it has them and they fit 8
    bits.
    """
    palette = picture.palette
    if palette is None:
        return None
    if palette.colours.dtype != np.uint8 or len(palette.colours) > 256:
        warn(f"not kept in {name}: the palette")
        return None
    image = Image.fromarray(palette.indices[:, :, 0].astype(np.uint8))
    image.putpalette(palette.colours.tobytes(), "RGBA"[: palette.colours.shape[1]])
    return image


def saved(image: Image.Image, form: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()
