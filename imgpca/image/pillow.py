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
from imgpca.image.metadata import chunks, exif, ifd, photoshop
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


def metadata_of(image: Image.Image, **overrides: Any) -> Metadata:
    info = image.info | overrides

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
        exif=field("exif"),
        xmp=field("xmp"),
        iptc=photoshop.iptc_in(notes),
        dpi=(float(dpi[0]), float(dpi[1])) if dpi else None,
        png_chunks=chunks.from_comments([field("comment")]) + photoshop.notes_chunk(notes),
    )


def with_callers_exif(
    metadata: Metadata, image: Image.Image, intake: Intake, given: Image.Exif | bytes | None = None
) -> Metadata:
    """With the EXIF that is `given`, or else with the caller's changes to `image.getexif()`."""
    if given is None and metadata.exif:
        given = _edited_exif(image, metadata.exif)
    if given is None:
        return metadata
    if isinstance(given, Image.Exif):
        given = exif.after_moving(given.tobytes(), intake.drops) if len(given) else b""
    is_place_deleted = exif.has_gps(metadata.exif) and not exif.has_gps(given)
    xmp = exif.xmp_without_gps(metadata.xmp) if is_place_deleted else metadata.xmp
    return replace(metadata, exif=given, xmp=xmp)


def _edited_exif(image: Image.Image, as_read: bytes) -> Image.Exif | None:
    """None if it is unchanged, because its own bytes are better than Pillow's rewriting."""

    def values(tags: Image.Exif) -> dict[int, str]:
        return {
            tag: repr(tags.get_ifd(tag) if tag in (ifd.EXIF, ifd.GPS) else tags[tag])
            for tag in tags
            if tag != exif.ORIENTATION  # Pillow copies that one in from the XMP.
        }

    try:
        exif.parse(as_read.removeprefix(exif.PREFIX))
    except ValueError:
        return None  # Pillow would warn of it in its own words.
    fresh = Image.Exif()
    fresh.load(as_read)
    present = image.getexif()
    before = values(fresh)
    after = values(present)
    if image.format == "TIFF":  # The rest of its tags describe the file.
        after = {tag: value for tag, value in after.items() if tag in before}
    is_turned = exif.ORIENTATION in fresh and fresh[exif.ORIENTATION] != present.get(
        exif.ORIENTATION
    )
    return present if before != after or is_turned else None


def from_pillow(image: Image.Image, intake: Intake, metadata: Metadata | None = None) -> Picture:
    image.load()  # A truncated file fails only here.
    metadata = metadata or metadata_of(image)
    if image.mode in ("CMYK", "LAB"):
        return upright_picture(
            to_srgb(image, metadata.profile, intake), replace(metadata, profile=b""), intake
        )
    return upright_picture(_pixels_of(image, intake), metadata, intake)


def from_callers_image(image: Image.Image, intake: Intake, **overrides: Any) -> Picture:
    """`overrides` stand in for entries of the image's `info`, as in `Image.save`."""
    image.load()  # A PNG's EXIF may follow its pixels.
    given = overrides.pop("exif") or b"" if "exif" in overrides else None
    metadata = with_callers_exif(metadata_of(image, **overrides), image, intake, given)
    return from_pillow(image, intake, metadata)


def _pixels_of(image: Image.Image, intake: Intake) -> NDArray[Any] | Palette:
    if image.mode == "I" and image.format == "PPM":
        return np.asarray(image).astype(np.uint16)
    if image.mode in _PLAIN_MODES and "transparency" not in image.info:
        return np.asarray(image)
    if image.mode.startswith("I"):
        key = image.info["transparency"]
        intake.loses_pixels(f"its transparent value {key} is not kept; pass the file instead")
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
