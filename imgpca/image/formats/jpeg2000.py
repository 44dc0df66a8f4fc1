"""JPEG 2000, as a JP2 file or a bare codestream."""

import io
import math
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np

from imgpca.image.conversion import at_source_depth, stretch, to_8_or_16_bits
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.intake import Intake, upright_picture
from imgpca.image.metadata import boxes
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow

_CODESTREAM = b"\xff\x4f\xff\x51"
_BARE_SUFFIXES = (".j2k", ".j2c")
_FIELDS = {
    bytes.fromhex("be7acfcb97a942e89c71999491e3afac"): "xmp",
    bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38"): "iptc",
    b"JpgTiffExif->JP2": "exif",
}
_GEOREFERENCING = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_STRUCTURE = (b"jP  ", b"ftyp", b"jp2h", b"jp2c", b"rreq", b"free")
_CMYK = bytes([1, 0, 0, 0, 0, 0, 12])
_PER_METRE = 1 / 0.0254


def read(file: IO[bytes], intake: Intake) -> Picture:
    import imagecodecs

    data = file.read()
    found = [(b"jp2c", data)] if data.startswith(_CODESTREAM) else list(boxes.split(data))
    streams = [body for name, body in found if name == b"jp2c"]
    right, bottom, left, top, count, depth = struct.unpack_from(">8x4I16xHB", streams[0])
    intake.limits.check(bottom - top, right - left, count)
    intake.reads_one_of(len(streams), "codestreams")
    header = dict(boxes.split(dict(found).get(b"jp2h", b"")))
    metadata = _metadata(found, header, intake)
    if b"pclr" in header or header.get(b"colr") == _CMYK:
        from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

        return from_pillow(Jpeg2KImageFile(io.BytesIO(data)), intake, metadata)
    if metadata.profile:  # Given the profile, imagecodecs may apply it.
        data = streams[0]
    pixels = imagecodecs.jpeg2k_decode(data, planar=False)
    bits = (depth & 0x7F) + 1
    if pixels.dtype.kind == "u" and bits < 16 and bits != 8:
        pixels = stretch(pixels, 2**bits - 1)
        metadata = replace(metadata, white=2**bits - 1)
    return upright_picture(pixels, metadata, intake, orientation=1)


def _metadata(
    found: list[tuple[bytes, bytes]], header: dict[bytes, bytes], intake: Intake
) -> Metadata:
    fields: dict[str, Any] = {}
    for name, body in found:
        if name == b"uuid" and body[:16] in _FIELDS:
            fields[_FIELDS[body[:16]]] = body[16:]
        elif name not in _STRUCTURE:
            is_place = body.startswith(_GEOREFERENCING) or b"gml" in body[:64]
            intake.drops("georeferencing" if is_place else f"{name.decode('latin-1')!r} box")
    if header.get(b"colr", b"\1")[0] in (2, 3):
        fields["profile"] = header[b"colr"][3:]
    for _, resolution in boxes.split(header.get(b"res ", b"")):
        y, y_over, x, x_over, y_power, x_power = struct.unpack(">4H2b", resolution)
        per_metre = (x / (x_over or 1) * 10.0**x_power, y / (y_over or 1) * 10.0**y_power)
        fields["dpi"] = tuple(float(f"{value / _PER_METRE:.4g}") for value in per_metre)
    return Metadata(**fields)


def write(picture: Picture, saving: Saving) -> bytes:
    import imagecodecs

    picture = (
        picture
        if picture.samples.dtype == np.int16 and not picture.is_bands
        else to_8_or_16_bits(picture, "JPEG 2000")
    )
    metadata = picture.metadata
    pixels = picture.pixels()
    bits = None
    if pixels.dtype.kind == "u" and metadata.white & (metadata.white + 1) == 0:
        pixels, white = at_source_depth(pixels, metadata.white)
        bits = white.bit_length()
    is_bare = saving.suffix in _BARE_SUFFIXES and not metadata.contents()
    data = imagecodecs.jpeg2k_encode(
        pixels,
        codecformat="j2k" if is_bare else "jp2",
        planar=False,
        reversible=True,
        bitspersample=bits,
        colorspace=imagecodecs.JPEG2K.CLRSPC["SRGB" if picture.is_rgb else "GRAY"],
    )
    return bytes(data) if is_bare else _with_metadata(bytes(data), metadata)


def _with_metadata(data: bytes, metadata: Metadata) -> bytes:
    found = dict(boxes.split(data))
    header = dict(boxes.split(found[b"jp2h"]))
    if metadata.profile:
        header[b"colr"] = b"\2\0\0" + metadata.profile
    if metadata.dpi:
        x, y = (value * _PER_METRE for value in metadata.dpi)
        powers = [math.ceil(math.log10(value / 0xFFFF)) for value in (y, x)]
        numbers = (round(y / 10 ** powers[0]), 1, round(x / 10 ** powers[1]), 1, *powers)
        header[b"res "] = boxes.box(b"resc", struct.pack(">4H2b", *numbers))
    found[b"jp2h"] = b"".join(boxes.box(*each) for each in header.items())
    extra = [
        (b"uuid", key + getattr(metadata, name))
        for key, name in _FIELDS.items()
        if getattr(metadata, name)
    ]
    *before, pixels = found.items()
    return b"".join(boxes.box(*each) for each in (*before, *extra, pixels))


FORMAT = Format(
    "JPEG 2000",
    rb"\0\0\0\x0cjP  |" + _CODESTREAM,
    (".jp2", ".jpx", *_BARE_SUFFIXES),
    read,
    write,
    Kind.PROFILE | Kind.EXIF | Kind.XMP | Kind.IPTC | Kind.DPI,
)
