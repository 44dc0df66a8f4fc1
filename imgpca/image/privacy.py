"""The one list of what may be passed on. Whatever it does not name stays behind.

Storage keeps everything. `stripped` keeps what a right display needs: colours, the DPI, and the
axes, units and nodata of measurements. `for_showing` is for an album, a crop, a shrink or a
reconstruction, and adds the date taken, a map's place and the bands' names.
"""

import re
import struct
from contextlib import suppress
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from imgpca.image.metadata import chunks, dates, exif, ifd, imagej, profiles
from imgpca.image.metadata.carried import (
    COLOUR_TAGS,
    GDAL_NOTES_TAG,
    GEOREFERENCING_TAGS,
    NODATA_TAG,
    STORED_FORM_TAGS,
    Metadata,
    TiffLayout,
)
from imgpca.image.picture import Picture, with_missing

_COLOUR_SPACE, _COLOUR_RULES = 40961, 1
# Each with the form that its value must have, so that nothing else rides in it.
_EXIF = {_COLOUR_SPACE: rb"..", _COLOUR_RULES: rb"R\d\d\0"}
_ADOBE_RGB = b"R03\0"
_ICC_TAG = re.compile(
    rb"[rgb]XYZ|[rgbk]TRC|(A2B|B2A|D2B|B2D|pre|rig)\d|wtpt|bkpt|chad|chrm|cicp|ciis|clr[ot]|gamt"
    rb"|lumi|meas|tech|view|vued|desc|cprt|dm[nd]d"
)
_PNG_CHUNKS = (b"sBIT", b"bKGD", b"pHYs", b"sCAL", b"pCAL")
_TIFF_TAGS = (*STORED_FORM_TAGS, *COLOUR_TAGS, NODATA_TAG)
_GDAL_ITEM = re.compile(rb'<Item name="([^"]*)"[^>]*>[^<]*</Item>')
_GDAL_NAMES = {
    *(b"scale", b"offset", b"unittype", b"units", b"colorinterp"),
    *(b"wavelength", b"wavelength_units", b"central_wavelength_um"),
}
_IMAGEJ_KEYS = {
    *("ImageJ", "images", "channels", "slices", "frames", "hyperstack", "mode", "min", "max"),
    *("unit", "yunit", "zunit", "tunit", "vunit", "spacing", "finterval", "fps", "cf", "c0", "c1"),
}
_IMAGEJ_NOTES = ("Ranges", "LUTs")
_OME_PIXELS = r"DimensionOrder|Type|Size.|PhysicalSize.(Unit)?|TimeIncrement(Unit)?"
_OME_CHANNEL = r"SamplesPerPixel|Color|(Emission|Excitation)Wavelength(Unit)?"
_OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"


def to_be_shown(picture: Picture) -> Picture:
    return replace(without_hidden_samples(picture), metadata=for_showing(picture.metadata))


def for_showing(metadata: Metadata) -> Metadata:
    return _allowed(metadata, is_captioned=True)


def stripped(metadata: Metadata) -> Metadata:
    """Keep what a right display needs, and imgpca's own record of where the file came from."""
    return replace(
        _allowed(metadata, is_captioned=False),
        format=metadata.format,
        origin=metadata.origin,
        shrunk_from=metadata.shrunk_from,
        options=metadata.options,
    )


def without_hidden_colours(picture: Picture) -> Picture:
    if picture.alpha is None or not picture.hides_colours:
        return picture
    return picture.with_samples(picture.samples * (picture.alpha[:, :, None] != 0))


def without_hidden_samples(picture: Picture) -> Picture:
    """Put one value under all clear pixels, and one under the mask. Return it as it is if so."""
    picture = without_hidden_colours(picture)
    gaps = picture.gaps
    if gaps and gaps.is_masked and (gaps.labels[mask := gaps.mask(picture.nodata)] != 1).any():
        samples = np.where(mask, gaps.values[0], gaps.put_into(picture.samples))
        bare = replace(picture.with_samples(samples), gaps=None)
        picture = with_missing(bare, picture.nodata, masked=mask)
    return picture


def bare_profile(profile: bytes) -> bytes:
    """Keep the tags of an ICC profile that define its colours. A screen's may name the device."""
    try:
        tags = profiles.tags_of(profile)
    except struct.error:  # No program could use it.
        return b""
    kept = {name: body for name, body in tags.items() if _ICC_TAG.fullmatch(name)}
    return profile if kept == tags else profiles.with_tags(profile, kept)


def _allowed(metadata: Metadata, *, is_captioned: bool) -> Metadata:
    """Apply the lists. What `is_captioned` keeps its date, its place and its bands' names too."""
    layout = metadata.tiff
    return Metadata(
        profile=bare_profile(metadata.profile),
        exif=_exif(metadata, is_captioned),
        dpi=metadata.dpi,
        white=metadata.white,
        png_colour=_only(metadata.png_colour, chunks.COLOUR),
        png_chunks=_only(metadata.png_chunks, _PNG_CHUNKS),
        tiff=layout and replace(layout, description=_description(layout, is_captioned)),
        tiff_tags=_tiff_tags(metadata, is_captioned),
    )


