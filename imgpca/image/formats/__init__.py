"""The one table of image formats. Each is a module with its reading and its writing."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from PIL import Image

from imgpca.image.formats import (
    avif,
    bmp,
    gif,
    heif,
    jpeg,
    jpeg2000,
    npy,
    png,
    pnm,
    qoi,
    tiff,
    webp,
)
from imgpca.image.formats.entry import Format

HEAD_SIZE = 132
FORMATS = (
    png.FORMAT,
    tiff.FORMAT,
    npy.FORMAT,
    jpeg.FORMAT,
    webp.FORMAT,
    avif.FORMAT,
    heif.FORMAT,
    jpeg2000.FORMAT,
    bmp.FORMAT,
    gif.FORMAT,
    pnm.FORMAT,
    qoi.FORMAT,
)
BY_NAME = {form.name: form for form in FORMATS}
BY_SUFFIX = {suffix: form for form in FORMATS for suffix in form.suffixes}

_SCIENTIFIC = {
    "ENVI": rb"ENVI\s",
    "FITS": rb"SIMPLE  =",
    "HDF4": rb"\x0e\x03\x13\x01",
    "HDF5 or NetCDF": rb"\x89HDF",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "NIfTI": rb"(\x5c\x01\0\0|\0\0\x01\x5c).{340}n[+i]1\0|....n[+i]2\0\r\n",
}
_LONGEST_MARK = 348
_ENVI_SUFFIXES = ("", ".bil", ".bin", ".bip", ".bsq", ".dat", ".envi", ".img", ".raw")
_UNSUPPORTED = {
    **_SCIENTIFIC,
    "camera raw": rb"IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx |II.{4}HEAPCCDR|FOVb|\0MRM",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc",
    "Photoshop": rb"8BPS",
    "GIMP": rb"gimp xcf",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "PAM": rb"P7\s+(#|WIDTH|HEIGHT|DEPTH)",
    "colour PFM": rb"PF\s+\d",
    "DICOM": rb".{128}DICM",
    "DirectDraw Surface": rb"DDS \x7c",
    "icon": rb"\0\0\x01\0[^\0]\0|icns",
    "PDF": rb"%PDF-",
    "SVG": rb"(<\?xml.*)?<svg",
}


def format_of(head: bytes) -> Format | None:
    if re.match(_UNSUPPORTED["DICOM"], head, re.DOTALL):  # It may begin like any other file.
        return None
    return next((form for form in FORMATS if re.match(form.signature, head, re.DOTALL)), None)


def unsupported_kind(file: IO[bytes]) -> str | None:
    """Name the file's format, if it is an image format that is not in the table."""
    file.seek(0)
    head = marked = file.read(_LONGEST_MARK + 4096)
    with suppress(zlib.error):  # NIfTI and FITS are often gzipped.
        marked = zlib.decompressobj(wbits=31).decompress(head, _LONGEST_MARK)
    found = (kind for kind, mark in _UNSUPPORTED.items() if re.match(mark, marked, re.DOTALL))
    return next(found, None) or _envi_beside(file) or _name_from_pillow(file, head)


def why_unsupported(kind: str) -> str:
    if kind in _SCIENTIFIC:
        return (
            f'{kind} files are not supported; see "Other formats" in docs/science.md for a recipe'
        )
    return f"{kind} files are not supported; export it as PNG or TIFF"


def _envi_beside(file: IO[bytes]) -> str | None:
    """Recognise ENVI by the header beside it, since its samples are a bare file."""
    name = getattr(file, "name", None)
    stem, suffix = os.path.splitext(name) if isinstance(name, str) else ("", None)
    if suffix is not None and suffix.lower() in _ENVI_SUFFIXES:
        for header in map(Path, (f"{name}.hdr", f"{stem}.hdr", f"{stem}.HDR")):
            if os.path.isfile(header):
                with suppress(OSError), header.open("rb") as text:
                    return "ENVI" if text.read(4) == b"ENVI" else None
    return None


def _name_from_pillow(file: IO[bytes], head: bytes) -> str | None:
    """Ask Pillow's plugins for the format's name.

    `Image.open` would warn of a large picture that we will not decode.
    """
    Image.init()
    for name, (plugin, accepts) in list(Image.OPEN.items()):
        with suppress(Exception):  # Each plugin has its own way to say "not mine".
            if name != "PCA" and (accepts is None or accepts(head)):
                file.seek(0)
                return plugin(file, "").format
    return None
