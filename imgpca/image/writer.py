"""A picture as the bytes of an ordinary image file, with a warning for whatever that loses."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from imgpca.errors import OutputError, warn
from imgpca.image import png
from imgpca.image.display import flatten, opacity, view_of
from imgpca.image.exif import PREFIX
from imgpca.image.picture import Picture


class _Format(NamedTuple):
    name: str
    has_alpha: bool
    has_metadata: bool
    options: dict[str, Any]
    loss: str = ""


_AGAIN = "is lossy, so the saved pixels differ a little"
_JPEG = _Format("JPEG", False, True, {"quality": 95, "subsampling": 0}, _AGAIN)
_PNM = _Format("PPM", False, False, {})
_PILLOW_FORMATS = {
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Format("WEBP", True, True, {"lossless": True, "exact": True}),
    ".avif": _Format("AVIF", True, True, {"quality": 90, "subsampling": "4:4:4"}, _AGAIN),
    ".jp2": _Format("JPEG2000", True, False, {}),
    ".bmp": _Format("BMP", False, False, {}),
    ".gif": _Format("GIF", False, False, {}, "holds only 256 colours"),
    ".ppm": _PNM,
    ".pgm": _PNM,
    ".pnm": _PNM,
}
SUFFIXES = (".png", ".tif", ".tiff", ".npy", *_PILLOW_FORMATS)


def check_suffix(suffix: str) -> str:
    if suffix.lower() not in SUFFIXES:
        raise ValueError(
            f"cannot write {suffix or 'a name without a suffix'}; use {', '.join(SUFFIXES)}"
        )
    return suffix.lower()


def encode_image(picture: Picture, suffix: str) -> bytes:
    suffix, buffer, metadata = check_suffix(suffix), io.BytesIO(), picture.metadata
    if suffix in (".tif", ".tiff"):
        with _refused_by("TIFF", ".npy"):
            return _encode_tiff(picture)
    if metadata.tiff and metadata.tiff.description[:8] not in ("", '{"shape"'):
        warn(f"the TIFF description is not kept in {suffix}; write .tif to keep it")
    if suffix == ".png":
        return png.encode_png(picture if png.holds(picture) else to_8_bits(picture, "PNG"))
    if suffix == ".npy":
        _warn_of_metadata(picture, suffix)
        np.save(buffer, picture.array())
        return buffer.getvalue()

    form = _PILLOW_FORMATS[suffix]
    is_deep = picture.samples.dtype == np.uint16 and not picture.is_bands
    if is_deep and picture.alpha is None and form.name in ("PPM", "JPEG2000"):
        return _encode_deep(picture, form.name)
    picture, options = to_8_bits(picture, form.name), dict(form.options)
    if picture.alpha is not None and not form.has_alpha:
        warn(f"alpha is lost in {form.name}: the picture is laid over white")
        flat = flatten(picture.samples, picture.alpha, checks=False)
        picture = replace(picture, samples=flat, alpha=None)
    if form.has_metadata:
        options |= {
            "icc_profile": metadata.profile,
            "exif": metadata.exif and PREFIX + metadata.exif,
        }
    else:
        _warn_of_metadata(picture, form.name)
    if form.loss:
        warn(f"{form.name} {form.loss}")
    with _refused_by(form.name, ".png"):
        to_pillow(picture).save(buffer, form.name, **options)
    return buffer.getvalue()


@contextmanager
def _refused_by(name: str, way_out: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, SyntaxError, struct.error) as error:
        raise OutputError(f"{name} cannot hold this image ({error}); write {way_out}") from error


def _encode_deep(picture: Picture, name: str) -> bytes:
    """Both formats hold 16 bits, but Pillow has no mode for such colour."""
    import imagecodecs

    _warn_of_metadata(picture, name)
    pixels = np.ascontiguousarray(picture.samples)
    if name == "JPEG2000":
        return bytes(
            imagecodecs.jpeg2k_encode(pixels, codecformat="jp2", planar=False, reversible=True)
        )
    head = f"P{6 if picture.is_rgb else 5} {pixels.shape[1]} {len(pixels)} 65535\n"
    return head.encode() + pixels.astype(">u2").tobytes()


def _encode_tiff(picture: Picture) -> bytes:
    from imgpca.image.tiff import encode_tiff

    metadata = picture.metadata
    if not metadata.exif:
        return encode_tiff(picture)
    if picture.samples.dtype != np.uint8 or picture.is_bands:
        warn("EXIF is not kept in a deep or many-band TIFF")
        return encode_tiff(picture)
    # Only Pillow writes EXIF into a TIFF.
    options: dict[str, Any] = {"icc_profile": metadata.profile, "exif": PREFIX + metadata.exif}
    if metadata.tiff and metadata.tiff.description:
        options["description"] = metadata.tiff.description
    if metadata.tiff and (stored := metadata.tiff.resolution):
        options["x_resolution"], options["y_resolution"] = (
            stored[0] / stored[1],
            stored[2] / stored[3],
        )
        options["resolution_unit"] = stored[4]
    buffer = io.BytesIO()
    to_pillow(picture).save(buffer, "TIFF", **options)
    return buffer.getvalue()


def _warn_of_metadata(picture: Picture, name: str) -> None:
    for what, data in (("ICC profile", picture.metadata.profile), ("EXIF", picture.metadata.exif)):
        if data:
            warn(f"the {what} is not kept in {name}")


def to_8_bits(picture: Picture, name: str) -> Picture:
    if picture.is_bands:
        bands = picture.samples.shape[2]
        raise OutputError(f"{name} cannot hold {bands} bands; write .tif or .npy")
    if picture.samples.dtype == np.uint8:
        return picture
    view = view_of(picture)
    if picture.samples.dtype != bool:
        scale = f" ({view.note})" if view.note else ""
        warn(f"depth is lost: {picture.samples.dtype} samples are cut to 8 bits in {name}{scale}")
    alpha = None if picture.alpha is None else opacity(picture.alpha)
    return replace(picture, samples=view.show(picture.samples), alpha=alpha)


def to_pillow(picture: Picture) -> Image.Image:
    return Image.fromarray(replace(picture, has_channel_axis=picture.is_rgb).array())
