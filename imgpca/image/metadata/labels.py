"""What a TIFF calls its bands: GDAL's descriptions and wavelengths, and OME's channels."""

import html
from typing import NamedTuple
from xml.etree import ElementTree

from imgpca.errors import warn
from imgpca.image.metadata import ifd
from imgpca.image.metadata.carried import GDAL_NOTES_TAG, Metadata

_NAMES = ("description", "name")
_WAVELENGTHS = ("wavelength", "central_wavelength_um", "emissionwavelength")
_UNITS = ("wavelength_units", "emissionwavelengthunit")
Facts = dict[str, str]


class Labels(NamedTuple):
    names: list[str] | None = None
    """There is one for each band, if any has one."""
    wavelengths: list[float] | None = None
    """There is one for each band, if all have one."""
    unit: str = ""

    def of(self, bands: list[int]) -> "Labels":
        names = self.names and [self.names[band] for band in bands]
        return Labels(names, self.wavelengths and [self.wavelengths[b] for b in bands], self.unit)


def labels_of(metadata: Metadata, count: int) -> Labels:
    try:
        bands = _from_ome(metadata, count) or _from_gdal(metadata, count)
        names = [_first(band, _NAMES) for band in bands]
        lengths = [_first(band, _WAVELENGTHS) for band in bands]
        wavelengths = list(map(float, lengths)) if all(lengths) else None
    except (ElementTree.ParseError, ValueError):
        warn("the labels of its bands cannot be read, so the bands are numbered")
        return Labels()
    return Labels(names if any(names) else None, wavelengths, _first(bands[0], _UNITS))


def _first(facts: Facts, keys: tuple[str, ...]) -> str:
    return next((facts[key] for key in keys if facts.get(key)), "")


def _from_gdal(metadata: Metadata, count: int) -> list[Facts]:
    entry = ifd.find(next(iter(metadata.page_tags()[1]), []), GDAL_NOTES_TAG)
    facts: dict[str | None, Facts] = {}
    for item in ElementTree.fromstring(entry.data.rstrip(b"\0")).iter("Item") if entry else ():
        # GDAL escapes each text twice.
        text = html.unescape(item.text or "").strip()
        facts.setdefault(item.get("sample"), {})[item.get("name", "").lower()] = text
    unit = _first(facts.get(None, {}), _UNITS)
    bands = [{_UNITS[0]: unit} | facts.get(str(band), {}) for band in range(count)]
    return [band if "wavelength" in band else band | {_UNITS[0]: "µm"} for band in bands]


def _from_ome(metadata: Metadata, count: int) -> list[Facts] | None:
    if not metadata.tiff or "<OME" not in metadata.tiff.description:
        return None
    channels = ElementTree.fromstring(metadata.tiff.description).findall(".//{*}Channel")
    found = [{key.lower(): text for key, text in each.items()} for each in channels]
    return [{_UNITS[1]: "nm"} | each for each in found] if len(found) == count else None
