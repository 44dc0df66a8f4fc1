"""JPEG 2000, as a JP2 file or a bare codestream."""

import io
import math
import struct
from dataclasses import replace
from typing import IO, Any

import numpy as np

from imgpca.errors import UnsupportedFileError
from imgpca.image.conversion import at_source_depth, stretch, to_8_or_16_bits
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger
from imgpca.image.metadata import boxes, chunks
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Palette, Picture
from imgpca.image.pillow import from_pillow
from imgpca.image.read_options import Read, ReadOptions, plain_picture

_CODESTREAM = b"\xff\x4f\xff\x51"
_BARE_SUFFIXES = (".j2k", ".j2c")
_FIELDS = {
    bytes.fromhex("be7acfcb97a942e89c71999491e3afac"): "xmp",
    bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38"): "iptc",
    b"JpgTiffExif->JP2": "exif",
}
_GEOREFERENCING = bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03")
_STRUCTURE = (b"jP  ", b"ftyp", b"jp2h", b"jp2c", b"rreq")
_HEADER = (b"ihdr", b"bpcc", b"colr", b"pclr", b"cmap", b"cdef", b"res ")
_SRGB, _GREY = (bytes([1, 0, 0, 0, 0, 0, space]) for space in (16, 17))
_CMYK = 12
_SPACES = (
    0,
    _CMYK,
    16,
    17,
    18,
)  # Unstated, CMYK, sRGB, grey, and sYCC, which is converted.
_COMMENT, _TILE, _PIXELS, _LAST = 0x64, 0x90, 0x93, 0xD9
_MARKERS = {*range(0x50, 0x65), _TILE, _PIXELS, _LAST}
_PER_METRE = 1 / 0.0254


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    import imagecodecs

    ledger = Ledger()
    data = file.read()
    top = _top_boxes(data, ledger)
    stream = data[top[b"jp2c"].inside : top[b"jp2c"].end]
    right, bottom, left, top_row, count, depth = struct.unpack_from(">8x4I16xHB", stream)
    read_options.limits.check(bottom - top_row, right - left, count)
    header = {}
    if outer := top.get(b"jp2h"):
        inner = boxes.firsts(boxes.located(data, outer.inside, outer.end), _HEADER, ledger.leave)
        for each in inner.values():
            ledger.take(each.start, each.end)
        header = {name: data[each.inside : each.end] for name, each in inner.items()}
    metadata = _metadata(data, header, _comments(stream, top[b"jp2c"].inside, ledger), ledger)
    if _colour_space(header.get(b"colr", _SRGB)) == _CMYK:
        from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

        return Read(from_pillow(Jpeg2KImageFile(io.BytesIO(data)), metadata, ledger), ledger, 1)
    if metadata.profile:  # Given the profile, imagecodecs may apply it.
        header[b"colr"] = _SRGB if count > 2 or b"pclr" in header else _GREY
        parts = [
            (b"jp2h", b"".join(boxes.box(*each) for each in header.items())),
            (b"jp2c", stream),
        ]
        data = data[: top[b"ftyp"].end] + b"".join(boxes.box(*each) for each in parts)
    pixels = imagecodecs.jpeg2k_decode(data, planar=False)
    bits = (header[b"pclr"][3] if b"pclr" in header else depth) % 0x80 + 1
    if pixels.dtype.kind == "u" and bits < 16 and bits != 8:
        pixels = stretch(pixels, 2**bits - 1)
        metadata = replace(metadata, white=2**bits - 1)
    if b"pclr" in header and count == 1 and np.atleast_3d(pixels).shape[2] > 2:
        indices = imagecodecs.jpeg2k_decode(stream)
        colours = np.zeros((int(indices.max()) + 1, pixels.shape[2]), pixels.dtype)
        colours[indices] = pixels
        return Read(plain_picture(Palette(indices[:, :, None], colours), metadata), ledger, 1)
    if b"pclr" in header:
        ledger.drops("palette and indices, only their colours")
    return Read(plain_picture(pixels, metadata), ledger, orientation=1)


