"""A picture as a TIFF. It is stored as its source was, as far as that is known."""

import io
import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from imgpca.errors import collect_warnings, warn
from imgpca.image.arrays.axes import Axes
from imgpca.image.arrays.gaps import bits_of, nodata_as
from imgpca.image.conversion import at_source_depth, unstretch
from imgpca.image.formats.tiff import colour, tags
from imgpca.image.formats.tiff.reading import read_tiff
from imgpca.image.formats.tiff.strips import write_page
from imgpca.image.limits import Limits
from imgpca.image.metadata import exif, ifd
from imgpca.image.metadata.carried import NODATA_TAG, Metadata, TiffLayout
from imgpca.image.picture import Picture
from imgpca.image.read_options import ReadOptions

_LARGEST_PLAIN = 2**32 - 2**27  # Past this, with room for tags, a file may need to be a BigTIFF.
_SUBFILE_TYPE, _EXTRA_SAMPLES = 254, 338


class _Stored(NamedTuple):
    """A picture as the file will hold it."""

    bands: NDArray[Any]
    layout: TiffLayout
    bits: int
    nodata: Any = None
    colour_map: NDArray[np.uint16] | None = None


def write_tiff(picture: Picture, orientation: int) -> bytes:
    metadata = picture.metadata
    dialect, page_tags = metadata.page_tags()
    form = {e.tag: dialect.numbers(e) for page in page_tags[:1] for e in page if e.data}
    layout = metadata.tiff or _plain_layout(picture)
    stored = _as_stored(picture, layout, form)
    pages = _pages(stored.layout.as_axes.from_bands(stored.bands), stored.layout)
    if metadata.page_order:
        if sorted(metadata.page_order) != list(range(len(pages))):
            raise ValueError("the order of its pages does not fit them")
        pages = pages[np.argsort(metadata.page_order)]

    # The byte order stays the source's, because ImageJ's tables are in that of their file.
    dialect = dialect._replace(is_big=pages.nbytes > _LARGEST_PLAIN)
    file = io.BytesIO(ifd.new_file(dialect, []))
    meaning = _meaning_entries(stored, dialect)
    if orientation != 1:
        meaning.append(dialect.entry(exif.ORIENTATION, ifd.SHORT, [orientation]))
    compression, predictor = (
        int(form.get(tag, [0])[0]) for tag in (tags.COMPRESSION, tags.PREDICTOR)
    )
    structures = [
        write_page(file, dialect, page, stored.bits, (compression, predictor)) + meaning
        for page in pages
    ]
    metadata = replace(metadata, tiff=stored.layout)
    stated = nodata_as(_stated_nodata(page_tags), pages.dtype)
    # Release 1.1 kept the tag's value as it was, even where the samples were inverted.
    if stored.nodata is not None and stated not in (stored.nodata, picture.nodata):
        metadata = metadata.with_nodata_tag(stored.nodata.item())
    _link_tags(file, dialect, structures, metadata, _mask_pages(file, dialect, picture, pages))
    _check_by_reading(file, picture, layout)
    return file.getvalue()


def _mask_pages(
    file: io.BytesIO, dialect: ifd.Dialect, picture: Picture, pages: NDArray[Any]
) -> list[list[ifd.Entry]]:
    """Write a picture's mask, and return the tags of its page.

    GDAL keeps a mask in a further page, with a bit for each pixel or for each sample.
    """
    if not (picture.gaps and picture.gaps.is_masked):
        return []
    mask = picture.gaps.mask(picture.nodata)
    if mask.shape[:2] != pages.shape[2:4]:
        raise ValueError("its mask does not lie along its pages")
    mask = mask[:, :, :1] if (mask == mask[:, :, :1]).all() else mask
    planes = np.moveaxis(~mask, 2, 0)[..., None].astype(np.uint8)
    entries = write_page(file, dialect, planes, 1, (COMPRESSION.ADOBE_DEFLATE, 0))
    entries.append(dialect.entry(_SUBFILE_TYPE, ifd.LONG, [FILETYPE.MASK]))
    return [[*entries, dialect.entry(tags.PHOTOMETRIC, ifd.SHORT, [PHOTOMETRIC.MASK])]]


