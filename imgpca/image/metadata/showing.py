"""The one list of what may be shown. Whatever it does not name stays behind.

Storage keeps everything. An album, a crop, a shrink or a reconstruction is made to be passed on, so
it holds the colour information, the DPI and the date taken. A map keeps its place, and measurements
their axes, units and nodata.
"""

import re
from contextlib import suppress
from dataclasses import replace
from xml.etree import ElementTree

from imgpca.image.metadata import chunks, exif, ifd
from imgpca.image.metadata.carried import (
    COLOUR_TAGS,
    GDAL_NOTES_TAG,
    GEOREFERENCING_TAGS,
    NODATA_TAG,
    STORED_FORM_TAGS,
    Metadata,
    TiffLayout,
)

_DATE_TAKEN, _COLOUR_SPACE, _COLOUR_RULES = 36867, 40961, 1
# Each with the form that its value must have, so that nothing else rides in it.
_EXIF = {
    _DATE_TAKEN: rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d\0?",
    _COLOUR_SPACE: rb"..",
    _COLOUR_RULES: rb"R\d\d\0",
}
_PNG_CHUNKS = (b"sBIT", b"pHYs", b"sCAL", b"pCAL")
_TIFF_TAGS = (*STORED_FORM_TAGS, *COLOUR_TAGS, NODATA_TAG)
_GDAL_ITEM = re.compile(
    rb'<Item name="(?:SCALE|OFFSET|UNITTYPE|units|wavelength|wavelength_units)"[^>]*>[^<]*</Item>'
)
_IMAGEJ_KEYS = {
    *("ImageJ", "images", "channels", "slices", "frames", "hyperstack", "mode", "min", "max"),
    *("unit", "yunit", "zunit", "tunit", "vunit", "spacing", "finterval", "fps", "cf", "c0", "c1"),
}
_OME_PIXELS = re.compile(r"DimensionOrder|Type|Size.|PhysicalSize.(Unit)?|TimeIncrement(Unit)?")
_OME_CHANNEL = re.compile(r"SamplesPerPixel|(Emission|Excitation)Wavelength(Unit)?")
_OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"


def for_showing(metadata: Metadata) -> Metadata:
    return replace(_allowed(metadata, GEOREFERENCING_TAGS), exif=_exif(metadata.exif))


def for_a_pil_image(metadata: Metadata) -> Metadata:
    """It keeps not even the date or the place, which Pillow's own `save` would not write."""
    return _allowed(metadata, ())


def _allowed(metadata: Metadata, more_tags: tuple[int, ...]) -> Metadata:
    dialect, pages = metadata.page_tags()
    first = pages[0] if pages else []
    tags = [entry for entry in first if entry.tag in (*_TIFF_TAGS, *more_tags)]
    if (notes := ifd.find(first, GDAL_NOTES_TAG)) and (items := _GDAL_ITEM.findall(notes.data)):
        tags.append(notes._replace(data=b"<GDALMetadata>%s</GDALMetadata>\0" % b"".join(items)))
    layout = metadata.tiff
    return Metadata(
        profile=metadata.profile,
        dpi=metadata.dpi,
        white=metadata.white,
        png_colour=_only(metadata.png_colour, chunks.COLOUR),
        png_chunks=_only(metadata.png_chunks, _PNG_CHUNKS),
        tiff=layout and replace(layout, description=_description(layout)),
        tiff_tags=ifd.new_file(dialect, [tags]) if tags else b"",
    )


def _only(data: bytes, names: tuple[bytes, ...]) -> bytes:
    return chunks.join(chunk for chunk in chunks.split(data) if chunk.name in names)


def _exif(tags: bytes) -> bytes:
    """Written anew, so that no thumbnail or unused byte comes along."""

    def allowed(directory: ifd.Directory) -> tuple[ifd.Entry, ...]:
        kept = []
        for entry in directory:
            if entry.tag in (ifd.EXIF, ifd.INTEROPERABILITY):
                if children := allowed(entry.children or ()):
                    kept.append(entry._replace(children=children))
            elif entry.tag in _EXIF and re.fullmatch(_EXIF[entry.tag], entry.data, re.DOTALL):
                kept.append(entry)
        return tuple(kept)

    with suppress(ValueError):
        dialect, first = exif.parse(tags)
        if kept := allowed(first):
            return ifd.new_file(dialect, [kept])
    return b""


def _description(layout: TiffLayout) -> str:
    """Keep only what gives a stack its axes and its units."""
    if layout.is_imagej:
        lines = layout.description.splitlines()
        return "".join(f"{line}\n" for line in lines if line.partition("=")[0] in _IMAGEJ_KEYS)
    with suppress(ElementTree.ParseError):
        if "<OME" in layout.description and (described := _ome(layout.description)):
            return described
    return layout.description and layout.bare_description


def _ome(text: str) -> str | None:
    found = ElementTree.fromstring(text).findall("{*}Image/{*}Pixels")
    if len(found) != 1:
        return None

    def copied(element: ElementTree.Element, names: re.Pattern[str], label: str) -> dict[str, str]:
        return {"ID": label} | {key: each for key, each in element.items() if names.fullmatch(key)}

    top = ElementTree.Element("OME", xmlns=_OME)
    image = ElementTree.SubElement(top, "Image", ID="Image:0")
    pixels = ElementTree.SubElement(image, "Pixels", copied(found[0], _OME_PIXELS, "Pixels:0"))
    for number, channel in enumerate(found[0].findall("{*}Channel")):
        ElementTree.SubElement(
            pixels, "Channel", copied(channel, _OME_CHANNEL, f"Channel:0:{number}")
        )
    ElementTree.SubElement(pixels, "TiffData")
    return ElementTree.tostring(top, xml_declaration=True).decode()