def _colour_space(colr: bytes) -> int:
    """Return a colour space's number, or 0 for a profile.

    Between the method and the space lie two bytes of advice.
    """
    if colr[0] == 1 and (space := int.from_bytes(colr[3:7])) in _SPACES:
        return space
    if colr[0] in (2, 3) and colr[19:23] in (b"RGB ", b"GRAY"):
        return 0
    raise UnsupportedFileError(
        "its JPEG 2000 colour space is not supported; export it in sRGB, or with an RGB profile"
    )


def _top_boxes(data: bytes, ledger: Ledger) -> dict[bytes, boxes.Box]:
    if data.startswith(_CODESTREAM):
        return {b"jp2c": boxes.Box(b"jp2c", 0, 0, len(data))}
    found = [each for each in boxes.located(data) if each.name != b"uuid"]
    ledger.reads_one_of(sum(each.name == b"jp2c" for each in found), "codestreams")
    top = boxes.firsts(found, _STRUCTURE, ledger.leave)
    for each in [*top.values(), *(each for each in found if each.name in boxes.FREE)]:
        is_opened = each.name in (b"jp2h", b"jp2c", *boxes.FREE)
        ledger.take(each.start, each.inside if is_opened else each.end)
    return top


def _comments(stream: bytes, base: int, ledger: Ledger) -> list[bytes]:
    """Gather the comments of a codestream, which starts at `base` in its file."""
    comments = []
    position = 2
    tile_end = 0
    ledger.take(base, base + position)
    while stream.startswith(b"\xff", position) and position + 2 <= len(stream):
        start, marker = position, stream[position + 1]
        position += (
            2 if marker == _LAST else 2 + max(int.from_bytes(stream[start + 2 : start + 4]), 2)
        )
        if marker == _TILE:
            length = int.from_bytes(stream[start + 6 : start + 10])
            tile_end = start + length if length else stream.find(b"\xff\xd9", start)
        elif marker == _PIXELS:
            position = max(tile_end, start + 2)
        elif marker == _COMMENT and not stream.startswith(b"Created by OpenJPEG", start + 6):
            comments.append(stream[start + 6 : position])
        ledger.take_if(marker in _MARKERS, base + start, base + position, "unknown marker")
        if marker == _LAST:
            break
    return comments


def _metadata(
    data: bytes, header: dict[bytes, bytes], comments: list[bytes], ledger: Ledger
) -> Metadata:
    fields: dict[str, Any] = {}
    for each in boxes.located(data) if header else ():
        if each.name == b"uuid":
            key, body = data[each.inside : each.inside + 16], data[each.inside + 16 : each.end]
            is_kept = key in _FIELDS and fields.setdefault(_FIELDS[key], body) == body
            name = "georeferencing" if key == _GEOREFERENCING else "'uuid' box"
            ledger.take_if(is_kept, each.start, each.end, name)
    if header.get(b"colr", b"\1")[0] in (2, 3):
        fields["profile"] = header[b"colr"][3:]
    for _, resolution in boxes.split(header.get(b"res ", b"")):
        y, y_over, x, x_over, y_power, x_power = struct.unpack(">4H2b", resolution)
        per_metre = (x / (x_over or 1) * 10.0**x_power, y / (y_over or 1) * 10.0**y_power)
        fields["dpi"] = tuple(float(f"{value / _PER_METRE:.4g}") for value in per_metre)
    return Metadata(**fields, png_chunks=chunks.from_comments(comments))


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
    stream = found[b"jp2c"]
    after_size = 4 + int.from_bytes(stream[4:6])
    texts = chunks.comments_in(metadata.png_chunks)
    notes = b"".join(
        struct.pack(">BBHH", 0xFF, _COMMENT, len(text) + 4, 1) + text for text in texts
    )
    found[b"jp2c"] = stream[:after_size] + notes + stream[after_size:]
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
    Kind.PROFILE | Kind.EXIF | Kind.XMP | Kind.IPTC | Kind.DPI | Kind.COMMENT,
)