def _check_by_reading(file: io.BytesIO, picture: Picture, layout: TiffLayout) -> None:
    """Read a new TIFF back, and compare its samples.

    TIFF has so many forms that none is trusted until it has given the samples back.
    """
    file.seek(0)
    try:
        with collect_warnings():
            found = read_tiff(file, ReadOptions(Limits(4 * picture.samples.size))).picture
    except Exception as error:  # tifffile has no exception of its own for tags that it rejects.
        raise ValueError(f"it would not read back: {error}") from error
    assert found.metadata.tiff is not None
    got = found.metadata.tiff.as_axes.from_bands(found.bands())
    wanted = layout.as_axes.from_bands(_without_bools(picture.bands()))
    if got.size != wanted.size or not np.array_equal(
        bits_of(got).reshape(wanted.shape), bits_of(wanted)
    ):
        raise ValueError("it would read back with other samples")


def _without_bools(bands: NDArray[Any]) -> NDArray[Any]:
    return bands.astype(np.uint8) * 255 if bands.dtype == bool else bands


def _meaning_entries(stored: _Stored, dialect: ifd.Dialect) -> list[ifd.Entry]:
    """Return the tags that say what a page's samples stand for."""
    entries = [dialect.entry(tags.PHOTOMETRIC, ifd.SHORT, [stored.layout.photometric])]
    if stored.layout.extra_samples:
        entries.append(dialect.entry(_EXTRA_SAMPLES, ifd.SHORT, stored.layout.extra_samples))
    if stored.colour_map is not None:
        entries.append(
            dialect.entry(tags.COLOUR_MAP, ifd.SHORT, stored.colour_map.ravel().tolist())
        )
    return entries


def _stated_nodata(page_tags: list[list[ifd.Entry]]) -> float | None:
    entry = ifd.find(page_tags[0], NODATA_TAG) if page_tags else None
    with suppress(ValueError):
        return float(entry.data.rstrip(b"\0")) if entry else None
    return None


def _plain_layout(picture: Picture) -> TiffLayout:
    if picture.axes and len(picture.axes.plane) == 2:
        return _layout_of_array(picture.axes, is_rgb=picture.is_rgb)
    shape = picture.bands().shape[
        : 3 if picture.has_channel_axis or picture.alpha is not None else 2
    ]
    extra = [EXTRASAMPLE.UNSPECIFIED] * (picture.samples.shape[2] - (3 if picture.is_rgb else 1))
    if picture.alpha is not None:
        extra.append(EXTRASAMPLE.UNASSALPHA)
    photometric = PHOTOMETRIC.RGB if picture.is_rgb else PHOTOMETRIC.MINISBLACK
    layout = TiffLayout(shape, "YXS"[: len(shape)], photometric, tuple(extra), "", ())
    return replace(layout, description=layout.bare_description)


def _layout_of_array(axes: Axes, *, is_rgb: bool) -> TiffLayout:
    """Choose a TIFF's layout for an array.

    An axis that follows the columns holds a pixel's samples. So does the first of (3, H, W).
    """
    letters, samples = axes.letters, 1
    if letters.endswith("YXQ"):
        letters, samples = letters[:-1] + "S", axes.shape[-1]
    elif letters == "QYX" and is_rgb:
        letters, samples = "SYX", 3
    colours = 3 if samples in (3, 4) else 1
    photometric = PHOTOMETRIC.RGB if colours == 3 else PHOTOMETRIC.MINISBLACK
    extra = (EXTRASAMPLE.UNSPECIFIED,) * (samples - colours)
    layout = TiffLayout(
        axes.shape, letters if samples > 1 else axes.letters, photometric, extra, "", ()
    )
    return replace(layout, description=layout.bare_description)


