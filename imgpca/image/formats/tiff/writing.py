"""A picture as a TIFF. tifffile writes the pixels, and the carried tags are linked in after."""

import io
import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from imgpca.errors import warn
from imgpca.image.arrays.gaps import nodata_as
from imgpca.image.conversion import at_source_depth
from imgpca.image.formats.tiff import colour, tags
from imgpca.image.metadata import ifd
from imgpca.image.metadata.carried import Metadata, TiffLayout
from imgpca.image.picture import Picture

_LARGEST_PLAIN = 2**32 - 2**27  # Past this, with room for tags, a file must be a BigTIFF.


def write_tiff(picture: Picture) -> bytes:
    metadata = picture.metadata
    dialect, page_tags = metadata.page_tags()
    form = {e.tag: dialect.numbers(e) for page in page_tags[:1] for e in page if e.data}
    bands, layout, options = _as_stored(picture, metadata.tiff or _plain_layout(picture), form)
    pages = _pages(layout.as_axes.from_bands(bands), layout, options)
    if metadata.page_order:
        if sorted(metadata.page_order) != list(range(len(pages))):
            raise ValueError("the order of its pages does not fit them")
        pages = pages[np.argsort(metadata.page_order)]
    file = io.BytesIO()
    # ImageJ's tables are in the byte order of their file.
    with tifffile.TiffWriter(
        file, bigtiff=pages.nbytes > _LARGEST_PLAIN, byteorder=dialect.order
    ) as tiff:
        options |= {"photometric": layout.photometric, "metadata": None, "software": False}
        for page in pages:  # Given them all at once, it would take a short last axis for samples.
            tiff.write(
                page, contiguous=page.dtype != bool and "bitspersample" not in options, **options
            )
    if (
        picture.nodata is not None
        and nodata_as(_stated_nodata(page_tags), bands.dtype) != picture.nodata
    ):
        first, *rest = page_tags or [[]]
        kept = [entry for entry in first if entry.tag != tags.NODATA]
        page_tags = [[*kept, ifd.text_entry(tags.NODATA, repr(picture.nodata.item()))], *rest]
    _link_tags(file, len(pages), replace(metadata, tiff=layout), page_tags)
    return file.getvalue()


def _stated_nodata(page_tags: list[list[ifd.Entry]]) -> float | None:
    entry = ifd.find(page_tags[0], tags.NODATA) if page_tags else None
    with suppress(ValueError):
        return float(entry.data.rstrip(b"\0")) if entry else None
    return None


def _plain_layout(picture: Picture) -> TiffLayout:
    if picture.axes and len(picture.axes.plane) == 2:
        layout = TiffLayout(
            picture.axes.shape, picture.axes.letters, PHOTOMETRIC.MINISBLACK, (), "", ()
        )
        return replace(layout, description=layout.bare_description)
    shape = picture.bands().shape[
        : 3 if picture.has_channel_axis or picture.alpha is not None else 2
    ]
    extra = [EXTRASAMPLE.UNSPECIFIED] * (picture.samples.shape[2] - (3 if picture.is_rgb else 1))
    extra += [EXTRASAMPLE.UNASSALPHA] * (picture.alpha is not None)
    photometric = PHOTOMETRIC.RGB if picture.is_rgb else PHOTOMETRIC.MINISBLACK
    layout = TiffLayout(shape, "YXS"[: len(shape)], photometric, tuple(extra), "", ())
    return replace(layout, description=layout.bare_description)


