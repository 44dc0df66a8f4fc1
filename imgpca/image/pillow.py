"""Pictures from PIL images, and to them."""

import io
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from imgpca.errors import warn
from imgpca.image.conversion import to_srgb
from imgpca.image.intake import Intake, upright_picture
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Palette, Picture

_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "F", "I", "I;16", "I;16B", "I;16L", "I;16N")


def open_header(
    plugin: Callable[[IO[bytes]], ImageFile.ImageFile], file: IO[bytes], intake: Intake
) -> ImageFile.ImageFile:
    """Not by `Image.open`, whose limit on pixels is global and belongs to the host program."""
    image = plugin(file)
    intake.limits.check(image.height, image.width, len(image.getbands()))
    return image


def metadata_of(image: Image.Image) -> Metadata:
    def field(name: str) -> bytes:
        value = image.info.get(name) or b""
        value = value.tobytes() if isinstance(value, Image.Exif) else value
        return value.encode() if isinstance(value, str) else bytes(value)

    dpi = image.info.get("dpi")
    return Metadata(
        profile=field("icc_profile"),
        exif=field("exif"),
        xmp=field("xmp"),
        iptc=image.info.get("photoshop", {}).get(0x0404, b""),
        dpi=(float(dpi[0]), float(dpi[1])) if dpi else None,
        png_chunks=chunks.from_comments([field("comment")]),
    )


def from_pillow(image: Image.Image, intake: Intake, metadata: Metadata | None = None) -> Picture:
    image.load()  # A truncated file fails only here.
    metadata = metadata or metadata_of(image)
    if image.mode in ("CMYK", "LAB"):
        return upright_picture(
            to_srgb(image, metadata.profile, intake), replace(metadata, profile=b"")
        )
    return upright_picture(_pixels_of(image, intake), metadata)


def _pixels_of(image: Image.Image, intake: Intake) -> NDArray[Any] | Palette:
    if image.mode == "I" and image.format == "PPM":
        return np.asarray(image).astype(np.uint16)
    if image.mode in _PLAIN_MODES and "transparency" not in image.info:
        return np.asarray(image)
    if image.mode.startswith("I"):
        key = image.info["transparency"]
        intake.loses_pixels(f"its transparent value {key} is not kept; pass the file instead")
        return np.asarray(image)
    mode = ("L" if image.mode in ("1", "L", "La") else "RGB") + "A" * image.has_transparency_data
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
    """A picture's own palette and indices, if it has them and they fit 8 bits."""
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