def _as_stored(picture: Picture, layout: TiffLayout, form: dict[int, list[float]]) -> _Stored:
    """Undo what reading did, as far as the source's tags in `form` tell."""
    bands = _without_bools(picture.bands())
    palette = picture.palette
    if palette and (picture.alpha is not None or not layout.axes.endswith("S")):
        warn("not kept in TIFF: the palette, which has transparency")
    elif palette:
        bands = palette.indices.astype(np.uint8 if len(palette.colours) <= 256 else np.uint16)
        layout = replace(
            layout, shape=layout.shape[:-1], axes=layout.axes[:-1], photometric=PHOTOMETRIC.PALETTE
        )
    stored = _Stored(bands, layout, 8 * bands.itemsize, picture.nodata)
    if bands.dtype.kind != "u":
        return stored

    entries = 256**bands.itemsize
    own_map = form.get(tags.COLOUR_MAP, [])
    is_tinted = layout.is_imagej and layout.photometric == PHOTOMETRIC.MINISBLACK and own_map
    if layout.photometric == PHOTOMETRIC.PALETTE or is_tinted:
        table = np.reshape(own_map, (3, -1))
        if palette and not own_map:
            table = colour.colour_map(palette, entries)
        table = np.pad(table, ((0, 0), (0, entries - table.shape[1]))).astype(np.uint16)
        layout = replace(layout, photometric=PHOTOMETRIC.PALETTE)
        return stored._replace(layout=layout, colour_map=table)
    return _at_source_depth(stored, form)


def _at_source_depth(stored: _Stored, form: dict[int, list[float]]) -> _Stored:
    """Store them in the source's bits and sense of white, if the samples still fit them."""
    bands, layout, full, nodata, _ = stored
    bits = int(form.get(tags.BITS, [0])[0])
    fewest = 1 if full == 8 else full // 2 + 1
    if not fewest <= bits < full or bits == 24 or len(set(form[tags.BITS])) > 1:
        bits = full
    if bits > 8 and max(bands.max(), nodata or 0) >= 2**bits:
        bits = full
    gap = np.full((1, 1, 1), nodata or 0, bands.dtype)  # It must change as the samples do.
    if form.get(tags.PHOTOMETRIC) == [PHOTOMETRIC.MINISWHITE]:
        bands = colour.inverted(bands, bits, colour.grey_stride(layout))
        gap = colour.inverted(gap, bits, 1)
        layout = replace(layout, photometric=PHOTOMETRIC.MINISWHITE)
    if bits < 8:
        bands, white = at_source_depth(bands, 2**bits - 1)
        gap = unstretch(gap, white)
        bits = white.bit_length()
    return _Stored(bands, layout, bits, None if nodata is None else gap[0, 0, 0])


def _pages(array: NDArray[Any], layout: TiffLayout) -> NDArray[Any]:
    """Arrange an array as (pages, planes, height, width, samples).

    The planes or the samples are 1.
    """
    axes = layout.axes
    shape = list(layout.shape)
    while len(shape) > 2 and shape[-1] == 1 and axes[-1] not in "YX":
        axes = axes[:-1]
        shape.pop()
    samples = (3 if layout.photometric == PHOTOMETRIC.RGB else 1) + len(layout.extra_samples)
    if samples == 1:
        return array.reshape(-1, 1, *shape[-2:], 1)
    is_planar = len(shape) > 2 and (axes[-3] == "S" or shape[-1] != samples)
    if len(shape) < 3 or shape[-3 if is_planar else -1] != samples:
        raise ValueError(f"its layout has no axis of {samples} samples")
    return array.reshape(-1, *shape[-3:], 1) if is_planar else array.reshape(-1, 1, *shape[-3:])


def _description(layout: TiffLayout) -> str:
    """Bring a description up to date.

    tifffile's own kind states a shape, which turning or a palette may have changed.
    """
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
    file: io.BytesIO,
    dialect: ifd.Dialect,
    structures: list[list[ifd.Entry]],
    metadata: Metadata,
    masks: list[list[ifd.Entry]],
) -> None:
    assert metadata.tiff is not None
    page_tags = metadata.page_tags()[1]
    shared = tags.shared_entries(metadata, dialect)
    description = _description(metadata.tiff)
    directories = []
    for number, structure in enumerate(structures):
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
    ifd.relink(file, dialect, directories + masks)