def _only(data: bytes, names: tuple[bytes, ...]) -> bytes:
    return chunks.join(chunk for chunk in chunks.split(data) if chunk.name in names)


def _exif(metadata: Metadata, is_captioned: bool) -> bytes:
    """Write the EXIF anew, so that no thumbnail or unused byte comes along."""
    dialect, first = ifd.Dialect(), list[ifd.Entry]()
    with suppress(ValueError):
        dialect, first = exif.parse(metadata.exif)
    details = ifd.find(first, ifd.EXIF)
    kept = _listed((details and details.children) or ())
    if not (is_captioned or any(data == _ADOBE_RGB for *_, data in ifd.values(kept))):
        return b""  # Without a word, a program takes the colours for sRGB.
    if date := is_captioned and dates.date_taken(metadata):
        texts = {dates.TAKEN: date.time, dates.TAKEN_ZONE: date.zone}
        kept += [ifd.text_entry(tag, text) for tag, text in texts.items() if text]
    pointer = ifd.Entry(ifd.EXIF, ifd.LONG, b"", tuple(kept))
    return ifd.new_file(dialect, [[pointer]]) if kept else b""


def _listed(directory: ifd.Directory) -> list[ifd.Entry]:
    kept = []
    for entry in directory:
        if entry.tag == ifd.INTEROPERABILITY and (children := _listed(entry.children or ())):
            kept.append(entry._replace(children=tuple(children)))
        elif entry.tag in _EXIF and re.fullmatch(_EXIF[entry.tag], entry.data, re.DOTALL):
            kept.append(entry)
    return kept


def _tiff_tags(metadata: Metadata, is_captioned: bool) -> bytes:
    dialect, pages = metadata.page_tags()
    first = pages[0] if pages else []
    numbers = _TIFF_TAGS + GEOREFERENCING_TAGS * is_captioned
    tags = [entry for entry in first if entry.tag in numbers]
    if gdal := ifd.find(first, GDAL_NOTES_TAG):
        names = _GDAL_NAMES | ({b"description"} if is_captioned else set())
        items = [each[0] for each in _GDAL_ITEM.finditer(gdal.data) if _is_wanted(each, names)]
        if items:
            tags.append(gdal._replace(data=b"<GDALMetadata>%s</GDALMetadata>\0" % b"".join(items)))
    notes = imagej.notes_in(first, dialect)
    kept = {name: notes[name] for name in _IMAGEJ_NOTES if name in notes}
    if is_captioned and metadata.tiff and (labels := _channel_labels(notes, metadata.tiff)):
        kept["Labels"] = labels
    tags += imagej.entries_of(kept, dialect)
    return ifd.new_file(dialect, [tags]) if tags else b""


def _is_wanted(item: re.Match[bytes], names: set[bytes]) -> bool:
    """Tell whether one of GDAL's items is listed. A description counts only if it is a band's."""
    name = item[1].lower()
    return name in names and (name != b"description" or b'role="description"' in item[0])


def _channel_labels(notes: dict[str, object], layout: TiffLayout) -> list[str]:
    """Return ImageJ's labels if they name channels. Those of slices hold file names and headers."""
    labels = notes.get("Labels")
    channels = dict(zip(layout.axes, layout.shape, strict=True)).get("C", 0)
    names = [each.partition("\n")[0] for each in labels] if isinstance(labels, list) else []
    return names if len(set(names)) <= channels else []


def _description(layout: TiffLayout, is_captioned: bool) -> str:
    """Keep only what gives a stack its axes, its units and its colours."""
    if layout.is_imagej:
        lines = layout.description.splitlines()
        return "".join(f"{line}\n" for line in lines if line.partition("=")[0] in _IMAGEJ_KEYS)
    with suppress(ElementTree.ParseError):
        if "<OME" in layout.description and (described := _ome(layout.description, is_captioned)):
            return described
    return layout.bare_description if layout.has_own_description else layout.description


def _ome(text: str, is_captioned: bool) -> str | None:
    found = ElementTree.fromstring(text).findall("{*}Image/{*}Pixels")
    if len(found) != 1:
        return None

    def copied(element: ElementTree.Element, names: str, label: str) -> dict[str, str]:
        return {"ID": label} | {
            key: each for key, each in element.items() if re.fullmatch(names, key)
        }

    top = ElementTree.Element("OME", xmlns=_OME)
    image = ElementTree.SubElement(top, "Image", ID="Image:0")
    pixels = ElementTree.SubElement(image, "Pixels", copied(found[0], _OME_PIXELS, "Pixels:0"))
    names = _OME_CHANNEL + "|Name|Fluor" * is_captioned
    for number, channel in enumerate(found[0].findall("{*}Channel")):
        ElementTree.SubElement(pixels, "Channel", copied(channel, names, f"Channel:0:{number}"))
    ElementTree.SubElement(pixels, "TiffData")
    return ElementTree.tostring(top, xml_declaration=True).decode()