def _as_stored(
    picture: Picture, layout: TiffLayout, form: dict[int, list[float]]
) -> tuple[NDArray[Any], TiffLayout, dict[str, Any]]:
    """Undo what reading did, as far as the source's tags in `form` tell."""
    bands, palette = picture.bands(), picture.palette
    bands = bands.astype(np.uint8) * 255 if bands.dtype == bool else bands
    if palette and (picture.alpha is not None or not layout.axes.endswith("S")):
        warn("not kept in TIFF: the palette, which has transparency")
    elif palette:
        bands = palette.indices.astype(np.uint8 if len(palette.colours) <= 256 else np.uint16)
        layout = replace(
            layout, shape=layout.shape[:-1], axes=layout.axes[:-1], photometric=PHOTOMETRIC.PALETTE
        )
    if bands.dtype not in (np.uint8, np.uint16):
        return bands, layout, {}

    entries, stored = 256**bands.itemsize, form.get(tags.COLOUR_MAP, [])
    if layout.photometric == PHOTOMETRIC.PALETTE or (
        layout.is_imagej and layout.photometric == PHOTOMETRIC.MINISBLACK and stored
    ):
        table = (
            np.reshape(stored, (3, -1))
            if stored or not palette
            else colour.colour_map(palette, entries)
        )
        table = np.pad(table, ((0, 0), (0, entries - table.shape[1]))).astype(np.uint16)
        return bands, replace(layout, photometric=PHOTOMETRIC.PALETTE), {"colormap": table}

    bits = int(form.get(tags.BITS, [0])[0])
    if not 8 * bands.itemsize - 8 < bits < 8 * bands.itemsize or len(set(form[tags.BITS])) > 1:
        bits = 8 * bands.itemsize
    if bits > 8 and bands.max() >= 2**bits:
        bits = 16
    if form.get(tags.PHOTOMETRIC) == [PHOTOMETRIC.MINISWHITE]:
        bands = colour.inverted(bands, bits, colour.grey_stride(layout))
        layout = replace(layout, photometric=PHOTOMETRIC.MINISWHITE)
    if bits < 8:
        bands, white = at_source_depth(bands, 2**bits - 1)
        bits = white.bit_length()
    if bits == 1 and "S" not in layout.axes:
        return bands.astype(bool), layout, {}
    return bands, layout, {"bitspersample": bits} if bits % 8 else {}


def _pages(array: NDArray[Any], layout: TiffLayout, options: dict[str, Any]) -> NDArray[Any]:
    """One axis for the pages, then each page's own. Adds to `options` what those mean."""
    axes, shape = layout.axes, list(layout.shape)
    while len(shape) > 2 and shape[-1] == 1 and axes[-1] not in "YX":
        axes, shape = axes[:-1], shape[:-1]
    samples = (3 if layout.photometric == PHOTOMETRIC.RGB else 1) + len(layout.extra_samples)
    if samples == 1:
        return array.reshape(-1, *shape[-2:])
    is_planar = len(shape) > 2 and (axes[-3] == "S" or shape[-1] != samples)
    if len(shape) < 3 or shape[-3 if is_planar else -1] != samples:
        raise ValueError(f"its layout has no axis of {samples} samples")
    options["planarconfig"] = "separate" if is_planar else "contig"
    options["extrasamples"] = layout.extra_samples or None
    return array.reshape(-1, *shape[-3:])


def _description(layout: TiffLayout) -> str:
    """tifffile's own kind states a shape, which turning or a palette may have changed."""
    if not layout.description.startswith('{"shape"'):
        return layout.description
    with suppress(ValueError, TypeError):
        stated = json.loads(layout.description)
        if tuple(stated["shape"]) != layout.shape or "truncated" in stated:
            is_same = math.prod(stated["shape"]) == math.prod(layout.shape) and "I" in layout.axes
            stated |= {} if is_same else {"shape": layout.shape, "axes": layout.axes}
            stated.pop("truncated", None)
            return json.dumps(stated)
    return layout.description


def _link_tags(
    file: io.BytesIO, count: int, metadata: Metadata, page_tags: list[list[ifd.Entry]]
) -> None:
    assert metadata.tiff is not None
    reader = ifd.Reader(file)
    dialect, written = reader.dialect, reader.chain(count)
    shared, description = tags.shared_entries(metadata, dialect), _description(metadata.tiff)
    directories = []
    for number, structure in enumerate(written):
        own = tags.carried(page_tags[number]) if number < len(page_tags) else []
        fields = []
        if number == 0:
            fields = tags.field_entries(metadata, dialect)
            is_shape = not metadata.tiff.has_own_description
            if description and not (is_shape and ifd.find(fields, tags.DESCRIPTION)):
                own.insert(0, ifd.text_entry(tags.DESCRIPTION, description))
        for lesser in (shared, fields, structure):
            present = {entry.tag for entry in own}
            own += [entry for entry in lesser if entry.tag not in present]
        directories.append(own)
    ifd.relink(file, dialect, directories)
