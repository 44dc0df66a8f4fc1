"""PNG at every depth. Pillow would cut 16-bit colour to 8 bits, so libpng reads the pixels."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.errors import UnsupportedFileError
from imgpca.image.conversion import to_8_or_16_bits
from imgpca.image.formats.entry import Format, Saving
from imgpca.image.ledger import Ledger, is_padding
from imgpca.image.metadata import chunks, exif, photoshop
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.metadata.chunks import Chunk
from imgpca.image.picture import Picture
from imgpca.image.pillow import from_pillow, saved, to_indexed
from imgpca.image.read_options import MalformedError, Read, ReadOptions, plain_picture

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_FRAMES = (b"fcTL", b"fdAT")
_OF_THE_DEPTH = (b"bKGD", b"sBIT")  # Their form depends on the depth and the colour type.
_KNOWN_TO_COPY = (b"tIME", b"sCAL", b"sTER", b"sPLT")
_OF_THE_CODING = (b"iDOT", b"hIST", b"acTL")
_PIECE = 1 << 14
_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_INDEXED = 3
_UP = 2  # The filter that subtracts the row above.
_LONGEST_CHUNK = 1 << 20
_XMP = b"XML:com.adobe.xmp"
_HEX_FIELDS = {b"exif": "exif", b"APP1": "exif", b"xmp": "xmp", b"iptc": "iptc", b"8bim": "iptc"}
_INCH = 0.0254


def read(file: IO[bytes], read_options: ReadOptions) -> Read:
    import imagecodecs

    ledger = Ledger()
    data = file.read()
    found = list(chunks.split(data, len(_SIGNATURE)))
    names = [chunk.name for chunk in found]
    if b"CgBI" in names:
        raise UnsupportedFileError("Apple's CgBI variant of PNG is not supported")
    if names[:1] != [b"IHDR"]:
        raise MalformedError("its header cannot be read")
    width, height, depth, kind = struct.unpack_from(">IIBB", found[0].body)
    read_options.limits.check(height, width, _CHANNELS[kind])
    is_apart = b"fcTL" not in names[: names.index(b"IDAT")] if b"IDAT" in names else False
    ledger.reads_one_of(names.count(b"fcTL") + is_apart)
    pixels = imagecodecs.png_decode(data)  # Even for a palette: it checks more than Pillow does.
    metadata = _metadata(found, np.atleast_3d(pixels).shape[2], read_options, ledger)
    if kind != _INDEXED:
        metadata = replace(metadata, white=1) if depth == 1 else metadata
        return Read(plain_picture(pixels, metadata), ledger)
    from PIL.PngImagePlugin import PngImageFile

    bare = _SIGNATURE + chunks.join(chunk for chunk in found if chunk.name in _PIXELS)
    return Read(from_pillow(PngImageFile(io.BytesIO(bare)), metadata, ledger), ledger)


def _metadata(
    found: list[Chunk], channels: int, read_options: ReadOptions, ledger: Ledger
) -> Metadata:
    fields: dict[str, Any] = {}
    others: list[Chunk] = []
    firsts = dict(reversed(found))
    with suppress(KeyError):  # This outranks the older form, as text.
        fields["exif"] = firsts[b"eXIf"].removeprefix(exif.PREFIX)
    unseen = {*_PIXELS, *_OF_THE_CODING, *_OF_THE_DEPTH}
    stream_left = _stream_length(found) if read_options.is_stored else 0
    end = len(_SIGNATURE)
    ledger.take(0, end)
    for chunk in found:
        name, body = chunk
        start, end = end, end + len(body) + 12
        if name == b"IDAT":
            is_kept = len(body) <= stream_left or is_padding(body[stream_left:])
            stream_left = max(stream_left - len(body), 0)
        elif name in (*_PIXELS, *_OF_THE_CODING, *_OF_THE_DEPTH):
            is_kept = name in unseen and len(body) <= _longest_body(name, firsts)
            unseen.discard(name)
            if is_kept and name in _OF_THE_DEPTH:
                others += _for_the_picture(chunk, firsts, channels)
        elif name in (*chunks.COLOUR, *_FRAMES):  # Further frames have been named already.
            is_kept = name in chunks.COLOUR or b"acTL" in firsts
        else:
            is_kept = _carry(chunk, fields, others)
        ledger.take_if(is_kept, start, end, f"{name.decode('latin-1')} chunk")
    colour = chunks.join(chunk for chunk in found if chunk.name in chunks.COLOUR)
    return Metadata(**fields, png_colour=colour, png_chunks=chunks.join(others))


def _stream_length(found: list[Chunk]) -> int:
    """Measure how much of the IDAT chunks is the zlib stream of the pixels."""
    inflater = zlib.decompressobj()
    length = 0
    for body in (body for name, body in found if name == b"IDAT"):
        for start in range(0, len(body), _PIECE):
            if not inflater.eof:
                piece = body[start : start + _PIECE]
                inflater.decompress(piece)
                length += len(piece) - len(inflater.unused_data)
    return length


def _longest_body(name: bytes, firsts: dict[bytes, bytes]) -> int:
    entries = len(firsts.get(b"PLTE", b"")) // 3
    by_palette = {b"PLTE": 768, b"tRNS": max(entries, 6), b"hIST": 2 * entries}
    return (by_palette | {b"IHDR": 13, b"IEND": 0, b"iDOT": 40, b"acTL": 8}).get(name, 6)


def _for_the_picture(chunk: Chunk, firsts: dict[bytes, bytes], channels: int) -> list[Chunk]:
    """Restate a background or a count of bits for 8 or 16 bits with no palette."""
    name, body = chunk
    depth, kind = firsts[b"IHDR"][8:10]
    if name == b"sBIT":
        says_nothing = set(body) <= {8} and depth <= 8
        return [] if says_nothing else [Chunk(name, body.ljust(channels, bytes([max(depth, 8)])))]
    if kind == _INDEXED:
        colour = firsts[b"PLTE"][3 * int.from_bytes(body) :][:3]
        return [Chunk(name, struct.pack(f">{len(colour)}H", *colour))]
    if depth < 8:
        return [Chunk(name, (min(int.from_bytes(body) * 255 // (2**depth - 1), 255)).to_bytes(2))]
    return [chunk]


def _carry(chunk: Chunk, fields: dict[str, Any], others: list[Chunk]) -> bool:
    """Put it among the `fields` or the `others`, if it can be."""
    try:
        field = _field(chunk)
    except (zlib.error, struct.error):
        return False
    if chunk.keyword.endswith((b" iptc", b" 8bim")) and chunk.hex_bytes.startswith(b"8BIM"):
        others += chunks.split(photoshop.notes_chunk(chunk.hex_bytes))
    elif not field:
        is_safe = chunk.name[3:].islower() or chunk.name in _KNOWN_TO_COPY
        others += [chunk] if is_safe else []  # The lower-case letter marks it as safe to copy.
        return is_safe
    return all(fields.setdefault(key, value) == value for key, value in field.items())


def _field(chunk: Chunk) -> dict[str, Any]:
    """Return the field of `Metadata` that a chunk holds, if it is one."""
    name, body = chunk
    if name == b"iCCP":
        return {"profile": Chunk(b"zTXt", body).text}
    if name == b"eXIf":
        return {"exif": body.removeprefix(exif.PREFIX)}
    if name == b"pHYs":
        *per_metre, has_unit = struct.unpack(">IIB", body)
        if has_unit:
            return {"dpi": tuple(map(_dpi, per_metre))}
        return {"dpi": None} if per_metre[0] == per_metre[1] else {}
    if chunk.keyword == _XMP:
        return {"xmp": chunk.text}
    if chunk.keyword.startswith(b"Raw profile type ") and (
        field := _HEX_FIELDS.get(chunk.keyword[17:])
    ):
        data = chunk.hex_bytes
        data = (
            photoshop.iptc_in(data) if data.startswith(b"8BIM") else data.removeprefix(exif.PREFIX)
        )
        return {field: data} if data else {}
    return {}


def _dpi(per_metre: int) -> float:
    """Convert dots a metre to dots an inch.

    600 is stored as 23,622, and should not come back as 599.9988.
    """
    whole = round(per_metre * _INCH)
    return whole if round(whole / _INCH) == per_metre else per_metre * _INCH


def _bare_file(pixels: NDArray[Any]) -> bytes:
    """Write a PNG with no metadata.

    One filter and libdeflate are about as small as libpng's quick levels, in half the time.
    """
    import imagecodecs

    height, width, channels = pixels.shape
    plain = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    plain = plain.reshape(height, -1).view(np.uint8)
    rows = np.empty((height, 1 + plain.shape[1]), np.uint8)
    rows[:, 0] = _UP
    rows[0, 1:] = plain[0]
    np.subtract(plain[1:], plain[:-1], out=rows[1:, 1:])
    stream = bytes(imagecodecs.deflate_encode(cast(bytes, rows), level=2))  # Any buffer will do.
    return file_around(stream, (height, width, channels), pixels.itemsize)


def file_around(stream: bytes, shape: tuple[int, int, int], sample_size: int) -> bytes:
    """Wrap a zlib stream of filtered rows as a PNG with no metadata."""
    height, width, channels = shape
    head = struct.pack(">2I5B", width, height, 8 * sample_size, _COLOUR_TYPES[channels], 0, 0, 0)
    starts = range(0, len(stream), _LONGEST_CHUNK)
    parts = (Chunk(b"IDAT", stream[start : start + _LONGEST_CHUNK]) for start in starts)
    return _SIGNATURE + chunks.join([Chunk(b"IHDR", head), *parts, Chunk(b"IEND", b"")])


def stream_in(file: bytes) -> bytes:
    return b"".join(body for name, body in chunks.split(file, len(_SIGNATURE)) if name == b"IDAT")


def write(picture: Picture, _: Saving) -> bytes:
    picture = to_8_or_16_bits(picture, "PNG")
    if indexed := to_indexed(picture, "PNG"):
        data = saved(indexed, "PNG")
    elif _is_one_bit(picture):
        data = saved(Image.fromarray(picture.pixels() > 0), "PNG")
    else:
        data = _bare_file(np.atleast_3d(picture.pixels()))
    metadata = picture.metadata
    extra = [chunk for chunk in chunks.split(metadata.png_colour) if chunk.name in chunks.COLOUR]
    extra += [c for c in chunks.split(metadata.png_chunks) if c.name[:1].islower()]
    extra += _profile_and_exif(metadata)
    if metadata.xmp:
        extra.append(chunks.utf8_chunk(_XMP, metadata.xmp))
    if metadata.iptc:
        extra.append(chunks.hex_chunk(b"iptc", photoshop.from_iptc(metadata.iptc)))
    if metadata.dpi:
        per_metre = (min(round(value / _INCH), 2**31 - 1) for value in metadata.dpi)
        extra = [chunk for chunk in extra if chunk.name != b"pHYs"]
        extra.append(Chunk(b"pHYs", struct.pack(">IIB", *per_metre, 1)))
    head, *body = chunks.split(data, len(_SIGNATURE))
    if indexed:
        extra, body = _for_a_palette(extra, body)
    return _SIGNATURE + chunks.join([head, *extra, *body])


def _is_one_bit(picture: Picture) -> bool:
    """Tell whether a picture had 1 bit, and still fits in it.

    A background would be in the wrong depth.
    """
    names = {chunk.name for chunk in chunks.split(picture.metadata.png_chunks)}
    if picture.metadata.white != 1 or picture.alpha is not None or b"bKGD" in names:
        return False
    return not picture.is_rgb and bool(np.isin(picture.samples, (0, 255)).all())


def _for_a_palette(extra: list[Chunk], body: list[Chunk]) -> tuple[list[Chunk], list[Chunk]]:
    """Restate the chunks for a palette.

    The background is then an index, and follows the palette. Alpha has no count of bits.
    """
    palette, *rest = body
    entries = [palette.body[at : at + 3] for at in range(0, len(palette.body), 3)]
    colours = (each[1::2] for name, each in extra if name == b"bKGD")
    backgrounds = [
        Chunk(b"bKGD", bytes([entries.index(each)])) for each in colours if each in entries
    ]
    kept = [
        Chunk(name, each[:3] if name == b"sBIT" else each)
        for name, each in extra
        if name != b"bKGD"
    ]
    return kept, [palette, *backgrounds, *rest]


def rewrap(data: bytes, metadata: Metadata) -> bytes:
    names = (*_PIXELS, *_FRAMES, b"acTL", *chunks.COLOUR, b"sBIT", b"pHYs")
    head, *body = (c for c in chunks.split(data, len(_SIGNATURE)) if c.name in names)
    left = _stream_length(body)  # Anything may follow the pixels' stream.
    for place, (name, content) in enumerate(body):
        if name == b"IDAT":
            body[place], left = Chunk(name, content[:left]), max(left - len(content), 0)
    return _SIGNATURE + chunks.join([head, *_profile_and_exif(metadata), *body])


def _profile_and_exif(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.profile:
        yield Chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.profile))
    if metadata.exif:
        yield Chunk(b"eXIf", metadata.exif)


FORMAT = Format(
    "PNG",
    rb"\x89PNG",
    (".png", ".apng"),
    read,
    write,
    ~(Kind.TIFF_TAGS | Kind.JPEG_REST | Kind.ATTRS),
    rewrap=rewrap,
)
