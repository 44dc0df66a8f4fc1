"""The one table of image formats. Each is a module with its reading and its writing."""

import re
from contextlib import suppress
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

_UNSUPPORTED = {
    "camera raw": rb"IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx |II.{4}HEAPCCDR|FOVb|\0MRM",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG XR": rb"II\xbc",
    "Photoshop": rb"8BPS",
    "GIMP": rb"gimp xcf",
    "OpenEXR": rb"v/1\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "PAM": rb"P7\s+(#|WIDTH|HEIGHT|DEPTH)",
    "colour PFM": rb"PF\s+\d",
    "FITS": rb"SIMPLE  =",
    "DICOM": rb".{128}DICM",
    "HDF5 or NetCDF": rb"\x89HDF|CDF[\x01\x02]",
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
    """The name of an image format that is not in the table, if the file is in one."""
    file.seek(0)
    head = file.read(HEAD_SIZE)
    found = (kind for kind, mark in _UNSUPPORTED.items() if re.match(mark, head, re.DOTALL))
    return next(found, None) or _name_from_pillow(file, head)


def _name_from_pillow(file: IO[bytes], head: bytes) -> str | None:
    """Not by `Image.open`, which would warn of a large picture that we will not decode."""
    Image.init()
    for name, (plugin, accepts) in list(Image.OPEN.items()):
        with suppress(Exception):  # Each plugin has its own way to say "not mine".
            if name != "PCA" and (accepts is None or accepts(head)):
                file.seek(0)
                return plugin(file, "").format
    return None
