"""Metadata that names places in the picture. It moves with the pixels, or is named as a loss."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from imgpca.image.metadata import chunks, exif, photoshop
from imgpca.image.metadata.carried import Metadata

_NUMBER = rb"(-?\d{1,12}(?:\.\d{0,20})?)"
# Faces and other regions, as the Metadata Working Group and Microsoft store them.
_AREA = re.compile(rb"<mwg-rs:Area\b(?:[^>]*/>|.*?</mwg-rs:Area>)", re.S)
_APPLIED_TO = re.compile(rb"<(mwg-rs:AppliedToDimensions)\b(?:[^>]*/>|.*?</\1>)", re.S)
_RECTANGLE = re.compile(rb"(MPReg:Rectangle(?:\s*=\s*[\"']|>)\s*)" + rb",\s*".join([_NUMBER] * 4))
_IMMOVABLE = {
    rb"Iptc4xmpExt:ImageRegion|acdsee-rs:Regions": "image regions",
    rb"GPano:\w+": "panorama's bounds",
}
_TEXT_ORIENTATION = (b"exif:Orientation", b"tiff:Orientation")


def _turned_box(box: list[Any], orientation: int, width: Any, height: Any) -> list[Any]:
    """Turn a box with its picture. It is a centre, x then y, and perhaps a width and a height."""
    x, y, *sides = box
    x = width - x if orientation in (2, 3, 7, 8) else x
    y = height - y if orientation in (3, 4, 6, 7) else y
    return [y, x, *sides[::-1]] if orientation > 4 else [x, y, *sides]


def _changed(xmp: bytes, names: list[bytes], change: Callable[[list[Any]], list[Any]]) -> bytes:
    """Change the numbers of these properties. Those that are there must come first."""
    patterns = [re.compile(rb"(%s(?:\s*=\s*[\"']|>)\s*)" % name + _NUMBER) for name in names]
    found = [match for pattern in patterns if (match := pattern.search(xmp))]
    values = change([Decimal(match[2].decode()) for match in found]) if found else []
    for match, value in zip(found, values, strict=True):
        xmp = match.re.sub(rb"\g<1>" + f"{value:f}".encode(), xmp, count=1)
    return xmp


def turned(metadata: Metadata, orientation: int, size: tuple[int, ...]) -> Metadata:
    """Restate it for a picture of this height and width, once it is turned as that orientation
    says.
    """

    def share(box: list[Any]) -> list[Any]:
        return _turned_box(box, orientation, 1, 1) if len(box) > 1 else box

    def rectangle(match: re.Match[bytes]) -> bytes:
        left, top, wide, tall = (Decimal(each.decode()) for each in match.groups()[1:])
        x, y, wide, tall = share([left + wide / 2, top + tall / 2, wide, tall])
        corner = (x - wide / 2, y - tall / 2, wide, tall)
        return match[1] + ", ".join(f"{each.normalize():f}" for each in corner).encode()

    names = [b"stArea:x", b"stArea:y", b"stArea:w", b"stArea:h"]
    xmp = _AREA.sub(lambda area: _changed(area[0], names, share), metadata.xmp)
    xmp = _RECTANGLE.sub(rectangle, xmp)
    if orientation > 4:
        sides = [b"stDim:w", b"stDim:h"]
        xmp = _APPLIED_TO.sub(lambda each: _changed(each[0], sides, lambda s: s[::-1]), xmp)
    notes = (
        chunks.Chunk(b"tEXt", each.keyword + b"\0001")
        if each.keyword in _TEXT_ORIENTATION
        else each
        for each in chunks.split(metadata.png_chunks)
    )
    return replace(
        metadata,
        xmp=xmp,
        exif=exif.with_subject(
            metadata.exif, lambda box: _turned_box(box, orientation, size[1], size[0])
        ),
        dpi=metadata.dpi[::-1] if metadata.dpi and orientation > 4 else metadata.dpi,
        png_chunks=chunks.join(notes),
    )


def immovable_in(metadata: Metadata) -> str:
    """Name the places that `turned` cannot move."""
    names = [name for mark, name in _IMMOVABLE.items() if re.search(mark, metadata.xmp)]
    if photoshop.has_paths(photoshop.notes_in(metadata.png_chunks)):
        names.append("Photoshop paths")
    return " and ".join(names)


def shrunk(metadata: Metadata, scale: float) -> Metadata:
    """Restate it for a picture that is `scale` times smaller."""

    def smaller(values: list[Any]) -> list[Any]:
        return [type(value)(round(float(value) / scale)) for value in values]

    names = re.findall(rb"GPano:\w+Pixels", metadata.xmp)
    xmp = _changed(metadata.xmp, list(dict.fromkeys(names)), smaller)
    return replace(metadata, xmp=xmp, exif=exif.with_subject(metadata.exif, smaller))
